"""Shortlist vectors by their sign bits, which are an eighth of their codes and quick to compare."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from . import cells, heap
from .arrays import Array, bit_distances, distinct, with_room
from .codes import Codes

if TYPE_CHECKING:
    from .vectors import Vectors

_CENTRE_SAMPLE = 4096
_CHUNK = 512
# The most vectors whose bits one search works out, which takes about ten milliseconds.
_STEP = 32_768
# Below this many, scanning all the bits takes half a millisecond, and cells would save little.
CELLS_FROM = 40_000
# Cells take seconds to build, which a process that asks only a few times would never win back.
_SCANS_BEFORE_CELLS = 8


class Signs:
    """The bits of a graph's vectors, a row for each, worked out as searches come to need them."""

    def __init__(self) -> None:
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._size = 0
        self._centre: Array | None = None
        self._cells: cells.Cells | None = None
        self._cells_due = CELLS_FROM
        self._scans = 0
        # Slots that were overwritten, and so may be in the wrong cell, with bits that are stale.
        self._moved: set[int] = set()

    def changed(self, vectors: "Vectors", slot: int) -> None:
        if slot < self._size:
            self._bits[slot] = self._of(vectors.whole(slice(slot, slot + 1)))
            self._moved.add(slot)

    def catch_up(self, vectors: "Vectors") -> bool:
        """Do a step of the work that new vectors need. Returns whether it is all done."""
        if self._centre is None:
            # Signs say little about vectors that all lean one way, so they are taken about a mean.
            sample = vectors.whole(slice(0, vectors.size, max(1, vectors.size // _CENTRE_SAMPLE)))
            self._centre = sample.mean(axis=0)
            self._bits = self._of(sample[:0])
        self._bits = with_room(self._bits, self._size, vectors.size)
        end = min(vectors.size, self._size + _STEP)
        for start in range(self._size, end, _CHUNK):
            slots = slice(start, min(start + _CHUNK, end))
            self._bits[slots] = self._of(vectors.whole(slots))
        self._size = end
        return end == vectors.size

    def shortlist(self, vectors: "Vectors", query: Array, coded: Codes, count: int) -> Array:
        """About `count` slots, among which the nearest very probably are."""
        self._consider_cells(vectors)
        if (built := self._cells) is None:
            return self._closest(query, self._bits[: self._size], count)
        places = built.near(coded)
        bits = built.bits.take(places, 0)
        if not self._moved and self._size == len(built.slots):
            return built.slots.take(places.take(self._closest(query, bits, count)))
        outside = np.append(np.arange(len(built.slots), self._size), np.fromiter(self._moved, int))
        closest = self._closest(query, np.concatenate([bits, self._bits.take(outside, 0)]), count)
        return distinct(np.append(built.slots.take(places), outside).take(closest))

    def among(self, query: Array, count: int, slots: Array) -> Array:
        return slots.take(self._closest(query, self._bits.take(slots, 0), count))

    def _closest(self, query: Array, bits: Array, count: int) -> Array:
        """The places of about the `count` closest bits, by a cut read from a sample of them."""
        if len(bits) <= count:
            return np.arange(len(bits))
        distances = bit_distances(self._of(query[None]), bits)[0]
        stride = max(1, count // 100)
        sample = distances[::stride].copy()
        sample.partition(rank := min(count // stride, len(sample) - 1))
        places: Array = (distances <= sample[rank]).nonzero()[0]
        if len(places) < count // 2 and stride > 1:
            return np.argpartition(distances, count)[:count]
        return places

    def _of(self, vectors: Array) -> Array:
        return np.packbits(vectors > self._centre, axis=1)

    def _consider_cells(self, vectors: "Vectors") -> None:
        """Build them on a thread, so that no search waits. Until then, every bit is scanned."""
        self._scans += 1
        if self._scans > _SCANS_BEFORE_CELLS and self._size >= self._cells_due:
            self._cells_due = self._size + self._size // 10
            arguments = vectors, self._bits[: self._size]
            threading.Thread(target=self._build_cells, args=arguments, name="fraise-index").start()

    def _build_cells(self, vectors: "Vectors", bits: Array) -> None:
        def nearest(query: Array, count: int) -> Array:
            slots = self._closest(query, bits, 100 * count)
            gaps = np.linalg.norm(vectors.whole(slots) - query, axis=1)
            closest: Array = slots[gaps.argsort()[:count]]
            return closest

        self._cells = cells.build(vectors.whole, bits, nearest)
        heap.trim()
