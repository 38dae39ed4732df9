"""Binary quantisation: shortlist vectors by their sign bits, which are quick to compare."""

from functools import partial

import numpy as np

from .. import _background
from . import ivf
from .arrays import Array, bit_distances, distinct, with_room
from .quantisation import Codes, quantise

SHORTLIST = 800
_CENTRE_SAMPLE = 2048
_CHUNK = 512
# The most vectors whose bits one search works out, which takes about ten milliseconds.
_STEP = 32_768
# Below this many, scanning all the bits takes half a millisecond, and IVF would save little.
IVF_FROM = 40_000
# IVF lists take seconds to build, which a process that asks only a few times would never win back.
_SCANS_BEFORE_IVF = 8


class BinaryCodes:
    """The bits of a graph's vectors, a row for each, worked out as searches come to need them."""

    def __init__(self) -> None:
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._size = 0
        self._centre: Array | None = None
        self._ivf: ivf.Ivf | None = None
        self._ivf_due = IVF_FROM
        self._scans = 0
        # Slots that were overwritten, and so may be in the wrong list.
        self._moved: set[int] = set()

    def changed(self, codes: Codes, slot: int) -> None:
        if slot < self._size:
            self._bits[slot] = self._of(codes.between(slot, slot + 1).whole())
            self._moved.add(slot)

    def catch_up(self, codes: Codes, size: int) -> bool:
        """Do a step of the work on the first `size` codes. Returns whether it is all done."""
        if not self._size:
            # Signs say little about vectors that all lean one way, so they are taken about a mean.
            sample = codes.between(0, size, max(1, size // _CENTRE_SAMPLE)).whole()
            self._centre = sample.mean(axis=0)
            self._bits = self._of(sample[:0])
        self._bits = with_room(self._bits, self._size, size)
        goal = min(size, self._size + _STEP)
        for start in range(self._size, goal, _CHUNK):
            end = min(start + _CHUNK, goal)
            self._bits[start:end] = self._of(codes.between(start, end).whole())
        self._size = goal
        return goal == size

    def shortlist(self, codes: Codes, query: Array, coded: Codes, count: int) -> Array:
        """About `count` slots, among which the nearest very probably are."""
        self._consider_ivf(codes)
        # The nearest lists are measured to hold the nearest few, not a long answer.
        if (built := self._ivf) is None or count > SHORTLIST:
            return self._closest(query, self._bits[: self._size], count)
        slots = built.near(coded)
        if not self._moved and self._size == len(built.slots):
            return self.among(query, count, slots)
        later, moved = np.arange(len(built.slots), self._size), np.fromiter(self._moved, np.int64)
        return distinct(self.among(query, count, np.concatenate([slots, later, moved])))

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

    def _consider_ivf(self, codes: Codes) -> None:
        """Build it on a thread, so that no search waits. Until then, every bit is scanned."""
        self._scans += 1
        if self._scans > _SCANS_BEFORE_IVF and self._size >= self._ivf_due:
            self._ivf_due = self._size + self._size // 10
            size = self._size
            _background.start(partial(self._build_ivf, codes.between(0, size), self._bits[:size]))

    def _build_ivf(self, codes: Codes, bits: Array) -> None:
        def nearest(query: Array, count: int) -> Array:
            slots = self._closest(query, bits, 100 * count)
            gaps = codes.take(slots).squared_distances(quantise(query[None]))
            return slots.take(gaps.argsort()[:count])

        self._ivf = ivf.build(codes, nearest)
        _background.trim_heap()
