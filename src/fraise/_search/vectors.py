"""Nearest vectors by scanning compact codes. A scan takes filters and erasure for free.

Long vectors are held as int8 with a scale each. Past a few thousand, a scan of their sign bits
picks a shortlist and only that is compared in int8. Short vectors stay float32, since so few
bits would tell them apart badly and they cost little whole.
"""

from typing import NamedTuple

import numpy as np
import simsimd

from .arrays import Array, ranges, run_starts, with_room
from .signs import Signs

_SHORT_DIMENSION = 96
_SCAN_ALL = 4096
_SHORTLIST = 1200


class Codes(NamedTuple):
    """Vectors that are about `values * scales[:, None]`."""

    values: Array
    scales: Array


def quantise(vectors: Array) -> Codes:
    if vectors.shape[1] <= _SHORT_DIMENSION:
        return Codes(vectors.astype(np.float32), np.ones(len(vectors), np.float32))
    scales = np.maximum(np.abs(vectors).max(axis=1) / 127, 1e-30).astype(np.float32)
    return Codes(np.rint(vectors / scales[:, None]).astype(np.int8), scales)


class Vectors:
    """The vectors of one graph. A row may have several, in adjacent slots."""

    def __init__(self) -> None:
        self.size = 0
        self.rows: Array = np.empty(0, np.int32)
        self._values: Array = np.empty((0, 0), np.int8)
        self._scales: Array = np.empty(0, np.float32)
        self._squares: Array = np.empty(0, np.float32)
        self._signs = Signs()
        # True while every row has had exactly one vector, which is the usual case.
        self._slot_is_row = True
        # By row: its first slot, and how many it has.
        self._first: Array = np.empty(0, np.int32)
        self._count: Array = np.empty(0, np.uint8)

    @property
    def nbytes(self) -> int:
        return self.size * (self._values[:1].nbytes + 17) + self._signs.nbytes

    def put(self, rows: Array, codes: Codes, expected: int = 0) -> None:
        """Add vectors for ascending `rows`. A row that has one already gets it overwritten."""
        self._cover(int(rows[-1]) + 1)
        if self._count[rows[0]]:
            self._write(int(self._first[rows[0]]), rows, codes)
            return
        if not self.size:
            self._values = np.empty((0, codes.values.shape[1]), codes.values.dtype)
        start, needed = self.size, max(self.size + len(rows), expected)
        self.rows = with_room(self.rows, start, needed)
        self._values = with_room(self._values, start, needed)
        self._scales = with_room(self._scales, start, needed)
        self._squares = with_room(self._squares, start, needed)
        self.size += len(rows)
        self._slot_is_row &= np.array_equal(rows, np.arange(start, self.size))
        self._write(start, rows, codes)
        firsts = run_starts(rows)
        self._first[rows[firsts]] = start + firsts
        self._count[rows[firsts]] = np.diff(firsts, append=len(rows))

    def counts(self, rows: Array) -> Array:
        """How many vectors each row has."""
        self._cover(int(rows.max(initial=0)) + 1)
        return self._count[rows]

    def near(
        self, query: Array, count: int, allowed: Array | None, within: Array | None = None
    ) -> tuple[Array, Array]:
        """Rows that include the `count` nearest allowed ones, with their squared distances.

        `within` may list distinct rows that include all the allowed, to save finding them again.
        """
        slots: Array | slice = slice(self.size)
        if self.size > _SCAN_ALL and self._values.dtype == np.int8:
            slots = self._shortlist(query, max(_SHORTLIST, 4 * count), allowed, within)
        elif allowed is not None:
            slots = self._slots_in(allowed, within)
        return self.rows[slots].astype(np.int64), self._squared_distances(query, slots)

    def nearest_of(self, query: Array, rows: Array) -> tuple[Array, Array]:
        """For each row, the squared distance of its nearest vector (or inf), and which that is."""
        counts = self.counts(rows).astype(np.int64)
        slots = ranges(self._first[rows], counts)
        distances = self._squared_distances(query, slots)
        owners = np.repeat(np.arange(len(rows)), counts)
        order = np.lexsort((distances, owners))
        nearest = order[run_starts(owners)]
        owners = owners[nearest]
        by_row, which = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
        by_row[owners] = distances[nearest]
        which[owners] = slots[nearest] - self._first[rows[owners]]
        return by_row, which

    def _cover(self, rows: int) -> None:
        if (missing := rows - len(self._count)) > 0:
            missing += rows // 4
            self._first = np.append(self._first, np.zeros(missing, np.int32))
            self._count = np.append(self._count, np.zeros(missing, np.uint8))

    def _write(self, start: int, rows: Array, codes: Codes) -> None:
        slots = slice(start, start + len(rows))
        self.rows[slots], self._values[slots], self._scales[slots] = rows, *codes
        self._squares[slots] = np.asarray(simsimd.dot(codes.values, codes.values)) * np.square(
            codes.scales, dtype=np.float64
        )
        self._signs.changed(self, start)

    def _squared_distances(self, query: Array, slots: Array | slice) -> Array:
        values: Array = (
            self._values[slots] if isinstance(slots, slice) else self._values.take(slots, 0)
        )
        if not len(values):
            return np.empty(0)
        if values.dtype == np.float32:
            return np.asarray(simsimd.cdist(query[None], values, "sqeuclidean")).ravel()
        codes = quantise(query[None])
        scale = float(codes.scales[0])
        square = simsimd.dot(codes.values[0], codes.values[0]) * scale * scale  # type: ignore[operator]
        dots = np.asarray(simsimd.cdist(codes.values, values, "dot"))[0]
        distances: Array = self._squares[slots] - 2 * scale * dots * self._scales[slots] + square
        return distances

    def _slots_in(self, allowed: Array, within: Array | None) -> Array:
        rows = allowed.nonzero()[0] if within is None else within[allowed.take(within)]
        if self._slot_is_row and self.size == len(allowed):
            return rows
        counts = self.counts(rows)
        if counts.max(initial=0) > 1:
            return ranges(self._first[rows], counts.astype(np.int64))
        slots: Array = self._first[rows[counts.view(bool)]]
        return slots

    def _shortlist(
        self, query: Array, count: int, allowed: Array | None, within: Array | None
    ) -> Array:
        if allowed is None:
            return self._signs.shortlist(self, query, count)
        # Where most rows are allowed, as after a forget, it is quicker to drop the rest afterwards.
        if (np.count_nonzero(allowed) if within is None else len(within)) > 0.9 * len(allowed):
            slots = self._signs.shortlist(self, query, count)
            if 0.8 * len(slots) < len(kept := slots[allowed[self.rows[slots]]]):
                return kept
        slots = self._slots_in(allowed, within)
        return slots if len(slots) <= count else self._signs.among(self, query, count, slots)

    def whole(self, slots: Array | slice) -> Array:
        """The vectors in these slots, as nearly as their codes tell."""
        vectors: Array = self._values[slots].astype(np.float32)
        vectors *= self._scales[slots, None]
        return vectors
