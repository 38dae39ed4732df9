"""API keys. Only a hash of each is stored; a key is 256 random bits, so a fast hash is enough."""

from enum import IntEnum
from typing import NamedTuple

import msgspec

from ..errors import FraiseAPIError
from . import schema
from .database import Database, Queries, Sql

_COLUMNS = "name, patterns, read_only, created, readable"


class Rights(IntEnum):
    """What a key may do. It is stored in the column `read_only`."""

    READ_WRITE = 0
    READ_ONLY = 1
    NO_FORGET = 2


class Key(NamedTuple):
    name: str
    # The graphs that it opens. With neither these nor `readable`, it opens every graph.
    patterns: tuple[str, ...]
    rights: Rights
    created: int
    # The graphs that it opens for reading alone.
    readable: tuple[str, ...] = ()


def add(sql: Sql, key: Key) -> str:
    """Store a new key, and return its secret. Only the secret's hash is kept."""
    import secrets

    secret = "fraise_" + secrets.token_urlsafe(32)
    patterns, readable = map(msgspec.json.encode, (key.patterns, key.readable))
    if not sql.rows(
        "INSERT INTO api_keys VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING name",
        (_digest(secret), key.name, patterns, +key.rights, key.created, readable),
    ):
        raise FraiseAPIError(400, f"a key named {key.name} exists; revoke it, or pick another name")
    # This is never unset, so that revoking the last key does not open the store to all.
    schema.put_setting(sql, "keys", "required")
    return secret


def revoke(sql: Sql, name: str) -> None:
    if not sql.rows("DELETE FROM api_keys WHERE name = ? RETURNING name", (name,)):
        raise FraiseAPIError(400, f"there is no key named {name}; `fraise keys list` shows them")


def listed(sql: Queries) -> list[Key]:
    return [_key(*row) for row in sql.rows(f"SELECT {_COLUMNS} FROM api_keys ORDER BY name")]


def look_up(database: Database, secret: str | None) -> tuple[bool, Key | None]:
    """Return whether the store needs a key, and the key that has this secret."""
    found = database.rows(
        "SELECT api_keys.name, patterns, read_only, created, readable FROM settings "
        "LEFT JOIN api_keys ON digest = ? WHERE settings.name = 'keys'",
        (_digest(secret) if secret else "",),
    )
    return bool(found), _key(*found[0]) if found and found[0][0] else None


def _digest(secret: str) -> str:
    import hashlib  # This loads OpenSSL, which most commands do not need.

    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _key(name: str, patterns: bytes, rights: int, created: int, readable: bytes | None) -> Key:
    opened, read = (tuple(msgspec.json.decode(one or b"[]")) for one in (patterns, readable))
    return Key(name, opened, Rights(rights), created, read)
