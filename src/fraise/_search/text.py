"""BM25, divided by the query's summed idf, so that matching every term once scores about 1."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .analyser import MOST_COUNT, WHOLE
from .arrays import Array
from .blocks import LENGTH_BITS, LONGEST
from .index import Index, View
from .postings import CODE_BITS

K1 = 0.9
B = 0.3

_CODES = np.arange((MOST_COUNT + 1) << LENGTH_BITS)
_COUNTS = ((_CODES >> LENGTH_BITS) / WHOLE).astype(np.float32)
_LENGTHS = (_CODES & LONGEST).astype(np.float32)


class TextMatch(NamedTuple):
    # The postings of each term in turn: `sizes[i]` rows for term i, and what each adds.
    rows: Array
    shares: Array
    sizes: list[int]
    # The score of every row of the index.
    scores: Array

    def by_term(self, pool: Array) -> Array:
        """What each term (a column) adds to each row of the pool."""
        places: Array = np.zeros(len(self.scores), np.int16 if len(pool) < 1 << 15 else np.int32)
        places[pool] = np.arange(1, len(pool) + 1)
        places = places[self.rows]
        found = places.nonzero()[0]
        terms = np.cumsum(self.sizes).searchsorted(found, "right")
        table = np.zeros((len(pool), len(self.sizes)))
        table[places[found] - 1, terms] = self.shares[found]
        return table


def idf(frequency: int, facts: int) -> float:
    return math.log(1 + (facts - frequency + 0.5) / (frequency + 0.5))


def match(index: Index, view: View, terms: list[int]) -> TextMatch:
    entries, sizes = index.postings.find(terms)
    rows = entries >> CODE_BITS
    if view.mask is not None and not (seen := view.mask[rows]).all():
        owners = np.cumsum(sizes).searchsorted((~seen).nonzero()[0], "right")
        sizes = (sizes - np.bincount(owners, minlength=len(sizes))).tolist()
        entries, rows = entries[seen], rows[seen]
    idfs = [idf(size, view.size) for size in sizes]
    total = sum(idfs)
    codes = entries & (1 << CODE_BITS) - 1
    shares = _saturation(round(view.length / max(view.size, 1), 1) or 1.0).take(codes)
    end = 0
    for size, weight in zip(sizes, idfs, strict=True):
        shares[end : (end := end + size)] *= weight / total
    scores = np.zeros(index.size, np.float32)
    np.add.at(scores, rows, shares)
    return TextMatch(rows, shares, sizes, scores)


@lru_cache(maxsize=64)
def _saturation(average_length: float) -> Array:
    """BM25's term-frequency factor for every (count, length) code.

    The average is rounded by the caller, so that a write rarely costs the next recall this table.
    """
    norms = np.float32(K1 * (1 - B)) + np.float32(K1 * B / average_length) * _LENGTHS
    table: Array = _COUNTS * np.float32(K1 + 1) / (_COUNTS + norms)
    return table
