"""Answer a recall. `recall` is the whole pipeline, from top to bottom."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _times
from .._answers import Hits
from .._facts import Filter
from .._index.index import Index
from .._index.scope import select
from .._language import dates, questions
from .._ranking import candidates, features, listing, score
from .._ranking.search import Link, Query, Ranking, Search
from .._store import Reader
from .._store.writer import check_dimension
from ..errors import FraiseAPIError
from . import describe, hits
from .cache import Cache, Cached
from .call import Call
from .embeddings import Embeddings


class _Found(NamedTuple):
    """What is taken out from under the graph's lock."""

    ranking: Ranking
    fetched: hits.Fetched
    # For `explain`: by place in the ranking, what came through anchors, and the rate to beat.
    links: dict[int, list[Link]]
    background: float
    degraded: str | None
    warnings: list[str]
    # How many facts the model could have helped to find, if it had read them.
    pending: int


def recall(call: Call, cache: Cache, embeddings: Embeddings) -> Hits | None:
    """None if the graph holds nothing."""
    statement, top = call.statement, call.top
    # The question is read before the lock is taken, since the model takes most of a recall's time.
    unlocked_query, wanted, no_model = _read_question(call, embeddings)

    def under_lock(reader: Reader, cached: Cached) -> _Found:
        index, query, degraded = cached.index, unlocked_query, no_model
        if query.embedding is not None:
            mismatch = embeddings.mismatch(cached.model)
            degraded = mismatch or embeddings.backlog(index.pending_count)
            query = query._replace(embedding=None) if mismatch else query
        if query.vector is not None:
            check_dimension(reader.graph, len(query.vector))
        versions, background = reader.versions(wanted.ids), 0.0
        links_of: Callable[[int], list[Link]] | None = None

        if statement.searches:
            search = Search(query, index, select(index, wanted, versions), reader)  # 1. Filter
            pool = candidates.gather(search, top)  # 2. Candidates
            measured = features.measure(search, pool.rows, pool.context)  # 3. Features
            ranking = score.rank(search, pool, measured)  # 4. Score
            if len(ranking.rows) < top and pool.has_more:  # Steps 2 to 4 again, for a long answer
                rest = candidates.reserve(search, pool, top)
                measured = features.measure(search, rest.rows, None)
                ranking = score.follow(ranking, score.rank(search, rest, measured))
            if pool.activation is not None:
                links_of, background = pool.activation.links, pool.activation.background
        else:
            scope = select(index, wanted._replace(topics=(), entities=()), versions)
            # One more than is asked for tells whether the listing goes on.
            after = _row_after(call, reader, index)
            ranking = listing.rank(query, index, scope, wanted, top + 1, after)
            links_of = partial(listing.links, index, wanted)

        rows = ranking.rows[:top]
        scores = dict(zip(index.key.take(rows).tolist(), ranking.scores.tolist(), strict=False))
        fetched = hits.fetch(reader, scores, statement)  # 5. Fetch
        warnings = [] if fetched.hits else describe.unknown_anchors(call, reader, index)
        links = (
            dict(enumerate(map(links_of, rows.tolist()))) if statement.explain and links_of else {}
        )
        pending = 0 if query.embedding is None else index.pending_count
        return _Found(ranking, fetched, links, background, degraded, warnings, pending)

    found = cache.read(call.graph, call.now, under_lock)
    if found and embeddings.embed_few(call.graph, found.pending):
        found = cache.read(call.graph, call.now, under_lock)
    if found is None:
        return None
    call.warnings += found.warnings
    if found.pending:
        embeddings.wake()
    # The steps that need the facts' text, and no index.
    shown = hits.within_budget(found.fetched, call)  # 6. Budget, over all the hits
    if statement.explain:  # 7. Explain
        for place, hit in shown.items():
            links = found.links.get(place, [])
            hit.contributions.extend(hits.explained(hit, place, found.ranking, links, statement))
    # A search always has more matches somewhere, so only its budget counts as cutting it short.
    ranked = len(found.ranking.rows)
    truncated = len(shown) < (min(ranked, top) if statement.searches else ranked)
    background = found.background if statement.explain else None
    return Hits(len(shown), list(shown.values()), truncated, found.degraded, background)


def _read_question(call: Call, embeddings: Embeddings) -> tuple[Query, Filter, str | None]:
    """The query, the filter, and why the model could not help if it should have."""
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
        vector=None if call.vector is None else np.frombuffer(call.vector, "<f4"),
        embedding=embedding,
        depth=default_depth if statement.depth is None else statement.depth,
        now=now,
        half_life=max(1, half_life) if settings.half_life > 0 else None,
        explain=statement.explain,
    )
    return query, wanted, no_model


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
