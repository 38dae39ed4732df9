"""Change one MCP server's entry in TOML text, and leave the user's layout and comments alone."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from .agent import SERVER

_SERVERS = "mcp_servers"
_HEADER = re.compile(rf"(?m)(?:^\n)?^\[{_SERVERS}\.{SERVER}(?:\.[\w.-]+)?\]\n")


def with_entry(text: str, entry: dict[str, Any] | None) -> str | None:
    """Set the entry, or with None remove it. Return None if no edit changes only that."""
    wanted = _with(tomllib.loads(text), entry)
    for edit in (_edited, _appended) if entry else (_unlisted, _deleted):
        with suppress(TOMLKitError, ValueError):
            found = tomllib.loads(edited := edit(text, entry or {}))
            if _with(found, found.get(_SERVERS, {}).get(SERVER)) == wanted:
                return edited
    return None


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
