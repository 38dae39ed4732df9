"""Embed the facts that wait for the model, newest first and on every core.

Each batch is embedded under a lease on its graph, so that no other caller repeats the work.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .._core import background
from .._core.facts import GraphName
from .._store import Passage, Reader, Store, embedded

# More threads than this would only wait for one another's Python code.
_MOST_THREADS = 16
# A batch holds this much for each thread, which is about a second's work.
_BATCH_FACTS, _BATCH_BYTES = 192, 24_000
# After this long the graphs are listed again, so that a new small backlog can go first.
_TURN_SECONDS = 2
_POLL_SECONDS = 0.02


@dataclass
class _Progress:
    """Every key of a graph that is below `end`, and in none of the ranges, is embedded."""

    end: int
    ranges: list[range] = field(default_factory=list)


class Backlog:
    """One caller's pass over the facts that wait for the model whose tag is `tag`."""

    def __init__(
        self,
        store: Store,
        clock: Callable[[], int],
        tag: str,
        embed: Callable[[str], list[Passage]],
        owner: background.Background,
    ) -> None:
        self._store, self._clock, self._tag, self._embed = store, clock, tag, embed
        self._owner = owner
        self._progress: dict[tuple[int, int], _Progress] = {}

    def drain(self, among: list[GraphName] | None, seconds: float) -> Iterator[int]:
        """Work on these graphs, or on all, until none has a backlog or the owner is stopped.

        A batch is cut short after `seconds`. This yields the size of each batch, and 0 while it
        waits for another caller's lease.
        """
        while names := self._store.unembedded_graphs(self._tag, among):
            has_worked, deadline = False, time.monotonic() + _TURN_SECONDS
            for name in names:
                while not has_worked or time.monotonic() < deadline:
                    if self._owner.stopping:
                        return
                    if (count := self._run_batch(name, seconds)) is None:
                        break
                    has_worked = True
                    yield count
            if not has_worked:
                time.sleep(_POLL_SECONDS)
                yield 0

    def _run_batch(self, name: GraphName, seconds: float) -> int | None:
        """Return how many facts were embedded, or None if the graph is finished or leased."""
        with self._store.reading_graph(name) as reader:
            if reader is None or not embedded.can_lease(reader):
                return None
        with self._store.writing(name, self._clock(), self._tag) as writer:
            if not (writer.keeps_passages and embedded.can_lease(writer)):
                return None
            embedded.take_lease(writer)
            graph = writer.graph

        identity, threads = (graph.id, graph.epoch), _cores()
        progress = self._progress.setdefault(identity, _Progress(graph.embedded_to))
        if progress.end < graph.next_key:
            progress.ranges.append(range(progress.end, graph.next_key))
            progress.end = graph.next_key
        keys = progress.ranges.pop()
        with self._store.reading() as sql:
            facts, is_all = Reader(sql, graph).unembedded(
                keys.start, keys.stop, threads * _BATCH_FACTS, threads * _BATCH_BYTES
            )
        passages = self._embed_on_threads(facts, threads, seconds)
        is_all &= len(passages) == len(facts)
        done = range(keys.start if is_all else min(passages), keys.stop)
        if done.start > keys.start:
            progress.ranges.append(range(keys.start, done.start))

        with self._store.writing(name, self._clock(), self._tag) as writer:
            if not writer.keeps_passages or (writer.graph.id, writer.graph.epoch) != identity:
                return 0  # The graph or the store's model has changed meanwhile.
            writer.embed(list(passages.items()))
            embedded.pack_finished_blocks(writer, done, progress.ranges)
            if not progress.ranges:
                writer.graph.embedded_to = max(writer.graph.embedded_to, progress.end)
                del self._progress[identity]
            writer.drop_lease()
        return len(passages)

    def _embed_on_threads(
        self, facts: list[tuple[int, str]], threads: int, seconds: float
    ) -> dict[int, list[Passage]]:
        """Embed the first of these facts, and as many of the next as there is time for."""
        waiting, deadline = deque(facts), time.monotonic() + seconds
        passages: dict[int, list[Passage]] = {}
        errors: list[Exception] = []

        def work() -> None:
            while True:
                try:
                    key, text = waiting.popleft()
                except IndexError:
                    return
                try:
                    passages[key] = self._embed(text)
                except Exception as error:
                    errors.append(error)
                if errors or self._owner.stopping or time.monotonic() > deadline:
                    return

        # ThreadPoolExecutor is not used, because it refuses work once Python begins to exit.
        helpers = []
        try:
            for _ in range(min(threads, len(facts)) - 1):
                helpers.append(background.start(work))
            work()
        finally:
            waiting.clear()
            for helper in helpers:
                helper.join()
        if errors:
            raise errors[0]
        return passages


def _cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return min(len(allowed) if allowed else os.cpu_count() or 1, _MOST_THREADS)
