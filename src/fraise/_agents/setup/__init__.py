"""Wire Fraise into each coding agent's settings, read that wiring back, and undo it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import FraiseError
from ..known import AGENTS
from ..known.agent import SCOPES, Agent, Plugin, Scope
from . import launch
from .wiring import PluginSetup, SettingsSetup, Setup


def setup_of(agent: Agent, scope: Scope, folder: Path) -> Setup:
    return _setup_in(agent, scope, _project_root(folder))


def wired_hooks(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the hook's command of each agent that is set up for this folder."""
    root = _project_root(folder)
    for agent in AGENTS.values():
        for scope in SCOPES:
            with suppress(FraiseError):  # The doctor reports a file that cannot be read.
                if words := _setup_in(agent, scope, root).hook_command():
                    yield agent.name, words


def wired_stores(folder: Path) -> list[tuple[str, str]]:
    """Return the server or store of each hook for this folder, as an option and its value."""
    hooks = [words for _, words in wired_hooks(folder)]
    return [
        ("addr" if launch.option(words, "addr") else "db", launch.place_in(words, "", ""))
        for words in hooks
        if launch.option(words, "addr") or launch.option(words, "db")
    ]


def _setup_in(agent: Agent, scope: Scope, root: Path) -> Setup:
    if isinstance(agent.settings, Plugin):
        return PluginSetup(agent, scope, root, agent.settings)
    return SettingsSetup(agent, scope, root, *agent.settings)


def _project_root(folder: Path) -> Path:
    """Return the top of the working tree. A home folder that is kept in git is not a project."""
    home = Path.home().resolve()
    inside = (root for root in (folder, *folder.parents) if root != home)
    return next((root for root in inside if os.path.exists(root / ".git")), folder)  # noqa: PTH110
