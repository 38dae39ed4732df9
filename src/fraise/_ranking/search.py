"""Search one graph: gather candidates, measure their features, and score them.

A score is the sum of its named parts, so `explain` shows the same numbers that set the order.
Ties go to the fact that was said last, and then to the one that was stored last.
"""

from functools import cached_property, reduce

import numpy as np

from .._core.times import DAY
from .._index.arrays import Array, values_of
from .._index.bm25 import Statistics
from .._index.index import Index
from .._index.scope import Scope
from . import candidates, features, updates, weights
from .candidates import Pool
from .query import Columns, Disk, Link, Query, Ranking, Search

# For diversity, every turn except the best of its thread loses this share of its score. The first
# value is for a narrow query, and the second for a broad one.
SPREAD = 0.1, 0.3
# An episode is a run of plain facts said with no pause of six hours. An answer is often spread over
# one, so each fact gains this share of its gap to the best fact of its episode.
EPISODE, _EPISODE_PAUSE = 0.25, DAY // 4


class Results:
    """The matches of one search. Use them only while the graph's lock is held."""

    def __init__(
        self, search: Search, top: int, ranking: Ranking, pools: list[tuple[Pool, Columns]]
    ) -> None:
        self._search, self._top, self._pools = search, top, pools
        self._activation = pools[0][0].activation
        # Every match that was scored, best first. There may be more than `top` of them.
        self.ranking = ranking
        # The baseline match rate of spreading activation, which `explain` reports.
        self.background = 0.0 if self._activation is None else self._activation.background

    def features(self, rows: Array) -> Columns:
        """Return the unweighted feature values of these rows, by the feature's name.

        A feature that does not apply to the query is left out. A row that was not scored has 0.
        """
        columns: Columns = {}
        for pool, measured in self._pools:
            for name, values in measured.items():
                columns[name] = columns.get(name, 0.0) + values_of(pool.rows, values, rows)
        return columns

    def links(self, row: int) -> list[Link]:
        """Return the anchors through which spreading activation added to this row's score."""
        return [] if self._activation is None else self._activation.links(row)

    @cached_property
    def reranker(self) -> updates.Reranker:
        """The step after scoring, which puts a likely update above the fact that it outdates.

        Fetch the rows of `reranker.ranking`, and pass the hits to `reranker.reorder`.
        """
        pool, measured = self._pools[0]
        return updates.Reranker(self._search, self.ranking, self._top, pool.rows, measured)

    @property
    def is_weak(self) -> bool:
        """Whether none of the best matches covers much of the query."""
        return self.reranker.is_weak


def search(
    query: Query, index: Index, scope: Scope, disk: Disk, top: int, others: Statistics | None = None
) -> Results:
    """Rank the facts in `scope`, scoring at least `top` of them if so many match.

    `others` holds the term statistics of the other graphs that the same recall searches.
    """
    state = Search(query, index, scope, disk, others)
    pool = candidates.gather(state, top)
    measured = features.measure(state, pool.rows, pool.context)
    ranking, pools = _score(state, pool, measured), [(pool, measured)]
    if len(ranking.rows) < max(top, updates.RERANK_DEPTH) and pool.has_more:
        pool = candidates.reserve(state, pool, top)
        measured = features.measure(state, pool.rows, None)
        ranking = _append(ranking, _score(state, pool, measured))
        pools.append((pool, measured))
    return Results(state, top, ranking, pools)


def term_statistics(query: Query, index: Index, scope: Scope, disk: Disk) -> Statistics:
    """Return this graph's statistics for the query's terms, to be added to other graphs'."""
    return Search(query, index, scope, disk).statistics


