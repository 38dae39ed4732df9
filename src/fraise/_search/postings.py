"""An inverted index from hashes to rows: a few packed runs and a small mutable tail.

It holds terms, anchors and the places of turns alike. An entry is one integer, a row above a
16-bit code, so that a list of them is one slice. Nothing is ever removed: callers mask rows.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .arrays import NO_ROWS, Array, ranges, run_starts

CODE_BITS = 16
# As arrays, which NumPy need not convert at every call.
ROW_SHIFT, CODE_MASK = np.array(CODE_BITS), np.array((1 << CODE_BITS) - 1)

_KEY_BITS = 62
_TAIL_ENTRIES = 4096
# Merging stops at a size that takes some tens of milliseconds, since recalls wait for it.
_MERGED_ENTRIES = 1_000_000


class Run(NamedTuple):
    """`entries[starts[i]:starts[i + 1]]` belong to `keys[i]`, and the keys are sorted."""

    keys: Array
    starts: Array
    entries: Array


def invert(keys: Array, entries: Array) -> Run:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = run_starts(ordered)
    return Run(ordered[starts], np.append(starts, len(keys)), entries[order])


def merge(runs: Sequence[Run]) -> Run:
    """One run from several, moving whole lists rather than sorting their entries again."""
    if len(runs) == 1:
        return runs[0]
    keys = np.concatenate([run.keys for run in runs])
    sizes = np.concatenate([np.diff(run.starts) for run in runs])
    order = np.argsort(keys, kind="stable")
    ordered, ordered_sizes = keys[order], sizes[order]
    ordered_targets = np.cumsum(ordered_sizes) - ordered_sizes
    targets = np.empty_like(ordered_targets)
    targets[order] = ordered_targets
    entries = np.empty(int(sizes.sum()), np.int64)
    done = 0
    for run in runs:
        own = slice(done, done := done + len(run.keys))
        entries[ranges(targets[own], sizes[own])] = run.entries
    firsts = run_starts(ordered)
    return Run(ordered[firsts], np.append(ordered_targets[firsts], len(entries)), entries)


# For finding one key of a run without calling NumPy: a shift, where the keys with each value of the
# bits above it start, and the run.
Directory = tuple[int, memoryview, memoryview, memoryview, Array]


def _directory(run: Run) -> Directory:
    """Keys are hashes, so their top bits tell within a few places where each stands."""
    bits = (len(run.keys) // 4).bit_length()
    buckets = run.keys.searchsorted(np.arange((1 << bits) + 1) << _KEY_BITS - bits)
    return (
        _KEY_BITS - bits,
        buckets.astype(np.int32).data,
        run.keys.data,
        run.starts.data,
        run.entries,
    )


class Postings:
    def __init__(self) -> None:
        self._runs: list[Run] = []
        self._directories: list[Directory] = []
        self._tail: dict[int, list[int]] = {}
        self._tail_size = 0

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for run in self._runs for array in run) + 150 * self._tail_size

    def add(self, keys: Sequence[int], entries: Sequence[int]) -> None:
        for key, entry in zip(keys, entries, strict=True):
            self._tail.setdefault(key, []).append(entry)
        self._tail_size += len(keys)
        if self._tail_size >= _TAIL_ENTRIES:
            self._seal_tail()

    def add_run(self, run: Run) -> None:
        """Take a run, then merge neighbours of like size, which keeps their number logarithmic."""
        if self._tail:
            self._seal_tail()
        runs = self._runs
        runs.append(run)
        while len(runs) > 1:
            older, newer = len(runs[-2].entries), len(runs[-1].entries)
            if older > 4 * newer or older + newer > _MERGED_ENTRIES:
                break
            runs[-2:] = [merge(runs[-2:])]
        self._directories[len(runs) - 1 :] = [_directory(runs[-1])]

    def of(self, key: int) -> Array:
        """The entries of one key in the order that they were added, only to be read."""
        found: list[Array | list[int]] = []
        for shift, buckets, keys, starts, entries in self._directories:
            end = buckets[(key >> shift) + 1]
            at = bisect_left(keys, key, buckets[key >> shift], end)
            if at < end and keys[at] == key:
                found.append(entries[starts[at] : starts[at + 1]])
        if key in self._tail:
            found.append(self._tail[key])
        if len(found) == 1:  # It may be a large topic's, and is not worth copying.
            return np.asarray(found[0])
        return np.concatenate(found) if found else NO_ROWS

    def gather(self, keys: Array) -> tuple[Array, Array]:
        """The entries of all these keys, in no order, and the place in `keys` of each one's.

        For many short lists it beats `of`.
        """
        found, owners, places = [NO_ROWS], [NO_ROWS], np.arange(len(keys))
        for run in self._runs:
            starts = run.starts[run.keys.searchsorted(keys)]
            sizes = run.starts[run.keys.searchsorted(keys, "right")] - starts
            found.append(run.entries[ranges(starts, sizes)])
            owners.append(places.repeat(sizes))
        if self._tail:
            recent = [self._tail.get(key, ()) for key in keys.tolist()]
            found.append(np.fromiter(chain.from_iterable(recent), np.int64))
            owners.append(places.repeat(list(map(len, recent))))
        return np.concatenate(found), np.concatenate(owners)

    def count(self, keys: Array) -> Array:
        counts = np.zeros(len(keys), np.int64)
        for run in self._runs:
            counts += run.starts[run.keys.searchsorted(keys, "right")]
            counts -= run.starts[run.keys.searchsorted(keys)]
        if self._tail:
            counts += np.array([len(self._tail.get(key, ())) for key in keys.tolist()], np.int64)
        return counts

    def _seal_tail(self) -> None:
        tail, self._tail, self._tail_size = self._tail, {}, 0
        keys = np.repeat(np.fromiter(tail, np.int64), list(map(len, tail.values())))
        self.add_run(invert(keys, np.fromiter(chain.from_iterable(tail.values()), np.int64)))
