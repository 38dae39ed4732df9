"""Answer a recall: search or list each graph, fetch the hits, and merge the graphs."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import msgspec
import numpy as np

from .._core import times
from .._core.answers import Hits
from .._core.facts import Filter, GraphName
from .._index.arrays import Array
from .._index.bm25 import Statistics
from .._index.index import Index
from .._index.scope import Scope, select
from .._language import dates, questions
from .._ranking import listing
from .._ranking.query import Link, Query, Ranking
from .._ranking.search import Results, search, term_statistics
from .._store import Reader
from .._store.writer import check_dimension
from ..errors import FraiseAPIError
from ..models import Hit
from . import describe, hits
from .cache import Cache, View
from .call import Call
from .embeddings import Embeddings


class Question(NamedTuple):
    """The part of a recall that is worked out before any graph is locked."""

    call: Call
    query: Query
    wanted: Filter
    # Why the model could not help, if it should have.
    no_model: str | None


class _Found(msgspec.Struct):
    """One graph's part of the answer."""

    hits: list[Hit]
    # Whether a limit left out some hits.
    truncated: bool
    warnings: list[str]
    # For `explain`: the baseline match rate for spreading activation.
    background: float = 0.0
    degraded: str | None = None
    # How many facts the model could have helped to find, if it had embedded them.
    pending: int = 0


def recall(
    call: Call, cache: Cache, embeddings: Embeddings, uses_model: bool = True
) -> Hits | None:
    """Answer a recall, or return None if its graphs hold nothing."""
    statement = call.statement
    if statement.searches and uses_model and embeddings.must_wait_for_model:
        cache.preload(call.graphs, call.now)
    # The model takes most of a recall's time, so it runs before any lock is taken.
    question = read_question(call, embeddings, uses_model)

    def read(graph: GraphName, others: Statistics | None) -> _Found | None:
        with cache.reading(graph, call.now) as view:
            if view and statement.searches:
                return _search(question, view, embeddings, others)
            return _list(question, view) if view else None

    by_graph = {}
    for graph, others in pooled_statistics(question, cache).items():
        one = read(graph, others)
        if one and embeddings.embed_few(graph, one.pending):
            one = read(graph, others)
        if one:
            by_graph[call.graphs[graph]] = one
    if not (found := list(by_graph.values())):
        return None
    if any(one.pending for one in found):
        embeddings.wake()

    ranked = _merged(by_graph) if statement.also else found[0].hits
    shown, truncated = ranked[: call.top], any(one.truncated for one in found)
    truncated |= len(ranked) > call.top and not statement.searches
    if statement.budget is not None:
        shown, is_whole = hits.within_budget(shown, statement.budget)
        truncated |= not is_whole
    # What one graph lacks is worth a warning only if the others lack it too.
    call.warnings += dict.fromkeys(
        w for one in found if one.hits or not ranked for w in one.warnings
    )
    degraded = next((one.degraded for one in found if one.degraded), None)
    background = found[0].background if statement.explain else None
    return Hits(len(shown), shown, truncated, degraded, background)


def search_view(
    question: Question,
    view: View,
    embeddings: Embeddings,
    top: int,
    scope: Scope | None = None,
    others: Statistics | None = None,
) -> Results:
    """Rank one graph's facts, by meaning too if the graph was embedded with the same model."""
    query, index = question.query, view.cached.index
    if query.embedding is not None and embeddings.mismatch(view.cached.model):
        query = query._replace(embedding=None)
    scope = scope or select(index, question.wanted, view.reader)
    return search(query, index, scope, view.reader, top, others)


def _search(
    question: Question, view: View, embeddings: Embeddings, others: Statistics | None
) -> _Found:
    call, query, wanted, degraded = question
    reader, index = view.reader, view.cached.index
    if query.vector is not None:
        check_dimension(reader.graph, len(query.vector))
    scope = select(index, wanted, reader)
    results = search_view(question, view, embeddings, call.top, scope, others)
    fetched, warnings = _fetch(call, view, scope, results.reranker.ranking, results.links)
    # A search always has more matches somewhere, so only a limit counts as cutting it short.
    matches = min(len(results.ranking.rows), call.top)
    truncated = bool(warnings) or sum(place < matches for place in fetched) < matches
    found = _Found(
        results.reranker.reorder(fetched), truncated, warnings, results.background, degraded
    )

    if not matches:
        found.warnings += describe.unknown_anchors(call, reader, index)
    is_poor = not matches or (call.statement.terms and results.is_weak)
    if is_poor and _may_hide_history(question, index):
        history = select(index, wanted, reader, superseded=True)
        past = search_view(question, view, embeddings, 1, history)
        rows = past.ranking.rows[: 0 if past.is_weak else 1] if matches else past.ranking.rows
        found.warnings += _superseded_warning(rows, view, bool(matches))
    if query.embedding is not None:
        mismatch = embeddings.mismatch(view.cached.model)
        found.degraded = mismatch or embeddings.backlog(index.pending_count)
        found.pending = 0 if mismatch else index.pending_count
    return found


