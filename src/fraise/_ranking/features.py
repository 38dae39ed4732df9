"""Measure the candidates' features. Each is roughly 0 to 1, and appears by name in `explain`."""

import math

import numpy as np

from .._core.times import DAY
from .._embedding import Embedding
from .._index.arrays import Array, hamming_distances
from .._index.blocks import ASKS, FIRST_PERSON, LENGTH_BY_SHAPE, TELLS_TIME
from .._language import questions
from .._language.dates import Period
from .conversation import Context
from .query import Columns, Search

# Priors can reorder matches, but cannot make a fact a match.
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

# The "substance" feature, indexed by a fact's `shape`. A fact of a few words seldom answers
# anything, and beyond 15 words more length adds nothing.
SUBSTANCE: Array = np.log1p(np.minimum(LENGTH_BY_SHAPE, 15)) / np.log1p(15)
# People plan an event for some days before it, and talk about it for some days after. Each pair is
# the value of a fact said just outside a period, and the time over which that value fades.
_BEFORE, _AFTER = (0.5, 3 * DAY), (0.7, 7 * DAY)
# The share of sign bits that match by chance, for the best of a few unrelated tokens.
_CHANCE_AGREEMENT = 0.5
# The minimum match of a query token in a fact that contains the token's word.
_SAME_WORD = 0.6


def measure(search: Search, rows: Array, context: Context | None) -> Columns:
    """Return the features that apply to this query, with a value for each row."""
    query, index = search.query, search.index
    by_word = search.by_word(rows)
    features, passages = matches(search, rows)
    by_token = None
    if query.embedding is not None and passages is not None:
        is_embedded = ~lacks_embedding(search, rows)
        is_embedded_plain = is_embedded & (index.thread.take(rows) == 0)
        weights, unknown = _token_weights(search, query.embedding)
        agreement = late_interaction(search, query.embedding, rows, passages)
        by_token = agreement * weights
        if search.bm25 is not None:
            # The word may be in an anchor's name, or in a passage other than the one compared.
            same = search.bm25.has(by_word, query.embedding.terms) & is_embedded[:, None]
            agreement = np.maximum(agreement, same * _SAME_WORD)
        features["tokens"] = (agreement * weights).sum(axis=1)
        # The more of the query's words are unknown to the graph, the likelier it is a paraphrase,
        # and the less a match on its other words means.
        features["paraphrase"] = features["meaning"] * unknown
        if search.bm25 is not None:
            features["text"] = features["text"] * (1 - unknown * is_embedded_plain)
    if query.wording:
        features |= mention_features(search, rows)
        shapes = index.shape.take(rows)
        if query.asks_when:
            features["when"] = shapes & TELLS_TIME > 0
        features["substance"] = SUBSTANCE.take(shapes)
    if context is not None:
        features |= _conversation(search, rows, context, features.get("meaning"), by_word, by_token)
    return features


def matches(search: Search, rows: Array) -> tuple[Columns, Array | None]:
    """Return each row's direct matches with the query, and its passage nearest in meaning."""
    query, features, passages = search.query, {}, None
    if search.bm25 is not None:
        features["text"] = search.by_word(rows).sum(axis=1)
    if query.vector is not None:
        features["vector"] = closeness(search, rows, query.vector)
    if query.embedding is not None:
        squares, passages = search.index.model.nearest_of(search.query_vector, rows)
        features["meaning"] = cosine(squares)
    return features, passages


def mention_features(search: Search, rows: Array) -> Columns:
    """Return whether the query mentions each row's entity, and the time when it was said."""
    features = {}
    if search.named_entity_mask is not None:
        features["entity"] = search.named_entity_mask.take(rows)
    if search.query.periods:
        features["time"] = time_match(search.index.said.take(rows), search.query.periods)
    return features


def closeness(search: Search, rows: Array, vector: Array) -> Array:
    """Return 1 / (1 + exact distance) to the caller's vector, or 0 for a row with no vector."""
    index, closeness = search.index, np.zeros(len(rows))
    if (having := index.caller.counts(rows).nonzero()[0]).size:
        exact = search.disk.vectors(index.key.take(rows.take(having)).tolist())
        gaps = np.frombuffer(b"".join(exact), "<f4").reshape(len(having), -1) - vector
        closeness[having] = 1 / (1 + np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
    return closeness


def cosine(squared_distances: Array) -> Array:
    """Convert squared distances between unit vectors to cosines, clipped at 0."""
    return np.maximum(1 - squared_distances / 2, 0)


def lacks_embedding(search: Search, rows: Array) -> Array:
    """Return whether each row has no embedding: it is pending, or the model cannot read it."""
    return np.equal(search.index.model.counts(rows), 0)


def time_match(said: Array, periods: list[Period]) -> Array:
    """Return 1 for a fact said in one of the periods, and less for one said a few days off."""
    starts, ends = np.array(periods).T[:, :, None]
    early, late = starts - said, said - ends
    away = np.maximum(early / _BEFORE[1], late / _AFTER[1]).clip(0)
    worth = np.where(early > 0, _BEFORE[0], np.where(late >= 0, _AFTER[0], 1))
    score: Array = (worth / (1 + away * away * (1 + away))).max(axis=0)
    return np.where(score > 0.01, score, 0)


def _token_weights(search: Search, query: Embedding) -> tuple[Array, float]:
    """Return each query token's weight, and the total weight of the words that no fact has.

    Weights follow IDF and sum to 1. A word of many tokens counts little more than a word of one.
    """
    terms, statistics, asking = query.terms, search.statistics, questions.asking_terms()
    frequencies = [statistics.frequencies.get(term, 0) for term in terms]
    # A word that only frames the question, such as "tell" in "tell me about Marta", gets no weight
    # if no fact has it.
    is_content = [
        frequency > 0 or term not in asking
        for term, frequency in zip(terms, frequencies, strict=True)
    ]
    weights = [
        statistics.idf(frequency) / math.sqrt(terms.count(term)) * (counts or not any(is_content))
        for term, frequency, counts in zip(terms, frequencies, is_content, strict=True)
    ]
    total = sum(weights)
    unknown = sum(w for w, frequency in zip(weights, frequencies, strict=True) if not frequency)
    return np.array(weights) / total, unknown / (total or 1)


def late_interaction(search: Search, query: Embedding, rows: Array, passages: Array) -> Array:
    """Return each query token's best match in each row, from 0 to 1, as rows × tokens.

    This is ColBERT's MaxSim, computed on the sign bits of the tokens' embeddings.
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
    """Return the features of turns: their neighbours' matches, and what kind of turn they are."""
    shapes = search.index.shape.take(rows)
    asks = shapes & ASKS > 0
    # A window is matched by the model's tokens, or by words for turns with no embedding.
    shares = by_word if by_token is None else by_token
    if by_token is not None and (lacking := lacks_embedding(search, rows)).any():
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
