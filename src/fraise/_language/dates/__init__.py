"""Find the dates and periods that a question mentions, such as "last Tuesday" or "in March".

`words` has each language's vocabulary, `patterns` finds expressions with it, and `spans` turns an
expression into calendar intervals. This module combines them into ranges and instants.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from ..._core import times
from . import words
from .patterns import WORD, Expression, Language, is_date, languages
from .spans import DAY, Span, is_bare_weekday, is_yearless, offset, spans

__all__ = ["Mentions", "Period", "asks_when", "read"]

Period = tuple[int, int]

_MAX_PERIODS = 32
# This limit is for each language. A text with more is a document, whose dates say little about what
# is wanted.
_MAX_EXPRESSIONS = 64
# The start of an open period such as "before March".
_EARLIEST = times.micros(datetime.min.replace(tzinfo=UTC))
# This maps one character to one, so that offsets stay valid. İ is here because it is the only
# letter whose lower case is longer.
_PLAIN = str.maketrans("İ’０１２３４５６７８９／", "i'0123456789/")


class Mentions(NamedTuple):
    """The periods that a text mentions."""

    # Each is [start, end), in microseconds.
    periods: list[Period]
    # The text without its date expressions and their prepositions.
    rest: str
    # Whether a day or month had no year. It then has a period in each of the last few years, with
    # the latest past one first.
    yearless: bool = False

    def looks_back(self, now: int) -> bool:
        """Return whether the text mentions a period, and that period has ended."""
        meant = self.periods[: 1 if self.yearless else None]
        return bool(meant) and all(end <= now for _, end in meant)


def read(text: str, now: int, zone: tzinfo | None) -> Mentions:
    """Find the text's periods, relative to `now`. A `zone` of None means the machine's zone."""
    low = text.translate(_PLAIN).lower()
    if not (candidates := languages(low)):
        return Mentions([], text)
    periods: list[Period] = []
    kept, place, yearless = [], 0, False
    for first, last in _expressions(text, low, candidates):
        # An invalid number such as 十十, or a date outside the calendar, gives no period.
        with suppress(ValueError, OverflowError, OSError):
            named, of_any_year = _periods(first, last, now, zone)
            if named:
                periods += named
                yearless |= of_any_year
                kept.append(text[place : _start(first)])
                place = (last or first).end
    if not periods:
        return Mentions([], text)
    rest = " ".join(" ".join([*kept, text[place:]]).split())
    return Mentions(list(dict.fromkeys(periods))[:_MAX_PERIODS], rest, yearless)


def asks_when(text: str) -> bool:
    """Return whether the text asks for a date or a duration."""
    low = text.lower().lstrip("¿")
    if re.search(words.ASKS_WHEN, low):
        return True
    # A look-alike matches first and captures nothing, which hides the question word inside it.
    look_alikes = "|".join(words.NOT_WHEN.split())
    asking = "|".join(words.ASKS_WHEN_UNSPACED.split())
    pattern = f"{look_alikes}|({asking})".replace("_", " ?")
    return not low.isascii() and any(re.findall(pattern, low))


def _expressions(
    text: str, low: str, candidates: list[Language]
) -> Iterator[tuple[Expression, Expression | None]]:
    """Yield (expression, None) for each date, or the two ends of a range, from left to right."""
    present = set(WORD.findall(low))
    readings: list[tuple[Expression, Expression | None]] = []
    for language in candidates:
        found = list(islice(language.find(low), _MAX_EXPRESSIONS))[::-1]
        while found:
            first = found.pop()
            # "March to May" is a range, but "2000 to 2048" is one only after a word like "from".
            opens_range = bool(first.roles) or "month" in first.fields
            if (
                found
                and _is_range(first, found[-1], low)
                and is_date(first, text, low, present, in_range=opens_range)
                and is_date(found[-1], text, low, present, in_range=True)
            ):
                readings.append((first, found.pop()))
            elif is_date(first, text, low, present, in_range=False):
                readings.append((first, None))
    # Where the matches of several languages overlap, the longest wins.
    readings.sort(key=lambda ends: _start(ends[0]) - (ends[1] or ends[0]).end)
    taken: dict[tuple[int, int], tuple[Expression, Expression | None]] = {}
    for first, last in readings:
        end = (last or first).end
        if all(end <= other_start or other_end <= first.start for other_start, other_end in taken):
            taken[first.start, end] = first, last
    return (taken[place] for place in sorted(taken))


def _start(found: Expression) -> int:
    """Return where the expression starts. Outside a range, a leading "to" or "and" is left out."""
    return found.date_start if found.roles and found.roles <= {"to", "and"} else found.start


def _is_range(first: Expression, last: Expression, low: str) -> bool:
    gap = low[first.end : last.start].strip()
    if gap in ("-", "–", "—", "~"):
        return True
    return not gap and (
        "to" in last.roles
        or ("and" in last.roles and "between" in first.roles | last.roles)
        or ("since" in first.roles and "until" in last.roles)
    )


def _periods(
    first: Expression, last: Expression | None, now: int, zone: tzinfo | None
) -> tuple[list[Period], bool]:
    """Return the periods of an expression or a range, and whether it has no year."""

    def instant(wall: datetime) -> int:
        return times.micros(wall.replace(tzinfo=zone) if zone else wall.astimezone())

    clock = times.moment(now).astimezone(zone).replace(tzinfo=None)
    yearless = is_yearless(first) and (last is None or is_yearless(last))
    meant = spans(first, clock) if last is None else _between(first, last, clock)
    # "Before Tuesday's meeting" usually means on Tuesday, so a possessive cancels the role.
    roles = frozenset() if last or "possessive" in first.fields else first.roles
    if length := offset(first):
        meant = [(a - length, a) if "before" in roles else (b, b + length) for a, b in meant]
    elif meant and not roles.isdisjoint(("since", "after", "before", "until")):
        start, end = map(instant, meant[0])
        if "before" in roles or "until" in roles:
            return [(_EARLIEST, start if "before" in roles else end)], False
        start = start if "since" in roles else end
        # The period includes the present instant.
        return [(start, now + 1)] if start <= now else [], False
    return [(instant(start), instant(end)) for start, end in meant], yearless


def _between(first: Expression, last: Expression, clock: datetime) -> list[Span]:
    """Return the spans of a range. An end with no year or week takes it from the other end."""
    if is_yearless(last) or is_bare_weekday(last):
        ahead = DAY * (366 if is_yearless(last) else 7)
        return [
            (start, min(ends))
            for start, _ in spans(first, clock)
            if (ends := [end for _, end in spans(last, start + ahead) if end > start])
        ]
    is_relative = is_yearless(first) or is_bare_weekday(first)
    return [
        (min(start, other), max(end, other_end))
        for other, end in spans(last, clock)[:1]
        for start, other_end in spans(first, end - DAY if is_relative else clock)[:1]
    ]
