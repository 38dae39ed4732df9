"""Gather the facts of a brief: the pinned ones, and then the matches or else the latest."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from .._core import times
from .._core.context import Situation
from .._core.facts import GraphName
from .._index.arrays import NO_ROWS, Array, best, mask_of
from .._index.blocks import PINNED
from .._index.index import Index
from .._index.scope import select
from .._ranking import briefs, conversation, listing, updates
from .._store import Reader
from ..models import Brief, Hit
from . import hits
from .cache import Cache, Cached
from .call import Call
from .embeddings import Embeddings
from .handoff import handoff
from .recall import recall
from .sessions import History, from_agents

# About the shortest line, and a short match. They tell how many facts could fit in a budget.
_LINE_TOKENS, _MATCH_TOKENS = 12, 22
_MOST_FACTS = 5000
_CONVERSATIONS = 4


class _Standing(NamedTuple):
    """What a graph has to tell whatever is asked."""

    pinned: list[Hit]
    conversations: list[list[Hit]]
    recent: list[Hit]
    pin_count: int
    # Whether there are more of these than any budget of this size could hold.
    has_more: bool


def brief(
    call: Call, cache: Cache, embeddings: Embeddings, situation: Situation | None = None
) -> Brief:
    """`situation` is that of a coding session, which orders the sessions that are handed off."""
    statement = call.statement
    budget = statement.budget or briefs.DEFAULT_BUDGET
    unbudgeted = replace(call, statement=replace(statement, verb="recall", budget=None))
    standing = partial(_standing, unbudgeted, _fitting(budget, _LINE_TOKENS), not statement.terms)
    graphs, sessions = [], []
    for name in call.graphs:
        with cache.reading(name, call.now) as view:
            graphs += [standing(name, *view)] if view else []
            if view and name == call.graph and not statement.terms:
                sessions = handoff(call, situation or Situation("start"), History(view))
    pinned = [hit for graph in graphs for hit in graph.pinned]
    pins = briefs.Pins(pinned, sum(graph.pin_count for graph in graphs))
    layout = briefs.Layout(budget, call.graphs[call.graph], call.zone, call.access.key)
    has_more = any(graph.has_more for graph in graphs)
    if not statement.terms:
        conversations = [turns for graph in graphs for turns in graph.conversations]
        conversations.sort(key=lambda turns: max(map(_said, turns)), reverse=True)
        recent = sorted((hit for graph in graphs for hit in graph.recent), key=_said, reverse=True)
        written = briefs.at_start(pins, conversations, recent, layout, sessions)
        return replace(written, truncated=written.truncated or has_more)
    top = max(_fitting(budget, _MATCH_TOKENS), updates.RERANK_DEPTH)
    search = replace(unbudgeted.statement, top=top, around=1)
    matches = recall(replace(call, statement=search), cache, embeddings)
    written = briefs.on_question(statement.wording, pins, matches.hits if matches else [], layout)
    degraded = matches.degraded if matches else None
    return replace(written, truncated=written.truncated or has_more, degraded=degraded)


def _fitting(budget: int, tokens_each: int) -> int:
    return min(budget // tokens_each + 1, _MOST_FACTS)


def _said(hit: Hit) -> datetime:
    return times.read_stamp(hit.timestamp)


def _standing(
    call: Call,
    count: int,
    is_start: bool,
    graph: GraphName,
    reader: Reader,
    cached: Cached,
) -> _Standing:
    index, fetcher = cached.index, hits.Fetcher(reader, call)

    def fetched(rows: Array) -> list[Hit]:
        found = fetcher.hits(index.key.take(rows), np.zeros(len(rows)))
        named = listing.mark_outdated([*found.values()])
        return (
            [hits.in_graph(hit, call.graphs[graph]) for hit in named]
            if call.statement.also
            else named
        )

    current = mask_of(index.size, select(index, call.filter(), reader).rows())
    is_pinned = current & (index.shape[: index.size] & PINNED != 0)
    pinned, has_more = _latest(index, is_pinned, count)
    recent, conversations = NO_ROWS, []
    if is_start:
        is_turn = index.thread[: index.size] != 0
        recent, has_older = _latest(index, current & ~is_turn & ~is_pinned, count)
        conversations = conversation.latest_ends(
            index, current & is_turn & ~from_agents(index), _CONVERSATIONS
        )
        has_more |= has_older
    # Together, since a recent fact may outdate a pinned one.
    facts = fetched(np.concatenate([pinned, recent])) if len(pinned) + len(recent) else []
    turns = list(filter(None, map(fetched, conversations)))
    call.warnings += fetcher.warnings
    return _Standing(
        facts[: len(pinned)], turns, facts[len(pinned) :], int(is_pinned.sum()), has_more
    )


def _latest(index: Index, mask: Array, count: int) -> tuple[Array, bool]:
    rows = mask.nonzero()[0]
    return best(rows, index.said.take(rows), index.said, count), len(rows) > count
