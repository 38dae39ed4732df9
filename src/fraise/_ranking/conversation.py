"""Find the turns around a turn, since the answer is often next to the one that matches."""

import numpy as np

from .._index.arrays import Array, best, distinct, group_starts, locate, mask_of
from .._index.index import Index
from .._index.postings import CODE_BITS

# How many turns on each side count as a turn's context.
REACH = 2
_LATEST_TURNS = 500
_OFFSETS = np.arange(-REACH, REACH + 1)


def neighbours(index: Index, visible: Array | None, rows: Array) -> Array:
    """Return the visible turns within `REACH` of these rows."""
    turns = rows[index.thread[rows] != 0]
    slots = distinct((_slots(index, turns)[:, None] + _OFFSETS).ravel())
    found = index.postings.gather(slots)[0] >> CODE_BITS
    return found if visible is None else found[visible[found]]


def threads_of(index: Index, visible: Array | None, rows: Array) -> dict[int, Array]:
    """Return the visible turns of these rows' threads, in order, by the thread's digest."""
    threads = distinct(index.thread.take(rows))
    # One pass finds them all by the low bits of their digests. A few other threads may match too.
    is_wanted = mask_of(1 << 16, threads[threads != 0] & 0xFFFF)
    turns = is_wanted.take(index.thread[: index.size].astype(np.uint16)).nonzero()[0]
    turns = turns if visible is None else turns[visible[turns]]
    turns = turns[np.lexsort((index.place[turns], index.thread[turns]))]
    starts = group_starts(index.thread[turns])
    found = zip(index.thread[turns[starts]].tolist(), np.split(turns, starts[1:]), strict=False)
    return {thread: own for thread, own in found if thread}


def around(index: Index, thread: Array, row: int, count: int) -> tuple[Array, Array]:
    """Return up to `count` turns before and after a row, leaving out its own other versions."""
    places = index.place.take(thread)
    start, end = (places.searchsorted(index.place[row], side) for side in ("left", "right"))
    return thread[max(start - count, 0) : start], thread[end : end + count]


def latest_ends(index: Index, is_turn: Array, count: int) -> list[Array]:
    """Return the first, last, second-last and second turn of each of the latest threads.

    `is_turn` is a mask of the turns to consider, and `count` is the number of threads.
    """
    rows = is_turn.nonzero()[0]
    latest = best(rows, index.said.take(rows), index.said, _LATEST_TURNS)
    lasts = dict(zip(index.thread.take(latest).tolist(), latest.tolist(), strict=True))
    chosen = np.array(list(lasts.values())[:count], np.int64)
    threads = threads_of(index, is_turn, chosen)
    ends = [threads[thread].take([0, -1, -2, 1], mode="wrap") for thread in list(lasts)[:count]]
    return [np.array(list(dict.fromkeys(turns.tolist()))) for turns in ends]


class Context:
    """Relates each turn of a pool to its neighbours. A turn outside the pool counts as 0."""

    def __init__(self, index: Index, pool: Array) -> None:
        threads = index.thread[pool]
        self.is_turn: Array = threads != 0
        self.opens: Array = self.is_turn & (index.place[pool] == 0)
        self._thread = distinct(threads).searchsorted(threads)
        slots = _slots(index, pool)
        order = np.argsort(slots, kind="stable")
        around = np.append(order, -1)[locate(slots[order], slots + _OFFSETS[:, None])]
        around[:, ~self.is_turn] = -1
        around[REACH] = np.arange(len(pool))
        # An index of -1 means that there is no such turn, and reads the zero that `_padded`
        # appends.
        self._around = around

    def previous(self, values: Array) -> Array:
        """Return, for each row, the value of the turn before it."""
        before: Array = _padded(values).take(self._around[REACH - 1], axis=0)
        return before

    def next(self, values: Array) -> Array:
        """Return, for each row, the value of the turn after it."""
        after: Array = _padded(values).take(self._around[REACH + 1], axis=0)
        return after

    def windows(self, by_term: Array) -> tuple[Array, Array]:
        """Return the match of two windows for each turn, counting each term at its best.

        The first window is the turn and those before it. The second adds those after it.
        """
        around = _padded(by_term).take(self._around, axis=0)
        return around[: REACH + 1].max(axis=0).sum(axis=1), around.max(axis=0).sum(axis=1)

    def thread_best(self, values: Array) -> Array:
        """Return, for each row, the highest value in its thread."""
        tops = np.zeros(len(values))
        np.maximum.at(tops, self._thread, values)
        return tops[self._thread]

    def repeats(self, order: Array) -> Array:
        """Return whether each row is a turn that follows another of its thread in `order`."""
        grouped = order[np.argsort(self._thread[order], kind="stable")]
        repeats = self.is_turn.copy()
        repeats[grouped[group_starts(self._thread[grouped])]] = False
        return repeats


def _slots(index: Index, rows: Array) -> Array:
    """Return the keys of these turns in the inverted index. Adjacent turns have adjacent keys."""
    slots: Array = index.thread[rows] + index.place[rows]
    return slots


def _padded(values: Array) -> Array:
    return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
