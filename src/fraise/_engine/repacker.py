"""Pack again the blocks whose packs a change deleted, on a thread, so that no read waits for it."""

from collections import deque

from .._background import Background
from .._facts import GraphName
from .._store import Store

# How long closing waits. What is left is found again by the next process to load the graph.
_LAST_SECONDS = 1


class Repacker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: deque[tuple[GraphName, int, int]] = deque()
        self._background = Background("packing", self._pack)

    def add(self, name: GraphName, starts: list[int], now: int) -> None:
        if starts:
            self._waiting.extend((name, start, now) for start in starts)
            self._background.wake()

    def stop(self) -> None:
        self._background.stop(_LAST_SECONDS)

    def _pack(self) -> None:
        while self._waiting and not self._background.stopping:
            self._store.repack(*self._waiting.popleft())
