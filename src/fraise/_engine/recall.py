"""Answer a recall. `recall` and `_in_graph` are the whole pipeline, from top to bottom."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .. import _times
from .._answers import Hits
from .._facts import Filter, GraphName
from .._index.bm25 import Statistics
from .._index.index import Index
from .._index.scope import select
from .._language import dates, questions
from .._ranking import listing
from .._ranking.query import Link, Query
from .._ranking.search import search, term_statistics
from .._store import Reader
from .._store.writer import check_dimension
from ..errors import FraiseAPIError
from ..models import Hit
from . import describe, hits
from .cache import Cache, Cached
from .call import Call
from .embeddings import Embeddings


class Asked(NamedTuple):
    """What is known before any graph is locked."""

    call: Call
    query: Query
    wanted: Filter
    # Why the model could not help, if it should have.
    no_model: str | None


class _Found(NamedTuple):
    """What is taken out from under one graph's lock."""

    hits: list[Hit]
    # Whether a limit left out some that it would have given.
    truncated: bool
    # For `explain`: the rate that an anchor must beat.
    background: float
    degraded: str | None
    warnings: list[str]
    # How many facts the model could have helped to find, if it had read them.
    pending: int


def recall(call: Call, cache: Cache, embeddings: Embeddings) -> Hits | None:
    """None if its graphs hold nothing."""
    statement = call.statement
    if statement.searches and embeddings.keeps_waiting:
        cache.preload(call.graphs, call.now)
    # The question is read before any lock is taken, since the model takes most of a recall's time.
    asked = read_question(call, embeddings)
    by_graph = {}
    for graph, others in _pooled_statistics(asked, cache).items():
        with cache.reading(graph, call.now) as view:  # Steps 1 to 6
            one = _in_graph(asked, embeddings, others, *view) if view else None
        if one and embeddings.embed_few(graph, one.pending):
            with cache.reading(graph, call.now) as view:
                one = _in_graph(asked, embeddings, others, *view) if view else None
        if one:
            by_graph[graph] = one
    if not (found := list(by_graph.values())):
        return None
    if any(one.pending for one in found):
        embeddings.wake()

    ranked = _merged(by_graph) if statement.also else found[0].hits  # 7. Merge graphs
    shown, truncated = ranked[: call.top], any(one.truncated for one in found)
    truncated |= len(ranked) > call.top and not statement.searches
    if statement.budget is not None:  # 8. Budget
        shown, is_whole = hits.within_budget(shown, statement.budget)
        truncated |= not is_whole
    # What one graph lacks is worth a warning only if the others lack it too.
    call.warnings += dict.fromkeys(
        w for one in found if one.hits or not ranked for w in one.warnings
    )
    degraded = next((one.degraded for one in found if one.degraded), None)
    background = found[0].background if statement.explain else None
    return Hits(len(shown), shown, truncated, degraded, background)


def _in_graph(
    asked: Asked, embeddings: Embeddings, others: Statistics | None, reader: Reader, cached: Cached
) -> _Found:
    call, query, wanted, degraded = asked
    statement, top, index = call.statement, call.top, cached.index
    if query.embedding is not None:
        mismatch = embeddings.mismatch(cached.model)
        degraded = mismatch or embeddings.backlog(index.pending_count)
        query = query._replace(embedding=None) if mismatch else query
    if query.vector is not None:
        check_dimension(reader.graph, len(query.vector))
    background = 0.0

    if statement.searches:
        scope = select(index, wanted, reader)  # 1. Filter
        results = search(query, index, scope, reader, top, others)  # 2 to 4
        matches, ranking = min(len(results.ranking.rows), top), results.reranker.ranking
        links_of: Callable[[int], list[Link]] = results.links
        background = results.background
    else:
        scope = select(index, wanted._replace(topics=(), entities=()), reader)
        # One more than is asked for tells whether the listing goes on.
        ranking = listing.rank(
            query, index, scope, wanted, top + 1, _row_after(call, reader, index)
        )
        matches, ranking = len(ranking.rows), ranking._replace(rows=ranking.rows[:top])
        links_of = partial(listing.links, index, wanted)

    fetcher, rows = hits.Fetcher(reader, call), ranking.rows
    found = fetcher.hits(index.key.take(rows), ranking.scores)  # 5. Fetch
    # A search always has more matches somewhere, so only a limit counts as cutting it short.
    truncated = sum(place < matches for place in found) < matches
    if statement.around:
        found = fetcher.with_neighbours(found, rows, index, scope.visible, statement.around)
    for place, hit in found.items() if statement.explain else ():
        if not hit.score:  # It matched nothing, and is shown only if it is an update.
            continue
        links = links_of(rows[place])
        hit.contributions.extend(hits.explained(hit, place, ranking, links, statement))
    # 6. Reorder
    ranked = (
        results.reranker.reorder(found)
        if statement.searches
        else listing.mark_outdated([*found.values()])
    )
    warnings = fetcher.warnings
    truncated |= bool(warnings)
    if not len(rows):
        warnings += describe.unknown_anchors(call, reader, index)
    if not len(rows) or (statement.terms and results.is_weak):
        warnings += _superseded_match(asked._replace(query=query), reader, index, bool(len(rows)))
    pending = 0 if query.embedding is None else index.pending_count
    return _Found(ranked, truncated, background, degraded, warnings, pending)


