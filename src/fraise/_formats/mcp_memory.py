"""Read the MCP reference server's memory: entities with observations, and their relations."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from .._core.facts import Fact
from . import json_values
from .chats import turns
from .document import Document, Entry

_SOURCE = "mcp-memory"
# Servers derived from the reference one make each observation an object, with keys of their own.
_TEXT = ("text", "content", "observation", "value")
_TIME = ("timestamp", "createdAt", "created_at", "date", "time")


class _Entity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str | None = None
    observations: list[str | dict[str, Any]] | None = None


class _Relation(msgspec.Struct, rename={"subject": "from", "kind": "relationType"}):
    subject: str
    to: str
    kind: str


def recognises(value: dict[str, Any]) -> bool:
    return "entityType" in value or "relationType" in value or _is_graph(value)


def read(document: Document) -> Iterator[Entry]:
    return json_values.each(document, partial(_facts, document), _items)


def relation(subject: str, kind: str, target: str, source: str) -> Fact:
    """`works_at`, `WORKS_AT` and `worksAt` all read "works at"."""
    verb = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", kind).lower()
    return Fact(f"{subject} {verb} {target}", entities=(subject, target), source=source)


def _is_graph(value: dict[str, Any]) -> bool:
    lists = [value.get("entities"), value.get("relations", [])]
    return set(value) <= {"entities", "relations"} and all(
        isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in lists
    )


def _items(value: object) -> list[Any]:
    if isinstance(value, dict) and _is_graph(value):
        return [*value["entities"], *value.get("relations", [])]
    return [value]


def _facts(document: Document, value: object) -> Iterator[Fact]:
    item = msgspec.convert(value, dict[str, Any])
    if "relationType" in item or item.get("type") == "relation":
        link = msgspec.convert(item, _Relation)
        yield relation(link.subject, link.kind, link.to, _SOURCE)
    elif "name" in item or item.get("type") in (None, "entity"):
        yield from _observations(document, msgspec.convert(item, _Entity))
    else:
        document.leave_out("records that are neither entities nor relations")


def _observations(document: Document, entity: _Entity) -> Iterator[Fact]:
    name, topics = entity.name.strip(), turns.label(entity.entity_type)
    facts = [
        fact for one in entity.observations or () if (fact := _observation(document, one)).text
    ]
    for fact in facts:
        # Without the name, "keeps bees" would mean little, and two people would share one fact.
        fact.text = fact.text if fact.text.startswith(f"{name} ") else f"{name}: {fact.text}"
    for fact in facts or [Fact(f"{name}: {entity.entity_type}" if entity.entity_type else name)]:
        fact.topics, fact.entities, fact.source = topics, (name,), _SOURCE
        yield fact


def _observation(document: Document, observation: str | dict[str, Any]) -> Fact:
    if isinstance(observation, str):
        return Fact(observation.strip())
    rest = dict(observation)
    text = next((rest.pop(key) for key in _TEXT if isinstance(rest.get(key), str)), None)
    if text is None:
        raise ValueError(f"an observation has no text; give it one of the keys {', '.join(_TEXT)}")
    said = next((rest.pop(key) for key in _TIME if rest.get(key)), None)
    return Fact(text.strip(), said=document.dates.read(said), meta=rest or None)
