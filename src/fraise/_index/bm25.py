"""BM25 scoring, and top-k retrieval with MaxScore.

Scores are normalised: a fact scores about 1 if it has every query term that occurs in the graph.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .._language.analyser import TOPIC_COUNT, WHOLE, Terms
from .arrays import NO_ROWS, Array, distinct, kth_largest
from .blocks import LENGTH_BITS, LENGTHS
from .index import Index
from .postings import CODE_BITS, CODE_MASK, seek
from .scope import Scope

K1 = 0.9
B = 0.3

# Lookup tables for every code of a posting, which holds the term's count above the fact's length.
_CODES = np.arange((TOPIC_COUNT + 1) << LENGTH_BITS)
# A count is stored in halves, and the special count TOPIC_COUNT stands for 0.1.
_COUNTS = (
    np.append(np.arange(TOPIC_COUNT) / WHOLE, 0.1).astype(np.float32).take(_CODES >> LENGTH_BITS)
)
_LENGTHS = np.resize(np.array(LENGTHS, np.float32), len(_CODES))

# A shorter posting list is quicker to read in full than to look rows up in.
_MIN_SKIPPED_ENTRIES = 3000
# Common terms are skipped while their combined upper bound is below this share of a rarer term's
# weight. This is only a first guess, which is checked against the scores that are found.
_SKIPPED_SHARE = 0.35
# With no more surplus candidates than this, scoring them is quicker than pruning them.
_FEW_ROWS = 100
# Random access to the accumulators is about this many times as slow as a sequential scan.
_RANDOM_ACCESS_COST = 12
_ROUNDING = 1e-6


class Priors(NamedTuple):
    """Query-independent parts of a score, which is (BM25 + bonus) × discount.

    A discount is at most 1.
    """

    bonus: Callable[[Array], Array]
    max_bonus: float
    discount: Callable[[Array], Array]
    # The caller may multiply each score by a further factor between this and 1.
    min_factor: float


class Statistics(NamedTuple):
    """Corpus statistics for BM25. Graphs that are searched together add theirs up."""

    facts: int = 0
    total_length: int = 0
    # The document frequency of each of the query's terms.
    frequencies: Mapping[int, int] = {}

    def plus(self, other: "Statistics") -> "Statistics":
        frequencies = Counter(self.frequencies) + Counter(other.frequencies)
        length = self.total_length + other.total_length
        return Statistics(self.facts + other.facts, length, frequencies)

    def idf(self, frequency: int) -> float:
        return math.log((self.facts + 1) / (frequency + 0.5))


class Bm25:
    """Scores rows for one query, from its terms' posting lists, which it keeps rarest first."""

    def __init__(
        self,
        index: Index,
        scope: Scope,
        terms: Terms,
        lists: Mapping[int, Array],
        statistics: Statistics,
    ) -> None:
        self._sums, self._allowed = index.scratch[: index.size], scope.allowed
        found = [
            (statistics.idf(frequency), term, lists[term])
            for term in (*terms.words, *terms.variants, *terms.fragments)
            if (frequency := statistics.frequencies.get(term))
        ]
        found.sort(key=itemgetter(0), reverse=True)
        self._summed_idf: float = sum([idf for idf, _, _ in found])
        self._unknown_idf = statistics.idf(0)
        self._known = {term for _, term, _ in found}
        # A term that only another graph has counts in the normalisation, but has no list here.
        found = [(idf, term, entries) for idf, term, entries in found if len(entries)]
        self._weights = [idf / self._summed_idf for idf, _, _ in found]
        self._columns = {term: at for at, (_, term, _) in enumerate(found)}
        self._lists = [entries for _, _, entries in found]
        self._fragments = set(terms.fragments)
        self._saturation = _saturation(
            round(10 * statistics.total_length / (statistics.facts or 1)) or 10
        )

    def by_term(self, rows: Array, first: int = 0) -> Array:
        """Return each term's contribution to each row, as a matrix of terms × rows.

        The `first` rarest terms are left out.
        """
        if not self._lists:
            return np.zeros((1, len(rows)), np.float32)
        shifted = rows << CODE_BITS
        # If a row is not in a list, its code is out of range, and is clipped to a 0 in the table.
        codes = np.array([seek(entries, shifted) for entries in self._lists[first:]])
        codes -= shifted
        shares = self._saturation.take(codes, mode="clip")
        shares *= np.array(self._weights[first:], np.float32)[:, None]
        return shares

    def scores(self, rows: Array, first: int = 0) -> Array:
        scores: Array = np.add.reduce(self.by_term(rows, first))
        return scores

    def has(self, by_word: Array, terms: list[int]) -> Array:
        """Return whether each row has each of these terms. `by_word` is `by_term` transposed."""
        columns = np.array([self._columns.get(term, -1) for term in terms], np.int64)
        present: Array = (by_word.take(columns, axis=1) > 0) & (columns >= 0)
        return present

    def known_share(self, terms: set[int]) -> float:
        """Return the factor by which scores would shrink if unknown terms counted too.

        An unknown term is one of `terms` that no fact has.
        """
        unknown = self._unknown_idf * len(terms - self._known)
        return self._summed_idf / (self._summed_idf + unknown or 1)

    def matching(self, rows: Array) -> Array:
        """Drop the rows that match the query only by a few of its `Terms.fragments`."""
        if not (self._fragments and self._lists):
            return rows
        has = self.by_term(rows) > 0
        is_fragment = np.array([term in self._fragments for term in self._columns])
        enough = has[is_fragment].sum(axis=0) >= max(2, len(self._fragments) / 2)
        return rows.compress(enough | has[~is_fragment].any(axis=0))

    def max_score(self, count: int, priors: Priors) -> tuple[Array, Array]:
        """Return allowed rows that are certain to include the `count` best, and their scores.

        This is MaxScore. The commonest terms have the longest lists, and seldom lift a fact to the
        top alone. So their lists are only looked up for the rows that the rarer terms found.
        """
        if not self._lists:
            return NO_ROWS, np.empty(0)
        for skipped_share in (_SKIPPED_SHARE, 0):
            lists, first_long = self._essential_lists(count, skipped_share)
            rows = self._accumulate(lists)
            # A list holds each row once, so at least `count` rows reach this threshold.
            threshold = 0.0
            if first_long is not None:
                some = rows[first_long]
                scores = self._sums.take(some) * priors.discount(some)
                threshold = kth_largest(scores, count) * priors.min_factor
            skipped_bound = self._upper_bound(len(lists))
            if not skipped_bound or skipped_bound + priors.max_bonus < threshold:
                break
        rows = self._above(max(threshold - skipped_bound - priors.max_bonus - _ROUNDING, 0), rows)
        sums, discounts = self._sums.take(rows) + priors.bonus(rows), priors.discount(rows)
        if len(rows) > _FEW_ROWS + count:
            # The partial sums give a tighter threshold, which leaves fewer rows to look up.
            threshold = kth_largest(sums * discounts, count) * priors.min_factor
            places = ((sums + skipped_bound) * discounts >= threshold).nonzero()[0]
            rows, sums, discounts = rows.take(places), sums.take(places), discounts.take(places)
        if skipped_bound:
            sums = sums + self.scores(rows, len(lists))
        return rows, sums * discounts

    def _upper_bound(self, first: int) -> float:
        """Return the most that the terms from `first` on can add to any row."""
        return (K1 + 1) * sum(self._weights[first:])

    def _essential_lists(
        self, count: int, skipped_share: float
    ) -> tuple[list[Array], slice | None]:
        """Return the allowed entries of the lists that must be read in full.

        Also returns where, in their concatenation, the first list of at least `count` entries lies.
        """
        lists: list[Array] = []
        first_long, start, skippable = None, 0, 0.0
        for entries, weight in zip(self._lists, self._weights, strict=True):
            if len(entries) >= _MIN_SKIPPED_ENTRIES and self._upper_bound(len(lists)) < skippable:
                break
            if self._allowed is not None:
                entries = entries.compress(self._allowed.take(entries >> CODE_BITS))
            lists.append(entries)
            if first_long is None and len(entries) >= count:
                first_long, skippable = slice(start, start + len(entries)), skipped_share * weight
            start += len(entries)
        return lists, first_long

    def _accumulate(self, lists: list[Array]) -> Array:
        """Sum these lists' contributions by row into `_sums`, and return each entry's row."""
        rows = np.concatenate(lists)
        shares = self._saturation.take(rows & CODE_MASK)
        shares *= np.array(self._weights[: len(lists)], np.float32).repeat(list(map(len, lists)))
        rows >>= CODE_BITS
        self._sums[slice(None) if self._is_dense(rows) else rows] = 0
        np.add.at(self._sums, rows, shares)
        return rows

    def _above(self, least: float, rows: Array) -> Array:
        """Return the accumulated rows whose sums exceed `least`, sorted and without repeats."""
        if self._is_dense(rows):
            return (self._sums > least).nonzero()[0]
        return distinct(rows.compress(self._sums.take(rows) > least))

    def _is_dense(self, rows: Array) -> bool:
        return _RANDOM_ACCESS_COST * len(rows) > len(self._sums)


@lru_cache(maxsize=64)
def _saturation(average_tenths: int) -> Array:
    """Return BM25's term-frequency factor for each code, with a 0 at each end.

    The average length is given in tenths of a word, so that a write seldom invalidates the table.
    """
    norms = np.float32(K1 * (1 - B)) + np.float32(K1 * B * 10 / average_tenths) * _LENGTHS
    return np.append(_COUNTS * np.float32(K1 + 1) / (_COUNTS + norms), np.float32(0))
