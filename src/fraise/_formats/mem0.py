"""Read what mem0's `get_all` returns, from the open-source library or the hosted API."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .._core.facts import Fact, GraphName
from . import json_values, mcp_memory
from .document import Document, Entry, Where
from .tables import records

_SOURCE = "mem0"
_LISTS = ("results", "memories", "items")
_OWNERS = ("user_id", "agent_id", "run_id", "app_id", "actor_id", "role", "attributed_to")
_DEFAULT_PAGE = 20


class _Mem0Memory(msgspec.Struct):
    memory: str
    metadata: dict[str, Any] | None = None
    categories: list[str] | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None
    expiration_date: str | float | None = None


def recognises(value: dict[str, Any]) -> bool:
    if value.get("results") == []:
        return True
    first = (json_values.wrapped(value, _LISTS) or [value])[0]
    marks = {"id", "hash", "created_at", "metadata", "categories", *_OWNERS}
    return isinstance(first, dict) and "memory" in first and bool(marks & set(map(_snake, first)))


def read(document: Document) -> Iterator[Entry]:
    # A user may have one memory twice. A graph holds it once, so it gets the categories of both.
    entries: dict[tuple[GraphName | None, str], Entry] = {}
    users: set[str] = set()
    count = 0
    for where, item in _items(document):
        try:
            entry = _entry(document, where, item)
        except ValueError as problem:
            document.bad(where, problem)
            continue
        if "memory" in item:
            count += 1
            users.update(entry.fact.entities)
        first = entries.setdefault((entry.graph, entry.fact.text), entry).fact
        if first is not entry.fact:
            document.leave_out("repeats")
        first.topics = tuple(dict.fromkeys(first.topics + entry.fact.topics))
        first.entities = tuple(dict.fromkeys(first.entities + entry.fact.entities))
    if count == _DEFAULT_PAGE:
        document.note(
            f"holds exactly {_DEFAULT_PAGE} memories, which is where mem0's get_all stops by "
            "default; if there are more, call it again with a large top_k"
        )
    if len(users) > 1 and "graph" not in document.options.columns:
        document.note(
            f"the memories of {len(users)} users go into one graph; --column graph=user_id gives "
            "each user their own"
        )
    yield from entries.values()


def _items(document: Document) -> Iterator[tuple[Where, Any]]:
    more = False
    for where, value, _ in json_values.values(document):
        listed = json_values.wrapped(value, _LISTS)
        if listed is None:
            yield where, value
            continue
        more = bool(value.get("next"))
        relations = json_values.wrapped(value, ["relations"]) or []
        for number, item in enumerate(listed + relations, 1):
            yield f"memory {number}", item
    if more:
        document.note("is one page of several; fetch and import the pages after it too")


def _entry(document: Document, where: Where, value: object) -> Entry:
    given = msgspec.convert(value, dict[str, Any])
    item = {_snake(key): field for key, field in given.items()}
    if "relationship" in item:
        parts = (
            item.get("source"),
            item["relationship"],
            item.get("target", item.get("destination")),
        )
        subject, kind, target = msgspec.convert(parts, tuple[str, str, str])
        return Entry(where, mcp_memory.relation(subject, kind, target, _SOURCE))
    memory = msgspec.convert(item, _Mem0Memory)
    owners = {key: item[key] for key in _OWNERS if item.get(key) not in (None, "")}
    fact = Fact(
        memory.memory.strip(),
        topics=tuple(memory.categories or ()),
        entities=(str(owners["user_id"]),) if "user_id" in owners else (),
        # mem0 rewrites a memory in place, so its text dates from the update.
        said=document.dates.read(memory.updated_at or memory.created_at),
        source=_SOURCE,
        meta=owners | (memory.metadata or {}) or None,
        expires=document.dates.read(memory.expiration_date),
    )
    columns = document.options.columns.get("graph")
    column = _snake(columns[0]) if columns else None
    # Without the name, "Is vegetarian" would mean little, and two users would share one fact.
    if fact.text and fact.entities and column != "user_id":
        (user,) = fact.entities
        if not fact.text.casefold().startswith(f"{user} ".casefold()):
            fact.text = f"{user}: {fact.text}"
    return Entry(where, fact, records.graph_name(item.get(column)) if column else None)


def _snake(key: str) -> str:
    """The Node.js library writes `userId` for `user_id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
