"""BM25, scaled so that a fact scores about 1 if it has each of the query's terms that any has."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .._language.analyser import FAINT, WHOLE, Terms
from .arrays import NO_ROWS, Array, distinct, highest
from .blocks import LENGTH_BITS, LENGTHS
from .index import Index
from .scope import Scope
from .segments import CODE_MASK, ROW_SHIFT, seek

K1 = 0.9
B = 0.3

# Every code that a term's entry can have: how often the fact has the term, above the fact's length.
_CODES = np.arange((FAINT + 1) << LENGTH_BITS)
_COUNTS = np.append(np.arange(FAINT) / WHOLE, 0.1).astype(np.float32).take(_CODES >> LENGTH_BITS)
_LENGTHS = np.resize(np.array(LENGTHS, np.float32), len(_CODES))

# A shorter list takes less time to add up whole than to look rows up in.
_SKIPPED_FROM = 3000
# Common terms are skipped while the most that they can add is under this share of a rarer one's
# weight. It is only a first guess, and is checked against the scores that are then found.
_SKIPPED_SHARE = 0.35
# So few spare rows take less time to score than to weed out.
_FEW_ROWS = 100
# Going through the sums in order is this many times as quick as jumping from one to another.
_JUMP = 12
_ROUNDING = 1e-6


class Priors(NamedTuple):
    """For `max_score`: a row scores (BM25 + bonus) × discount, and a discount is at most 1."""

    bonus: Callable[[Array], Array]
    most_bonus: float
    discount: Callable[[Array], Array]
    # The caller may scale the scores down further, as far as this.
    least_kept: float


class Statistics(NamedTuple):
    """What words are weighed by. Graphs that are searched together pool theirs."""

    facts: int = 0
    total_length: int = 0
    # How many facts have each of a query's terms.
    frequencies: Mapping[int, int] = {}

    def plus(self, other: "Statistics") -> "Statistics":
        frequencies = Counter(self.frequencies) + Counter(other.frequencies)
        length = self.total_length + other.total_length
        return Statistics(self.facts + other.facts, length, frequencies)

    def idf(self, frequency: int) -> float:
        return math.log((self.facts + 1) / (frequency + 0.5))


class Bm25:
    """The posting lists of a query's terms, rarest first. A term adds its weight × a saturation."""

    def __init__(
        self, index: Index, scope: Scope, terms: Terms, lists: Mapping[int, Array], of: Statistics
    ) -> None:
        self._sums, self._allowed = index.scratch[: index.size], scope.allowed
        found = [
            (of.idf(frequency), term, lists[term])
            for term in (*terms.words, *terms.variants, *terms.scraps)
            if (frequency := of.frequencies.get(term))
        ]
        found.sort(key=itemgetter(0), reverse=True)
        self._summed_idf: float = sum(map(itemgetter(0), found))
        self._unknown_idf = of.idf(0)
        self._known = set(map(itemgetter(1), found))
        # A term that only another graph has counts towards the whole, and adds to no row.
        found = [one for one in found if len(one[2])]
        self._weights = [weight / self._summed_idf for weight, _, _ in found]
        self._columns = {term: at for at, (_, term, _) in enumerate(found)}
        self._lists = [entries for _, _, entries in found]
        self._scraps = set(terms.scraps)
        self._saturation = _saturation(round(10 * of.total_length / (of.facts or 1)) or 10)

    def by_term(self, rows: Array, first: int = 0) -> Array:
        """What each term from `first` on (a row of the result) adds to each of these rows."""
        if not self._lists:
            return np.zeros((1, len(rows)), np.float32)
        shifted = rows << ROW_SHIFT
        # The entry of another row leaves a code that is out of range, and so reads a 0.
        codes = np.array([seek(entries, shifted) for entries in self._lists[first:]])
        codes -= shifted
        shares = self._saturation.take(codes, mode="clip")
        shares *= np.array(self._weights[first:], np.float32)[:, None]
        return shares

    def scores(self, rows: Array, first: int = 0) -> Array:
        scores: Array = np.add.reduce(self.by_term(rows, first))
        return scores

    def has(self, by_word: Array, terms: list[int]) -> Array:
        """Whether each row has each of these terms, given the transpose of its `by_term`."""
        columns = np.array([self._columns.get(term, -1) for term in terms], np.int64)
        present: Array = (by_word.take(columns, axis=1) > 0) & (columns >= 0)
        return present

    def known_share(self, terms: set[int]) -> float:
        """What a score would shrink by, if those of these terms that no fact has counted too."""
        unknown = self._unknown_idf * len(terms - self._known)
        return self._summed_idf / (self._summed_idf + unknown or 1)

    def matching(self, rows: Array) -> Array:
        """Those of these rows that share more with the query than a few scraps."""
        if not (self._scraps and self._lists):
            return rows
        has = self.by_term(rows) > 0
        is_scrap = np.array([term in self._scraps for term in self._columns])
        enough = has[is_scrap].sum(axis=0) >= max(2, len(self._scraps) / 2)
        return rows.compress(enough | has[~is_scrap].any(axis=0))

    def max_score(self, count: int, priors: Priors) -> tuple[Array, Array]:
        """MaxScore: some allowed rows that are sure to include the `count` best, and their scores.

        Most matches have only the commonest terms, which seldom lift a fact to the top alone. So
        those lists are not read, but only looked up for the rows that the rarer terms found.
        """
        if not self._lists:
            return NO_ROWS, np.empty(0)
        for skipped_share in (_SKIPPED_SHARE, 0):
            lists, long_enough = self._essential_lists(count, skipped_share)
            rows = self._add_up(lists)
            # One list holds no row twice, so `count` rows are sure to score at least this.
            threshold = 0.0
            if long_enough is not None:
                some = rows[long_enough]
                scores = self._sums.take(some) * priors.discount(some)
                threshold = highest(scores, count) * priors.least_kept
            most_skipped = self._most_from(len(lists))
            if not most_skipped or most_skipped + priors.most_bonus < threshold:
                break
        rows = self._above(max(threshold - most_skipped - priors.most_bonus - _ROUNDING, 0), rows)
        sums, discounts = self._sums.take(rows) + priors.bonus(rows), priors.discount(rows)
        if len(rows) > _FEW_ROWS + count:
            # All the lists together give a tighter threshold, and so fewer rows to look up.
            threshold = highest(sums * discounts, count) * priors.least_kept
            places = ((sums + most_skipped) * discounts >= threshold).nonzero()[0]
            rows, sums, discounts = rows.take(places), sums.take(places), discounts.take(places)
        if most_skipped:
            sums = sums + self.scores(rows, len(lists))
        return rows, sums * discounts

    def _most_from(self, first: int) -> float:
        """An upper bound on what the terms from `first` on add to any row."""
        return (K1 + 1) * sum(self._weights[first:])

    def _essential_lists(
        self, count: int, skipped_share: float
    ) -> tuple[list[Array], slice | None]:
        """The allowed entries of the lists to read, and where the first of `count` or more lies."""
        lists: list[Array] = []
        long_enough, start, spare = None, 0, 0.0
        for entries, weight in zip(self._lists, self._weights, strict=True):
            if len(entries) >= _SKIPPED_FROM and self._most_from(len(lists)) < spare:
                break
            if self._allowed is not None:
                entries = entries.compress(self._allowed.take(entries >> ROW_SHIFT))
            lists.append(entries)
            if long_enough is None and len(entries) >= count:
                long_enough, spare = slice(start, start + len(entries)), skipped_share * weight
            start += len(entries)
        return lists, long_enough

    def _add_up(self, lists: list[Array]) -> Array:
        """Put each row's whole score by these lists in `_sums`. Returns the row of each entry."""
        rows = np.concatenate(lists)
        shares = self._saturation.take(rows & CODE_MASK)
        shares *= np.array(self._weights[: len(lists)], np.float32).repeat(list(map(len, lists)))
        rows >>= ROW_SHIFT
        self._sums[slice(None) if self._are_many(rows) else rows] = 0
        np.add.at(self._sums, rows, shares)
        return rows

    def _above(self, least: float, rows: Array) -> Array:
        """Those of the rows just added up whose sums are above this, sorted and each once."""
        if self._are_many(rows):
            return (self._sums > least).nonzero()[0]
        return distinct(rows.compress(self._sums.take(rows) > least))

    def _are_many(self, rows: Array) -> bool:
        return _JUMP * len(rows) > len(self._sums)


@lru_cache(maxsize=64)
def _saturation(average_tenths: int) -> Array:
    """BM25's term-frequency factor for each code, with a 0 at each end.

    The average length is rounded, so that a write rarely costs the next recall this table.
    """
    norms = np.float32(K1 * (1 - B)) + np.float32(K1 * B * 10 / average_tenths) * _LENGTHS
    return np.append(_COUNTS * np.float32(K1 + 1) / (_COUNTS + norms), np.float32(0))
