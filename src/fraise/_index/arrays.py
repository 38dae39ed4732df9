"""Array helpers that the index and the ranking share.

Both call array methods such as `take` rather than NumPy's functions, because most of their arrays
are so short that the overhead of a call outweighs its work.
"""

from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ROWS: Array = np.empty(0, np.int64)

_MAX_SORTED_TIES = 512


def ranges(starts: Array, sizes: Array) -> Array:
    """Concatenate `arange(start, start + size)` for each start and size."""
    indices: Array = (starts + sizes - sizes.cumsum(dtype=np.int64)).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def group_starts(ordered: Array) -> Array:
    """Return the index at which each run of equal values begins."""
    first = np.empty(len(ordered), bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first.nonzero()[0]


def distinct(values: Array) -> Array:
    """Return the sorted unique values, as `np.unique` does, but with much less overhead."""
    ordered: Array = values.copy()
    ordered.sort()
    return ordered.take(group_starts(ordered))


def locate(ordered: Array, values: Array) -> Array:
    """Return the index of each value in a sorted array, or -1 if it is absent."""
    if not len(ordered):
        return np.full(values.shape, -1)
    places = ordered.searchsorted(values)
    places[ordered.take(places, mode="clip") != values] = -1
    return places


def values_of(ordered: Array, values: Array, wanted: Array) -> Array:
    """Look up each wanted item in a map from `ordered` to `values`. An absent item gives 0."""
    if not len(ordered):
        return np.zeros(len(wanted))
    places = ordered.searchsorted(wanted)
    found: Array = values.take(places, mode="clip") * (ordered.take(places, mode="clip") == wanted)
    return found


def mask_of(size: int, rows: Array | list[int]) -> Array:
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask


def with_room(array: Array, used: int, needed: int) -> Array:
    """Return an array of at least `needed` items that starts with this one's first `used`.

    It grows by half at a time. The spare part costs no memory until it is written.
    """
    if needed <= len(array):
        return array
    larger = np.empty((needed + needed // 2 + 8, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def hamming_distances(queries: Array, bits: Array) -> Array:
    """Return a matrix with a row for each query and a column for each row of `bits`."""
    return np.asarray(
        simsimd.cdist(queries, bits, "hamming", dtype="bin8", out_dtype="uint16")  # type: ignore[arg-type]
    )


def _top_indices(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """Return unordered indices into `rows` that include the `count` best, and few others."""
    if len(rows) <= count:
        return np.arange(len(rows))
    kept: Array = (scores >= (cut := kth_largest(scores, count))).nonzero()[0]
    if len(kept) > count + _MAX_SORTED_TIES:
        return _newest_ties(kept, scores[kept] == cut, said[rows[kept]], rows[kept], count)
    return kept


def kth_largest(values: Array, count: int) -> float:
    """Return the `count`-th largest value."""
    parted = values.copy()
    parted.partition(-count)
    least: float = parted.item(-count)
    return least


def best(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """Return the `count` best rows, best first. Ties go to the newest, by `said` and then row."""
    places = _top_indices(rows, scores, said, count)
    rows = rows.take(places)
    return rows.take(np.lexsort((rows, said.take(rows), scores.take(places)))[: -count - 1 : -1])


def best_distinct(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """Like `best`, but a row may come several times, and its highest score counts."""
    taken = count
    while len(found := dict.fromkeys(best(rows, scores, said, taken).tolist())) < count:
        if taken >= len(rows):
            break
        taken *= 2
    return np.fromiter(found, np.int64, min(len(found), count))


def _newest_ties(kept: Array, tied: Array, said: Array, rows: Array, enough: int) -> Array:
    """Of the many rows that tie at the cut-off, keep the newest without sorting them all."""
    sure = ~tied
    for key in (said, rows):
        if np.count_nonzero(tied) > enough:
            cut = kth_largest(key[tied], enough)
            sure |= tied & (key > cut)
            tied = tied & (key == cut)
    return kept[sure | tied]
