"""Rank facts for a query: gather a pool of candidates, weigh their signals, and order them.

A score is the sum of its named parts and nothing else, so `explain` shows the very numbers that
ranked. The pool is the same whatever `top` is, which makes a short list the head of a long one.
"""

from functools import reduce

import msgspec
import numpy as np

from . import by_text, meaning, recency, threads, weights
from .arrays import NO_ROWS, Array, best, distinct, highest, locate
from .index import Index
from .signals import Matcher, Signals
from .transmission import Transmission, transmit
from .weights import Weights

# How many candidates each source (text, meaning, a caller's vector, the graph) puts in the pool.
SEEDS = 40
# How many each source offers for the places below the pool.
_RESERVE = 1000
# What each turn but the best of its thread pays, so that one thread does not fill the list.
SPREAD = 0.12
# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
_VECTOR_WEIGHT = 2.0
# Signals that reorder hits, and never make one.
PRIORS = ("entity", "time", "when", "substance", "opening", "statement", "reply")
# A question of this many terms is about something else if all that it shares with any fact is
# less than this much of its text, and no meaning.
_QUESTION_TERMS, _STRAY_SHARE = 3, 0.5


class Ranking(msgspec.Struct, gc=False):
    """Rows, best first. `parts` hold a value for each row, and sum to `scores`."""

    rows: list[int]
    scores: list[float]
    parts: Signals
    transmission: Transmission | None = None


def rank(
    matcher: Matcher,
    allowed: Array | None,
    *,
    top: int,
    depth: int,
    half_life: int | None,
    explain: bool = False,
) -> Ranking:
    """At least the `top` best allowed rows that have evidence; `parts` only if `explain`."""
    index = matcher.index
    if matcher.text is not None and needs_no_pool(matcher, depth):
        count = max(top, SEEDS) if explain else top
        rows, scores = by_text.rank(matcher, matcher.text, allowed, count, half_life)
        parts = _parts_of(matcher, np.array(rows, np.int64), half_life) if explain else {}
        return Ranking(rows, scores, parts)
    sources = _sources(matcher, allowed, SEEDS)
    pool = distinct(sources[0] if len(sources) == 1 else np.concatenate([NO_ROWS, *sources]))
    if not len(pool) or (allowed is matcher.view.mask and _only_stray_words(matcher, sources)):
        return Ranking([], [], {})
    transmission = None
    if depth:
        own = matcher.own(pool)[0]
        transmission = transmit(
            index, pool, reduce(np.add, own.values()) / len(own), depth, allowed
        )
        sources.append(_most_gained(index, transmission, SEEDS))
        pool = distinct(np.concatenate([pool, sources[-1]]))
    ranking = _rank_pool(matcher, pool, allowed, transmission, half_life, None if explain else top)
    if len(ranking.rows) < top and any(len(rows) >= SEEDS for rows in sources):
        return _with_reserve(matcher, ranking, allowed, max(top, _RESERVE))
    return ranking


def needs_no_pool(matcher: Matcher, depth: int) -> bool:
    only_text = matcher.query.vector is None and matcher.query.meaning is None
    return only_text and not (depth or matcher.index.has_threads)


def _parts_of(matcher: Matcher, rows: Array, half_life: int | None) -> Signals:
    parts = weigh(matcher, rows, measure(matcher, rows, None), None)
    kept = recency.kept(matcher.index.said[rows], matcher.query.now, half_life)
    return parts | {"recency": sum(parts.values()) * (kept - 1)}


def _tables(matcher: Matcher) -> tuple[Weights, Weights]:
    if matcher.query.meaning is None:
        return weights.PLAIN_TEXT_ONLY, weights.TURN_TEXT_ONLY
    return weights.PLAIN, weights.TURN


def _sources(matcher: Matcher, allowed: Array | None, count: int) -> list[Array]:
    """The best rows by each kind of match. Filters come first, so they never cost a match."""
    index, query = matcher.index, matcher.query
    sources = []
    if matcher.text is not None:
        matches, _ = by_text.rank(matcher, matcher.text, allowed, count, None)
        sources.append(np.array(matches, np.int64))
    if query.vector is not None:
        sources.append(matcher.nearest(query.vector, count, allowed))
    if query.meaning is not None:
        rows, distances = index.model.near(query.meaning.vector, count, allowed, query.within)
        cosines = meaning.cosine(distances)
        likely = (cosines >= meaning.CHANCE_COSINE).nonzero()[0]
        rows, cosines = _best_passages(rows[likely], cosines[likely])
        sources.append(best(rows, _nudged(matcher, rows, cosines), index.said, count))
    return sources


def _only_stray_words(matcher: Matcher, sources: list[Array]) -> bool:
    """Whether an unrelated question merely has a word or two in common with some facts."""
    query = matcher.query
    if query.meaning is None or matcher.text is None or not query.is_question:
        return False
    by_words, by_meaning = sources
    return (
        len(query.terms) >= _QUESTION_TERMS
        and not len(by_meaning)
        and matcher.text.scores(by_words).max() < _STRAY_SHARE
        and not matcher.unread(by_words).any()
    )


def _best_passages(rows: Array, cosines: Array) -> tuple[Array, Array]:
    facts = distinct(rows)
    if len(facts) == len(rows):
        return rows, cosines
    tops = np.zeros(len(facts))
    np.maximum.at(tops, facts.searchsorted(rows), cosines)
    return facts, tops


def _nudged(matcher: Matcher, rows: Array, scores: Array) -> Array:
    """A named entity or time must count before the cut, or what it lifts is not in the pool."""
    for name, signal in matcher.named(rows).items():
        scores = scores + weights.PLAIN_TEXT_ONLY[name] * signal
    return scores


