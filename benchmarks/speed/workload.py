"""The queries that every system is asked, with the answers of an exact search."""

import random

import msgspec
import numpy as np

from . import data

TOP = 10

_TEXT_QUERIES = 40_000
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


def make(size: int) -> Workload:
    facts = data.facts(size)
    chooser = random.Random(size)
    distinct: dict[frozenset[str], tuple[int, Query]] = {}
    for row in chooser.choices(range(size), k=_TEXT_QUERIES):
        words = chooser.sample(facts.texts[row].split(), _WORDS)
        if len(set(words)) == _WORDS:
            query = Query(" ".join(words), facts.topics[row], facts.texts[row])
            distinct[frozenset(words)] = row, query
    rows, queries = map(list, zip(*distinct.values(), strict=True))
    _add_vectors(queries[:_VECTOR_QUERIES], rows[:_VECTOR_QUERIES], facts)
    return Workload(queries[_VECTOR_QUERIES:], queries[:_VECTOR_QUERIES])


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
