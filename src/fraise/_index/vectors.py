"""Nearest vectors by scanning compact codes. A scan takes filters and erasure for free.

Past a few thousand vectors, a scan of their sign bits picks a shortlist, and only that is compared.
"""

import numpy as np

from .arrays import Array, group_starts, ranges, with_room
from .binary import BinaryCodes, Filter
from .quantisation import Codes, Probe

_SCAN_ALL = 4096


class Vectors:
    """The vectors of one graph. A row may have several, in adjacent slots."""

    def __init__(self) -> None:
        self.size = 0
        self.rows: Array = np.empty(0, np.int32)
        self._codes = Codes(np.empty((0, 0), np.int8), np.empty(0), np.empty(0))
        self._binary = BinaryCodes()
        # True while every row has had exactly one vector, which is the usual case.
        self._slot_is_row = True
        # By row: its first slot, and how many it has. The last is spare, for any later row.
        self._first: Array = np.zeros(1, np.int32)
        self._count: Array = np.zeros(1, np.uint8)

    @property
    def nbytes(self) -> int:
        """With the sign bits and the IVF lists, which come later."""
        return self.size * (self._codes.values[:1].nbytes * 10 // 8 + 21)

    def put(self, rows: Array, codes: Codes, expected: int = 0) -> None:
        """Add vectors for ascending `rows`. A row that has one already gets it overwritten."""
        self._cover(max(int(rows[-1]) + 1, expected))
        if self._count[rows[0]]:
            self._write(int(self._first[rows[0]]), rows, codes)
            return
        start, needed = self.size, max(self.size + len(rows), expected)
        held = self._codes if start else [column[:0] for column in codes]
        self._codes = Codes(*[with_room(column, start, needed) for column in held])
        self.rows = with_room(self.rows, start, needed)
        self.size += len(rows)
        self._slot_is_row &= np.array_equal(rows, np.arange(start, self.size))
        self._write(start, rows, codes)
        firsts = group_starts(rows)
        self._first[rows[firsts]] = start + firsts
        self._count[rows[firsts]] = np.diff(firsts, append=len(rows))

    def counts(self, rows: Array) -> Array:
        """How many vectors each row has."""
        return self._count.take(rows, mode="clip")

    def near(self, query: Probe, count: int, allowed: Array | None) -> tuple[Array, Array]:
        """Rows that include the `count` nearest allowed ones, with their squared distances."""
        has_bits = self.size > _SCAN_ALL and query.codes.values.dtype == np.int8
        if has_bits and self._binary.catch_up(self._codes, self.size):
            slots = self._shortlist(query, count, allowed)
        else:
            slots = np.arange(self.size) if allowed is None else self._slots_in(allowed)
        rows = slots if self._slot_is_row else self.rows.take(slots)
        return rows.astype(np.int64, copy=False), self._squared_distances(query.codes, slots)

    def nearest_of(self, query: Probe, rows: Array) -> tuple[Array, Array]:
        """For each row, the squared distance of its nearest vector (or inf), and which that is."""
        having, slots = self._nearest_slots(query, rows)
        by_row, which = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
        by_row[having] = self._squared_distances(query.codes, slots)
        which[having] = slots - self._first.take(rows.take(having))
        return by_row, which

    def cosines(self, rows: Array, near: Probe | None = None) -> Array:
        """Between each two of these rows' unit vectors, and NaN for a row that has none.

        A row with several is taken at its first, or at the one nearest to `near`.
        """
        having, slots = self._nearest_slots(near, rows)
        codes = self._codes.take(slots)
        if len(having) == len(rows) > 0:
            return codes.dots(codes)
        cosines = np.full((len(rows), len(rows)), np.nan)
        if len(having):
            cosines[having[:, None], having] = codes.dots(codes)
        return cosines

    def _nearest_slots(self, query: Probe | None, rows: Array) -> tuple[Array, Array]:
        """The places in `rows` of those that have a vector, and the slot of each one's nearest."""
        counts = self.counts(rows)
        having = counts.nonzero()[0]
        slots = self._first.take(rows.take(having))
        if query is None or counts.sum() == len(having):  # None has several to choose from.
            return having, slots
        counts = counts.take(having).astype(np.int64)
        slots, owners = ranges(slots, counts), having.repeat(counts)
        order = np.lexsort((self._squared_distances(query.codes, slots), owners))
        return having, slots.take(order.take(group_starts(owners)))

    def _cover(self, rows: int) -> None:
        if (missing := rows + 1 - len(self._count)) > 0:
            missing += rows // 4
            self._first = np.append(self._first, np.zeros(missing, np.int32))
            self._count = np.append(self._count, np.zeros(missing, np.uint8))

    def _write(self, start: int, rows: Array, codes: Codes) -> None:
        for column, new in zip((self.rows, *self._codes), (rows, *codes), strict=True):
            column[start : start + len(rows)] = new
        self._binary.changed(self._codes, start)

    def _squared_distances(self, query: Codes, slots: Array) -> Array:
        if 3 * len(slots) <= self.size:
            return self._codes.take(slots).squared_distances(query)
        # Comparing them all is quicker than copying so many.
        return self._codes.between(0, self.size).squared_distances(query).take(slots)

    def _slots_in(self, allowed: Array) -> Array:
        rows = allowed.nonzero()[0]
        if self._slot_is_row and self.size == len(allowed):
            return rows
        counts = self.counts(rows)
        if counts.max(initial=0) > 1:
            return ranges(self._first.take(rows, mode="clip"), counts.astype(np.int64))
        slots: Array = self._first[rows[counts.view(bool)]]
        return slots

    def _shortlist(self, query: Probe, count: int, allowed: Array | None) -> Array:
        if allowed is None:
            only = None
        else:
            share = np.count_nonzero(allowed) / len(allowed)
            only = Filter(share, lambda slots: allowed.take(self.rows.take(slots)))
        slots = self._binary.shortlist(self._codes, query, count, only)
        if slots is None:
            assert allowed is not None
            return self._binary.among(query, count, self._slots_in(allowed))
        return slots
