"""Measure each candidate. A feature is about 0 to 1, and has a line of its name in `explain`."""

import numpy as np

from .._index import bm25
from .._index.arrays import Array, bit_distances
from .._index.blocks import ASKS, LENGTH_BY_SHAPE, TELLS_TIME
from .._index.index import Index
from .._language.dates import Period
from .._models import Embedding
from .._times import DAY
from .conversation import Context
from .search import Columns, Search

# Features that reorder hits, and never make one.
PRIORS = ("entity", "time", "when", "substance", "opening", "statement", "reply")

SUBSTANCE: Array = np.log1p(np.minimum(LENGTH_BY_SHAPE, 40)) / np.log1p(40)
BREVITY: Array = ((np.maximum(LENGTH_BY_SHAPE, 40) / 40) ** -0.15).astype(np.float32)
# People tell of a thing for some days after it happened.
_TOLD_FOR = 7 * DAY
# The share of sign bits on which the best of a few unrelated words agrees anyway.
_CHANCE_AGREEMENT = 0.5


def measure(search: Search, rows: Array, context: Context | None) -> Columns:
    query, index = search.query, search.index
    features, passages = matches(search, rows)
    by_token = None
    if query.embedding is not None and passages is not None:
        by_token = _late_interaction(search, query.embedding, rows, passages)
        features["tokens"] = by_token.sum(axis=1)
    if query.wording:
        features |= named(search, rows)
        shapes = index.shape.take(rows)
        if query.asks_when:
            features["when"] = shapes & TELLS_TIME > 0
        features["substance"] = SUBSTANCE.take(shapes)
    if context is not None:
        features |= _conversation(search, rows, context, features.get("meaning"), by_token)
    return features


def matches(search: Search, rows: Array) -> tuple[Columns, Array | None]:
    """How well each row matches by itself, and which of its passages is nearest in meaning."""
    query, features, passages = search.query, {}, None
    if search.bm25 is not None:
        features["text"] = search.bm25.scores(rows)
    if query.vector is not None:
        features["vector"] = closeness(search, rows, query.vector)
    if query.embedding is not None:
        squares, passages = search.index.model.nearest_of(query.embedding.vector, rows)
        features["meaning"] = cosine(squares)
    return features, passages


def named(search: Search, rows: Array) -> Columns:
    """Whether the query names the row's entity, or the time when it was said."""
    features = {}
    if search.has_named_entity is not None:
        features["entity"] = search.has_named_entity.take(rows)
    if search.query.periods:
        features["time"] = _timeliness(search.index.said.take(rows), search.query.periods)
    return features


def closeness(search: Search, rows: Array, vector: Array) -> Array:
    """1 / (1 + distance) to the caller's vector, rescored from the exact ones; 0 without one."""
    index, closeness = search.index, np.zeros(len(rows))
    if (having := index.caller.counts(rows).nonzero()[0]).size:
        exact = search.disk.vectors(index.key.take(rows.take(having)).tolist())
        gaps = np.frombuffer(b"".join(exact), "<f4").reshape(len(having), -1) - vector
        closeness[having] = 1 / (1 + np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
    return closeness


def brevity(index: Index, rows: Array) -> Array:
    return BREVITY.take(index.shape.take(rows))


def cosine(squared_distances: Array) -> Array:
    """Between unit vectors, and never below 0."""
    return np.maximum(1 - squared_distances / 2, 0)


def unread(search: Search, rows: Array) -> Array:
    """Whether the model has nothing on each row: it is pending, or in another script."""
    return np.equal(search.index.model.counts(rows), 0)


def _timeliness(said: Array, periods: list[Period]) -> Array:
    """1 for a fact said in one of the periods, falling away over the days after it."""
    score = np.zeros(len(said))
    for start, end in periods:
        late = np.maximum(said - end, 0) / _TOLD_FOR
        np.maximum(score, np.where(said >= start, 1 / (1 + late * late * (1 + late)), 0), out=score)
    return np.where(score > 0.01, score, 0)


def _late_interaction(search: Search, query: Embedding, rows: Array, passages: Array) -> Array:
    """How well each of the query's tokens (a column) is met by each row's best token.

    Tokens are compared by the signs of their outputs, and weighted so that a row's sum is 0 to 1.
    """
    agreement = np.zeros((len(rows), len(query.terms)))
    bits, width = _token_bits(search, rows, passages), query.bits.shape[1]
    sizes = np.fromiter(map(len, bits), np.int64, len(bits)) // width
    if (filled := sizes.nonzero()[0]).size and query.terms:
        tokens = np.frombuffer(b"".join(bits), np.uint8).reshape(-1, width)
        starts = (np.cumsum(sizes) - sizes)[filled]
        closest = np.minimum.reduceat(bit_distances(query.bits, tokens), starts, axis=1)
        agreement[filled] = 1 - closest.T / len(query.vector)
    above_chance = np.maximum(agreement - _CHANCE_AGREEMENT, 0) / (1 - _CHANCE_AGREEMENT)
    # Rare words count for more, and a word cut into many tokens for little more than a short one.
    idfs = [
        bm25.idf(search.scope, search.scope.frequency(search.index.postings.of(term)))
        for term in query.terms
    ]
    weights = np.array(idfs) / np.sqrt([query.terms.count(term) for term in query.terms])
    shares: Array = above_chance * (weights / weights.sum())
    return shares


def _token_bits(search: Search, rows: Array, passages: Array) -> list[bytes]:
    index, kept = search.index, search.index.token_bits
    if not index.keeps_token_bits:
        kept.clear()
        kept = {}
    wanted = list(zip(rows.tolist(), passages.tolist(), strict=True))
    if missing := [pair for pair in wanted if pair not in kept and index.embedded[pair[0]]]:
        keys = index.key[[row for row, _ in missing]].tolist()
        read = search.disk.token_bits(keys, [passage for _, passage in missing])
        kept.update(zip(missing, read, strict=True))
    return [kept.get(pair, b"") for pair in wanted]


def _conversation(
    search: Search, rows: Array, context: Context, cosines: Array | None, by_token: Array | None
) -> Columns:
    """What each turn gains from those around it."""
    asks = search.index.shape.take(rows) & ASKS > 0
    by_word = np.zeros((len(rows), 1)) if search.bm25 is None else search.bm25.by_term(rows).T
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
        "opening": context.opens,
        "statement": ~asks,
        "reply": context.previous(asks),
    }
    if cosines is not None:
        features["question"] = context.previous(cosines * asks)
    return features
