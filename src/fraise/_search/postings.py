"""An inverted index from hashes to rows: a few packed runs and a small mutable tail.

It holds terms, anchors and the places of turns alike. An entry is one integer, a row above a
16-bit code, so that a list of them is one slice. Nothing is ever removed: callers mask rows.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .arrays import NO_ROWS, Array, ranges, run_starts

CODE_BITS = 16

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


class Postings:
    def __init__(self) -> None:
        self._runs: list[Run] = []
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
        runs = self._runs
        runs.append(run)
        while len(runs) > 1:
            older, newer = len(runs[-2].entries), len(runs[-1].entries)
            if older > 4 * newer or older + newer > _MERGED_ENTRIES:
                break
            runs[-2:] = [merge(runs[-2:])]

    def find(self, keys: list[int]) -> tuple[Array, list[int]]:
        """The entries of each key, end to end and only to be read, and how many each key has."""
        edges = np.array(keys + [key + 1 for key in keys], np.int64)
        spans = [
            (run.entries, run.starts[run.keys.searchsorted(edges)].tolist()) for run in self._runs
        ]
        lists: list[Array | list[int]] = []
        sizes = []
        count, tail = len(keys), self._tail
        for at, key in enumerate(keys):
            size = 0
            for entries, bounds in spans:
                if (start := bounds[at]) < (end := bounds[at + count]):
                    lists.append(entries[start:end])
                    size += end - start
            if key in tail:
                lists.append(tail[key])
                size += len(tail[key])
            sizes.append(size)
        if len(lists) == 1:  # It may be a large topic's, and is not worth copying.
            return np.asarray(lists[0]), sizes
        return (np.concatenate(lists) if lists else NO_ROWS), sizes

    def gather(self, keys: Array) -> Array:
        """The entries of all these keys, in no order. For many short lists it beats `find`."""
        found = [NO_ROWS]
        for run in self._runs:
            starts = run.starts[run.keys.searchsorted(keys)]
            sizes = run.starts[run.keys.searchsorted(keys, "right")] - starts
            found.append(run.entries[ranges(starts, sizes)])
        recent = (
            [self._tail[key] for key in self._tail.keys() & keys.tolist()] if self._tail else []
        )
        return np.concatenate([*found, np.fromiter(chain.from_iterable(recent), np.int64)])

    def count(self, keys: Array) -> Array:
        counts = np.zeros(len(keys), np.int64)
        for run in self._runs:
            counts += run.starts[run.keys.searchsorted(keys, "right")]
            counts -= run.starts[run.keys.searchsorted(keys)]
        if self._tail:
            counts += np.array([len(self._tail.get(key, ())) for key in keys.tolist()], np.int64)
        return counts

    def _seal_tail(self) -> None:
        lists = self._tail.values()
        keys = np.repeat(np.fromiter(self._tail, np.int64), [len(entries) for entries in lists])
        self.add_run(invert(keys, np.fromiter(chain.from_iterable(lists), np.int64)))
        self._tail, self._tail_size = {}, 0
