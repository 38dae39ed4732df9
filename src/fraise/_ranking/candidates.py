"""Candidate generation: pool the best few facts from each retrieval source, for full scoring.

Filters apply before any cut-off, so they never cost a match. The best hits do not depend on `top`,
so a short answer is always the start of a longer one.
"""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from .._embedding import Embedding
from .._index.arrays import NO_ROWS, Array, best, best_distinct, distinct, kth_largest, locate
from .._index.blocks import SHAPES, TELLS_TIME, TURN
from .._index.bm25 import Bm25, Priors
from .._language import questions
from . import conversation, features, updates, weights
from .conversation import Context
from .query import RECENCY, Search
from .spreading import Activation, activate

# How many candidates each source (text, meaning, a caller's vector, the graph) puts in the pool.
# A broad query gets half as many again.
SEEDS = 40
# How many candidates each source supplies for an answer that is longer than the pool.
_RESERVE = 1000
# A question with at least this many terms gets no hits if no fact is near it in meaning, and no
# fact matches this share of its text.
_MIN_QUESTION_TERMS, _MIN_TEXT_SHARE = 3, 0.5
# The embedding of a word or two is nearer to unrelated texts than a sentence's is. So for such a
# query, a fact must exceed the model's floor by this margin, or match one token this well.
_FEW_WORDS, _FEW_WORDS_MARGIN, _FEW_WORDS_AGREEMENT = 2, 0.1, 0.2
_MAX_RESCORED = 4096


class Pool(NamedTuple):
    """The candidates of one search."""

    # The rows, sorted. They include turns that the filter excludes, as context for the others.
    rows: Array
    # Which of the rows are neighbouring turns, if any are turns.
    context: Context | None = None
    # The result of spreading activation, at depth 1 or 2.
    activation: Activation | None = None
    # Whether a source had more matches than the pool took.
    has_more: bool = False


def gather(search: Search, top: int) -> Pool:
    """Pool the best rows of each source, and the turns around them."""
    index, query = search.index, search.query
    # For plain facts matched by keywords alone, the text source computes the final order. So it
    # needs to supply only as many as were asked for.
    by_keywords = not (query.is_question or query.embedding) and query.vector is None
    is_exact = by_keywords and not (index.has_threads or query.depth or query.explain)
    count = max(top, updates.RERANK_DEPTH) if is_exact else round(SEEDS * (1 + search.breadth / 2))
    sources = _sources(search, count)
    if _is_unrelated(search, sources):
        return Pool(NO_ROWS)
    rows, activation = _union(*sources.values()), None
    if query.depth and len(rows) and (matches := features.matches(search, rows)[0]):
        mass = reduce(np.add, matches.values()) / len(matches)
        activation = activate(index, rows, mass, query.depth, search.scope.allowed)
        sources["graph"] = best(activation.reached, activation.gained, index.said, SEEDS)
        rows = _union(rows, sources["graph"])
    has_more = any(len(found) >= count for found in sources.values())
    if not (query.wording and index.has_threads and index.thread.take(rows).any()):
        return Pool(rows, None, activation, has_more)
    # The answer is often next to the turn that matches, so neighbouring turns join the pool.
    leads = rows
    if len(sources.get("meaning", ())):
        # With the model, each extra turn is costly, because its tokens are read and compared. So a
        # narrow query takes neighbours only for the best three quarters of each source.
        leading = round(count * (0.75 + 2 * search.breadth))
        leads = np.concatenate([found[:leading] for found in sources.values()])
    rows = _union(rows, conversation.neighbours(index, search.scope.visible, leads))
    return Pool(rows, Context(index, rows), activation, has_more)


def reserve(search: Search, pool: Pool, top: int) -> Pool:
    """Gather further matches, for an answer that is longer than the pool."""
    count = max(top, _RESERVE)
    sources = _sources(search, count)
    if (activation := pool.activation) is not None:
        sources["graph"] = best(activation.reached, activation.gained, search.index.said, count)
    rows = _union(*sources.values())
    return Pool(rows[locate(pool.rows, rows) < 0], None, activation)


def _union(*lists: Array) -> Array:
    return np.sort(lists[0]) if len(lists) == 1 else distinct(np.concatenate([NO_ROWS, *lists]))


def _sources(search: Search, count: int) -> dict[str, Array]:
    """Return the best `count` rows of each source that applies to the query.

    A source ranks by an approximate score that includes the main priors. Otherwise a fact that a
    prior would lift into the answer might not be in the pool.
    """
    query, sources = search.query, {}
    if search.bm25 is not None:
        sources["text"] = _by_text(search, search.bm25, count)
    if query.vector is not None:
        sources["vector"] = _by_vector(search, query.vector, count)
    if query.embedding is not None:
        sources["meaning"] = _by_meaning(search, query.embedding, count)
    if query.only_time:
        sources["time"] = _by_time(search, count)
    return sources


