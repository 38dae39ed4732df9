"""The user's own switches for the hooks, which `fraise off` and `fraise on` set.

They are kept apart from the agents' settings, so every hook obeys them, whichever scope wired it.
"""

import os
from pathlib import Path
from typing import Literal

import msgspec

from .._core import times, user_files
from ..errors import FraiseError

# The modes go from the least to the most that the hooks do. In "recall" they give the agent
# memories, but store nothing.
Mode = Literal["off", "recall", "on"]
MODES: tuple[Mode, ...] = ("off", "recall", "on")
MEANINGS: dict[Mode, str] = {
    "off": "store and tell nothing",
    "recall": "tell, and store nothing",
    "on": "store and tell",
}


class _Modes(msgspec.Struct):
    everywhere: Mode = "on"
    # By graph, the projects that are exceptions to `everywhere`.
    projects: dict[str, Mode] = {}

    def mode(self, project: str) -> Mode:
        return self.projects.get(project, self.everywhere)


class Switches(_Modes):
    # The time of each change, oldest first, with the modes that held until then.
    earlier: list[tuple[int, _Modes]] = []

    def mode_at(self, project: str, time: int) -> Mode:
        return next((modes for until, modes in self.earlier if time < until), self).mode(project)

    def turn_down(self, mode: Mode, project: str | None) -> None:
        """Limit one project to `mode`, or with None all of them. This never turns anything on."""
        if project is None:
            self.everywhere = least(self.everywhere, mode)
            self.projects = {
                name: least(own, mode) for name, own in self.projects.items() if own != "on"
            }
        else:
            self.projects[project] = least(self.mode(project), mode)

    def turn_on(self, project: str | None) -> None:
        """Turn on one project or, with None, all but those that were turned off one by one."""
        if project is None:
            self.everywhere = "on"
        else:
            self.projects[project] = "on"

    def save(self) -> None:
        before = load()
        self.earlier = [*before.earlier, (times.now(), _Modes(before.everywhere, before.projects))]
        user_files.write(_file(), self)


def mode_in(*projects: str) -> Mode:
    """Return the least that any of these projects allows. FRAISE_HOOK=off overrules them all."""
    if os.environ.get("FRAISE_HOOK", "").lower() == "off":
        return "off"
    return least(*map(load().mode, projects))


def least(*modes: Mode) -> Mode:
    return min(modes, key=MODES.index)


def load() -> Switches:
    """Read the switches. A damaged file raises, since the defaults would turn the hooks on."""
    switches = user_files.read(_file(), Switches)
    if switches is None and _file().exists():
        raise FraiseError(
            f"{_file()} cannot be read, so the hooks do nothing. Delete it, and run `fraise off` "
            "again where you want them off"
        )
    return switches or Switches()


def _file() -> Path:
    return user_files.config_folder() / "hooks.json"
