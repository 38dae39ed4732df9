"""Change one MCP server's entry in TOML text, and leave the user's layout and comments alone.

This is apart from `settings_files`, which every command reads, since tomlkit is slow to import.
"""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from .known.agent import SERVER
from .settings_files import Keys, SettingsFile

_SERVERS = "mcp_servers"
_HEADER = re.compile(rf"(?m)(?:^\n)?^\[{_SERVERS}\.{SERVER}(?:\.[\w.-]+)?\]\n")


class TomlFile(SettingsFile):
    """Codex's config file. The only value that can be changed is Fraise's server."""

    def __init__(self, path: Path, holds: str) -> None:
        super().__init__(path, holds)
        try:
            self.value = tomllib.loads(self.text or "")
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"is not valid TOML ({error})") from None
        if not isinstance(self.value.get(_SERVERS, {}), dict):
            raise self.refusal(f"has an {_SERVERS} that is not a table")

    def put(self, keys: Keys, entry: dict[str, Any] | None) -> None:
        assert tuple(keys) == (_SERVERS, SERVER)
        if (text := _with_entry(self.text or "", entry)) is None:
            raise self.refusal(
                f"has its {_SERVERS} in a form that cannot be changed safely",
                f"Write each as a [{_SERVERS}.NAME] table",
            )
        self.text, self.value = text, tomllib.loads(text)

    def drop(self, keys: Keys) -> None:
        self.put(keys, None)
        if not (self.text or "").strip():
            self.discard("")


def _with_entry(text: str, entry: dict[str, Any] | None) -> str | None:
    """Set the entry or, with None, remove it.

    Each way of editing is tried until one changes nothing else. If none does, return None.
    """
    wanted = _with_server(tomllib.loads(text), entry)
    ways = (_edited, _appended) if entry else (_emptied, _deleted)
    for edit in ways:
        with suppress(TOMLKitError, ValueError):
            found = tomllib.loads(edited := edit(text, entry or {}))
            if _with_server(found, found.get(_SERVERS, {}).get(SERVER)) == wanted:
                return edited
    return None


def _with_server(config: dict[str, Any], entry: object) -> dict[str, Any]:
    return config | {_SERVERS: config.get(_SERVERS, {}) | {SERVER: entry}}


def _edited(text: str, entry: dict[str, Any]) -> str:
    """Edit in place, if the entry exists already or the servers are in one inline table."""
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
    """Add the entry at the end, so that no comment is separated from its table."""
    before = text and text.removesuffix("\n") + "\n\n"
    return f"{before}[{_SERVERS}.{SERVER}]\n{tomlkit.dumps(entry)}"


def _emptied(text: str, _: object) -> str:
    """Delete key by key, since tomlkit would delete the next table's comments with this one."""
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
