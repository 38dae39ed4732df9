"""Wire Fraise into each coding agent's settings, read that wiring back, and undo it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import FraiseError
from .agent import SCOPES, Agent, Scope, project_root
from .claude_code import ClaudeCode
from .codex import Codex
from .opencode import OpenCode

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (ClaudeCode, Codex, OpenCode)}

__all__ = ["AGENTS", "Agent", "Scope", "wired_hooks"]


def wired_hooks(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the hook's command of each agent that is set up for this folder."""
    root = project_root(folder)
    for name, agent in AGENTS.items():
        for scope in SCOPES:
            with suppress(FraiseError):  # The doctor reports a file that cannot be read.
                if words := agent.hook_command(scope, root):
                    yield name, words
