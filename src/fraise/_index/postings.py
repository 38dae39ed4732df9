"""An inverted index from hashes to rows: a few packed segments and a small mutable tail.

It holds terms, anchors and the places of turns alike. Nothing is ever removed: callers mask rows.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from threading import Thread

import numpy as np

from .. import _background
from .arrays import NO_ROWS, Array, with_room
from .segments import CODE_BITS, Segment, invert, merge

_TAIL_ENTRIES = 4096
# A recall waits for a merge of up to this many entries, which takes about twenty milliseconds.
_MERGED_ENTRIES = 400_000
# Larger ones are left to a thread, which starts once there have been enough searches to pay for it.
_FEW_SEGMENTS = 8
_LOOK_UPS_BEFORE_MERGING = 64
_KEPT_JOINED, _JOINED_FROM = 32, 4096


class Postings:
    def __init__(self) -> None:
        self._segments: list[Segment] = []
        self._tail: dict[int, list[int]] = {}
        self._tail_size = 0
        # The long lists last asked for that span segments, each joined up, and its length.
        self._joined: dict[int, tuple[Array, int]] = {}
        # Whether there are enough segments that merging them all would speed searches up.
        self._scattered = False
        self._look_ups = 0
        # The keys whose lists `insert` has left out of the order of rows.
        self._unsorted: set[int] = set()
        # How many of the first segments a thread is merging, and then what it made of them.
        self._merging = 0
        self._merged: Segment | None = None
        self._merger: Thread | None = None

    @property
    def nbytes(self) -> int:
        """As it will be once the unpacked segments are merged."""
        packed = sum(s.nbytes if s.base is None else 9 * len(s.entries) for s in self._segments)
        return packed + 8 * sum(size for _, size in self._joined.values()) + 150 * self._tail_size

    def add(self, keys: Sequence[int], entries: Sequence[int]) -> None:
        for key, entry in zip(keys, entries, strict=True):
            self._tail.setdefault(key, []).append(entry)
        self._tail_size += len(keys)
        if self._tail_size >= _TAIL_ENTRIES:
            self._seal_tail()

    def insert(self, keys: Array, entries: Sequence[int]) -> None:
        """Add those of an earlier row's entries that its lists lack."""
        for key, entry in zip(keys.tolist(), entries, strict=True):
            listed = self.of(key)
            if not (listed >> CODE_BITS == entry >> CODE_BITS).any():
                self.add([key], [entry])
                self._unsorted.add(key)

    def add_segments(self, new: list[Segment]) -> None:
        """Then merge neighbours of like size, which keeps their number logarithmic."""
        if self._tail:
            self._seal_tail()
        segments = self._segments
        if sum(len(segment.entries) for segment in new) > _MERGED_ENTRIES:
            segments += new
            self._scattered = True
            return
        segments.append(merge(new))
        self._scattered |= len(segments) > _FEW_SEGMENTS
        while len(segments) > self._merging + 1:
            older, newer = len(segments[-2].entries), len(segments[-1].entries)
            if older > 4 * newer or older + newer > _MERGED_ENTRIES:
                break
            segments[-2:] = [merge(segments[-2:])]

    def of(self, key: int) -> Array:
        """The entries of one key, only to be read. A term's are in order of row."""
        if self._scattered:
            self._merge_in_background()
        found: list[Array | list[int]] = []
        for segment in self._segments:
            if (entries := segment.of(key)) is not None:
                found.append(entries)
        if key in self._tail:
            found.append(self._tail[key])
        if key in self._unsorted:
            return np.sort(np.concatenate(found), kind="stable")
        if len(found) == 1:  # It may be a large topic's, and is not worth copying.
            return np.asarray(found[0])
        return self._join(key, found) if found else NO_ROWS

    def gather(self, keys: Array) -> tuple[Array, Array]:
        """The entries of all these keys, in no order, and the place in `keys` of each one's.

        For many short lists it beats `of`.
        """
        found, owners, places = [NO_ROWS], [NO_ROWS], np.arange(len(keys))
        for segment in self._segments:
            starts, sizes = segment.spans(keys)
            found.append(segment.within(starts, sizes))
            owners.append(places.repeat(sizes))
        if self._tail:
            recent = [self._tail.get(key, ()) for key in keys.tolist()]
            found.append(np.fromiter(chain.from_iterable(recent), np.int64))
            owners.append(places.repeat(list(map(len, recent))))
        return np.concatenate(found), np.concatenate(owners)

    def count(self, keys: Array) -> Array:
        counts = np.zeros(len(keys), np.int64)
        for segment in self._segments:
            counts += segment.spans(keys)[1]
        if self._tail:
            counts += np.array([len(self._tail.get(key, ())) for key in keys.tolist()], np.int64)
        return counts

    def _join(self, key: int, pieces: list[Array | list[int]]) -> Array:
        """A list only grows at its end, so a long one needs only what is new copied."""
        if (size := sum(map(len, pieces))) < _JOINED_FROM:
            return np.concatenate(pieces)
        joined, done = self._joined.pop(key, (NO_ROWS, 0))
        joined, end = with_room(joined, done, size), 0
        for piece in pieces:
            if (end := end + len(piece)) > done:
                joined[done:end], done = piece[done - end :], end
        self._joined[key] = joined, size
        if len(self._joined) > _KEPT_JOINED:
            del self._joined[next(iter(self._joined))]
        return joined[:size]

    def _seal_tail(self) -> None:
        tail, self._tail, self._tail_size = self._tail, {}, 0
        keys = np.repeat(np.fromiter(tail, np.int64), list(map(len, tail.values())))
        entries = np.fromiter(chain.from_iterable(tail.values()), np.int64)
        self.add_segments([Segment(*invert(keys, entries))])

    def _merge_in_background(self) -> None:
        """Start that thread when it is due, and take what it has made."""
        self._look_ups += 1
        if (merged := self._merged) is not None:
            count, self._merging, self._merged, self._look_ups = self._merging, 0, None, 0
            self._segments = segments = [merged, *self._segments[count:]]
            self._scattered = len(segments) > _FEW_SEGMENTS or any(
                s.base is not None for s in segments
            )
            self._joined.clear()
            _background.trim_heap()
        elif self._look_ups > _LOOK_UPS_BEFORE_MERGING and not self._is_merging():
            self._merging = len(self._segments)
            self._merger = _background.start(partial(self._merge, self._segments[:]))

    def _is_merging(self) -> bool:
        """A thread that has ended with no result was lost in a fork."""
        return (self._merger is not None and self._merger.is_alive()) or self._merged is not None

    def _merge(self, segments: list[Segment]) -> None:
        self._merged = merge(segments)
