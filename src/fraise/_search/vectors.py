"""Nearest vectors by scanning compact codes. A scan takes filters and erasure for free.

Long vectors are held as int8 with a scale each. Past a few thousand, a scan of their sign bits
picks a shortlist and only that is compared in int8. Short vectors stay float32, since so few
bits would tell them apart badly and they cost little whole.
"""

from typing import NamedTuple

import numpy as np
import simsimd

from .arrays import Array, ranges, run_starts, with_room

_SHORT_DIMENSION = 96
_SCAN_ALL = 8192
_SHORTLIST = 1500
_CHUNK = 4096


class Codes(NamedTuple):
    """Vectors that are about `values * scales[:, None]`."""

    values: Array
    scales: Array


def quantise(vectors: Array) -> Codes:
    if vectors.shape[1] <= _SHORT_DIMENSION:
        return Codes(vectors.astype(np.float32), np.ones(len(vectors), np.float32))
    scales = np.maximum(np.abs(vectors).max(axis=1) / 127, 1e-30).astype(np.float32)
    return Codes(np.rint(vectors / scales[:, None]).astype(np.int8), scales)


def sign_bits(vectors: Array) -> Array:
    return np.packbits(vectors > 0, axis=1)


def bit_distances(queries: Array, bits: Array) -> Array:
    """How many bits differ, for each query (a row of the result) and each row of `bits`."""
    return np.asarray(
        simsimd.cdist(queries, bits, "hamming", dtype="bin8", out_dtype="uint16")  # type: ignore[arg-type]
    )


class Vectors:
    """The vectors of one graph. A row may have several, in adjacent slots."""

    def __init__(self) -> None:
        self.size = 0
        self.rows: Array = np.empty(0, np.int32)
        self._values: Array = np.empty((0, 0), np.int8)
        self._scales: Array = np.empty(0, np.float32)
        self._squares: Array = np.empty(0, np.float32)
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._bits_size = 0
        self._centre: Array | None = None
        # By row: its first slot, and how many it has.
        self._first: Array = np.empty(0, np.int32)
        self._count: Array = np.empty(0, np.uint8)

    @property
    def nbytes(self) -> int:
        return self.size * (self._values[:1].nbytes + self._bits[:1].nbytes + 17)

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
        self._write(start, rows, codes)
        firsts = run_starts(rows)
        self._first[rows[firsts]] = start + firsts
        self._count[rows[firsts]] = np.diff(firsts, append=len(rows))

    def counts(self, rows: Array) -> Array:
        """How many vectors each row has."""
        self._cover(int(rows.max(initial=0)) + 1)
        return self._count[rows]

    def near(self, query: Array, count: int, allowed: Array | None) -> tuple[Array, Array]:
        """Rows that include the `count` nearest allowed ones, with their squared distances."""
        slots = None if allowed is None else allowed[self.rows[: self.size]].nonzero()[0]
        candidates = self.size if slots is None else len(slots)
        if candidates > _SCAN_ALL and self._values.dtype == np.int8:
            slots = self._shortlist(query, max(_SHORTLIST, 4 * count), slots)
        which = slice(self.size) if slots is None else slots
        return self.rows[which].astype(np.int64), self._squared_distances(query, which)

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
        if start < self._bits_size:
            self._bits[slots] = self._signs(slots)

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

    def _shortlist(self, query: Array, count: int, slots: Array | None) -> Array:
        self._catch_up_bits()
        signs = sign_bits((query - self._centre)[None])
        bits = self._bits[: self.size]
        if slots is None:
            return _smallest(bit_distances(signs, bits)[0], count)
        if len(slots) < self.size // 3:
            return slots[_smallest(bit_distances(signs, bits.take(slots, 0))[0], count)]
        return slots[_smallest(bit_distances(signs, bits)[0][slots], count)]

    def _catch_up_bits(self) -> None:
        if self._centre is None:
            # Signs say little about vectors that all lean one way, so they are taken about a mean.
            sample = slice(0, self.size, max(1, self.size // _CHUNK))
            self._centre = (self._values[sample] * self._scales[sample, None]).mean(axis=0)
            self._bits = np.empty((0, (self._values.shape[1] + 7) // 8), np.uint8)
        self._bits = with_room(self._bits, self._bits_size, self.size)
        for start in range(self._bits_size, self.size, _CHUNK // 8):
            slots = slice(start, min(start + _CHUNK // 8, self.size))
            self._bits[slots] = self._signs(slots)
        self._bits_size = self.size

    def _signs(self, slots: slice) -> Array:
        return np.packbits(self._values[slots] * self._scales[slots, None] > self._centre, axis=1)


def _smallest(distances: Array, count: int) -> Array:
    """The places of about the `count` smallest distances, by a cut read from a sample of them."""
    stride = max(1, count // 100)
    sample = distances[::stride]
    rank = min(count // stride, len(sample) - 1)
    places: Array = (distances <= np.partition(sample, rank)[rank]).nonzero()[0]
    if len(places) < count // 2 and stride > 1:
        return np.argpartition(distances, count)[:count]
    return places
