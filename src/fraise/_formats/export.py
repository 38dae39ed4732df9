"""Write Fraise's own export: JSON Lines that hold all there is to know about a graph."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from .._facts import Fact, GraphName
from .._times import stamp

VERSION = 1


class Header(msgspec.Struct):
    fraise_export: int
    graph: GraphName


class Record(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """One version of a fact. Times are RFC 3339."""

    id: str | None = None
    text: str
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    said: str | None = None
    thread: str | None = None
    place: int | None = None
    source: str | None = None
    meta: dict[str, Any] | None = None
    written: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    expires: str | None = None
    replaces: str | None = None
    replaced_by: str | None = None
    pinned: bool = False
    vector: tuple[float, ...] | None = None


class Footer(msgspec.Struct):
    """The count of facts. It comes last, so that an export cut short is known by its absence."""

    fraise_end: int


def lines(graph: GraphName, facts: Iterable[Fact]) -> Iterator[bytes]:
    """The export of one graph, each line with its newline. Exports may be joined end to end."""
    encode = msgspec.json.Encoder().encode
    yield encode(Header(VERSION, graph)) + b"\n"
    count = 0
    for fact in facts:
        count += 1
        yield encode(record(fact)) + b"\n"
    yield encode(Footer(count)) + b"\n"


def record(fact: Fact) -> Record:
    return Record(
        id=fact.id,
        text=fact.text,
        topics=fact.topics,
        entities=fact.entities,
        said=_stamp(fact.said),
        thread=fact.thread,
        place=fact.place,
        source=fact.source,
        meta=fact.meta,
        written=_stamp(fact.written),
        valid_from=_stamp(fact.valid_from),
        valid_to=_stamp(fact.valid_to),
        expires=_stamp(fact.expires),
        replaces=fact.replaces,
        replaced_by=fact.replaced_by,
        pinned=bool(fact.pinned),
        vector=struct.unpack(f"<{len(fact.vector) // 4}f", fact.vector) if fact.vector else None,
    )


def _stamp(instant: int | None) -> str | None:
    return None if instant is None else stamp(instant)
