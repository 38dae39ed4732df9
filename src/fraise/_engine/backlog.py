"""Embed the facts that wait for the model, on every core. Other processes may be doing so too."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from .._background import Background
from .._facts import GraphName
from .._store import Passage, Store, backlog

# Past this many, the threads would only wait for one another's Python.
_MOST_THREADS = 16
# How long one graph is worked on before a smaller backlog, which came since, may go first.
_TURN_SECONDS = 2
_POLL_SECONDS = 0.02


class Drain:
    """One caller's pass over the backlog of some graphs, or of all."""

    def __init__(
        self,
        store: Store,
        clock: Callable[[], int],
        tag: str,
        read: Callable[[str], list[Passage]],
        graphs: list[GraphName] | None,
        owner: Background,
        seconds: float,
    ) -> None:
        """It ends early if `owner` is stopped. `seconds` is the longest between two commits."""
        self._store, self._clock, self._tag, self._read = store, clock, tag, read
        self._graphs, self._owner, self._seconds = graphs, owner, seconds
        self._counts: deque[int] = deque()
        self._helpers = [Background("embedding", self._help) for _ in range(_cores() - 1)]
        self._is_over = False

    def run(self) -> Iterator[int]:
        """Yields now and then how many more are embedded. It waits for what others have taken."""
        try:
            for has_worked in self._steps():
                if not has_worked:
                    time.sleep(_POLL_SECONDS)
                yield self._counted()
        finally:
            self._is_over = True
            for helper in self._helpers:
                helper.stop()
            # Left in a cycle, they would be freed on any thread at any moment, and the callbacks
            # of their weak references would swallow that thread's Ctrl-C.
            self._helpers = []
        yield self._counted()

    @property
    def _stopping(self) -> bool:
        # Helpers are stopped from outside when Python exits.
        return self._is_over or any(one.stopping for one in (self._owner, *self._helpers))

    def _counted(self) -> int:
        return sum(self._counts.popleft() for _ in range(len(self._counts)))

    def _help(self) -> None:
        all(self._steps())

    def _steps(self) -> Iterator[bool]:
        """True after each batch, and False whenever all that is left is in other hands."""
        waiting = partial(self._store.unembedded_graphs, self._tag, self._graphs)
        while not self._stopping and (graphs := waiting()):
            has_worked, deadline = False, time.monotonic() + _TURN_SECONDS
            for graph in graphs:
                while (
                    time.monotonic() < deadline
                    and not self._stopping
                    and self._embed(graph, len(graphs) > 1)
                ):
                    has_worked = True
                    yield True
            if not has_worked:
                yield False

    def _embed(self, graph: GraphName, others_wait: bool) -> bool:
        """One batch, if one is to be had."""
        with self._store.reading_graph(graph) as reader:
            if reader is None or backlog.is_all_leased(reader):
                return False
        with self._store.writing(graph, self._clock(), self._tag) as writer:
            if (lease := backlog.lease(writer)) is None:
                return False
        for helper in self._helpers if lease.leaves_some or others_wait else ():
            helper.wake()
        read, deadline = [], time.monotonic() + self._seconds
        for _, text in lease.facts:
            read.append(self._read(text))
            if self._stopping or time.monotonic() > deadline:
                break
        with self._store.writing(graph, self._clock(), self._tag) as writer:
            count = backlog.settle(writer, lease, read)
        self._counts.append(count)
        return True


def _cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return min(len(allowed) if allowed else os.cpu_count() or 1, _MOST_THREADS)
