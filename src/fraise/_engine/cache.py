"""Keep an index of each graph in use, in step with the store and within a memory budget."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar

from .._facts import GraphName
from .._search import behind
from .._search.index import Index
from .._store import Graph, Reader, Store
from .repacker import Repacker

T = TypeVar("T")

# Up to this many new facts are taken one by one; more come as blocks.
_FEW = 24
_LARGE_FACTS = 20_000
# The Python objects and empty arrays of any index, however small.
_OVERHEAD_BYTES = 12_000
# A quick read is one that an event loop can afford: well under a millisecond.
_QUICK_FACTS = 50_000
_QUICK_CHANGES = 16


class WouldBlock(Exception):
    """The request cannot be answered quickly. Nothing was done; run it on a thread."""


class Cached:
    """One graph's index, as of the row of `graphs` that it last saw."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.index = Index()
        self.seen: Graph | None = None
        # The tag of the model that made the index's passages.
        self.model: str | None = None
        self.nbytes = 0
        # While the graph is not being written: a reader of it that is in no transaction.
        self.at_rest: Reader | None = None

    def follows(self, graph: Graph) -> bool:
        """Whether the log can bring it up to date, and it is worth bringing."""
        seen, index = self.seen, self.index
        return (
            seen is not None
            and (seen.id, seen.epoch) == (graph.id, graph.epoch)
            and graph.pruned <= seen.change <= graph.change
            and index.size <= 2 * index.present_count + 1024
        )


class Cache:
    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store = store
        self._budget = budget_bytes
        self._graphs: OrderedDict[GraphName, Cached] = OrderedDict()
        self._lock = threading.Lock()
        self._repacker = Repacker(store)
        self.nbytes = 0

    def __len__(self) -> int:
        return len(self._graphs)

    def read(
        self, name: GraphName, now: int, use: Callable[[Reader, Cached], T], quick: bool = False
    ) -> T | None:
        """Call `use` with one snapshot and an index of exactly it. None if the graph is empty."""
        cached = self._entry(name)
        # The lock comes before the snapshot, so that the index never has to go back in time.
        if not cached.lock.acquire(not quick):
            raise WouldBlock
        try:
            with self._store.read() as sql:
                if (reader := Reader.of(sql, name)) is None:
                    cached.seen = None
                    return None
                if reader.graph != cached.seen:
                    cached.at_rest = None
                    self._catch_up(name, cached, reader, now, quick)
                else:
                    cached.at_rest = Reader(self._store.database, reader.graph)
                if now >= cached.index.next_expiry:
                    expired = reader.expired(now)
                    cached.seen = None  # As in catching up.
                    cached.index.remove_expired(expired)
                    cached.seen = reader.graph
                return use(reader, cached) if cached.index.present_count else None
        finally:
            if cached.seen is None:
                cached.at_rest = None
                self._drop(name, cached)
            cached.lock.release()

    def peek(self, name: GraphName, now: int, use: Callable[[Reader, Index], T]) -> T | None:
        """Call `use` with the index as it stands, if that is free and likely to be current.

        There is no snapshot, so `use` must end on `Reader.shown`, and count only if that has rows.
        """
        if (cached := self._graphs.get(name)) is None or not cached.lock.acquire(False):
            return None
        try:
            if cached.at_rest is None or now >= cached.index.next_expiry:
                return None
            self._entry(name)
            return use(cached.at_rest, cached.index)
        finally:
            cached.lock.release()

    def note_write(self, name: GraphName) -> None:
        """Spare the next recall a `peek` that is sure to be in vain."""
        if (cached := self._graphs.get(name)) is not None:
            cached.at_rest = None

    def discard(self, name: GraphName) -> None:
        """Let go of an index now, rather than when the budget needs its room."""
        if (cached := self._graphs.get(name)) is not None:
            self._drop(name, cached)

    def close(self) -> None:
        self._repacker.stop()

    def _catch_up(
        self, name: GraphName, cached: Cached, reader: Reader, now: int, quick: bool
    ) -> None:
        graph = reader.graph
        seen = cached.seen if cached.follows(graph) else None
        if quick and (
            seen is None
            or graph.change - seen.change + graph.next_key - seen.next_key > _QUICK_CHANGES
        ):
            raise WouldBlock
        # Until it is whole, so that an interrupted index is never taken for a current one.
        cached.seen = None
        if seen is None:
            cached.index, cached.model = Index(), reader.model()
            unpacked: list[int] = []
            cached.index.extend(reader.blocks_from(0, unpacked), graph.facts)
            self._repacker.add(name, unpacked, now)
            if graph.facts > _LARGE_FACTS:
                behind.trim_heap()
        else:
            _apply_changes(cached.index, reader, seen)
            if cached.model is None and cached.index.pending_count < cached.index.present_count:
                cached.model = reader.model()
        cached.seen = graph
        self._account(name, cached)

    def is_small(self, name: GraphName) -> bool:
        cached = self._graphs.get(name)
        return cached is not None and cached.index.size <= _QUICK_FACTS

    def _entry(self, name: GraphName) -> Cached:
        with self._lock:
            if (cached := self._graphs.get(name)) is None:
                cached = self._graphs[name] = Cached()
            self._graphs.move_to_end(name)
            return cached

    def _drop(self, name: GraphName, cached: Cached) -> None:
        with self._lock:
            if self._graphs.get(name) is cached:
                self.nbytes -= self._graphs.pop(name).nbytes

    def _account(self, name: GraphName, cached: Cached) -> None:
        """Evict the graphs unused longest. The one in use stays, even if it alone is too large."""
        size = cached.index.nbytes + _OVERHEAD_BYTES
        with self._lock:
            if self._graphs.get(name) is not cached:
                return
            self.nbytes += size - cached.nbytes
            cached.nbytes = size
            self._graphs.move_to_end(name)
            while self.nbytes > self._budget and len(self._graphs) > 1:
                self.nbytes -= self._graphs.popitem(last=False)[1].nbytes


def _apply_changes(index: Index, reader: Reader, seen: Graph) -> None:
    graph = reader.graph
    changed = [key for key in reader.changed_since(seen.change) if key < seen.next_key]
    if changed and (graph.next_key, graph.facts) == (seen.next_key, seen.facts - len(changed)):
        index.remove(changed)  # Nothing came, and as many went as changed: there is none to read.
    elif changed:
        source = reader.source_of(changed)
        index.update(source)
        index.remove(set(changed).difference(row[0] for row in source.rows))
    if graph.next_key - seen.next_key > _FEW:
        index.extend(reader.blocks_from(seen.next_key, []))
    elif graph.next_key > seen.next_key:
        index.update(reader.source_between(seen.next_key, graph.next_key))
