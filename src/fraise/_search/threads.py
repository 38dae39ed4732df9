"""What a turn gains from its conversation: the answer often sits beside the turn that matches."""

import numpy as np

from .arrays import Array, distinct, locate, run_starts
from .index import Index, View

REACH = 2
_OFFSETS = np.arange(-REACH, REACH + 1)


def neighbours(index: Index, view: View, rows: Array) -> Array:
    """The turns within reach of these rows. A turn is filed under its thread plus its place."""
    turns = rows[index.thread[rows] != 0]
    slots = distinct((_slots(index, turns)[:, None] + _OFFSETS).ravel())
    found = index.members(slots.tolist())[0]
    return found if view.mask is None else found[view.mask[found]]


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

    def beside(self, values: Array, offset: int) -> Array:
        """The value of the turn `offset` places on."""
        return _padded(values).take(self._around[REACH + offset])

    def window(self, by_term: Array, reach: int = REACH) -> Array:
        """The match of a turn and its neighbours taken together: each term at its best."""
        around = self._around[REACH - reach : REACH + reach + 1]
        together: Array = _padded(by_term)[around].max(axis=0).sum(axis=1)
        return together

    def thread_best(self, values: Array) -> Array:
        """The best value in each row's thread, for one value or several to a row."""
        tops = np.zeros((self._thread.max() + 1, *values.shape[1:]))
        np.maximum.at(tops, self._thread, values)
        return tops[self._thread]

    def better_in_thread(self, order: Array) -> Array:
        """For each row, how many turns of its thread come before it in `order`."""
        grouped = order[np.argsort(self._thread[order], kind="stable")]
        starts = run_starts(self._thread[grouped])
        before = np.zeros(len(self._thread), np.int64)
        sizes = np.diff(starts, append=len(grouped))
        before[grouped] = np.arange(len(grouped)) - np.repeat(starts, sizes)
        return before * self.is_turn


def _slots(index: Index, rows: Array) -> Array:
    slots: Array = index.thread[rows] + index.place[rows]
    return slots


def _padded(values: Array) -> Array:
    return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])
