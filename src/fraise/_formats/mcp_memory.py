"""The MCP reference server's memory: entities with observations, and relations between them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .._facts import Fact
from . import json_values, turns
from .document import Document, Entry

_SOURCE = "mcp-memory"


class _Entity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str | None = None
    observations: list[str] | None = None


class _Relation(msgspec.Struct, rename={"subject": "from", "kind": "relationType"}):
    subject: str
    to: str
    kind: str


def recognises(value: dict[str, Any]) -> bool:
    return "entityType" in value or "relationType" in value or _is_graph(value)


def read(document: Document) -> Iterator[Entry]:
    return json_values.each(document, _facts)


def relation(subject: str, kind: str, target: str, source: str) -> Fact:
    """`works_at`, `WORKS_AT` and `worksAt` all read "works at"."""
    verb = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", kind).lower()
    return Fact(f"{subject} {verb} {target}", entities=(subject, target), source=source)


def _is_graph(value: dict[str, Any]) -> bool:
    lists = [value.get("entities"), value.get("relations", [])]
    return set(value) <= {"entities", "relations"} and all(
        isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in lists
    )


def _facts(value: object) -> Iterator[Fact]:
    record = msgspec.convert(value, dict[str, Any])
    for item in record["entities"] + record.get("relations", []) if _is_graph(record) else [record]:
        if "relationType" in item or item.get("type") == "relation":
            link = msgspec.convert(item, _Relation)
            yield relation(link.subject, link.kind, link.to, _SOURCE)
        elif "name" in item or item.get("type") in (None, "entity"):
            yield from _observations(msgspec.convert(item, _Entity))


def _observations(entity: _Entity) -> Iterator[Fact]:
    name = entity.name.strip()
    noted = [text.strip() for text in entity.observations or () if text.strip()]
    # "keeps bees" says nothing alone, and said of two people would be stored once.
    texts = [text if text.startswith(f"{name} ") else f"{name}: {text}" for text in noted]
    for text in texts or [f"{name}: {entity.entity_type}" if entity.entity_type else name]:
        yield Fact(text, turns.label(entity.entity_type), (name,), source=_SOURCE)
