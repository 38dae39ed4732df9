"""BM25, divided by the query's summed idf, so that matching every term once scores about 1."""

import math
from functools import lru_cache

import msgspec
import numpy as np

from .analyser import MOST_COUNT, WHOLE
from .arrays import Array
from .blocks import LENGTH_BITS, LONGEST
from .index import Index
from .runs import ROW_SHIFT, at_or_after
from .view import View

K1 = 0.9
B = 0.3

# Every code that a term's entry can have: how often the fact has the term, above the fact's length.
CODES = np.arange((MOST_COUNT + 1) << LENGTH_BITS)
_COUNTS = ((CODES >> LENGTH_BITS) / WHOLE).astype(np.float32)
_LENGTHS = (CODES & LONGEST).astype(np.float32)


class TextMatch(msgspec.Struct, gc=False):
    """The terms that any fact has, rarest first. A term adds its weight times a saturation."""

    # Each term's entries, in order of row, with those of rows that the view hides.
    lists: list[Array]
    weights: list[float]
    # By code, with a 0 at each end for the codes that are out of range.
    saturation: Array

    def by_term(self, rows: Array, first: int = 0) -> Array:
        """What each term from `first` on (a row of the result) adds to each of these rows."""
        if not self.lists:
            return np.zeros((1, len(rows)), np.float32)
        bare = rows << ROW_SHIFT
        codes = np.array([at_or_after(entries, bare) for entries in self.lists[first:]])
        codes -= bare
        shares = self.saturation.take(codes, mode="clip")
        shares *= np.array(self.weights[first:], np.float32)[:, None]
        return shares

    def scores(self, rows: Array, first: int = 0) -> Array:
        scores: Array = np.add.reduce(self.by_term(rows, first))
        return scores

    def most(self, first: int) -> float:
        """More than the terms from `first` on can add to any row."""
        return (K1 + 1) * sum(self.weights[first:])


def match(index: Index, view: View, terms: list[int]) -> TextMatch:
    lists = list(map(index.postings.of, terms))
    found = idfs(view, terms, lists)
    total = sum(found)
    order = sorted(range(len(lists)), key=found.__getitem__, reverse=True)
    return TextMatch(
        [lists[at] for at in order if len(lists[at])],
        [found[at] / total for at in order if len(lists[at])],
        _saturation(round(10 * view.length / (view.size or 1)) or 10),
    )


def idfs(view: View, terms: list[int], lists: list[Array]) -> list[float]:
    """Of these terms, given their entries."""
    return [math.log((view.size + 1) / (count + 0.5)) for count in view.frequencies(terms, lists)]


@lru_cache(maxsize=64)
def _saturation(average_tenths: int) -> Array:
    """BM25's term-frequency factor.

    The average length is rounded, so that a write rarely costs the next recall this table.
    """
    norms = np.float32(K1 * (1 - B)) + np.float32(K1 * B * 10 / average_tenths) * _LENGTHS
    return np.append(_COUNTS * np.float32(K1 + 1) / (_COUNTS + norms), np.float32(0))
