"""Share out the facts that wait for the model, newest first, among any threads and processes.

A worker takes a lease on a span of keys, embeds it outside any lock, and settles it. While a graph
has a backlog, one setting lists its spans that are leased or done. It is only a guide: if it is
lost, or a lease runs out, some work is repeated.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from . import schema
from .reader import Reader
from .rows import BLOCK, Graph, Passage
from .writer import Writer

# A lease is about half a second's work. After this long, its holder is taken to have died.
_LEASE_FACTS, _LEASE_BYTES, _LEASE_SECONDS = 64, 8192, 3
# The most keys that are looked through for one lease, since the graph is locked meanwhile.
_LEASE_KEYS = 4096


class Span(NamedTuple):
    low: int
    high: int
    # When it was leased, or None once it is done.
    since: float | None = None


class Lease(NamedTuple):
    graph: Graph
    span: Span
    # Keys and texts, the newest first.
    facts: list[tuple[int, str]]
    # Whether there is more for another worker.
    leaves_some: bool


def is_all_leased(reader: Reader) -> bool:
    return _free(reader.graph, _spans(reader)) is None


def lease(writer: Writer) -> Lease | None:
    """None if there is nothing to take, or the store's model is another than the writer's."""
    spans = _spans(writer)
    if not writer.keeps_passages or (free := _free(writer.graph, spans)) is None:
        return None
    low = max(free.low, free.high - _LEASE_KEYS)
    facts, is_all = writer.unembedded(low, free.high, _LEASE_FACTS, _LEASE_BYTES)
    spans.append(span := Span(low if is_all else facts[-1][0], free.high, time.time()))
    _keep(writer, spans)
    return Lease(replace(writer.graph), span, facts, _free(writer.graph, spans) is not None)


def settle(writer: Writer, held: Lease, read: Sequence[Sequence[Passage]]) -> int:
    """Store what was read of a lease's first facts, and give back the rest. Returns how many.

    That is none if the graph or the store's model has changed since.
    """
    graph = writer.graph
    if not writer.keeps_passages or (held.graph.id, held.graph.epoch) != (graph.id, graph.epoch):
        return 0
    writer.embed([(key, parts) for (key, _), parts in zip(held.facts, read, strict=False)])
    low = held.span.low if len(read) == len(held.facts) else held.facts[len(read)][0] + 1
    spans = [span for span in _spans(writer) if span != held.span]
    done = _joined([Span(0, graph.embedded_to), Span(low, held.span.high), *spans])
    graph.embedded_to = done[0].high
    _keep(writer, done[1:] + [span for span in spans if span.since is not None])
    for start in range(low - low % BLOCK, held.span.high, BLOCK):
        if any(span.low <= start and start + BLOCK <= span.high for span in done):
            writer.keep_packed(start)
    return len(read)


def _spans(reader: Reader) -> list[Span]:
    """Those that still count. A lease from the future is one from before the clock was set back."""
    found = reader.sql.rows("SELECT value FROM settings WHERE name = ?", (reader.backlog_setting,))
    if not found:
        return []
    epoch, spans = msgspec.json.decode(found[0][0], type=tuple[int, list[Span]])
    now = time.time()
    live = [span for span in spans if span.since is None or abs(now - span.since) < _LEASE_SECONDS]
    return live if epoch == reader.graph.epoch else []


def _keep(writer: Writer, spans: list[Span]) -> None:
    if writer.graph.embedded_to == writer.graph.next_key:
        writer.drop_backlog()
    else:
        listed = msgspec.json.encode((writer.graph.epoch, spans)).decode()
        schema.put_setting(writer.sql, writer.backlog_setting, listed)


def _free(graph: Graph, spans: list[Span]) -> Span | None:
    """The newest keys that are neither done nor leased."""
    taken = [Span(0, graph.embedded_to), *[Span(low, high) for low, high, _ in spans]]
    *earlier, last = _joined(taken)
    if last.high < graph.next_key:
        return Span(last.high, graph.next_key)
    return Span(earlier[-1].high, last.low) if earlier else None


def _joined(spans: list[Span]) -> list[Span]:
    """Those that are done, in order, with any that touch made one."""
    joined: list[Span] = []
    for span in sorted(span for span in spans if span.since is None):
        if joined and span.low <= joined[-1].high:
            joined[-1] = Span(joined[-1].low, max(joined[-1].high, span.high))
        else:
            joined.append(span)
    return joined
