"""Shortlist vectors by their sign bits, which are an eighth of their codes and quick to compare."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from . import cells
from .arrays import Array, bit_distances, distinct, with_room

if TYPE_CHECKING:
    from .vectors import Vectors

_CENTRE_SAMPLE = 4096
_CHUNK = 512
# As many as stay in the processor's cache between two operations.
_CACHED_COLUMNS = 8192
# Below this many, scanning all the bits takes about a millisecond, and cells would save little.
CELLS_FROM = 250_000
# Cells take seconds to build, which a process that asks only once or twice would never win back.
_SCANS_BEFORE_CELLS = 8


class Signs:
    """The bits of a graph's vectors, worked out when a search first needs them.

    They are held as 64-bit words, a column for each vector. NumPy streams through the rows of
    that at twice the pace of a kernel that is called once for each vector.
    """

    def __init__(self) -> None:
        self._words: Array = np.empty((0, 0), np.uint64)
        self._size = 0
        self._rows: Array = self._words.T
        self._copied = 0
        self._centre: Array | None = None
        self._cells: cells.Cells | None = None
        self._cells_due = CELLS_FROM
        self._scans = 0
        # Slots that were overwritten, and so may be in the wrong cell, with bits that are stale.
        self._moved: set[int] = set()

    @property
    def nbytes(self) -> int:
        copies = 1 if self._size < CELLS_FROM else 3
        return copies * self._words[:, : self._size].nbytes

    def changed(self, vectors: "Vectors", slot: int) -> None:
        if slot < self._size:
            self._words[:, slot : slot + 1] = self._of(vectors.whole(slice(slot, slot + 1)))
            self._moved.add(slot)
        if slot < self._copied:
            self._rows[slot] = self._words[:, slot]

    def shortlist(self, vectors: "Vectors", query: Array, count: int) -> Array:
        """About `count` slots, among which the nearest very probably are."""
        self._catch_up(vectors)
        self._consider_cells(vectors)
        signs, words = self._of(query[None]), self._words[:, : self._size]
        if (built := self._cells) is None:
            return _smallest(_differing(signs, words), count)
        starts, sizes = built.spans(query)
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        moved = np.fromiter(self._moved, np.int64)
        pieces = [built.words[:, start:end] for start, end in spans]
        pieces += [words[:, len(built.slots) :], self._words.take(moved, 1)]
        places = _smallest(_differing(signs, np.concatenate(pieces, 1)), count)
        in_cells = places < (scanned := sizes.sum())
        outside = np.append(np.arange(len(built.slots), self._size), moved)
        inside = built.slots_at(places[in_cells], starts, sizes)
        return distinct(np.append(inside, outside[places[~in_cells] - scanned]))

    def among(self, vectors: "Vectors", query: Array, count: int, slots: Array) -> Array:
        self._catch_up(vectors)
        signs = self._of(query[None])
        if len(slots) > self._size // 2:
            distances = _differing(signs, self._words[:, : self._size])[slots]
        elif self._size < CELLS_FROM:
            distances = _differing(signs, self._words.take(slots, 1))
        else:
            gathered = self._by_slot().take(slots, 0).view(np.uint8)
            distances = bit_distances(signs.T.view(np.uint8), gathered)[0]
        shortlist: Array = slots.take(_smallest(distances, count))
        return shortlist

    def _by_slot(self) -> Array:
        """The words again, a row for each vector: out of cache, that is quicker to pick from."""
        done = self._copied
        self._rows = with_room(self._rows if done else self._words.T[:0], done, self._size)
        self._rows[done : self._size] = self._words.T[done : self._size]
        self._copied = self._size
        return self._rows

    def _of(self, vectors: Array) -> Array:
        bits = np.packbits(vectors > self._centre, axis=1)
        padded = np.zeros((len(bits), -(-bits.shape[1] // 8) * 8), np.uint8)
        padded[:, : bits.shape[1]] = bits
        return padded.view(np.uint64).T

    def _catch_up(self, vectors: "Vectors") -> None:
        if self._centre is None:
            # Signs say little about vectors that all lean one way, so they are taken about a mean.
            sample = vectors.whole(slice(0, vectors.size, max(1, vectors.size // _CENTRE_SAMPLE)))
            self._centre = sample.mean(axis=0)
            self._words = self._of(sample[:0])
        if vectors.size > self._words.shape[1]:
            larger = np.empty((len(self._words), vectors.size + vectors.size // 8), np.uint64)
            larger[:, : self._size] = self._words[:, : self._size]
            self._words = larger
        for start in range(self._size, vectors.size, _CHUNK):
            slots = slice(start, min(start + _CHUNK, vectors.size))
            self._words[:, slots] = self._of(vectors.whole(slots))
        self._size = vectors.size

    def _consider_cells(self, vectors: "Vectors") -> None:
        """Build them on a thread, so that no search waits. Until then, every bit is scanned."""
        self._scans += 1
        if self._scans > _SCANS_BEFORE_CELLS and self._size >= self._cells_due:
            self._cells_due = self._size + self._size // 10
            arguments = vectors, self._words[:, : self._size]
            threading.Thread(target=self._build_cells, args=arguments, name="fraise-cells").start()

    def _build_cells(self, vectors: "Vectors", words: Array) -> None:
        def nearest(query: Array, count: int) -> Array:
            slots = _smallest(_differing(self._of(query[None]), words), 100 * count)
            gaps = np.linalg.norm(vectors.whole(slots) - query, axis=1)
            closest: Array = slots[gaps.argsort()[:count]]
            return closest

        self._cells = cells.build(vectors.whole, words, nearest)


def _differing(signs: Array, words: Array) -> Array:
    """How many bits of each column differ from `signs`."""
    counts = np.empty(words.shape, np.uint8)
    for start in range(0, words.shape[1], _CACHED_COLUMNS):
        part = slice(start, start + _CACHED_COLUMNS)
        np.bitwise_count(words[:, part] ^ signs, out=counts[:, part])
    distances: Array = np.add.reduce(counts, 0, np.uint16)
    return distances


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
