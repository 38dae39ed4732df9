"""What a turn gains from its conversation: the answer often sits beside the turn that matches."""

import numpy as np

from .._index.arrays import Array, best, distinct, group_starts, locate, mask_of
from .._index.index import Index
from .._index.postings import CODE_BITS

REACH = 2
_LATEST_TURNS = 500
_OFFSETS = np.arange(-REACH, REACH + 1)


def neighbours(index: Index, visible: Array | None, rows: Array) -> Array:
    """The visible turns within reach of these rows."""
    turns = rows[index.thread[rows] != 0]
    slots = distinct((_slots(index, turns)[:, None] + _OFFSETS).ravel())
    found = index.postings.gather(slots)[0] >> CODE_BITS
    return found if visible is None else found[visible[found]]


def threads_of(index: Index, visible: Array | None, rows: Array) -> dict[int, Array]:
    """By thread, the visible turns of these rows' conversations, in their order."""
    threads = distinct(index.thread.take(rows))
    # One pass for them all: the low bits of a hash find its turns, and a few strays.
    is_wanted = mask_of(1 << 16, threads[threads != 0] & 0xFFFF)
    turns = is_wanted.take(index.thread[: index.size].astype(np.uint16)).nonzero()[0]
    turns = turns if visible is None else turns[visible[turns]]
    turns = turns[np.lexsort((index.place[turns], index.thread[turns]))]
    starts = group_starts(index.thread[turns])
    found = zip(index.thread[turns[starts]].tolist(), np.split(turns, starts[1:]), strict=False)
    return {thread: own for thread, own in found if thread}


def around(index: Index, thread: Array, row: int, count: int) -> tuple[Array, Array]:
    """Up to `count` turns on each side of one. Its other versions share its place, and are none."""
    places = index.place.take(thread)
    start, end = (places.searchsorted(index.place[row], side) for side in ("left", "right"))
    return thread[max(start - count, 0) : start], thread[end : end + count]


def latest_ends(index: Index, is_turn: Array, count: int) -> list[Array]:
    """For each of the conversations last spoken in: its first and last turns, then the last but
    one and the second. `is_turn` is a mask of the turns to go by."""
    rows = is_turn.nonzero()[0]
    latest = best(rows, index.said.take(rows), index.said, _LATEST_TURNS)
    lasts = dict(zip(index.thread.take(latest).tolist(), latest.tolist(), strict=True))
    chosen = np.array(list(lasts.values())[:count], np.int64)
    threads = threads_of(index, is_turn, chosen)
    ends = [threads[thread].take([0, -1, -2, 1], mode="wrap") for thread in list(lasts)[:count]]
    return [np.array(list(dict.fromkeys(turns.tolist()))) for turns in ends]


class Context:
    """How the rows of a pool stand to one another. Turns outside the pool count as no match."""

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
        # Row -1 stands for "no such turn", and reads the zero that `_padded` appends.
        self._around = around

    def previous(self, values: Array) -> Array:
        """The value of the turn before each."""
        before: Array = _padded(values).take(self._around[REACH - 1], axis=0)
        return before

    def next(self, values: Array) -> Array:
        """The value of the turn after each."""
        after: Array = _padded(values).take(self._around[REACH + 1], axis=0)
        return after

    def windows(self, by_term: Array) -> tuple[Array, Array]:
        """How well turns match taken together, each term at its best: a turn with those before
        it, and with those on both sides."""
        around = _padded(by_term).take(self._around, axis=0)
        return around[: REACH + 1].max(axis=0).sum(axis=1), around.max(axis=0).sum(axis=1)

    def thread_best(self, values: Array) -> Array:
        tops = np.zeros(len(values))
        np.maximum.at(tops, self._thread, values)
        return tops[self._thread]

    def repeats(self, order: Array) -> Array:
        """Whether each row is a turn that another of its thread comes before, in `order`."""
        grouped = order[np.argsort(self._thread[order], kind="stable")]
        repeats = self.is_turn.copy()
        repeats[grouped[group_starts(self._thread[grouped])]] = False
        return repeats


def _slots(index: Index, rows: Array) -> Array:
    """The keys under which turns are filed in the postings. Neighbours have adjacent ones."""
    slots: Array = index.thread[rows] + index.place[rows]
    return slots


def _padded(values: Array) -> Array:
    return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