def _score(search: Search, pool: Pool, measured: Columns) -> Ranking:
    """Score the pool's candidates, and sort those that the filter allows."""
    rows, allowed = pool.rows, search.scope.allowed
    if not len(rows):
        return Ranking(rows, np.empty(0), {})
    parts = _weigh(search, pool, measured)
    if pool.activation is not None:
        if len(pool.activation.rows):
            _zero_priors_of_unmatched(parts)
        parts["graph"] = pool.activation.totals(rows)
    said = search.index.said.take(rows)
    weighed: Array = reduce(np.add, parts.values())
    # A caller's vector represents the whole fact, so it gets no penalty for length.
    unaged = weighed * search.length_factor(rows) if search.query.vector is None else weighed
    scores = unaged * search.query.age_factor(said)
    if search.query.explain:
        parts |= {"length": unaged - weighed, "recency": scores - unaged}
    if search.query.is_question and search.query.vector is None:
        is_plain = search.index.thread.take(rows) == 0
        parts["episode"] = EPISODE * _gap_to_best_of_episode(said, scores * is_plain) * is_plain
        scores = scores + parts["episode"]
    order = np.lexsort((rows, said, scores))[::-1]
    if pool.context is not None:
        # Turns that the filter excludes were in the pool only as context, so they are dropped.
        order = order if allowed is None else order[allowed[rows[order]]]
        spread = SPREAD[0] + search.breadth * (SPREAD[1] - SPREAD[0])
        parts["spread"] = -spread * scores * pool.context.repeats(order)
        scores = scores + parts["spread"]
        order = order[np.lexsort((rows[order], said[order], scores[order]))[::-1]]
    shown = {name: part.take(order) for name, part in parts.items() if search.query.explain}
    return Ranking(rows.take(order), scores.take(order), shown)


def _append(head: Ranking, tail: Ranking) -> Ranking:
    """Join two rankings, scaling the tail's scores down so that none exceeds the head's last."""
    if not len(tail.rows):
        return head
    last = head.scores[-1]
    scores = np.minimum(tail.scores * min(1, last / tail.scores[0]), last)
    behind = tail.parts | {"reserve": scores - tail.scores}
    parts = {
        name: np.append(
            head.parts.get(name, np.zeros(len(head.rows))), behind.get(name, np.zeros(len(scores)))
        )
        for name in head.parts | behind
    }
    return Ranking(np.append(head.rows, tail.rows), np.append(head.scores, scores), parts)


def _weigh(search: Search, pool: Pool, measured: Columns) -> Columns:
    """Multiply each feature by its weight, which differs between plain facts and turns."""
    if search.query.embedding is None:
        for_facts, for_turns = weights.PLAIN_TEXT_ONLY, weights.TURN_TEXT_ONLY
    else:
        for_facts, for_turns = weights.PLAIN, weights.TURN

    all_turns = pool.context is not None and pool.context.is_turn.all()

    def weight(name: str) -> float | Array:
        if name == "vector":
            return weights.VECTOR
        if pool.context is None or all_turns:
            return (for_turns if all_turns else for_facts).get(name, 0.0)
        return np.where(pool.context.is_turn, for_turns.get(name, 0.0), for_facts.get(name, 0.0))

    parts = {name: feature * weight(name) for name, feature in measured.items()}
    if "meaning" in measured and "text" in measured:
        # For a fact with no embedding, the text match also takes the model's features' weights.
        model_weight = weight("meaning") + weight("tokens")
        lacking = features.lacks_embedding(search, pool.rows)
        parts["text"] = parts["text"] + measured["text"] * (lacking * model_weight)
    elif search.bm25 is not None and search.query.vector is None and not search.query.depth:
        # This leaves the order as it is, but keeps the best of several poor matches from getting a
        # high score.
        share = search.bm25.known_share(set(search.terms.words))
        parts = {name: part * share for name, part in parts.items()}
    return parts


def _gap_to_best_of_episode(said: Array, scores: Array) -> Array:
    order = said.argsort()
    times, episodes = said.take(order), np.zeros(len(said), np.int64)
    episodes[order[1:]] = (times[1:] - times[:-1] > _EPISODE_PAUSE).cumsum()
    tops = np.zeros(len(said))
    np.maximum.at(tops, episodes, scores)
    gaps: Array = tops.take(episodes) - scores
    return gaps


def _zero_priors_of_unmatched(parts: Columns) -> None:
    """Keep a fact that only spreading activation found from outranking a match on its priors."""
    evidence = [part for name, part in parts.items() if name not in features.PRIORS]
    matched = reduce(np.add, evidence) > 0
    for name in parts.keys() & features.PRIORS:
        parts[name] = parts[name] * matched
