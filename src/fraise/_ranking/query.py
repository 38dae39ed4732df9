"""What every step of a ranking is given, and what the last one gives back."""

import re
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from .._embedding import Embedding
from .._facts import ENTITY, anchor_digest, anchor_name
from .._index.arrays import Array, mask_of
from .._index.blocks import LENGTH_BY_SHAPE
from .._index.bm25 import Bm25, Statistics
from .._index.index import Index
from .._index.quantisation import QueryVector
from .._index.scope import Scope
from .._language import analyser
from .._language.analyser import Terms
from .._language.dates import Period

# By name, a value for each of some rows.
Columns = dict[str, Array]

# The most that age takes off a score: enough to part two like matches, too little to bury one.
RECENCY = 0.05
# By shape, the share of its score that a fact keeps. A long one meets most of any query's words
# by chance, so past 30 telling words each doubling of its length takes 9% off.
LENGTH_FACTOR: Array = ((np.maximum(LENGTH_BY_SHAPE, 30) / 30) ** -0.14).astype(np.float32)

# Between these counts of terms, a query turns from a question into a message on several subjects.
_NARROW, _BROAD = 12, 24
_LONGEST_NAME_WORDS = 4
_MOST_WORDS = 64
_LONGEST_WORD = 256
_EDGES = ".,;:!?()[]{}<>\"'“”‘’"


class Query(NamedTuple):
    """What is asked for, as far as that can be worked out without the graph."""

    # Each word or phrase with whether it was quoted, and all of them as one text.
    phrases: list[tuple[str, bool]]
    wording: str
    # The same text without the times that it names.
    subject: str
    # Whether it is one quoted phrase, rather than keywords of which any one is worth a hit.
    is_question: bool
    # The times that the words name, and whether they ask for one.
    periods: list[Period]
    asks_when: bool
    # Whether they name nothing but a time, as in "what did we do yesterday?".
    only_time: bool
    # Whether it is about an earlier time, by `asof:` or a date.
    is_dated_back: bool
    # The caller's own vector, or else the built-in model's reading of the words.
    vector: Array | None
    embedding: Embedding | None
    depth: int
    now: int
    half_life: int | None
    explain: bool

    def age_factor(self, said: Array) -> Array:
        """The share of its score that a fact of this age keeps: 1 - RECENCY to 1."""
        if self.half_life is None:
            return np.ones(len(said))
        shares: Array = np.exp2(np.minimum(said - self.now, 0) / self.half_life)
        shares *= RECENCY
        shares += 1 - RECENCY
        return shares


class Disk(Protocol):
    """What is too large to keep in memory, and is read for candidates alone."""

    def vectors(self, keys: list[int]) -> list[bytes]: ...

    def token_bits(self, keys: list[int], passages: list[int]) -> list[bytes]: ...

    def terms(self, key: int) -> list[int]: ...


class Search:
    """One query, held against one graph's index. Use it only under that graph's lock."""

    def __init__(
        self, query: Query, index: Index, scope: Scope, disk: Disk, others: Statistics | None = None
    ) -> None:
        """`others` are the statistics of the graphs that are searched with this one."""
        self.query, self.index, self.scope, self.disk = query, index, scope, disk
        languages = analyser.languages_held(lambda term: len(index.postings.of(term)) > 0)
        self.terms = terms = analyser.query_terms(query.phrases, languages)
        of_tokens = query.embedding.terms if query.embedding else ()
        sought = {*terms.words, *terms.variants, *terms.fragments, *of_tokens}
        lists = {term: index.postings.of(term) for term in sought}
        frequencies = {term: scope.frequency(entries) for term, entries in lists.items()}
        self._frequencies = dict(frequencies)
        own = Statistics(scope.facts, scope.total_length, frequencies)
        self.statistics = own if others is None else own.plus(others)
        if query.periods and not query.only_time:
            self.terms = self._without_stray_numbers(self.terms)
        # From 0 to 1. A broad query gets more candidates, and hits from more threads.
        self.breadth = min(max(len(self.terms.words) - _NARROW, 0) / (_BROAD - _NARROW), 1)
        self.bm25 = None
        self._by_word: tuple[Array, Array] | None = None
        if self.terms.words:
            self.bm25 = Bm25(index, scope, self.terms, lists, self.statistics)
        named = index.members(_possible_entities(query.wording, index))
        # The rows filed under an entity that the query names, if there are any.
        self.named_entity_mask = mask_of(index.size, named) if len(named) else None

    def _without_stray_numbers(self, terms: Terms) -> Terms:
        """If no fact can be quoting the whole date, its "18" would only meet "18 tests fail"."""
        of_date = set(terms.words) - analyser.phrase_terms(self.query.subject)
        if all(self.statistics.frequencies.get(term) for term in of_date):
            return terms
        numbers = of_date - analyser.phrase_terms(re.sub(r"\d", " ", self.query.wording))
        return terms._replace(words=[term for term in terms.words if term not in numbers])

    @cached_property
    def probe(self) -> QueryVector:
        """The caller's vector, or else the model's."""
        query = self.query
        vector = query.vector if query.embedding is None else query.embedding.vector
        assert vector is not None
        return QueryVector.of(vector)

    def by_word(self, rows: Array) -> Array:
        """What each term (a column) adds to each row's text score. It is kept for the last rows."""
        if self.bm25 is None:
            return np.zeros((len(rows), 1))
        if self._by_word is None or self._by_word[0] is not rows:
            self._by_word = rows, self.bm25.by_term(rows).T
        return self._by_word[1]

    def frequency(self, term: int) -> int:
        """How many of this graph's visible facts have it."""
        if term not in self._frequencies:
            self._frequencies[term] = self.scope.frequency(self.index.postings.of(term))
        return self._frequencies[term]

    def length_factor(self, rows: Array) -> Array:
        return LENGTH_FACTOR.take(self.index.shape.take(rows))

    def age_factor(self, rows: Array) -> Array:
        return self.query.age_factor(self.index.said.take(rows))


class Link(NamedTuple):
    """A part of a score that came through one anchor."""

    anchor: int
    score: float
    # How many matches the anchor gathered, and how many facts it has.
    matches: int
    degree: int


class Ranking(NamedTuple):
    """Rows, best first. Each score is the sum of its named parts, which are kept for `explain`."""

    rows: Array
    scores: Array
    parts: Columns


def _possible_entities(text: str, index: Index) -> list[int]:
    """The digest that each of the words, or short runs of them, would have as an entity."""
    if not index.has_entities:
        return []
    words = [
        word.strip(_EDGES).removesuffix("'s").removesuffix("’s")
        for word in anchor_name(text).split()[:_MOST_WORDS]
        if len(word) <= _LONGEST_WORD
    ]
    names = set(words)
    if index.has_long_names:
        for size in range(2, _LONGEST_NAME_WORDS + 1):
            names.update([" ".join(words[at : at + size]) for at in range(len(words) - size + 1)])
    return [anchor_digest(ENTITY, name) for name in names]
