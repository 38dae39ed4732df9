"""Measure each candidate. A feature is about 0 to 1, and has a line of its name in `explain`."""

import math
from itertools import compress
from operator import not_

import numpy as np

from .._embedding import Embedding
from .._index.arrays import Array, hamming_distances
from .._index.blocks import ASKS, FIRST_PERSON, LENGTH_BY_SHAPE, TELLS_TIME
from .._language import questions
from .._language.dates import Period
from .._times import DAY
from .conversation import Context
from .query import Columns, Search

# Features that reorder hits, and never make one.
PRIORS = (
    "entity",
    "time",
    "when",
    "substance",
    "opening",
    "statement",
    "personal",
    "dated",
)

# By shape. A few words seldom answer anything; past a sentence, more words add nothing.
SUBSTANCE: Array = np.log1p(np.minimum(LENGTH_BY_SHAPE, 15)) / np.log1p(15)
# People plan a thing for some days before it, and tell of it for some days after. Each pair is
# what a fact just outside a period is worth, and over how long that fades.
_BEFORE, _AFTER = (0.5, 3 * DAY), (0.7, 7 * DAY)
# The share of sign bits on which the best of a few unrelated words agrees anyway.
_CHANCE_AGREEMENT = 0.5
# How well a token is met, at the least, by a fact that has its very word.
_SAME_WORD = 0.6


def measure(search: Search, rows: Array, context: Context | None) -> Columns:
    query, index = search.query, search.index
    by_word = search.by_word(rows)
    features, passages = matches(search, rows)
    by_token = None
    if query.embedding is not None and passages is not None:
        is_read = ~unread(search, rows)
        is_read_fact = is_read & (index.thread.take(rows) == 0)
        weights, unknown = _token_weights(search, query.embedding)
        agreement = late_interaction(search, query.embedding, rows, passages)
        by_token = agreement * weights
        if search.bm25 is not None:
            # The word may be in a label, or in another passage than the one that was compared.
            same = search.bm25.has(by_word, query.embedding.terms) & is_read[:, None]
            agreement = np.maximum(agreement, same * _SAME_WORD)
        features["tokens"] = (agreement * weights).sum(axis=1)
        # The more of its words no fact has, the likelier that it puts one in other words.
        features["paraphrase"] = features["meaning"] * unknown
        if search.bm25 is not None:  # And the less a match on the rest of them says.
            features["text"] = features["text"] * (1 - unknown * is_read_fact)
    if query.wording:
        features |= named(search, rows)
        shapes = index.shape.take(rows)
        if query.asks_when:
            features["when"] = shapes & TELLS_TIME > 0
        features["substance"] = SUBSTANCE.take(shapes)
    if context is not None:
        features |= _conversation(search, rows, context, features.get("meaning"), by_word, by_token)
    return features


def matches(search: Search, rows: Array) -> tuple[Columns, Array | None]:
    """How well each row matches by itself, and which of its passages is nearest in meaning."""
    query, features, passages = search.query, {}, None
    if search.bm25 is not None:
        features["text"] = search.by_word(rows).sum(axis=1)
    if query.vector is not None:
        features["vector"] = closeness(search, rows, query.vector)
    if query.embedding is not None:
        squares, passages = search.index.model.nearest_of(search.probe, rows)
        features["meaning"] = cosine(squares)
    return features, passages


def named(search: Search, rows: Array) -> Columns:
    """Whether the query names the row's entity, or the time when it was said."""
    features = {}
    if search.named_entity_mask is not None:
        features["entity"] = search.named_entity_mask.take(rows)
    if search.query.periods:
        features["time"] = timeliness(search.index.said.take(rows), search.query.periods)
    return features


