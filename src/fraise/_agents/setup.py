"""Wire Fraise into each coding agent's settings, read that wiring back, and undo it."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from ..errors import FraiseError
from . import known, launch
from .known import AGENTS
from .known.agent import SCOPES, SERVER, USUAL_EVENTS, Agent, Hooks, Plugin, Scope, Server, expanded
from .launch import Launch
from .settings_files import JsonFile, Keys, SettingsFile, value_at

if TYPE_CHECKING:
    from .toml_file import TomlFile

_PLUGIN_COMMANDS = r"(?ms)^const FRAISE = (\{.*?\});$"
# What Fraise keeps in a file, as the user is told.
_HOOKS = "the hooks"
_SERVER = "the MCP server"
_BOTH = "the MCP server and the hooks"

_File = TypeVar("_File", bound=SettingsFile)


def setup_of(agent: Agent, scope: Scope, folder: Path) -> "Setup":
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


def _setup_in(agent: Agent, scope: Scope, root: Path) -> "Setup":
    if isinstance(agent.settings, Plugin):
        return PluginSetup(agent, scope, root, agent.settings)
    return SettingsSetup(agent, scope, root, *agent.settings)


def _project_root(folder: Path) -> Path:
    """Return the top of the working tree. A home folder that is kept in git is not a project."""
    home = Path.home().resolve()
    inside = (root for root in (folder, *folder.parents) if root != home)
    return next((root for root in inside if os.path.exists(root / ".git")), folder)  # noqa: PTH110


class Wiring(NamedTuple):
    """The commands that an agent's settings run now."""

    server: list[str] | None
    # The hook's command, by the agent's name for each event.
    hooks: dict[str, list[str]]
    # The settings that keep them from running, each with its repair.
    obstacles: list[str]


class Setup(ABC):
    """One agent's settings in one scope.

    A file is read when it is first needed. Changes are held in `files` until those are saved.
    """

    def __init__(self, agent: Agent, scope: Scope, root: Path, hooks_path: str) -> None:
        self.agent, self.scope, self.root = agent, scope, root
        self.hooks_path = expanded(hooks_path, root)
        self.files: list[SettingsFile] = []

    @abstractmethod
    def add(self, wanted: Launch) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def wiring(self) -> Wiring: ...

    @abstractmethod
    def hook_command(self) -> list[str] | None:
        """Return the wired hook's command. Every command calls this, so it reads only one file."""

    @abstractmethod
    def paths(self) -> list[Path]: ...

    def missing_events(self) -> list[str]:
        return []

    def _track(self, file: _File) -> _File:
        self.files.append(file)
        return file


