"""What set-up and the doctor need of every agent."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from .files import File
from .json_settings import JsonSettings
from .launch import Launch

Scope = Literal["user", "project"]
SCOPES: tuple[Scope, ...] = ("user", "project")

# The name under which every agent knows the MCP server.
SERVER = "fraise"


class Wiring(NamedTuple):
    """The commands that an agent's settings run now."""

    server: list[str] | None
    # By event.
    hooks: dict[str, list[str]]
    # What keeps them from running, each with its repair.
    obstacles: list[str]


class Agent(ABC):
    """One agent's settings in one scope. Changes are held in `files` until those are saved."""

    name: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, scope: Scope, folder: Path) -> None:
        self.scope = scope
        self.root = project_root(folder)
        self.files: list[File] = []

    @staticmethod
    @abstractmethod
    def hooks_path(scope: Scope, root: Path) -> Path: ...

    @classmethod
    def hook_command(cls, scope: Scope, root: Path) -> list[str] | None:
        """Read the hooks' file alone, which is quick enough for every command to do."""
        hooks = JsonSettings(File(cls.hooks_path(scope, root), "")).hooks()
        return next(iter(hooks.values()), None)

    @abstractmethod
    def add(self, launch: Launch) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def wiring(self) -> Wiring: ...

    @staticmethod
    def hooks_add_up(*commands: list[str]) -> bool:
        """Whether the agent runs each of these, when they are the hooks of its two scopes."""
        return True

    def next_step(self) -> str:
        return f"Start {self.title} again to use it."

    def transcripts(self) -> list[Path]:
        """Return the files of all past sessions."""
        return []

    def _file(self, path: Path, holds: str) -> File:
        self.files.append(File(path, holds))
        return self.files[-1]


def project_root(folder: Path) -> Path:
    """The top of the working tree. A home folder that is kept in git is no project's."""
    inside = (root for root in (folder, *folder.parents) if root != Path.home().resolve())
    return next((root for root in inside if os.path.exists(root / ".git")), folder)  # noqa: PTH110


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