def _list(question: Question, view: View) -> _Found:
    call, query, wanted, _ = question
    reader, index = view.reader, view.cached.index
    scope = select(index, wanted._replace(topics=(), entities=()), reader)
    # One more than is asked for tells whether the listing goes on.
    after = _row_after(call, reader, index)
    ranking = listing.rank(query, index, scope, wanted, call.top + 1, after)
    page = ranking._replace(rows=ranking.rows[: call.top])
    fetched, warnings = _fetch(call, view, scope, page, partial(listing.links, index, wanted))
    truncated = bool(warnings) or len(fetched) < len(ranking.rows)

    if not len(ranking.rows):
        warnings += describe.unknown_anchors(call, reader, index)
        if _may_hide_history(question, index):
            history = select(index, wanted, reader, superseded=True)
            warnings += _superseded_warning(history.rows()[::-1], view, False)
    return _Found(listing.mark_outdated([*fetched.values()]), truncated, warnings)


def _fetch(
    call: Call, view: View, scope: Scope, ranking: Ranking, links: Callable[[int], list[Link]]
) -> tuple[dict[int, Hit], list[str]]:
    """Read the ranked rows as hits, by their place in the ranking, and return any warning too."""
    statement, index, rows = call.statement, view.cached.index, ranking.rows
    fetcher = hits.Fetcher(view.reader, call)
    found = fetcher.hits(index.key.take(rows), ranking.scores)
    if statement.around:
        found = fetcher.with_neighbours(found, rows, index, scope.visible, statement.around)
    for place, hit in found.items():
        # A hit with no score matched nothing, and is there only as an update.
        if statement.explain and hit.score:
            parts = hits.explained(hit, place, ranking, links(rows[place]), statement)
            hit.contributions.extend(parts)
    return found, fetcher.warnings


def pooled_statistics(question: Question, cache: Cache) -> dict[GraphName, Statistics | None]:
    """Give each graph the term statistics of the others, so that their scores can be compared."""
    call = question.call
    if len(graphs := call.graphs) == 1 or not call.statement.terms:
        return dict.fromkeys(graphs)
    own = dict.fromkeys(graphs, Statistics())
    for graph in graphs:
        with cache.reading(graph, call.now) as view:
            if view:
                scope = select(view.cached.index, Filter(asof=question.wanted.asof), view.reader)
                own[graph] = term_statistics(question.query, view.cached.index, scope, view.reader)
    return {
        graph: reduce(Statistics.plus, [own[other] for other in graphs if other != graph])
        for graph in graphs
    }


def _merged(by_graph: dict[GraphName, _Found]) -> list[Hit]:
    named = [hits.in_graph(hit, graph) for graph, one in by_graph.items() for hit in one.hits]
    return sorted(named, key=lambda hit: (hit.score, times.read_stamp(hit.timestamp)), reverse=True)


def _may_hide_history(question: Question, index: Index) -> bool:
    """Return whether an empty or weak answer may be due to a fact having been superseded."""
    wanted = question.wanted
    is_final = wanted.asof is not None or wanted.pin or question.call.statement.after
    return not is_final and index.present_count != index.current_count


def _superseded_warning(rows: Array, view: View, has_hits: bool) -> list[str]:
    """Name the first superseded row, so that a replaced secret does not look erased."""
    index = view.cached.index
    keys = index.key.take(rows[~index.current.take(rows)][:1]).tolist()
    how = " well" if has_hits else ""
    return [
        f"nothing current matches{how}, but {old.id} does, which {old.replaced_by} "
        f"superseded. It is still stored, until someone runs forget id:{old.id}"
        for old, _ in view.reader.hits(dict.fromkeys(keys, 0.0))
    ]


def read_question(call: Call, embeddings: Embeddings, uses_model: bool = True) -> Question:
    """Read the dates in a recall's words, and embed the rest."""
    statement, settings, wanted = call.statement, call.settings, call.filter()
    wording, now = statement.wording, call.now if wanted.asof is None else wanted.asof
    phrases = [(term.text, term.quoted) for term in statement.terms]
    mentions = dates.read(wording, now, call.zone)
    only_time = bool(mentions.periods) and questions.names_no_subject(mentions.rest)
    # "What happened in March?" gets the facts of that time and no others. A bare date may as well
    # be sought in the facts' text.
    if only_time and any(map(str.isalpha, mentions.rest)):
        phrases = []
        wanted = wanted._replace(during=tuple(mentions.periods[: 1 if mentions.yearless else None]))
    embedding = no_model = None
    if wording and not only_time and call.vector is None and embeddings.on and uses_model:
        # The model is not shown a date, which it would match with any other.
        embedding, no_model = embeddings.for_query(mentions.rest)
    default_depth = settings.default_depth if wanted.topics or wanted.entities else 0
    half_life = int(settings.half_life * times.SECOND)
    query = Query(
        phrases=phrases,
        wording=wording,
        subject=mentions.rest,
        is_question=len(statement.terms) == 1 and statement.terms[0].quoted,
        periods=mentions.periods,
        asks_when=dates.asks_when(wording),
        only_time=only_time,
        is_dated_back=wanted.asof is not None or mentions.looks_back(now),
        vector=None if call.vector is None else np.frombuffer(call.vector, "<f4"),
        embedding=embedding,
        depth=default_depth if statement.depth is None else statement.depth,
        now=now,
        half_life=max(1, half_life) if settings.half_life > 0 else None,
        explain=statement.explain,
    )
    return Question(call, query, wanted, no_model)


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
