"""The queries that every system is asked, with the answers of an exact search."""

import random

import msgspec
import numpy as np

from . import data

TOP = 10

_TEXT_QUERIES = 40_000
_RARER_QUERIES = 6000
_VECTOR_QUERIES = 2000
_WORDS = 4
_QUERY_COSINE = 0.75
_BATCH = 100


class Query(msgspec.Struct, gc=False):
    """Four words of a stored fact, that fact's topic, and a vector near its own."""

    words: str
    topic: str
    source: str
    vector: list[float] = []
    nearest: list[str] = []
    nearest_in_topic: list[str] = []


class Workload(msgspec.Struct):
    text: list[Query]
    vector: list[Query]
    # Without the commonest words. They match a tenth as many facts, so fixed costs weigh more.
    rarer: list[Query]


def make(size: int) -> Workload:
    facts = data.facts(size)
    rows, queries = _distinct(facts, _TEXT_QUERIES, set())
    _add_vectors(queries[:_VECTOR_QUERIES], rows[:_VECTOR_QUERIES], facts)
    _, rarer = _distinct(facts, _RARER_QUERIES, data.commonest_words())
    return Workload(queries[_VECTOR_QUERIES:], queries[:_VECTOR_QUERIES], rarer)


def _distinct(facts: data.Facts, tries: int, left_out: set[str]) -> tuple[list[int], list[Query]]:
    """Queries, and the row that each was made from."""
    chooser = random.Random(len(facts.texts) + tries)
    found: dict[frozenset[str], tuple[int, Query]] = {}
    for row in chooser.choices(range(len(facts.texts)), k=tries):
        words = [word for word in facts.texts[row].split() if word not in left_out]
        words = chooser.sample(words, min(_WORDS, len(words)))
        if len(set(words)) == _WORDS:
            query = Query(" ".join(words), facts.topics[row], facts.texts[row])
            found[frozenset(words)] = row, query
    return [row for row, _ in found.values()], [query for _, query in found.values()]


def _add_vectors(queries: list[Query], rows: list[int], facts: data.Facts) -> None:
    stored = data.vectors(facts.clusters)
    asked = data.near(stored[rows], _QUERY_COSINE, np.random.default_rng(6))
    topics = np.array(facts.topics)
    members = {topic: np.flatnonzero(topics == topic) for topic in set(facts.topics)}
    for start in range(0, len(queries), _BATCH):
        batch = slice(start, start + _BATCH)
        # Between unit vectors, the largest dot product is the smallest Euclidean distance.
        products = asked[batch] @ stored.T
        for query, vector, scores in zip(queries[batch], asked[batch], products, strict=True):
            within = members[query.topic]
            query.vector = vector.tolist()
            query.nearest = [facts.texts[row] for row in _largest(scores)]
            query.nearest_in_topic = [facts.texts[row] for row in within[_largest(scores[within])]]


def _largest(scores: np.ndarray) -> np.ndarray:
    count = min(TOP, len(scores))
    return np.argpartition(scores, -count)[-count:]
