"""An inverted index from hashed keys to posting lists.

A key is a search term, an anchor (a topic or an entity), or the position of a turn in its thread.
A posting, here called an entry, is one integer: the fact's row, above a 16-bit code. For a term,
the code holds the term's count and the fact's length. For other keys it is 0.

New entries go into a small mutable tail, which becomes an immutable segment when it is full.
Segments are merged as they grow. Entries are never removed, so callers mask out erased rows.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from threading import Thread
from typing import NamedTuple

import numpy as np

from .._core import background
from .arrays import NO_ROWS, Array, group_starts, ranges

CODE_BITS = 16
CODE_MASK = (1 << CODE_BITS) - 1

_TAIL_ENTRIES = 4096
# A merge of up to this many entries takes about 20 ms, and is done in the caller's thread.
_MAX_INLINE_MERGE = 400_000
# With more segments than this, a background thread merges them all.
_MAX_SEGMENTS = 8


class Segment(NamedTuple):
    """Posting lists stored end to end, in the order of their keys.

    The list of `keys[i]` is `entries[starts[i]:starts[i + 1]]`.
    """

    keys: Array
    starts: Array
    entries: Array

    def of(self, key: int) -> Array:
        """Return the posting list of one key, which may be empty."""
        at = self.keys.searchsorted(key)
        if at == len(self.keys) or self.keys.item(at) != key:
            return NO_ROWS
        return self.entries[self.starts.item(at) : self.starts.item(at + 1)]

    def spans(self, keys: Array) -> tuple[Array, Array]:
        """Return the start and the length of each key's list."""
        places = self.keys.searchsorted(keys)
        ends = places + (self.keys.take(places, mode="clip") == keys)
        starts = self.starts.take(places)
        return starts, self.starts.take(ends) - starts


class Postings:
    def __init__(self) -> None:
        self._segments: list[Segment] = []
        self._tail: dict[int, list[int]] = {}
        self._tail_size = 0
        # The keys whose lists are no longer in row order, because `insert` added to them.
        self._unsorted: set[int] = set()
        # The background merge: whether one is due or running, its thread, how many of the leading
        # segments it covers, and its result.
        self._needs_merge = False
        self._merger: Thread | None = None
        self._merging = 0
        self._merged: Segment | None = None

    @property
    def nbytes(self) -> int:
        """An estimate of the memory used once the segments are merged."""
        return 9 * sum(len(segment.entries) for segment in self._segments) + 150 * self._tail_size

    def add(self, keys: Sequence[int], entries: Sequence[int]) -> None:
        """Append each entry to the list of the corresponding key."""
        for key, entry in zip(keys, entries, strict=True):
            self._tail.setdefault(key, []).append(entry)
        self._tail_size += len(keys)
        if self._tail_size >= _TAIL_ENTRIES:
            self._flush_tail()

    def insert(self, keys: Array, entries: Sequence[int]) -> None:
        """Add entries for a row that is indexed already, skipping the lists that have the row."""
        for key, entry in zip(keys.tolist(), entries, strict=True):
            if not ((self.of(key) >> CODE_BITS) == (entry >> CODE_BITS)).any():
                self.add([key], [entry])
                self._unsorted.add(key)

    def add_segments(self, new: list[Segment]) -> None:
        """Append segments, and merge neighbours of similar size to keep their number low."""
        if self._tail:
            self._flush_tail()
        segments = self._segments
        if sum(len(segment.entries) for segment in new) > _MAX_INLINE_MERGE:
            segments += new
            self._needs_merge = True
            return
        segments.append(_merge(new))
        self._needs_merge |= len(segments) > _MAX_SEGMENTS
        while len(segments) > self._merging + 1:
            older, newer = len(segments[-2].entries), len(segments[-1].entries)
            if older > 4 * newer or older + newer > _MAX_INLINE_MERGE:
                break
            segments[-2:] = [_merge(segments[-2:])]

    def of(self, key: int) -> Array:
        """Return one key's list, which the caller must not modify. A term's is in row order."""
        if self._needs_merge:
            self._poll_merge()
        found = [entries for segment in self._segments if len(entries := segment.of(key))]
        if key in self._tail:
            found.append(np.array(self._tail[key]))
        if not found:
            return NO_ROWS
        entries = found[0] if len(found) == 1 else np.concatenate(found)
        return np.sort(entries, kind="stable") if key in self._unsorted else entries

    def gather(self, keys: Array) -> tuple[Array, Array]:
        """Return the entries of all these keys, unordered, and each entry's index into `keys`.

        For many short lists, this is quicker than calling `of` for each.
        """
        found, owners, places = [NO_ROWS], [NO_ROWS], np.arange(len(keys))
        for segment in self._segments:
            starts, sizes = segment.spans(keys)
            found.append(segment.entries.take(ranges(starts, sizes)))
            owners.append(places.repeat(sizes))
        if self._tail:
            recent = [self._tail.get(key, ()) for key in keys.tolist()]
            found.append(np.fromiter(chain.from_iterable(recent), np.int64))
            owners.append(places.repeat(list(map(len, recent))))
        return np.concatenate(found), np.concatenate(owners)

    def count(self, keys: Array) -> Array:
        """Return the length of each key's list."""
        counts = np.array([len(self._tail.get(key, ())) for key in keys.tolist()], np.int64)
        for segment in self._segments:
            counts += segment.spans(keys)[1]
        return counts

    def _flush_tail(self) -> None:
        tail, self._tail, self._tail_size = self._tail, {}, 0
        keys = np.repeat(np.fromiter(tail, np.int64), list(map(len, tail.values())))
        entries = np.fromiter(chain.from_iterable(tail.values()), np.int64)
        self.add_segments([invert(keys, entries)])

    def _poll_merge(self) -> None:
        """Start the background merge, or install its result if it has finished."""
        if self._merger is not None and self._merger.is_alive():
            return
        if self._merged is None:  # No merge has started, or its thread was lost in a fork.
            self._merging = len(self._segments)
            self._merger = background.start_later(partial(self._run_merge, self._segments[:]))
            return
        self._segments[: self._merging] = [self._merged]
        self._merging, self._merged = 0, None
        self._needs_merge = len(self._segments) > _MAX_SEGMENTS
        background.trim_heap()

    def _run_merge(self, segments: list[Segment]) -> None:
        self._merged = _merge(segments)


def seek(entries: Array, shifted_rows: Array) -> Array:
    """Look up rows, each given as `row << CODE_BITS`, in a list that is in row order.

    A row that is not in the list gets the entry of another row.
    """
    return entries.take(entries.searchsorted(shifted_rows), mode="clip")


def invert(keys: Array, entries: Array) -> Segment:
    """Build the segment in which `entries[i]` belongs to `keys[i]`."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = group_starts(ordered)
    return Segment(ordered[starts], np.append(starts, len(keys)), entries[order])


def _merge(segments: Sequence[Segment]) -> Segment:
    """Combine segments by copying whole lists, which avoids sorting their entries again."""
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
        entries[ranges(targets, sizes)] = segment.entries
        ends[own] = targets + sizes
    return Segment(keys, starts, entries)
