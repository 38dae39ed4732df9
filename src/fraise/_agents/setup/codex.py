"""Codex: the server in config.toml, and the hooks in hooks.json."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from .agent import SERVER, Agent, Scope, Wiring, folder_from
from .json_settings import EVENTS, JsonSettings
from .launch import Launch, is_our_server, joined, runs, words_of

_SERVERS = "mcp_servers"
_HEADER = re.compile(rf"(?m)(?:^\n)?^\[{_SERVERS}\.{SERVER}(?:\.[\w.-]+)?\]\n")
# Codex gives a server only the variables that it is told to. With these it has the hook's key,
# model and settings.
_VARIABLES = (
    *("FRAISE_API_KEY", "FRAISE_TIMEZONE", "PGPASSWORD", "PGPASSFILE"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"),
)
_START_SECONDS = 30


class Codex(Agent):
    name = "codex"
    title = "Codex"

    def __init__(self, scope: Scope, folder: Path) -> None:
        super().__init__(scope, folder)
        home = folder_from("CODEX_HOME", "~/.codex") if scope == "user" else self.root / ".codex"
        self._config = self._file(home / "config.toml", "the MCP server")
        self._hooks = JsonSettings(self._file(home / "hooks.json", "the hooks"))
        try:
            self._value = tomllib.loads(self._config.text or "")
        except (ValueError, RecursionError) as error:
            raise self._config.refusal(f"is not valid TOML ({error})") from None
        if not isinstance(servers := self._value.get(_SERVERS, {}), dict):
            raise self._config.refusal(f"has an {_SERVERS} that is not a table")
        self._entry: Any = servers.get(SERVER)

    def add(self, launch: Launch) -> None:
        if self._entry is not None and not runs(words_of(self._entry), "mcp"):
            raise self._config.refusal(
                f"has a server named {SERVER} that is not `fraise mcp`", "Rename or remove it"
            )
        old = self._entry or {}
        command, *args = launch.server()
        passed = old["env_vars"] if isinstance(old.get("env_vars"), list) else []
        entry = old | {
            "command": command,
            "args": args,
            # Otherwise it waits a second for the server, and starts the first turn without it.
            "required": True,
            "startup_timeout_sec": old.get("startup_timeout_sec", _START_SECONDS),
            "env_vars": passed + [name for name in _VARIABLES if name not in passed],
        }
        if entry != old:
            self._write(entry)
        self._hooks.add_hooks(
            {"type": "command", "command": joined(launch.hook(self.name))}, EVENTS
        )

    def remove(self) -> None:
        if is_our_server(words_of(self._entry)):
            self._write(None)
            if not (self._config.text or "").strip():
                self._config.discard("")
        self._hooks.remove_hooks()

    def wiring(self) -> Wiring:
        features, hooks = self._value.get("features"), self._hooks.hooks()
        obstacles = self._hooks.unread_by(self.title) if hooks else []
        if hooks and self._hooks.file.mark:
            obstacles.append(f"Codex ignores {self._hooks.file.path}: save it without a BOM")
        if hooks and isinstance(features, dict) and features.get("hooks") is False:
            obstacles.append(f"no hook runs: take features.hooks out of {self._config.path}")
        if is_our_server(words_of(self._entry)) and self._entry.get("enabled") is False:
            obstacles.append(f"the server is off: take its `enabled` out of {self._config.path}")
        return Wiring(words_of(self._entry), hooks, obstacles)

    def next_step(self) -> str:
        project = " trust this project when it asks," if self.scope == "project" else ""
        return (
            f"Codex runs no hook until you trust it. Start Codex,{project} type /hooks and trust "
            "Fraise's three. Do so again whenever set-up changes them."
        )

    def _write(self, entry: dict[str, Any] | None) -> None:
        """Set the server's entry, or with None remove it, in the first way that does only that."""
        wanted = _with(self._value, entry)
        for edit in (_edited, _appended) if entry else (_unlisted, _deleted):
            with suppress(TOMLKitError, ValueError):
                text = edit(self._config.text or "", entry or {})
                found = tomllib.loads(text)
                if _with(found, found.get(_SERVERS, {}).get(SERVER)) == wanted:
                    self._config.text = text
                    return
        raise self._config.refusal(
            f"has its {_SERVERS} in a form that cannot be changed safely",
            f"Write each as a [{_SERVERS}.NAME] table",
        )


def _with(config: dict[str, Any], entry: object) -> dict[str, Any]:
    return config | {_SERVERS: config.get(_SERVERS, {}) | {SERVER: entry}}


def _edited(text: str, entry: dict[str, Any]) -> str:
    """In place, where there is an entry already or the servers are in one inline table."""
    document: Any = tomlkit.parse(text)
    servers = document.get(_SERVERS, {})
    if SERVER in servers:
        for key, value in entry.items():
            if servers[SERVER].get(key) != value:
                servers[SERVER][key] = value
    elif isinstance(servers, tomlkit.items.InlineTable):
        servers[SERVER] = tomlkit.inline_table()
        servers[SERVER].update(entry)
    return tomlkit.dumps(document)


def _appended(text: str, entry: dict[str, Any]) -> str:
    """At the end, where it parts no comment from the table that it is about."""
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return f"{text}{gap}[{_SERVERS}.{SERVER}]\n{tomlkit.dumps(entry)}"


def _unlisted(text: str, _: object) -> str:
    """Key by key. To tomlkit the comments above the next table are part of this one."""
    document: Any = tomlkit.parse(text)
    _empty(document[_SERVERS][SERVER])
    return _HEADER.sub("", tomlkit.dumps(document))


def _empty(table: Any) -> None:
    for key, value in list(table.items()):
        if isinstance(value, tomlkit.items.Table):
            _empty(value)
        else:
            del table[key]


def _deleted(text: str, _: object) -> str:
    document: Any = tomlkit.parse(text)
    del document[_SERVERS][SERVER]
    return tomlkit.dumps(document)
