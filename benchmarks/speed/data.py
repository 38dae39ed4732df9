"""Synthetic facts and their vectors. They depend on nothing but their number and the seeds here."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

# Part of the cache's path. Change it with anything that changes the facts or the queries.
VERSION = 2

DIMENSION = 384
TOPICS = 200
ENTITIES = 20_000
VOCABULARY = 50_000
# In a real language the head of the Zipf curve is stop words, which many searches leave out.
_COMMONEST = 20
_SHORTEST, _LONGEST = 8, 17

_THEMES = 100
_CLUSTERS = 5000
# Shares of a vector's squared length. The first is what all-MiniLM-L6-v2 gives on
# data/project_facts.json: unrelated sentences have a cosine of 0.11.
_COMMON, _THEME, _CLUSTER, _OWN = 0.11, 0.17, 0.27, 0.45
_CHUNK = 50_000


class Facts(NamedTuple):
    texts: list[str]
    topics: list[str]
    entities: list[tuple[str, ...]]
    clusters: np.ndarray


def topic_name(rank: int) -> str:
    return f"topic{rank}"


LARGEST_TOPIC = topic_name(0)


def facts(count: int, seed: int = 0) -> Facts:
    """Another `seed` gives other facts of the same language, topics and clusters."""
    random = np.random.default_rng([1, seed, count])
    lengths = random.integers(_SHORTEST, _LONGEST + 1, count)
    words = _vocabulary()[_zipf(random, VOCABULARY, lengths.sum())].tolist()
    ends = np.cumsum(lengths).tolist()
    texts = [" ".join(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    clusters = _zipf(random, _CLUSTERS, count, 500)
    # Half of the facts are filed where their meaning would put them, and half elsewhere.
    usual = _zipf(np.random.default_rng(2), TOPICS, _CLUSTERS)[clusters]
    topics = np.where(random.random(count) < 0.5, usual, _zipf(random, TOPICS, count))

    names = [f"entity{rank}" for rank in range(ENTITIES)]
    pairs = _zipf(random, ENTITIES, 2 * count, 100).reshape(count, 2).tolist()
    has_two = (random.random(count) < 0.5).tolist()
    entities = [
        (names[first], names[second]) if two and first != second else (names[first],)
        for (first, second), two in zip(pairs, has_two, strict=True)
    ]
    return Facts(texts, [topic_name(rank) for rank in topics.tolist()], entities, clusters)


def commonest_words() -> set[str]:
    return set(_vocabulary()[:_COMMONEST])


def vectors(clusters: np.ndarray) -> np.ndarray:
    """A unit vector for each fact: a common lean, a theme, a cluster, and a part of its own."""
    random = np.random.default_rng(3)
    themes = _COMMON**0.5 * _unit(noise(random, 1)) + _THEME**0.5 * noise(random, _THEMES)
    centres = themes[random.integers(_THEMES, size=_CLUSTERS)]
    centres += _CLUSTER**0.5 * noise(random, _CLUSTERS)
    result = np.empty((len(clusters), DIMENSION), np.float32)
    for start in range(0, len(clusters), _CHUNK):
        own = centres[clusters[start : start + _CHUNK]]
        result[start : start + _CHUNK] = _unit(own + _OWN**0.5 * noise(random, len(own)))
    return result


def near(originals: np.ndarray, cosine: float, random: np.random.Generator) -> np.ndarray:
    """Unit vectors at about this cosine from the unit vectors given."""
    return _unit(cosine * originals + (1 - cosine**2) ** 0.5 * noise(random, len(originals)))


def noise(random: np.random.Generator, count: int) -> np.ndarray:
    """Vectors of about unit length, with much more variance in some directions than in others."""
    return random.standard_normal((count, DIMENSION), np.float32) @ _spectrum()


@cache
def _spectrum() -> np.ndarray:
    variances = 1 / (np.arange(DIMENSION) + 20)
    rotation, _ = np.linalg.qr(np.random.default_rng(4).standard_normal((DIMENSION, DIMENSION)))
    return (np.sqrt(variances / variances.sum())[:, None] * rotation).astype(np.float32)


@cache
def _vocabulary() -> np.ndarray:
    """Words that are no one's stop words or keywords, and that English stemmers leave apart."""
    syllables = ["".join(pair) for pair in product("bdfgkmnprstvz", "aiou")]
    words = np.array(["".join(parts) for parts in product(syllables, repeat=3)], object)
    return np.random.default_rng(5).choice(words, VOCABULARY, replace=False)


def _zipf(random: np.random.Generator, ranks: int, count: int, skipped: int = 0) -> np.ndarray:
    weights = 1 / (np.arange(ranks) + 1 + skipped)
    return random.choice(ranks, count, p=weights / weights.sum())


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