def closeness(search: Search, rows: Array, vector: Array) -> Array:
    """1 / (1 + distance) to the caller's vector, rescored from the exact ones; 0 without one."""
    index, closeness = search.index, np.zeros(len(rows))
    if (having := index.caller.counts(rows).nonzero()[0]).size:
        exact = search.disk.vectors(index.key.take(rows.take(having)).tolist())
        gaps = np.frombuffer(b"".join(exact), "<f4").reshape(len(having), -1) - vector
        closeness[having] = 1 / (1 + np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
    return closeness


def cosine(squared_distances: Array) -> Array:
    """Between unit vectors, and never below 0."""
    return np.maximum(1 - squared_distances / 2, 0)


def unread(search: Search, rows: Array) -> Array:
    """Whether the model has nothing on each row: it is pending, or in another script."""
    return np.equal(search.index.model.counts(rows), 0)


def timeliness(said: Array, periods: list[Period]) -> Array:
    """1 for a fact said in one of the periods, and less for one said some days from it."""
    starts, ends = np.array(periods).T[:, :, None]
    early, late = starts - said, said - ends
    away = np.maximum(early / _BEFORE[1], late / _AFTER[1]).clip(0)
    worth = np.where(early > 0, _BEFORE[0], np.where(late >= 0, _AFTER[0], 1))
    score: Array = (worth / (1 + away * away * (1 + away))).max(axis=0)
    return np.where(score > 0.01, score, 0)


def _token_weights(search: Search, query: Embedding) -> tuple[Array, float]:
    """Each token's share of the query, and the summed shares of the words that no fact has.

    Rare words count for more, and a word cut into many tokens for little more than one.
    """
    terms, statistics, asking = query.terms, search.statistics, questions.asking_terms()
    frequencies = [statistics.frequencies.get(term, 0) for term in terms]
    # "Tell" in "tell me about Marta" is no paraphrase of anything.
    telling = [
        frequency > 0 or term not in asking
        for term, frequency in zip(terms, frequencies, strict=True)
    ]
    weights = [
        statistics.idf(frequency) / math.sqrt(terms.count(term)) * (tells or not any(telling))
        for term, frequency, tells in zip(terms, frequencies, telling, strict=True)
    ]
    total = sum(weights)
    unknown = sum(compress(weights, map(not_, frequencies)))
    return np.array(weights) / total, unknown / (total or 1)


def late_interaction(search: Search, query: Embedding, rows: Array, passages: Array) -> Array:
    """How well each of the query's tokens (a column) is met by each row's best token: 0 to 1.

    Tokens are compared by the signs of their outputs.
    """
    agreement = np.zeros((len(rows), len(query.terms)))
    bits = search.index.token_bits(rows, passages, search.disk.token_bits)
    width = query.bits.shape[1]
    sizes = np.fromiter(map(len, bits), np.int64, len(bits)) // width
    if (filled := sizes.nonzero()[0]).size and query.terms:
        tokens = np.frombuffer(b"".join(bits), np.uint8).reshape(-1, width)
        starts = (np.cumsum(sizes) - sizes)[filled]
        closest = np.minimum.reduceat(hamming_distances(query.bits, tokens), starts, axis=1)
        agreement[filled] = 1 - closest.T / len(query.vector)
    return np.maximum(agreement - _CHANCE_AGREEMENT, 0) / (1 - _CHANCE_AGREEMENT)


def _conversation(
    search: Search,
    rows: Array,
    context: Context,
    cosines: Array | None,
    by_word: Array,
    by_token: Array | None,
) -> Columns:
    """What each turn gains from those around it, and from what kind of turn it is."""
    shapes = search.index.shape.take(rows)
    asks = shapes & ASKS > 0
    # Windows are measured by the model's tokens, and by words where it has read nothing.
    shares = by_word if by_token is None else by_token
    if by_token is not None and (lacking := unread(search, rows)).any():
        shares = np.hstack([by_token, by_word * lacking[:, None]])
    lead_in, window = context.windows(shares)
    features = {
        "exchange": np.maximum(by_word, context.previous(by_word * asks[:, None])).sum(axis=1),
        "lead-in": lead_in,
        "window": window,
        "thread": context.thread_best(window),
        "echo": context.next(by_word.sum(axis=1)),
        "opening": context.opens,
        "statement": ~asks,
        "personal": shapes & FIRST_PERSON > 0,
        "dated": shapes & TELLS_TIME > 0,
    }
    if cosines is not None:
        features["question"] = context.previous(cosines * asks)
    return features