def _pooled_statistics(asked: Asked, cache: Cache) -> dict[GraphName, Statistics | None]:
    """For each graph, those of the others. Alone, a small graph would overrate its few matches."""
    call = asked.call
    if len(graphs := call.graphs) == 1 or not call.statement.terms:
        return dict.fromkeys(graphs)

    def of_graph(reader: Reader, cached: Cached) -> Statistics:
        scope = select(cached.index, Filter(asof=asked.wanted.asof), reader)
        return term_statistics(asked.query, cached.index, scope, reader)

    own = {}
    for graph in graphs:
        with cache.reading(graph, call.now) as view:
            own[graph] = of_graph(*view) if view else Statistics()
    return {
        graph: reduce(Statistics.plus, [own[other] for other in graphs if other != graph])
        for graph in graphs
    }


def _merged(by_graph: dict[GraphName, _Found]) -> list[Hit]:
    named = [hits.in_graph(hit, graph) for graph, one in by_graph.items() for hit in one.hits]
    return sorted(
        named, key=lambda hit: (hit.score, _times.read_stamp(hit.timestamp)), reverse=True
    )


def _superseded_match(asked: Asked, reader: Reader, index: Index, has_hits: bool) -> list[str]:
    """For an answer that is empty or weak. A secret that was only replaced must not look erased,
    and a successor may lack the words by which its subject is asked for."""
    call, query, wanted, _ = asked
    is_final = wanted.asof is not None or wanted.pinned or call.statement.after
    if is_final or index.present_count == index.current_count:
        return []
    scope = select(index, wanted, reader, superseded=True)
    if call.statement.searches:
        results = search(query._replace(explain=False), index, scope, reader, 1)
        rows = results.ranking.rows
        if has_hits:
            rows = rows[: 0 if results.is_weak else 1]
    else:
        rows = scope.rows()[::-1]
    keys = index.key.take(rows[~index.current.take(rows)][:1]).tolist()
    return [
        f"nothing current matches{' well' * has_hits}, but {old.id} does, which {old.replaced_by} "
        f"superseded. It is still stored: see it with recall id:{old.id}, or erase it with "
        f"forget id:{old.id}"
        for old, _ in reader.hits(dict.fromkeys(keys, 0.0))
    ]


def read_question(call: Call, embeddings: Embeddings) -> Asked:
    statement, settings, wanted = call.statement, call.settings, call.filter()
    wording, now = statement.wording, call.now if wanted.asof is None else wanted.asof
    phrases = [(term.text, term.quoted) for term in statement.terms]
    times = dates.read(wording, now, call.zone)
    only_time = bool(times.periods) and questions.names_no_subject(times.rest)
    # "What happened in March?" gets the facts of that time and no others. A bare date may as well
    # be sought in the facts' text.
    if only_time and any(map(str.isalpha, times.rest)):
        phrases = []
        wanted = wanted._replace(during=tuple(times.periods[: 1 if times.yearless else None]))
    embedding = no_model = None
    if wording and not only_time and call.vector is None and embeddings.on:
        # The model is not shown a date, which it would match with any other.
        embedding, no_model = embeddings.for_query(times.rest)
    default_depth = settings.default_depth if wanted.topics or wanted.entities else 0
    half_life = int(settings.half_life * _times.SECOND)
    query = Query(
        phrases=phrases,
        wording=wording,
        subject=times.rest,
        is_question=len(statement.terms) == 1 and statement.terms[0].quoted,
        periods=times.periods,
        asks_when=dates.asks_when(wording),
        only_time=only_time,
        is_dated_back=wanted.asof is not None or times.looks_back(now),
        vector=None if call.vector is None else np.frombuffer(call.vector, "<f4"),
        embedding=embedding,
        depth=default_depth if statement.depth is None else statement.depth,
        now=now,
        half_life=max(1, half_life) if settings.half_life > 0 else None,
        explain=statement.explain,
    )
    return Asked(call, query, wanted, no_model)


def _row_after(call: Call, reader: Reader, index: Index) -> int | None:
    if (after := call.statement.after) is None:
        return None
    for row in index.rows_of(reader.held_ids([after]).values()):
        return row
    raise FraiseAPIError(
        400,
        f"after: names an unknown id: this graph has no fact {after}; give the id of another "
        "hit of the listing, or start it again",
    )
