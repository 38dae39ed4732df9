"""Small array idioms that the index and the ranking share.

On short arrays a call costs more than its work, and methods cost less than NumPy's functions.
"""

from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

Array = NDArray[Any]

NO_ROWS: Array = np.empty(0, np.int64)

_CROWD = 512


def ranges(starts: Array, sizes: Array) -> Array:
    """arange(start, start + size) for each pair, end to end."""
    indices: Array = (starts + sizes - sizes.cumsum(dtype=np.int64)).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def group_starts(ordered: Array) -> Array:
    """Where each group of equal values begins."""
    first = np.empty(len(ordered), bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first.nonzero()[0]


def distinct(values: Array) -> Array:
    """Sorted and without repeats: np.unique, at a fraction of its fixed cost."""
    ordered: Array = values.copy()
    ordered.sort()
    return ordered.take(group_starts(ordered))


def locate(ordered: Array, values: Array) -> Array:
    """Where each value stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(values.shape, -1)
    places = ordered.searchsorted(values)
    places[ordered.take(places, mode="clip") != values] = -1
    return places


def values_of(ordered: Array, values: Array, wanted: Array) -> Array:
    """For each wanted item, the value in its place in a sorted array, or 0 if it is not there."""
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
    """The array itself, or a longer one that starts with its first `used` items.

    Pages that were never written cost no memory, so the spare half is free until it is filled.
    """
    if needed <= len(array):
        return array
    larger = np.empty((needed + needed // 2 + 8, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def bit_distances(queries: Array, bits: Array) -> Array:
    """How many bits differ, for each query (a row of the result) and each row of `bits`."""
    return np.asarray(
        simsimd.cdist(queries, bits, "hamming", dtype="bin8", out_dtype="uint16")  # type: ignore[arg-type]
    )


def _leading(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """Places in `rows` that include the `count` best and not many more, in no order."""
    if len(rows) <= count:
        return np.arange(len(rows))
    kept: Array = (scores >= (cut := highest(scores, count))).nonzero()[0]
    if len(kept) > count + _CROWD:
        return _thin_ties(kept, scores[kept] == cut, said[rows[kept]], rows[kept], count)
    return kept


def highest(values: Array, count: int) -> float:
    """The `count`-th highest value."""
    parted = values.copy()
    parted.partition(-count)
    least: float = parted.item(-count)
    return least


def best(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """The `count` best rows, best first. Ties go to the newest, by `said` and then by row."""
    places = _leading(rows, scores, said, count)
    rows = rows.take(places)
    return rows.take(np.lexsort((rows, said.take(rows), scores.take(places)))[: -count - 1 : -1])


def best_distinct(rows: Array, scores: Array, said: Array, count: int) -> Array:
    """As `best`, where a row may come several times and its highest score counts."""
    taken = count
    while len(found := dict.fromkeys(best(rows, scores, said, taken).tolist())) < count:
        if taken >= len(rows):
            break
        taken *= 2
    return np.fromiter(found, np.int64, min(len(found), count))


def _thin_ties(kept: Array, tied: Array, said: Array, rows: Array, enough: int) -> Array:
    """Of a crowd that ties at the cut, keep the newest, without sorting the crowd."""
    sure = ~tied
    for key in (said, rows):
        if np.count_nonzero(tied) > enough:
            cut = highest(key[tied], enough)
            sure |= tied & (key > cut)
            tied = tied & (key == cut)
    return kept[sure | tied]
