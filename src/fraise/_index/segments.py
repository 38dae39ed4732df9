"""A segment: an immutable part of the inverted index, with its posting lists packed end to end.

An entry of a list is one integer, a row above a 16-bit code, so that a list is one slice.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from .arrays import Array, group_starts, ranges

CODE_BITS = 16
# As arrays, which NumPy need not convert at every call.
ROW_SHIFT, CODE_MASK = np.array(CODE_BITS), np.array((1 << CODE_BITS) - 1)

_KEY_BITS = 62
_KEYS_A_BUCKET = 4


class Segment:
    """`entries[starts[i]:starts[i + 1]]` belong to `keys[i]`, and the keys are sorted.

    One that was just unpacked counts its rows from `first_row`, and so holds them in 32 bits.
    """

    def __init__(self, keys: Array, starts: Array, entries: Array, first_row: int | None = None):
        self.keys, self.starts, self.entries = keys, starts, entries
        self.base = None if first_row is None else np.int64(first_row << CODE_BITS)
        # Keys are hashes, so their top bits tell within a few places where each stands.
        bits = (len(keys) // _KEYS_A_BUCKET).bit_length() if first_row is None else 0
        self._shift = _KEY_BITS - bits
        self._buckets = keys.searchsorted(np.arange((1 << bits) + 1) << self._shift).data
        self._keys, self._starts = keys.data, starts.data

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.starts.nbytes + self.entries.nbytes + self._buckets.nbytes

    def of(self, key: int) -> Array | None:
        """The entries of one key. It is found without NumPy, whose every call costs more."""
        end = self._buckets[(key >> self._shift) + 1]
        at = bisect_left(self._keys, key, self._buckets[key >> self._shift], end)
        if at == end or self._keys[at] != key:
            return None
        entries = self.entries[self._starts[at] : self._starts[at + 1]]
        return entries if self.base is None else entries + self.base

    def spans(self, keys: Array) -> tuple[Array, Array]:
        """Where the entries of each of these keys start, and how many they are."""
        places = self.keys.searchsorted(keys)
        ends = places + (self.keys.take(places, mode="clip") == keys)
        starts = self.starts.take(places)
        return starts, self.starts.take(ends) - starts

    def within(self, starts: Array, sizes: Array) -> Array:
        entries = self.entries.take(ranges(starts, sizes))
        return entries if self.base is None else entries + self.base


def seek(entries: Array, shifted_rows: Array) -> Array:
    """From a list in order of row, the entry of each row. A row not in it gets another row's."""
    return entries.take(entries.searchsorted(shifted_rows), mode="clip")


def invert(keys: Array, entries: Array) -> tuple[Array, Array, Array]:
    """The arrays of the segment in which `entries[i]` belongs to `keys[i]`."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = group_starts(ordered)
    return ordered[starts], np.append(starts, len(keys)), entries[order]


def merge(segments: Sequence[Segment]) -> Segment:
    """One from several, moving whole lists rather than sorting their entries again."""
    keys = np.concatenate([segment.keys for segment in segments])
    keys.sort()
    keys = keys[group_starts(keys)]
    places = [keys.searchsorted(segment.keys).astype(np.int32) for segment in segments]
    starts = np.zeros(len(keys) + 1, np.int64)
    for segment, own in zip(segments, places, strict=True):
        starts[1:][own] += np.diff(segment.starts)
    starts.cumsum(out=starts)
    entries, ends = np.empty(starts[-1], np.int64), starts.copy()
    for segment, own in zip(segments, places, strict=True):
        sizes, targets = np.diff(segment.starts), ends.take(own)
        entries[ranges(targets, sizes)] = segment.entries + (segment.base or np.int64(0))
        ends[own] = targets + sizes
    return Segment(keys, starts, entries)
