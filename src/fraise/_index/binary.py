"""Binary quantisation: shortlist vectors by their sign bits, which are quick to compare."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _background
from . import ivf
from .arrays import Array, bit_distances, distinct, with_room
from .quantisation import Codes, Probe, quantise

# How many are shortlisted at the least, and for each that is wanted.
_SHORTLIST, _FOR_EACH = 256, 2
# The nearest lists are measured to hold the nearest few, not a long answer.
_MOST_BY_IVF = 100
_CENTRE_SAMPLE = 2048
_CHUNK = 512
# The most vectors whose bits one search works out, which takes about ten milliseconds.
_STEP = 32_768
# Below this many, scanning all the bits takes half a millisecond, and IVF would save little.
IVF_FROM = 40_000
# IVF lists take seconds to build, which a process that asks only a few times would never win back.
_SCANS_BEFORE_IVF = 8
# A filter that keeps less than this would seldom have a use for them.
_NARROW_SHARE = 0.1


class Filter(NamedTuple):
    # About what share of all slots it keeps, and whether it keeps each of some.
    share: float
    kept: Callable[[Array], Array]


class BinaryCodes:
    """The bits of a graph's vectors, a row for each, worked out as searches come to need them."""

    def __init__(self) -> None:
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._size = 0
        self._centre: Array | None = None
        self._ivf: ivf.Ivf | None = None
        self._ivf_due = IVF_FROM
        self._scans = 0
        self._is_asked = False
        # Slots that were overwritten, and so may be in the wrong list.
        self._moved: set[int] = set()

    def changed(self, codes: Codes, slot: int) -> None:
        if slot < self._size:
            self._bits[slot] = self._of(codes.between(slot, slot + 1).whole())
            self._moved.add(slot)

    def catch_up(self, codes: Codes, size: int) -> bool:
        """Do a step of the work on the first `size` codes. Returns whether it is all done."""
        if not self._is_asked:
            self._is_asked = True  # A command that asks once would not win the time back.
            return False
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

    def shortlist(
        self, codes: Codes, query: Probe, count: int, only: Filter | None
    ) -> Array | None:
        """Slots among which the `count` nearest very probably are. None if the filter keeps too
        few of those near the query, and all that it keeps must be scanned."""
        share = 1 if only is None else only.share
        if share >= _NARROW_SHARE:
            self._consider_ivf(codes)
        if (built := self._ivf) and count <= _MOST_BY_IVF:
            return self._from_lists(built, query, count, only)
        # Where most are kept, as after a forget, it is quicker to drop the rest afterwards.
        if share <= 0.9:
            return None
        slots = self._closest(query.vector, self._bits[: self._size], 2 * _length(count))
        kept = slots if only is None else slots.compress(only.kept(slots))
        return kept if len(kept) > 0.8 * len(slots) else None

    def among(self, query: Probe, count: int, slots: Array) -> Array:
        return slots.take(
            self._closest(query.vector, self._bits.take(slots, 0), 2 * _length(count))
        )

    def _from_lists(
        self, built: ivf.Ivf, query: Probe, count: int, only: Filter | None
    ) -> Array | None:
        if (places := built.near(query.codes, 1 if only is None else only.share)) is None:
            return None
        if only is not None:
            expected = only.share * len(places)
            places = places.compress(only.kept(built.slots.take(places)))
            if len(places) < expected / 2:
                return None
        closest = self._closest(query.vector, built.bits.take(places, 0), _length(count))
        slots: Array = built.slots.take(places.take(closest))
        if not self._moved and self._size == len(built.slots):
            return slots
        later, moved = np.arange(len(built.slots), self._size), np.fromiter(self._moved, np.int64)
        slots = np.concatenate([slots, later, moved])
        slots = slots if only is None else slots.compress(only.kept(slots))
        return distinct(self.among(query, count, slots))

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

        self._ivf = ivf.build(codes, bits, nearest)
        _background.trim_heap()


def _length(count: int) -> int:
    """Of a shortlist from the nearest lists. One from anywhere has more rivals, and is doubled."""
    return max(_SHORTLIST, _FOR_EACH * count)
