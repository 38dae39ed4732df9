"""Write and read Fraise's own export: JSON Lines that hold all there is to know about a graph."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from .._core.checks import checked_vector
from .._core.facts import Fact, GraphName
from .._core.times import stamp
from . import json_values
from .document import Document, Entry, Unreadable, Where

VERSION = 1

_TIMES = ("said", "written", "valid_from", "valid_to", "expires")
_INCOMPLETE = "export it again, or take the facts that are there with --skip-bad"
_SEVERAL_GRAPHS = (
    "the export holds several graphs, and --graph would mix them; leave it out, and each goes to "
    "the graph that it came from"
)


class Header(msgspec.Struct, omit_defaults=True):
    fraise_export: int
    graph: GraphName
    # The name of the model that the store was embedded with.
    model: str | None = None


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
    key: str | None = None
    author: str | None = None
    vector: tuple[float, ...] | None = None


class Footer(msgspec.Struct):
    """The last line, which counts the facts. An export that lacks it was cut short."""

    fraise_end: int


def lines(graph: GraphName, facts: Iterable[Fact], model: str | None = None) -> Iterator[bytes]:
    """Yield one graph's export, each line with its newline. Exports may be joined end to end."""
    encode = msgspec.json.Encoder().encode
    yield encode(Header(VERSION, graph, model)) + b"\n"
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
        key=fact.key,
        author=fact.author,
        vector=struct.unpack(f"<{len(fact.vector) // 4}f", fact.vector) if fact.vector else None,
    )


def fact_of(record: Record, read_time: Callable[[str], int | None], longest_vector: int) -> Fact:
    """Turn a record back into a fact. Raises ValueError for a bad time or vector."""
    fields = msgspec.structs.asdict(record)
    fields |= {name: read_time(fields[name]) for name in _TIMES if fields[name] is not None}
    if record.vector is not None:
        fields["vector"] = checked_vector(record.vector, longest_vector)
    return Fact(**fields)


def _stamp(instant: int | None) -> str | None:
    return None if instant is None else stamp(instant)


def recognises(value: dict[str, Any]) -> bool:
    return "fraise_export" in value or {"id", "text", "written", "valid_from"} <= set(value)


def read(document: Document) -> Iterator[Entry]:
    graph: GraphName | None = None
    # The count is None between one graph's last line and the next one's first.
    count: int | None = None
    for where, value, _ in json_values.values(document):
        with document.reporting_faults(where):
            if isinstance(value, dict) and "fraise_export" in value:
                if count is not None:
                    document.bad(where, f"the export before this line is cut short; {_INCOMPLETE}")
                header = _header(value, where)
                if graph not in (None, header.graph) and document.options.graph is not None:
                    raise Unreadable(_SEVERAL_GRAPHS, where)
                graph, count = header.graph, 0
                document.report.model = document.report.model or header.model
            elif isinstance(value, dict) and "fraise_end" in value:
                found, count = count or 0, None
                if (written := msgspec.convert(value, Footer).fraise_end) != found:
                    raise ValueError(f"has {found} facts of {written} written; {_INCOMPLETE}")
            else:
                if count is None:
                    document.bad(where, f"the export's first line is missing; {_INCOMPLETE}")
                count = (count or 0) + 1
                stored = msgspec.convert(value, Record)
                fact = fact_of(stored, document.dates.read, document.options.longest_vector)
                yield Entry(where, fact, graph if document.options.graph is None else None)
    if count is not None:
        raise Unreadable(f"the export is cut short, with no closing line; {_INCOMPLETE}")


def _header(value: dict[str, Any], where: Where) -> Header:
    if value["fraise_export"] != VERSION:
        raise Unreadable(
            f"the export is not of version {VERSION}, which this Fraise reads; upgrade fraisedb",
            where,
        )
    try:
        return msgspec.convert(value, Header)
    except ValueError:
        raise Unreadable("the export's first line names no graph; export it again", where) from None