def _most_gained(index: Index, transmission: Transmission, count: int) -> Array:
    return best(transmission.reached, transmission.gained, index.said, count)


def _rank_pool(
    matcher: Matcher,
    seeds: Array,
    allowed: Array | None,
    transmission: Transmission | None,
    half_life: int | None,
    top: int | None,
) -> Ranking:
    """The `top` best; or, with no `top`, all of them and the parts of their scores."""
    index, pool, context = matcher.index, seeds, None
    if index.has_threads and matcher.query.wording and index.thread[seeds].any():
        pool = distinct(np.concatenate([seeds, threads.neighbours(index, matcher.view, seeds)]))
        context = threads.Context(index, pool)
    parts = weigh(matcher, pool, measure(matcher, pool, context), context)
    if transmission is not None:
        if len(transmission.rows):
            _silence_priors_of_reached(parts)
        parts["graph"] = transmission.totals(pool)
    said = index.said.take(pool)
    kept = recency.kept(said, matcher.query.now, half_life)
    if "vector" in parts:
        _sharpen(matcher, pool, parts, kept, top if context is None else None)
    unaged: Array = reduce(np.add, parts.values())
    scores = aged = unaged * kept
    # The pool is sorted and so is the sort stable: equal scores and times go latest row first.
    order = np.lexsort((said, scores))[::-1]
    if context is not None:
        # Turns outside the scope lend their context, but are no hits.
        order = order if allowed is None else order[allowed[pool[order]]]
        parts["spread"] = -SPREAD * scores * context.repeats(order)
        scores = scores + parts["spread"]
        order = order[np.lexsort((pool[order], said[order], scores[order]))[::-1]]
    shown = (
        {name: part[order] for name, part in (parts | {"recency": aged - unaged}).items()}
        if top is None
        else {}
    )
    order = order[:top]
    return Ranking(pool.take(order).tolist(), scores.take(order).tolist(), shown, transmission)


def _sharpen(
    matcher: Matcher, rows: Array, parts: Signals, kept: Array | float, top: int | None
) -> None:
    """Score by the exact vectors, which are on disk, those rows that may be among the `top`."""
    places = np.arange(len(rows))
    if top is not None and top < len(rows):
        rest = reduce(np.add, parts.values()) - parts["vector"]
        least, most = (
            (rest + _VECTOR_WEIGHT * bound) * kept
            for bound in matcher.closeness_bounds(parts["vector"] / _VECTOR_WEIGHT)
        )
        places = (most >= highest(least, top)).nonzero()[0]
    parts["vector"][places] = _VECTOR_WEIGHT * matcher.closeness(rows.take(places))


def measure(matcher: Matcher, pool: Array, context: threads.Context | None) -> Signals:
    signals, passages = matcher.own(pool)
    tokens = None
    if (query := matcher.query.meaning) is not None and passages is not None:
        tokens = matcher.by_token(query, pool, passages)
        signals["tokens"] = tokens.sum(axis=1)
    if matcher.query.wording:
        signals |= matcher.priors(pool)
    if context is not None:
        signals |= matcher.conversation(pool, context, signals.get("meaning"), tokens)
    return signals


def weigh(
    matcher: Matcher, pool: Array, signals: Signals, context: threads.Context | None
) -> Signals:
    for_facts, for_turns = _tables(matcher)
    parts = {}
    for name, signal in signals.items():
        weight: float | Array = _VECTOR_WEIGHT if name == "vector" else for_facts.get(name, 0.0)
        if context is not None and name != "vector":
            weight = np.where(context.is_turn, for_turns.get(name, 0.0), weight)
        parts[name] = signal * weight
    if "meaning" in signals and "text" in signals and (unread := matcher.unread(pool)).any():
        # Where the model has not read a fact, its text speaks for the model's signals too.
        stand_in: float | Array = for_facts["meaning"] + for_facts["tokens"]
        if context is not None:
            stand_in = np.where(
                context.is_turn, for_turns["meaning"] + for_turns["tokens"], stand_in
            )
        parts["text"] = parts["text"] + unread * signals["text"] * stand_in
    return parts


def _silence_priors_of_reached(parts: Signals) -> None:
    """A fact that only the graph reached must not pass a real match on priors alone."""
    matched = reduce(np.add, [part for name, part in parts.items() if name not in PRIORS]) > 0
    for name in PRIORS:
        if name in parts:
            parts[name] = parts[name] * matched


def _with_reserve(matcher: Matcher, head: Ranking, allowed: Array | None, count: int) -> Ranking:
    """Follow the pool with further matches, in the order of their own match, scaled to fit."""
    sources = _sources(matcher, allowed, count)
    if head.transmission is not None:
        sources.append(_most_gained(matcher.index, head.transmission, count))
    rows = distinct(np.concatenate(sources))
    rows = rows[locate(np.sort(head.rows), rows) < 0]
    if not len(rows):
        return head
    parts = weigh(matcher, rows, matcher.own(rows)[0], None)
    if "vector" in parts:
        _sharpen(matcher, rows, parts, 1.0, None)
    if head.transmission is not None:
        parts["graph"] = head.transmission.totals(rows)
    scores: Array = sum(parts.values(), np.zeros(len(rows)))
    parts["reserve"] = scores * (min(1.0, 0.99 * head.scores[-1] / scores.max()) - 1)
    scores += parts["reserve"]
    order = np.lexsort((matcher.index.said[rows], scores))[::-1]
    joined = {
        name: np.append(
            head.parts.get(name, np.zeros(len(head.rows))),
            parts.get(name, np.zeros(len(rows)))[order],
        )
        for name in (head.parts | parts if head.parts else ())
    }
    all_rows, all_scores = head.rows + rows[order].tolist(), head.scores + scores[order].tolist()
    return Ranking(all_rows, all_scores, joined, head.transmission)
