"""Decide what to tell a coding agent: a handoff at its start, and on a prompt only what helps."""

from itertools import islice

import numpy as np
from msgspec.structs import replace

from .._core import times
from .._core.context import Context, Item, Situation
from .._core.facts import Filter, thread_digest
from .._index.arrays import Array
from .._index.bm25 import Statistics
from .._index.scope import select
from .._language import analyser, prompts
from .._ranking import briefs, recaps, relevance, reversals
from .._ranking.briefs import Block
from .._ranking.exchanges import Exchange, Prompt
from ..models import Hit
from . import hits
from .brief import brief
from .cache import Cache, View
from .call import Call
from .embeddings import Embeddings
from .handoff import as_hit, handoff, session_block
from .recall import Question, pooled_statistics, read_question, search_view
from .sessions import History, Outline

_PROMPT_TOKENS = 900
_FOOTER = (
    "To find more, or to read an id in full: Fraise's recall tool, as in recall id:ID around:2"
)
# A long prompt is cut to its two ends. These are their lengths when it is used to search for turns,
# to compare with exchanges, and to search for facts.
_SEARCHED, _COMPARED, _ASKED = 1000, 4000, 300
# The candidates are this many turns that match the prompt, that share the session's files, and that
# are recent.
_MATCHING, _EDITING, _RECENT = 40, 20, 10
_MOST_FACTS, _MOST_EXCHANGES, _MOST_CHOICES = 4, 3, 6
# A fact bears on a prompt if it is this near in meaning, or matches this share of its tokens. If
# the model has not read the fact, it needs two of the prompt's words, and either this score or
# half the words of the shorter text.
_MEANING, _TOKENS, _SCORE = 0.39, 0.62, 0.4


def at_start(call: Call, situation: Situation, cache: Cache, embeddings: Embeddings) -> Context:
    """Tell the rules and the last sessions. A resumed session lacks only the rules made since."""
    written = brief(call, cache, embeddings, situation)
    if situation.occasion == "resume":
        new = [hit for hit in written.hits if hit.pinned and not situation.has(hit.id)]
        layout = briefs.Layout(
            briefs.DEFAULT_BUDGET, call.graphs[call.graph], call.zone, call.access.key
        )
        written = briefs.on_question("", briefs.Pins(new, len(new)), [], layout)
    items = [_item(call, hit, _reason_at_start(hit, situation)) for hit in written.hits]
    return Context(written.text and f"{written.text}\n\n{_FOOTER}", items)


def on_prompt(call: Call, situation: Situation, cache: Cache, embeddings: Embeddings) -> Context:
    """Tell the facts that bear on the prompt, and at most three earlier exchanges."""
    if not prompts.is_worth_searching(situation.prompt, True):
        return Context()
    bearing = _bearing_facts(call, situation.prompt, cache, embeddings)
    blocks: list[Block] = []
    text = " ".join(prompts.ends(situation.prompt, _SEARCHED))
    question = read_question(call.searching(text), embeddings, prompts.asks_about_past(text))
    with cache.reading(call.graph, call.now) as view:
        if view:
            blocks = _earlier_work(question, situation, History(view), view, embeddings, bearing)
    new = [hit for hit in bearing if not situation.has(hit.id)][:_MOST_FACTS]
    # A fact that may be outdated is never told without the newer one.
    facts = [hit for hit in bearing if hit in new or hit.id in {one.newer for one in new}]
    layout = briefs.Layout(_PROMPT_TOKENS, call.graphs[call.graph], call.zone, call.access.key)
    written = briefs.on_question(text, briefs.Pins(), facts, layout, blocks)
    reasons = {hit.id: "bears on the prompt" for hit in facts} | {
        one.hit.id: one.reason for one in blocks
    }
    return Context(written.text, [_item(call, hit, reasons[hit.id]) for hit in written.hits])


def _reason_at_start(hit: Hit, situation: Situation) -> str:
    if hit.pinned:
        return "is pinned"
    if not hit.thread:
        return "is a recent fact"
    is_own = situation.occasion == "compact"
    return "is this session's own work" if is_own else "is a recent session"


def _item(call: Call, hit: Hit, reason: str) -> Item:
    return Item(hit.id, reason, None if hit.graph == call.graphs[call.graph] else hit.graph)


def _earlier_work(
    question: Question,
    situation: Situation,
    history: History,
    view: View,
    embeddings: Embeddings,
    facts: list[Hit],
) -> list[Block]:
    call, index, rarity, text = question.call, history.index, history.rarity, situation.prompt
    own = history.outlines([thread_digest(situation.thread)])
    if prompts.asks_to_resume(text, is_first=not own):
        # A session that has done work of its own is being asked to go on with that.
        has_worked = any(one.files for one in own) or sum(len(one.keys) > 1 for one in own) > 1
        return [] if has_worked else handoff(call, situation, history)[:1]
    # The session still has its own turns in its context, unless they were compacted away.
    is_own = history.in_thread(situation.thread)
    allowed = history.is_turn & ~(is_own & (index.said[: index.size] >= situation.compacted))
    if question.wanted.during:
        return _work_during(question, history, allowed)

    prompt = _prompt_of(situation, history, own)
    matching = _matching(question, view, embeddings, allowed)
    candidates = history.read(_candidates(prompt, history, matching, allowed))
    answering = relevance.answering(prompt, candidates, rarity)
    chosen = [*answering, *relevance.helpful(prompt, candidates, rarity)]

    blocks: dict[str | None, Block] = {}
    for choice in chosen[:_MOST_CHOICES] or relevance.named(prompt, candidates, rarity):
        later = [*candidates, *history.after(choice.exchange, allowed)]
        exchange, reason, sentence = reversals.latest_on_subject(choice, later, prompt, rarity)
        outcome = recaps.outcome(exchange, rarity, prompt, sentence)
        # A question may be answered by what the user said, with nothing added by the agent.
        has_substance = outcome or (
            choice in answering and not exchange.was_corrected(exchange.terms)
        )
        text = recaps.item(exchange, outcome, prompt.terms, rarity, call.zone)
        # A handoff has only the opening of an answer, so another passage of it is news.
        is_known = exchange.last.id in situation.given or (
            exchange.last.id in situation.briefed and outcome == recaps.outcome(exchange, rarity)
        )
        if (
            has_substance
            and (not is_known or prompts.asks_about_past(prompt.text))
            and not any(_outdates(fact, exchange, text) for fact in facts)
        ):
            blocks.setdefault(exchange.last.id, Block(briefs.WORK, as_hit(exchange), text, reason))
    return list(blocks.values())[:_MOST_EXCHANGES]


