"""Gather the facts of a brief: the pinned ones, then the matches, or else what is known so far."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from .._core import limits, times
from .._core.context import Situation
from .._core.facts import Filter, GraphName
from .._core.strings import both_ends
from .._fql import Statement, Term
from .._index.arrays import NO_ROWS, Array, best, mask_of
from .._index.blocks import KEYED
from .._index.index import Index
from .._index.scope import select
from .._language import analyser
from .._ranking import briefs, conversation, listing, person, updates
from ..models import Brief, Hit
from . import hits
from .cache import Cache, View
from .call import Call
from .embeddings import Embeddings
from .handoff import handoff
from .recall import recall
from .sessions import History, from_agents

# About the shortest line, and a short match. They tell how many facts could fit in a budget.
_LINE_TOKENS, _MATCH_TOKENS = 12, 22
_MOST_FACTS, _MOST_STATEMENT_TOKENS = 5000, 16_000
_CONVERSATIONS = 4


class _Standing(NamedTuple):
    """One graph's facts that are included regardless of any question."""

    pins: briefs.Pins
    # Whether there are more of these than any budget of this size could hold.
    has_more: bool
    profile: briefs.Profile = briefs.Profile()
    conversations: Sequence[list[Hit]] = ()
    recent: Sequence[Hit] = ()


def brief(
    call: Call, cache: Cache, embeddings: Embeddings, situation: Situation | None = None
) -> Brief:
    """`situation` is that of a coding session, which orders the sessions that are handed off."""
    budget = call.statement.budget or briefs.DEFAULT_BUDGET
    terms = _question(call.statement)
    statement = replace(call.statement, verb="recall", terms=terms, budget=None)
    unbudgeted = replace(call, statement=statement)
    graphs, sessions = [], []
    for name in call.graphs:
        with cache.reading(name, call.now) as view:
            graphs += [_standing(unbudgeted, budget, name, view)] if view else []
            if view and name == call.graph and not terms:
                sessions = handoff(call, situation or Situation("start"), History(view))
    pinned = [hit for graph in graphs for hit in graph.pins.hits]
    pins = briefs.Pins(pinned, sum(graph.pins.total for graph in graphs))
    layout = briefs.Layout(budget, call.graphs[call.graph], call.zone, call.access.key)
    has_more = any(graph.has_more for graph in graphs)
    if not terms:
        conversations = [turns for graph in graphs for turns in graph.conversations]
        conversations.sort(key=lambda turns: max(map(_said, turns)), reverse=True)
        recent = sorted((hit for graph in graphs for hit in graph.recent), key=_said, reverse=True)
        profile = _merged([graph.profile for graph in graphs])
        written = briefs.at_start(pins, conversations, recent, layout, sessions, profile)
        return replace(written, truncated=written.truncated or has_more)
    top = max(_fitting(budget, _MATCH_TOKENS), updates.RERANK_DEPTH)
    search = replace(statement, top=top, around=1)
    matches = recall(replace(call, statement=search), cache, embeddings)
    written = briefs.on_question(search.wording, pins, matches.hits if matches else [], layout)
    degraded = matches.degraded if matches else None
    return replace(written, truncated=written.truncated or has_more, degraded=degraded)


def _question(statement: Statement) -> tuple[Term, ...]:
    """Return the terms to search by. A question with no telling word counts as no question."""
    wording = both_ends(statement.wording, limits.QUESTION_END_CHARACTERS)
    # A stop word in capitals may be a name, unless it merely opens a sentence.
    opened = wording[:1].lower() + wording[1:] if " " in wording else wording
    if not analyser.query_terms([(opened, False)]).words:
        return ()
    return statement.terms if wording == statement.wording else (Term(wording, True),)


def _standing(call: Call, budget: int, graph: GraphName, view: View) -> _Standing:
    index, fetcher = view.cached.index, hits.Fetcher(view.reader, call)
    count = _fitting(budget, _LINE_TOKENS)

    def read(rows: Array) -> dict[int, Hit]:
        found = fetcher.hits(index.key.take(rows), np.zeros(len(rows)))
        label = call.graphs[graph] if call.statement.also else None
        return {
            rows.item(at): hit if label is None else hits.in_graph(hit, label)
            for at, hit in found.items()
        }

    # Standing rules hold whatever the filters are. With a question, the search finds all else.
    wanted = call.filter()
    is_pinned = mask_of(
        index.size, select(index, Filter(asof=wanted.asof, pin=True), view.reader).rows()
    )
    allowed = mask_of(
        index.size, NO_ROWS if call.statement.terms else select(index, wanted, view.reader).rows()
    )
    is_keyed = allowed & ~is_pinned & (index.shape[: index.size] & KEYED != 0)
    is_turn = index.thread[: index.size] != 0
    masks = is_pinned, is_keyed, allowed & ~(is_pinned | is_keyed | is_turn)
    parts = [_latest(index, mask, count) for mask in masks]
    # They are compared together, since a recent fact may outdate a pinned one.
    found = read(np.concatenate(parts))
    found = dict(zip(found, listing.mark_outdated([*found.values()]), strict=True))
    pinned, keyed, recent = ([found[r] for r in rows.tolist() if r in found] for rows in parts)
    has_more = any(mask.sum() > count for mask in masks)
    profile, conversations = briefs.Profile(keyed), []
    if (is_chat := is_turn & allowed).any() and (is_chat := is_chat & ~from_agents(index)).any():
        rows = person.turns_of(index, is_chat & ~is_pinned & ~is_keyed)
        told = person.statements(index, rows, min(budget, _MOST_STATEMENT_TOKENS), read)
        if told.current:
            profile = briefs.Profile(keyed, *told, person.last_exchange(index, rows, is_chat, read))
        else:
            ends = conversation.latest_ends(index, is_chat, _CONVERSATIONS)
            conversations = [turns for rows in ends if (turns := [*read(rows).values()])]
    call.warnings += fetcher.warnings
    pins = briefs.Pins(pinned, int(is_pinned.sum()))
    return _Standing(pins, has_more, profile, conversations, recent)


def _merged(profiles: list[briefs.Profile]) -> briefs.Profile:
    def in_turn(lists: Iterable[Sequence[Hit]]) -> list[Hit]:
        return [hit for hit in chain.from_iterable(zip_longest(*lists)) if hit is not None]

    return briefs.Profile(
        [hit for profile in profiles for hit in profile.keyed],
        in_turn(profile.statements for profile in profiles),
        in_turn(profile.displaced for profile in profiles),
        next((profile.exchange for profile in profiles if profile.exchange), ()),
    )


def _fitting(budget: int, tokens_each: int) -> int:
    return min(budget // tokens_each + 1, _MOST_FACTS)


def _said(hit: Hit) -> datetime:
    return times.read_stamp(hit.timestamp)


def _latest(index: Index, mask: Array, count: int) -> Array:
    rows = mask.nonzero()[0]
    return best(rows, index.said.take(rows), index.said, count)