class SettingsSetup(Setup):
    """The set-up of an agent that lists its hooks and its servers in settings files."""

    def __init__(
        self, agent: Agent, scope: Scope, root: Path, hooks: Hooks, server: Server
    ) -> None:
        super().__init__(agent, scope, root, getattr(hooks, scope))
        self._hooks, self._server = hooks, server
        self._server_keys = (server.key, SERVER)

    def add(self, wanted: Launch) -> None:
        self._add_server(wanted)
        self._add_hooks(launch.joined(wanted.hook(self.agent.name, self.scope)))
        for keys, item, items in self._approvals():
            if item not in items:
                self._hook_settings.put((*keys, len(items)), item)
        for file, text in self._own_files():
            file.text = text

    def remove(self) -> None:
        is_ours = launch.is_our_server(self._server_command())
        # An approval stays if the user has a server of their own under our name.
        if is_ours or (self.hook_command() and not self._server_command()):
            for keys, item, items in self._approvals():
                if item in items:
                    self._hook_settings.drop((*keys, items.index(item)))
        if is_ours:
            self._server_settings.drop(self._server_keys)
        for keys, _ in reversed([*self._entries()]):
            self._drop_hook(keys)
        if self._hook_settings.changed and self._hook_settings.value == self._hooks.header:
            self._hook_settings.discard(self._hook_settings.text or "")
        for file, _ in self._own_files():
            file.discard("")

    def wiring(self) -> Wiring:
        hooks = {str(keys[1]): words for keys, words in self._entries()}
        return Wiring(self._server_command(), hooks, [*self._obstacles()] if hooks else [])

    def hook_command(self) -> list[str] | None:
        return next((words for _, words in self._entries()), None)

    def paths(self) -> list[Path]:
        return [self.hooks_path, expanded(getattr(self._server, self.scope), self.root)]

    def missing_events(self) -> list[str]:
        present = {keys[1] for keys, _ in self._entries()} | set(self._hooks.optional)
        return [event for event in self._hooks.events if event not in present]

    @cached_property
    def _hook_settings(self) -> JsonFile:
        is_shared = getattr(self._hooks, self.scope) == getattr(self._server, self.scope)
        return self._track(JsonFile(self.hooks_path, _BOTH if is_shared else _HOOKS, self.agent))

    @cached_property
    def _server_settings(self) -> "JsonFile | TomlFile":
        if (path := self.paths()[1]) == self.hooks_path:
            return self._hook_settings
        if path.suffix == ".toml":
            from .toml_file import TomlFile

            return self._track(TomlFile(path, _SERVER))
        return self._track(JsonFile(path, _SERVER, self.agent))

    def _server_command(self) -> list[str] | None:
        return launch.words_of(value_at(self._server_settings.value, self._server_keys))

    def _add_server(self, wanted: Launch) -> None:
        old = value_at(self._server_settings.value, self._server_keys)
        if old is not None and not launch.runs(launch.words_of(old), "mcp"):
            raise self._server_settings.refusal(
                f"has a server named {SERVER} that is not `fraise mcp`", "Rename or remove it"
            )
        defaults = dict(self._server.entry)
        if self._server.variable and (secret := wanted.secret_variable()):
            defaults["env"] = {secret: self._server.variable.format(secret)}
        command, *args = [*wanted.server(), *self._server.arguments]
        entry = _with_defaults((old or {}) | {"command": command, "args": args}, defaults)
        if entry != old:
            self._server_settings.put(self._server_keys, entry)

    def _add_hooks(self, command: str) -> None:
        """Leave one hook on each event. One that is there keeps its place and the user's keys."""
        settings, events = self._hook_settings, self._hooks.events
        for key, value in self._hooks.header.items():
            settings.put((key,), settings.value.get(key, value))
        # Hooks are dropped from the last to the first, so that the places of the rest stay valid.
        places = [keys for keys, _ in self._entries()][::-1]
        first = {keys[1]: keys for keys in places}
        for keys in places:
            if keys[1] not in events or keys != first[keys[1]]:
                self._drop_hook(keys)
        for event in events:
            # The whole command is one string. An agent that dropped `args` would start the server.
            if place := first.get(event):
                kept = {k: v for k, v in value_at(settings.value, place).items() if k != "args"}
                settings.put(place, _with_defaults(kept | {"command": command}, self._hooks.entry))
            else:
                entry = {"command": command} | self._hooks.entry
                at = len(_list_at(settings.value, ("hooks", event)))
                item = {"hooks": [entry]} if self._hooks.grouped else entry
                settings.put(("hooks", event, at), item)

    def _drop_hook(self, keys: Keys) -> None:
        """Delete a hook, along with its group if it is the only one there."""
        is_alone = len(_list_at(self._hook_settings.value, keys[:-1])) == 1
        self._hook_settings.drop(keys[:-2] if self._hooks.grouped and is_alone else keys)

    def _entries(self) -> Iterator[tuple[Keys, list[str]]]:
        """Yield the place, `("hooks", event, ...)`, and the command of each of Fraise's hooks."""
        value = self._hook_settings.value
        if not isinstance(value.get("hooks"), dict):
            return
        for event in value["hooks"]:
            lists: list[Keys] = [("hooks", event)]
            if self._hooks.grouped:
                groups = range(len(_list_at(value, lists[0])))
                lists = [("hooks", event, group, "hooks") for group in groups]
            for keys in lists:
                for at, entry in enumerate(_list_at(value, keys)):
                    words = launch.words_of(entry)
                    if words and "args" not in entry:
                        words = launch.split(words[0])
                    if words and launch.runs(words, "hook"):
                        yield (*keys, at), words

    def _approvals(self) -> Iterator[tuple[Keys, str, list[Any]]]:
        """Yield each approval's place and item, and the list that is there now."""
        for one in self.agent.approvals:
            if self.scope in one.scopes:
                yield one.keys, one.item, _list_at(self._hook_settings.value, one.keys)

    def _own_files(self) -> Iterator[tuple[SettingsFile, str]]:
        if self.scope == "user":
            for path, text in self.agent.own_files.items():
                yield self._track(SettingsFile(expanded(path), "the permission to recall")), text

    def _obstacles(self) -> Iterator[str]:
        for obstacle in self.agent.obstacles:
            settings = self._hook_settings if obstacle.file == "hooks" else self._server_settings
            keys = [key.format(root=self.root.as_posix()) for key in obstacle.keys]
            found = value_at(settings.value, keys)
            if found is not None and bool(found) == obstacle.value:
                yield f"{obstacle.effect}: take {'.'.join(keys)} out of {settings.path}"


