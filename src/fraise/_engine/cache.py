"""Keep an index of each graph in use, in step with the store and within a memory budget."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .._core import background, forks
from .._core.facts import GraphName
from .._core.interrupts import contextmanager
from .._index.index import Index
from .._store import Graph, Reader, Store
from .._store.database import Sql
from ..errors import FraiseAPIError

# Up to this many new facts are taken one by one; more come as blocks.
_FEW_FACTS = 24
_LARGE_FACTS = 20_000
# Even the smallest index takes this much, for its Python objects and empty arrays.
_OVERHEAD_BYTES = 12_000


class Cached:
    """One graph's index, as of the row of `graphs` that it last saw."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.index = Index()
        self.seen: Graph | None = None
        # The tag of the model that made the index's passages.
        self.model: str | None = None
        self.nbytes = 0
        self.timeline: object = None
        # This is set while the index is in use, since even a search changes it. If the next reader
        # finds it set, an interrupt cut that use short, and the index is built again.
        self.in_use = False

    def can_catch_up(self, graph: Graph) -> bool:
        """Return whether to apply the graph's logged changes, rather than build a new index."""
        seen, index = self.seen, self.index
        return (
            seen is not None
            and (seen.id, seen.epoch) == (graph.id, graph.epoch)
            and graph.pruned <= seen.change <= graph.change
            and index.size <= 2 * seen.facts + 1024
        )


class View(NamedTuple):
    """A snapshot of a graph, and an index of exactly that snapshot."""

    reader: Reader
    cached: Cached


class Cache:
    def __init__(self, store: Store, budget_bytes: int) -> None:
        self._store = store
        self._budget = budget_bytes
        self._graphs: OrderedDict[GraphName, Cached] = OrderedDict()
        self._lock = threading.Lock()
        # Blocks whose packs a change deleted. A thread packs them, so that no read waits for that.
        self._unpacked: deque[tuple[GraphName, int, int]] = deque()
        self._packer = background.Background("packing", self._pack)
        self._wanted: deque[tuple[GraphName, int]] = deque()
        self._opener = background.Background("opening", self._open)
        self.nbytes = 0
        forks.in_child(self, Cache._drop_busy)

    def __len__(self) -> int:
        return len(self._graphs)

    @contextmanager
    def reading(self, name: GraphName, now: int) -> Iterator[View | None]:
        """Lock the graph's index and bring it up to date. The view is None for an empty graph."""
        with forks.unforked():
            cached = self._entry(name)
            if cached.seen is None and cached.lock.locked():  # Another thread is loading it.
                self._store.before_wait(("index", name))
            try:
                # The lock comes before the snapshot, so that the index never goes back in time.
                with cached.lock, self._store.reading() as sql:
                    view = self._refresh(name, cached, sql, now)
                    try:
                        yield view
                    except FraiseAPIError:
                        cached.in_use = False
                        raise
                    cached.in_use = False
            finally:
                if cached.seen is None and not cached.lock.locked():
                    self._drop(name, cached)

    def preload(self, names: Iterable[GraphName], now: int) -> None:
        """Load these indexes on a thread, while the caller loads the model."""
        self._wanted.extend((name, now) for name in names)
        self._opener.wake()

    def discard(self, name: GraphName) -> None:
        """Evict an index now, rather than when the budget needs its room."""
        if (cached := self._graphs.get(name)) is not None:
            self._drop(name, cached)

    def close(self) -> None:
        """Stop the threads. The next process to load a graph packs the blocks that are left."""
        self._opener.stop()
        self._packer.stop(after_seconds=1)

    def _open(self) -> None:
        while self._wanted and not self._opener.stopping:
            # An error is left for the caller's own read to report.
            with suppress(FraiseAPIError), self.reading(*self._wanted.popleft()):
                pass

    def _pack(self) -> None:
        while self._unpacked and not self._packer.stopping:
            self._store.repack(*self._unpacked.popleft())

    def _refresh(self, name: GraphName, cached: Cached, sql: Sql, now: int) -> View | None:
        if cached.in_use or cached.timeline != sql.timeline:
            cached.seen, cached.timeline = None, sql.timeline
        if (reader := Reader.of(sql, name)) is None:
            cached.seen = None
            return None
        cached.in_use = True
        if reader.graph != cached.seen:
            self._catch_up(name, cached, reader, now)
        if now >= cached.index.next_expiry:
            cached.index.remove_expired(reader.expired(now))
        return View(reader, cached) if cached.index.present_count else None

    def _catch_up(self, name: GraphName, cached: Cached, reader: Reader, now: int) -> None:
        graph = reader.graph
        seen = cached.seen if cached.can_catch_up(graph) else None
        if seen is None:
            cached.seen, cached.index, cached.model = None, Index(), reader.model()
            unpacked: list[int] = []
            cached.index.extend(reader.blocks_from(0, unpacked), graph.facts)
            if unpacked:
                self._unpacked.extend((name, start, now) for start in unpacked)
                self._packer.wake()
            if graph.facts > _LARGE_FACTS:
                background.trim_heap()
        else:
            _apply_changes(cached.index, reader, seen)
            if cached.model is None and cached.index.pending_count < cached.index.present_count:
                cached.model = reader.model()
        cached.seen = graph
        self._account(name, cached)

    def _drop_busy(self) -> None:
        """After a fork, drop any index that was in use. Only a signal handler can fork then."""
        self._lock = threading.Lock()
        for name, cached in list(self._graphs.items()):
            if cached.lock.locked():
                self._drop(name, cached)

    def _entry(self, name: GraphName) -> Cached:
        with self._lock:
            if (cached := self._graphs.get(name)) is None:
                cached = self._graphs[name] = Cached()
            self._graphs.move_to_end(name)
            return cached

    def _drop(self, name: GraphName, cached: Cached) -> None:
        with forks.unforked(), self._lock:
            if self._graphs.get(name) is cached:
                del self._graphs[name]
                self.nbytes -= cached.nbytes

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
                oldest = next(iter(self._graphs))
                self.nbytes -= self._graphs[oldest].nbytes
                del self._graphs[oldest]


def _apply_changes(index: Index, reader: Reader, seen: Graph) -> None:
    graph = reader.graph
    changed = [key for key in reader.changed_since(seen.change) if key < seen.next_key]
    if changed and (graph.next_key, graph.facts) == (seen.next_key, seen.facts - len(changed)):
        index.remove(changed)  # The counts show that every changed fact was erased.
    elif changed:
        source = reader.source_of(changed)
        index.update(source)
        index.remove(set(changed).difference(row[0] for row in source.rows))
    if graph.next_key - seen.next_key > _FEW_FACTS:
        index.extend(reader.blocks_from(seen.next_key, []))
    elif graph.next_key > seen.next_key:
        index.update(reader.source_between(seen.next_key, graph.next_key))
