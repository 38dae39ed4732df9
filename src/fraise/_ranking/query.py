"""The types that the steps of a search share: the query, the search's state, and the ranking."""

import re
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from .._core.facts import ENTITY, anchor_digest, anchor_name
from .._embedding import Embedding
from .._index.arrays import Array, mask_of
from .._index.blocks import LENGTH_BY_SHAPE
from .._index.bm25 import Bm25, Statistics
from .._index.index import Index
from .._index.quantisation import QueryVector
from .._index.scope import Scope
from .._language import analyser
from .._language.analyser import Terms
from .._language.dates import Period

# Named columns, each with a value for every candidate.
Columns = dict[str, Array]

# The largest share of a score that age takes off. It breaks near ties, and never buries a match.
RECENCY = 0.05
# A factor on the score, indexed by a fact's `shape`. A long fact has most of any query's words by
# chance, so beyond 30 content words each doubling of its length takes 9% off.
LENGTH_FACTOR: Array = ((np.maximum(LENGTH_BY_SHAPE, 30) / 30) ** -0.14).astype(np.float32)

# Between these numbers of terms, a query goes from a narrow question to a broad message on several
# subjects.
_NARROW_TERMS, _BROAD_TERMS = 12, 24
_LONGEST_NAME_WORDS = 4
_MAX_WORDS = 64
_LONGEST_WORD = 256
_PUNCTUATION = ".,;:!?()[]{}<>\"'“”‘’"


class Query(NamedTuple):
    """Everything about a query that can be worked out without the graph."""

    # Each word or phrase with whether it was quoted, and then all of them joined as one text.
    phrases: list[tuple[str, bool]]
    wording: str
    # That text without its date expressions.
    subject: str
    # Whether it is one quoted phrase, rather than keywords of which any one is worth a hit.
    is_question: bool
    # The periods that the text names, and whether it asks when something happened.
    periods: list[Period]
    asks_when: bool
    # Whether the text names only a time, as in "what did we do yesterday?".
    only_time: bool
    # Whether it is about an earlier time, by `asof:` or a date.
    is_dated_back: bool
    # The caller's own vector, or else the built-in model's embedding of the text.
    vector: Array | None
    embedding: Embedding | None
    # 0 turns spreading activation off, and 2 has a lower threshold than 1.
    depth: int
    # Both are in microseconds. With no half-life, age does not count.
    now: int
    half_life: int | None
    explain: bool

    def age_factor(self, said: Array) -> Array:
        """Return the factor on the score of facts said at these times: 1 - RECENCY to 1."""
        if self.half_life is None:
            return np.ones(len(said))
        shares: Array = np.exp2(np.minimum(said - self.now, 0) / self.half_life)
        shares *= RECENCY
        shares += 1 - RECENCY
        return shares


class Disk(Protocol):
    """Data that is too large to keep in memory, and is read from the store for candidates only."""

    def vectors(self, keys: list[int]) -> list[bytes]: ...

    def token_bits(self, keys: list[int], passages: list[int]) -> list[bytes]: ...

    def terms(self, keys: list[int]) -> dict[int, tuple[int, ...]]: ...


class Search:
    """The state of one query on one graph's index. Use it only under that graph's lock."""

    def __init__(
        self, query: Query, index: Index, scope: Scope, disk: Disk, others: Statistics | None = None
    ) -> None:
        """`others` holds the term statistics of the other graphs that are being searched."""
        self.query, self.index, self.scope, self.disk = query, index, scope, disk
        languages = analyser.languages_held(lambda term: len(index.postings.of(term)) > 0)
        self.terms = terms = analyser.query_terms(query.phrases, languages)
        token_terms = query.embedding.terms if query.embedding else ()
        sought = {*terms.words, *terms.variants, *terms.fragments, *token_terms}
        lists = {term: index.postings.of(term) for term in sought}
        frequencies = {term: scope.frequency(entries) for term, entries in lists.items()}
        self._frequencies = dict(frequencies)
        own = Statistics(scope.facts, scope.total_length, frequencies)
        self.statistics = own if others is None else own.plus(others)
        if query.periods and not query.only_time:
            self.terms = self._without_date_numbers(self.terms)
        # How broad the query is, from 0 to 1. A broad one gets more candidates, from more threads.
        self.breadth = min(
            max(len(self.terms.words) - _NARROW_TERMS, 0) / (_BROAD_TERMS - _NARROW_TERMS), 1
        )
        self.bm25 = None
        self._by_word: tuple[Array, Array] | None = None
        if self.terms.words:
            self.bm25 = Bm25(index, scope, self.terms, lists, self.statistics)
        members = index.members(_possible_entities(query.wording, index))
        # The rows filed under an entity that the query names, if there are any.
        self.named_entity_mask = mask_of(index.size, members) if len(members) else None

    def _without_date_numbers(self, terms: Terms) -> Terms:
        """Drop the numbers of a date from the terms, unless some fact may contain that date.

        Otherwise the "18" of "18 March" would only match facts such as "18 tests fail".
        """
        of_date = set(terms.words) - analyser.phrase_terms(self.query.subject)
        if all(self.statistics.frequencies.get(term) for term in of_date):
            return terms
        numbers = of_date - analyser.phrase_terms(re.sub(r"\d", " ", self.query.wording))
        return terms._replace(words=[term for term in terms.words if term not in numbers])

    @cached_property
    def query_vector(self) -> QueryVector:
        """The caller's vector, or else the model's."""
        query = self.query
        vector = query.vector if query.embedding is None else query.embedding.vector
        assert vector is not None
        return QueryVector.of(vector)

    def by_word(self, rows: Array) -> Array:
        """Return each term's share of each row's BM25 score, as a matrix of rows × terms.

        The result for the most recent `rows` is cached.
        """
        if self.bm25 is None:
            return np.zeros((len(rows), 1))
        if self._by_word is None or self._by_word[0] is not rows:
            self._by_word = rows, self.bm25.by_term(rows).T
        return self._by_word[1]

    def frequency(self, term: int) -> int:
        """Return how many of this graph's visible facts have the term."""
        if term not in self._frequencies:
            self._frequencies[term] = self.scope.frequency(self.index.postings.of(term))
        return self._frequencies[term]

    def length_factor(self, rows: Array) -> Array:
        return LENGTH_FACTOR.take(self.index.shape.take(rows))

    def age_factor(self, rows: Array) -> Array:
        return self.query.age_factor(self.index.said.take(rows))


class Link(NamedTuple):
    """The part of a score that came through one anchor."""

    anchor: int
    score: float
    # How many of the anchor's facts matched the query, and how many facts it has in all.
    matches: int
    degree: int


class Ranking(NamedTuple):
    """Rows, best first. `parts` holds each score's named parts, if the query asks to explain."""

    rows: Array
    scores: Array
    parts: Columns


def _possible_entities(text: str, index: Index) -> list[int]:
    """Return the entity digest of each word in the text, and of each short run of words."""
    if not index.has_entities:
        return []
    words = [
        word.strip(_PUNCTUATION).removesuffix("'s").removesuffix("’s")
        for word in anchor_name(text).split()[:_MAX_WORDS]
        if len(word) <= _LONGEST_WORD
    ]
    names = set(words)
    if index.has_long_names:
        for size in range(2, _LONGEST_NAME_WORDS + 1):
            names.update([" ".join(words[at : at + size]) for at in range(len(words) - size + 1)])
    return [anchor_digest(ENTITY, name) for name in names]