def _prompt_of(situation: Situation, history: History, own: list[Outline]) -> Prompt:
    """Describe the prompt and its session, whose stored exchanges are `own`."""
    text = "\n".join(prompts.ends(situation.prompt, _COMPARED))
    terms = prompts.subject(text)
    history.learn(terms)
    tasks = [one for one in own if one.task is not None]
    session_terms = history.read(tasks[-1:])[0].task_terms if tasks else set()
    edited = {file for one in own for file in one.files}
    return Prompt(
        text, terms, prompts.identifiers(text), session_terms, edited, situation.branch, not own
    )


def _candidates(prompt: Prompt, history: History, matching: Array, allowed: Array) -> list[Outline]:
    """Gather the exchanges that match the prompt, share this session's files, or are recent."""
    sharing = history.latest(history.rows_editing(prompt.edited), allowed, _EDITING)
    recent = history.latest(history.is_editing.nonzero()[0], allowed, _RECENT)
    return history.holding(np.concatenate([matching, sharing, recent]))


def _matching(question: Question, view: View, embeddings: Embeddings, allowed: Array) -> Array:
    scope = select(view.cached.index, Filter(), view.reader)._replace(allowed=allowed)
    return search_view(question, view, embeddings, _MATCHING, scope).ranking.rows[:_MATCHING]


def _work_during(question: Question, history: History, allowed: Array) -> list[Block]:
    """Answer "what did we do yesterday?" with that period's sessions."""
    said = history.index.said[: history.index.size]
    during = allowed & np.logical_or.reduce(
        [(a <= said) & (said < b) for a, b in question.wanted.during]
    )
    keys = set(history.index.key[during.nonzero()[0]].tolist())
    blocks = []
    for thread in islice(history.latest_threads(during), _MOST_EXCHANGES):
        if session := [one for one in history.outlines([thread]) if keys.intersection(one.keys)]:
            blocks.append(
                session_block(question.call, history, session, "is from the time asked about")
            )
    return blocks


def _bearing_facts(call: Call, prompt: str, cache: Cache, embeddings: Embeddings) -> list[Hit]:
    """Find the facts from notes and `remember` that clearly bear on either end of the prompt."""
    found: dict[str, Hit] = {}
    for text in prompts.ends(prompt, _ASKED):
        question = read_question(call.searching(text), embeddings)
        terms = prompts.subject(text)
        for graph, others in pooled_statistics(question, cache).items():
            with cache.reading(graph, call.now) as view:
                for hit in _near_facts(question, terms, view, embeddings, others) if view else ():
                    found.setdefault(hit.id, hits.in_graph(hit, call.graphs[graph]))
    ranked = sorted(found.values(), key=lambda hit: -hit.score)
    wanted = {
        id_ for hit in ranked if hit.score >= 0.6 * ranked[0].score for id_ in (hit.id, hit.newer)
    }
    return [replace(hit, score=1.0) for hit in ranked if hit.id in wanted]


def _near_facts(
    question: Question,
    terms: set[int],
    view: View,
    embeddings: Embeddings,
    others: Statistics | None,
) -> list[Hit]:
    index = view.cached.index
    is_plain = index.current[: index.size] & (index.thread[: index.size] == 0)
    if not (terms and is_plain.any()):
        return []
    scope = select(index, Filter(), view.reader)._replace(allowed=is_plain)
    results = search_view(question, view, embeddings, 2 * _MOST_FACTS, scope, others)
    ranking = results.reranker.ranking
    measured, none = results.features(ranking.rows), np.zeros(len(ranking.rows))
    fetched = hits.Fetcher(view.reader, question.call).hits(
        index.key.take(ranking.rows), ranking.scores
    )
    near = set()
    for place, hit in fetched.items():
        if meaning := measured.get("meaning", none)[place]:
            is_near = meaning >= _MEANING or measured.get("tokens", none)[place] >= _TOKENS
        else:
            own = prompts.subject(hit.value[:_COMPARED])
            shared = len(terms & own)
            is_much = hit.score >= _SCORE or 2 * shared >= min(len(terms), len(own))
            is_near = is_much and shared >= min(len(terms), 2)
        near |= {hit.id} if is_near else set()
    ranked = results.reranker.reorder(fetched)
    near |= {hit.newer or "" for hit in ranked if hit.id in near}
    return [hit for hit in ranked if hit.id in near]


def _outdates(fact: Hit, exchange: Exchange, told: str) -> bool:
    """Say whether a fact was stated after an exchange, and is on the same subject."""
    terms = prompts.subject(fact.value[:_SEARCHED])
    is_later = times.micros(times.read_stamp(fact.timestamp)) > exchange.said
    return is_later and 2 * len(terms & analyser.phrase_terms(told)) >= len(terms)
