"""Find exactly the best facts by their words and priors, without reading every match.

This is the whole ranking of plain facts when there is nothing but text to go by, and otherwise the
text's share of the pool. Most of its time is NumPy's fixed cost for each call, so it makes few.
"""

from functools import lru_cache

import numpy as np

from . import recency, weights
from .arrays import Array, highest, leading
from .runs import CODE_MASK, ROW_SHIFT
from .signals import SUBSTANCE, Matcher
from .text import CODES, TextMatch

# A shorter list takes less time to add up whole than to look rows up in.
_LONG = 3000
# Terms are put aside while the most that they can add is under this share of a rarer one's weight.
_ASIDE = 0.8
_SORTED_WHOLE = 200


def rank(
    matcher: Matcher, text: TextMatch, allowed: Array | None, top: int, half_life: int | None
) -> tuple[list[int], list[float]]:
    """The `top` best allowed rows, best first, and their scores."""
    if not text.lists:
        return [], []
    said = matcher.index.said
    rows, scores = _contenders(matcher, text, allowed, top, _ASIDE)
    times = said.take(rows)
    scores = recency.kept(times, matcher.query.now, half_life) * scores
    if len(rows) > top + _SORTED_WHOLE:
        places = _once_each(rows, matcher.index.scratch)
        places = places.take(leading(rows.take(places), scores.take(places), said, top))
        rows, scores, times = rows.take(places), scores.take(places), times.take(places)
    # A row may be listed once for each term that it has.
    order = np.lexsort((rows, times, scores))[: -top * len(text.lists) - 1 : -1]
    best = dict(zip(rows.take(order).tolist(), scores.take(order).tolist(), strict=True))
    return list(best)[:top], list(best.values())[:top]


def _once_each(rows: Array, scratch: Array) -> Array:
    """One of the places of each row."""
    places, noted = np.arange(len(rows), dtype=np.int32), scratch.view(np.int32)
    noted[rows] = places
    once: Array = (noted.take(rows) == places).nonzero()[0]
    return once


def _contenders(
    matcher: Matcher, text: TextMatch, allowed: Array | None, top: int, aside: float
) -> tuple[Array, Array]:
    """The rows that may be among the best whatever their age, with their scores before it.

    Most matches have only the commonest terms, and those seldom lift a fact to the top by
    themselves. So they are put aside, and only looked up for the rows that the rarer terms found.
    """
    lists, filling = _rarer_lists(text, allowed, top, aside)
    rows, scores, most_from_priors = _add_up(matcher, text, lists)
    if filling is None:
        return rows, scores
    floor = highest(scores[filling], top) * (1 - recency.RECENCY)
    most_aside = text.most(len(lists))
    if most_aside and floor <= most_aside + most_from_priors:
        return _contenders(matcher, text, allowed, top, 0)
    places = (scores >= floor - most_aside).nonzero()[0]
    rows, scores = rows.take(places), scores.take(places)
    return rows, (scores + text.scores(rows, len(lists)) if most_aside else scores)


def _rarer_lists(
    text: TextMatch, allowed: Array | None, top: int, aside: float
) -> tuple[list[Array], slice | None]:
    """The allowed entries of the terms not put aside, and where the first `top` or more lie."""
    lists: list[Array] = []
    filling, start, spare = None, 0, 0.0
    for entries, weight in zip(text.lists, text.weights, strict=True):
        if len(entries) >= _LONG and text.most(len(lists)) < spare:
            break
        if allowed is not None:
            entries = entries.compress(allowed.take(entries >> ROW_SHIFT))
        lists.append(entries)
        if filling is None and len(entries) >= top:
            filling, spare = slice(start, start + len(entries)), aside * weight
        start += len(entries)
    return lists, filling


def _add_up(matcher: Matcher, text: TextMatch, lists: list[Array]) -> tuple[Array, Array, float]:
    """The row of each entry, that row's score by these lists, and the most that priors can add."""
    table = weights.PLAIN_TEXT_ONLY
    rows = np.concatenate(lists)
    codes = rows & CODE_MASK
    rows >>= ROW_SHIFT
    shares = np.array(text.weights[: len(lists)], np.float32).repeat(list(map(len, lists)))
    shares *= text.saturation.take(codes)
    sums = matcher.index.scratch
    # In a conversation a match is a way to the turns around it, whose own traits will count.
    if matcher.index.has_threads:
        most, signals = 0.0, matcher.named(rows)
    else:
        most, signals = table["substance"], matcher.asked_for(rows)
    sums[rows] = _substance(most).take(codes)
    np.add.at(sums, rows, shares)
    scores = sums.take(rows)
    for name, signal in signals.items():
        scores = scores + table[name] * signal
        most += table[name]
    return rows, scores, most


@lru_cache(maxsize=2)
def _substance(weight: float) -> Array:
    """By the code of an entry, which ends in the fact's length as its shape does."""
    table: Array = (weight * np.resize(SUBSTANCE, len(CODES))).astype(np.float32)
    return table