class _PluginCommands(msgspec.Struct):
    server: list[str]
    hook: list[str]


class PluginSetup(Setup):
    """The set-up of an agent that runs a plugin: a template with the commands filled in."""

    def __init__(self, agent: Agent, scope: Scope, root: Path, plugin: Plugin) -> None:
        super().__init__(agent, scope, root, getattr(plugin, scope))
        self._template = plugin.template

    def add(self, wanted: Launch) -> None:
        if (self._file.text or "").strip() and self._commands() is None:
            raise self._file.refusal("was not written by `fraise setup`", "Rename it")
        hook = wanted.hook(self.agent.name, self.scope)
        line = f"const FRAISE = {json.dumps({'server': wanted.server(), 'hook': hook})};"
        template = Path(known.__file__).with_name(self._template).read_text(encoding="utf-8")
        self._file.text = re.sub(_PLUGIN_COMMANDS, lambda _: line, template)

    def remove(self) -> None:
        if self._commands() is not None:
            self._file.discard("")

    def wiring(self) -> Wiring:
        if (found := self._commands()) is None:
            return Wiring(None, {}, [])
        try:
            commands = msgspec.json.decode(found, type=_PluginCommands)
        except msgspec.DecodeError:
            return Wiring(None, {}, [f"{self.hooks_path} was edited: run set-up again"])
        return Wiring(commands.server, dict.fromkeys(USUAL_EVENTS, commands.hook), [])

    def hook_command(self) -> list[str] | None:
        return next(iter(self.wiring().hooks.values()), None)

    def paths(self) -> list[Path]:
        return [self.hooks_path]

    @cached_property
    def _file(self) -> SettingsFile:
        return self._track(SettingsFile(self.hooks_path, _BOTH))

    def _commands(self) -> str | None:
        found = re.search(_PLUGIN_COMMANDS, self._file.text) if self._file.text else None
        return found[1] if found else None


def _list_at(value: object, keys: Keys) -> list[Any]:
    found = value_at(value, keys)
    return found if isinstance(found, list) else []


def _with_defaults(entry: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that the entry lacks, and the items that its lists and objects lack."""
    merged = dict(entry)
    for key, default in defaults.items():
        own = merged.setdefault(key, default)
        if isinstance(own, dict) and isinstance(default, dict):
            merged[key] = default | own
        # A wildcard would undo a narrower list of the user's.
        elif isinstance(own, list) and isinstance(default, list) and default != ["*"]:
            merged[key] = own + [item for item in default if item not in own]
    return merged
