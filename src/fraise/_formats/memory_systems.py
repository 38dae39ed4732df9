"""Read what other memory systems have stored: the MCP reference server, and mem0.

The MCP server keeps entities with observations, and the relations between them. For mem0, the
input is what `get_all` returns, from the open-source library or the hosted API.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .._core.facts import Fact, GraphName
from . import json_values, records
from .chats import turns
from .document import Document, Entry, Where

_MCP = "mcp-memory"
# Servers derived from the reference one make each observation an object, with keys of their own.
_OBSERVATION_TEXT = ("text", "content", "observation", "value")
_OBSERVATION_TIME = ("timestamp", "createdAt", "created_at", "date", "time")

_MEM0 = "mem0"
_MEM0_LISTS = ("results", "memories", "items")
_MEM0_OWNERS = ("user_id", "agent_id", "run_id", "app_id", "actor_id", "role", "attributed_to")
_MEM0_PAGE = 20


class _McpEntity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str | None = None
    observations: list[str | dict[str, Any]] | None = None


class _McpRelation(msgspec.Struct, rename={"subject": "from", "kind": "relationType"}):
    subject: str
    to: str
    kind: str


def recognises_mcp(value: dict[str, Any]) -> bool:
    return "entityType" in value or "relationType" in value or _is_mcp_graph(value)


def read_mcp(document: Document) -> Iterator[Entry]:
    for where, value in json_values.items(document, _mcp_items):
        with document.reporting_faults(where):
            for fact in _mcp_facts(document, value):
                yield Entry(where, fact)


def _relation(subject: str, kind: str, target: str, source: str) -> Fact:
    """Write a relation as a sentence. `works_at`, `WORKS_AT` and `worksAt` all give "works at"."""
    verb = _snake_case(kind).replace("_", " ")
    return Fact(f"{subject} {verb} {target}", entities=(subject, target), source=source)


def _is_mcp_graph(value: dict[str, Any]) -> bool:
    lists = [value.get("entities"), value.get("relations", [])]
    return set(value) <= {"entities", "relations"} and all(
        isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in lists
    )


def _mcp_items(value: object) -> list[Any] | None:
    if isinstance(value, dict) and _is_mcp_graph(value):
        return [*value["entities"], *value.get("relations", [])]
    return None


def _mcp_facts(document: Document, value: object) -> Iterator[Fact]:
    item = msgspec.convert(value, dict[str, Any])
    if "relationType" in item or item.get("type") == "relation":
        link = msgspec.convert(item, _McpRelation)
        yield _relation(link.subject, link.kind, link.to, _MCP)
    elif "name" in item or item.get("type") in (None, "entity"):
        yield from _observations(document, msgspec.convert(item, _McpEntity))
    else:
        document.leave_out("records that are neither entities nor relations")


def _observations(document: Document, entity: _McpEntity) -> Iterator[Fact]:
    """Yield a fact for each observation, or one that names the entity if it has none."""
    name, topics = entity.name.strip(), turns.label(entity.entity_type)
    observed = (_observation(document, one) for one in entity.observations or ())
    facts = [fact for fact in observed if fact.text]
    for fact in facts:
        # Without the name, "keeps bees" would mean little, and two people would share one fact.
        if not fact.text.startswith(f"{name} "):
            fact.text = f"{name}: {fact.text}"
    if not facts:
        facts = [Fact(f"{name}: {entity.entity_type}" if entity.entity_type else name)]
    for fact in facts:
        fact.topics, fact.entities, fact.source = topics, (name,), _MCP
        yield fact


def _observation(document: Document, observation: str | dict[str, Any]) -> Fact:
    if isinstance(observation, str):
        return Fact(observation.strip())
    rest = dict(observation)
    text = next(
        (rest.pop(key) for key in _OBSERVATION_TEXT if isinstance(rest.get(key), str)), None
    )
    if text is None:
        raise ValueError(
            f"an observation has no text; give it one of the keys {', '.join(_OBSERVATION_TEXT)}"
        )
    said = next((rest.pop(key) for key in _OBSERVATION_TIME if rest.get(key)), None)
    return Fact(text.strip(), said=document.dates.read(said), meta=rest or None)


class _Mem0Memory(msgspec.Struct):
    memory: str
    metadata: dict[str, Any] | None = None
    categories: list[str] | None = None
    created_at: str | float | None = None
    updated_at: str | float | None = None
    expiration_date: str | float | None = None


def recognises_mem0(value: dict[str, Any]) -> bool:
    if value.get("results") == []:
        return True
    first = (json_values.wrapped(value, _MEM0_LISTS) or [value])[0]
    marks = {"id", "hash", "created_at", "metadata", "categories", *_MEM0_OWNERS}
    return (
        isinstance(first, dict) and "memory" in first and bool(marks & set(map(_snake_case, first)))
    )


def read_mem0(document: Document) -> Iterator[Entry]:
    # A user may have one memory twice. A graph holds it once, so it gets the categories of both.
    entries: dict[tuple[GraphName | None, str], Entry] = {}
    users: set[str] = set()
    count = 0
    for where, item in _mem0_items(document):
        try:
            entry = _mem0_entry(document, where, item)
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
    if count == _MEM0_PAGE:
        document.note(
            f"holds exactly {_MEM0_PAGE} memories, which is where mem0's get_all stops by "
            "default; if there are more, call it again with a large top_k"
        )
    if len(users) > 1 and "graph" not in document.options.columns:
        document.note(
            f"the memories of {len(users)} users go into one graph; --column graph=user_id gives "
            "each user their own"
        )
    yield from entries.values()


def _mem0_items(document: Document) -> Iterator[tuple[Where, Any]]:
    """Yield the memories and relations, and warn if the last page names a further one."""
    more = False
    for where, value, _ in json_values.values(document):
        listed = json_values.wrapped(value, _MEM0_LISTS)
        if listed is None:
            yield where, value
            continue
        more = bool(value.get("next"))
        relations = json_values.wrapped(value, ["relations"]) or []
        for number, item in enumerate(listed + relations, 1):
            yield f"memory {number}", item
    if more:
        document.note("is one page of several; fetch and import the pages after it too")


def _mem0_entry(document: Document, where: Where, value: object) -> Entry:
    given = msgspec.convert(value, dict[str, Any])
    item = {_snake_case(key): field for key, field in given.items()}
    if "relationship" in item:
        other = item.get("target", item.get("destination"))
        parts = item.get("source"), item["relationship"], other
        subject, kind, target = msgspec.convert(parts, tuple[str, str, str])
        return Entry(where, _relation(subject, kind, target, _MEM0))
    memory = msgspec.convert(item, _Mem0Memory)
    owners = {key: item[key] for key in _MEM0_OWNERS if item.get(key) not in (None, "")}
    fact = Fact(
        memory.memory.strip(),
        topics=tuple(memory.categories or ()),
        entities=(str(owners["user_id"]),) if "user_id" in owners else (),
        # mem0 rewrites a memory in place, so its text dates from the update.
        said=document.dates.read(memory.updated_at or memory.created_at),
        source=_MEM0,
        meta=owners | (memory.metadata or {}) or None,
        expires=document.dates.read(memory.expiration_date),
    )
    columns = document.options.columns.get("graph")
    column = _snake_case(columns[0]) if columns else None
    # Without the name, "Is vegetarian" would mean little, and two users would share one fact.
    if fact.text and fact.entities and column != "user_id":
        (user,) = fact.entities
        if not fact.text.casefold().startswith(f"{user} ".casefold()):
            fact.text = f"{user}: {fact.text}"
    return Entry(where, fact, records.graph_name(item.get(column)) if column else None)


def _snake_case(key: str) -> str:
    """Turn `userId`, as mem0's Node.js library writes it, into `user_id`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
