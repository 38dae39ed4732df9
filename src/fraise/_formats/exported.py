"""Read Fraise's own export, of one graph or of several end to end."""

from collections.abc import Iterator
from typing import Any

import msgspec

from .._checks import checked_vector
from .._facts import Fact, GraphName
from . import json_values
from .document import Document, Entry, Unreadable, Where
from .export import VERSION, Footer, Header, Record

_INCOMPLETE = "export it again, or take the facts that are there with --skip-bad"


def recognises(value: dict[str, Any]) -> bool:
    return "fraise_export" in value or {"id", "text", "written", "valid_from"} <= set(value)


def read(document: Document) -> Iterator[Entry]:
    graph: GraphName | None = None
    first: GraphName | None = None
    # None between one graph's last line and the next one's first.
    count: int | None = None
    for where, value, _ in json_values.values(document):
        try:
            if isinstance(value, dict) and "fraise_export" in value:
                if count is not None:
                    document.bad(where, f"the export before this line is cut short; {_INCOMPLETE}")
                graph, count = _graph(value, where), 0
                first = graph if first is None else first
                _check_one_graph(document, where, first, graph)
            elif isinstance(value, dict) and "fraise_end" in value:
                found, count = count or 0, None
                if (written := msgspec.convert(value, Footer).fraise_end) != found:
                    raise ValueError(f"has {found} facts of {written} written; {_INCOMPLETE}")
            else:
                if count is None:
                    document.bad(where, f"the export's first line is missing; {_INCOMPLETE}")
                count = (count or 0) + 1
                fact = _fact(document, msgspec.convert(value, Record))
                yield Entry(where, fact, graph if document.options.graph is None else None)
        except ValueError as problem:
            document.bad(where, problem)
    if count is not None:
        raise Unreadable(f"the export is cut short, with no closing line; {_INCOMPLETE}")


def _graph(value: dict[str, Any], where: Where) -> GraphName:
    if value["fraise_export"] != VERSION:
        raise Unreadable(
            f"the export is not of version {VERSION}, which this Fraise reads; upgrade fraisedb",
            where,
        )
    try:
        return msgspec.convert(value, Header).graph
    except ValueError:
        raise Unreadable("the export's first line names no graph; export it again", where) from None


def _check_one_graph(document: Document, where: Where, first: GraphName, graph: GraphName) -> None:
    if graph != first and document.options.graph is not None:
        raise Unreadable(
            "the export holds several graphs, and --graph would mix them; leave it out, and each "
            "goes to the graph that it came from",
            where,
        )


def _fact(document: Document, record: Record) -> Fact:
    fields = msgspec.structs.asdict(record)
    for name in ("said", "written", "valid_from", "valid_to", "expires"):
        if fields[name] is not None:
            fields[name] = document.dates.read(fields[name])
    if record.vector is not None:
        fields["vector"] = checked_vector(record.vector, document.options.longest_vector)
    return Fact(**fields)
