"""Shortlist vectors by their sign bits, which are an eighth of their codes and quick to compare."""

import threading
from typing import TYPE_CHECKING

import numpy as np
import simsimd

from . import cells
from .arrays import Array, distinct, with_room

if TYPE_CHECKING:
    from .vectors import Vectors

_CENTRE_SAMPLE = 4096
_CHUNK = 512
# Below this many, scanning all the bits takes about a millisecond, and cells would save little.
CELLS_FROM = 150_000
# Cells take seconds to build, which a process that asks only once or twice would never win back.
_SCANS_BEFORE_CELLS = 8


def sign_bits(vectors: Array) -> Array:
    return np.packbits(vectors > 0, axis=1)


def bit_distances(queries: Array, bits: Array) -> Array:
    """How many bits differ, for each query (a row of the result) and each row of `bits`."""
    return np.asarray(
        simsimd.cdist(queries, bits, "hamming", dtype="bin8", out_dtype="uint16")  # type: ignore[arg-type]
    )


class Signs:
    """The bits of a graph's vectors, worked out when a search first needs them."""

    def __init__(self) -> None:
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._size = 0
        self._centre: Array | None = None
        self._cells: cells.Cells | None = None
        self._cells_due = CELLS_FROM
        self._scans = 0
        # Slots that were overwritten, and so may be in the wrong cell, with bits that are stale.
        self._moved: set[int] = set()

    @property
    def nbytes(self) -> int:
        copies = 1 if self._size < CELLS_FROM else 2
        return copies * self._bits[: self._size].nbytes

    def changed(self, vectors: "Vectors", slot: int) -> None:
        if slot < self._size:
            self._bits[slot] = self._of(vectors.whole(slice(slot, slot + 1)))
            self._moved.add(slot)

    def shortlist(self, vectors: "Vectors", query: Array, count: int) -> Array:
        """About `count` slots, among which the nearest very probably are."""
        self._catch_up(vectors)
        self._consider_cells(vectors)
        signs, bits = self._of(query[None]), self._bits[: self._size]
        if (built := self._cells) is None:
            return _smallest(bit_distances(signs, bits)[0], count)
        starts, sizes = built.spans(query)
        pieces = [built.bits[a:b] for a, b in zip(starts, starts + sizes, strict=True)]
        moved = np.fromiter(self._moved, np.int64)
        pieces += [bits[len(built.slots) :], bits.take(moved, 0)]
        distances = np.concatenate([bit_distances(signs, p)[0] for p in pieces if len(p)])
        places = _smallest(distances, count)
        in_cells = places < (scanned := sizes.sum())
        outside = np.append(np.arange(len(built.slots), self._size), moved)
        found = (
            built.slots_at(places[in_cells], starts, sizes),
            outside[places[~in_cells] - scanned],
        )
        return distinct(np.concatenate(found))

    def among(self, vectors: "Vectors", query: Array, count: int, slots: Array) -> Array:
        self._catch_up(vectors)
        signs, bits = self._of(query[None]), self._bits[: self._size]
        if len(slots) < self._size // 2:
            distances = bit_distances(signs, bits.take(slots, 0))[0]
        else:
            distances = bit_distances(signs, bits)[0][slots]
        shortlist: Array = slots.take(_smallest(distances, count))
        return shortlist

    def _of(self, vectors: Array) -> Array:
        return np.packbits(vectors > self._centre, axis=1)

    def _catch_up(self, vectors: "Vectors") -> None:
        if self._centre is None:
            # Signs say little about vectors that all lean one way, so they are taken about a mean.
            sample = vectors.whole(slice(0, vectors.size, max(1, vectors.size // _CENTRE_SAMPLE)))
            self._centre = sample.mean(axis=0)
            self._bits = self._of(sample[:0])
        self._bits = with_room(self._bits, self._size, vectors.size)
        for start in range(self._size, vectors.size, _CHUNK):
            slots = slice(start, min(start + _CHUNK, vectors.size))
            self._bits[slots] = self._of(vectors.whole(slots))
        self._size = vectors.size

    def _consider_cells(self, vectors: "Vectors") -> None:
        """Build them on a thread, so that no search waits. Until then, every bit is scanned."""
        self._scans += 1
        if self._scans > _SCANS_BEFORE_CELLS and self._size >= self._cells_due:
            self._cells_due = self._size + self._size // 10
            arguments = vectors, self._bits[: self._size]
            threading.Thread(target=self._build_cells, args=arguments, name="fraise-cells").start()

    def _build_cells(self, vectors: "Vectors", bits: Array) -> None:
        def nearest(query: Array, count: int) -> Array:
            slots = _smallest(bit_distances(self._of(query[None]), bits)[0], 100 * count)
            gaps = np.linalg.norm(vectors.whole(slots) - query, axis=1)
            closest: Array = slots[gaps.argsort()[:count]]
            return closest

        self._cells = cells.build(vectors.whole, bits, nearest)


def _smallest(distances: Array, count: int) -> Array:
    """The places of about the `count` smallest distances, by a cut read from a sample of them."""
    if len(distances) <= count:
        return np.arange(len(distances))
    stride = max(1, count // 100)
    sample = distances[::stride]
    rank = min(count // stride, len(sample) - 1)
    places: Array = (distances <= np.partition(sample, rank)[rank]).nonzero()[0]
    if len(places) < count // 2 and stride > 1:
        return np.argpartition(distances, count)[:count]
    return places