def _by_text(search: Search, bm25: Bm25, count: int) -> Array:
    index, query, table = search.index, search.query, weights.PLAIN_TEXT_ONLY
    by_shape, max_bonus = _bonus_by_shape(table["substance"], table["when"] * query.asks_when)
    max_bonus += table["entity"] * (search.named_entity_mask is not None)
    max_bonus += table["time"] * bool(query.periods)

    def bonus(rows: Array) -> Array:
        return _add_mention_bonus(search, rows, by_shape.take(index.shape.take(rows)))

    rows, scores = bm25.max_score(
        count, Priors(bonus, max_bonus, search.length_factor, 1 - RECENCY)
    )
    return bm25.matching(best(rows, scores * search.age_factor(rows), index.said, count))


@lru_cache(maxsize=4)
def _bonus_by_shape(substance: float, when: float) -> tuple[Array, float]:
    """Return the text source's prior for each `shape`, and the largest such prior.

    Turns get none, because a matching turn often only leads to the answer next to it.
    """
    shapes = np.arange(SHAPES)
    bonus = substance * features.SUBSTANCE + when * (shapes & TELLS_TIME > 0)
    return np.where(shapes & TURN, 0, bonus).astype(np.float32), substance + when


def _add_mention_bonus(search: Search, rows: Array, scores: Array) -> Array:
    for name, feature in features.mention_features(search, rows).items():
        scores = scores + weights.PLAIN_TEXT_ONLY[name] * feature
    return scores


def _by_vector(search: Search, vector: Array, count: int) -> Array:
    """Return the `count` nearest rows, and any that are within quantisation error of them."""
    said = search.index.said
    rows, squares = search.index.caller.near(search.query_vector, count, search.scope.allowed)
    if len(rows) <= count:
        return rows
    distances, error = np.sqrt(np.maximum(squares, 0)), float(np.abs(vector).max()) / 127
    close = (distances - error <= -kth_largest(-distances, count)).nonzero()[0]
    if len(close) > 2 * count:  # Too many are nearly tied, so their exact vectors decide.
        rows = best(rows[close], -squares[close], said, max(_MAX_RESCORED, count))
        return best(rows, features.closeness(search, rows, vector), said, count)
    return rows.take(close)


def _by_meaning(search: Search, embedding: Embedding, count: int) -> Array:
    """Return the rows nearest to the query's embedding, each by its nearest passage."""
    passages, squares = search.index.model.near(search.query_vector, count, search.scope.allowed)
    cosines = features.cosine(squares)
    likely = (cosines >= embedding.floor).nonzero()[0]
    rows, said = passages.take(likely), search.index.said
    scores = _add_mention_bonus(search, rows, cosines.take(likely)) * search.length_factor(rows)
    rows = best_distinct(rows, scores, said, count)
    if len(search.query.subject.split()) > _FEW_WORDS or search.terms.fragments or not len(rows):
        return rows
    squares, nearest = search.index.model.nearest_of(search.query_vector, rows)
    keep = features.cosine(squares) >= embedding.floor + _FEW_WORDS_MARGIN
    if not keep.all():
        agreement = features.late_interaction(search, embedding, rows, nearest)
        keep |= agreement.max(axis=1, initial=0) >= _FEW_WORDS_AGREEMENT
    return rows.compress(keep)


def _by_time(search: Search, count: int) -> Array:
    """Return the most substantial of the facts that were said in the query's periods."""
    index, rows = search.index, search.scope.rows()
    rows = rows[features.time_match(index.said.take(rows), search.query.periods) == 1]
    scores = features.SUBSTANCE.take(index.shape.take(rows)) * search.length_factor(rows)
    return best(rows, scores, index.said, count)


def _is_unrelated(search: Search, sources: dict[str, Array]) -> bool:
    """Return whether a question has nothing in common with any fact but a word or two."""
    query, bm25 = search.query, search.bm25
    if query.embedding is None or bm25 is None or not query.is_question:
        return False
    if search.scope.is_filtered or len(sources["meaning"]):
        return False
    subject = questions.subject_terms(query.subject)
    return (
        len(subject) >= _MIN_QUESTION_TERMS
        and bm25.scores(sources["text"]).max(initial=0) * bm25.known_share(subject)
        < _MIN_TEXT_SHARE
        and not features.lacks_embedding(search, sources["text"]).any()
    )
