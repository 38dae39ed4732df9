"""The times that a question names in its own words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import islice
from typing import NamedTuple

from ... import _times
from . import words
from .doubts import is_time
from .patterns import WORD, Found, Language, languages
from .spans import DAY, Span, is_any_week, is_yearless, reach, spans

__all__ = ["Named", "Period", "asks_when", "read"]

Period = tuple[int, int]

_MOST_PERIODS = 32
# In each language. A text with more is a document, and its dates say little about what is wanted.
_MOST_EXPRESSIONS = 64
# Where "before March" starts.
_EARLIEST = _times.micros(datetime.min.replace(tzinfo=UTC))
# One character for one, so that places in the text hold. İ alone has a longer lower case.
_PLAIN = str.maketrans("İ’０１２３４５６７８９／", "i'0123456789/")
_UNPLAIN = re.compile("[İ’０-９／]")


class Named(NamedTuple):
    # Each is [start, end), in microseconds.
    periods: list[Period]
    # The text without its times and their little words.
    rest: str
    # Whether a day or month came with no year. Its periods are then one a year, latest past first.
    yearless: bool = False

    def looks_back(self, now: int) -> bool:
        """Whether it names a time, and that time is over."""
        meant = self.periods[: 1 if self.yearless else None]
        return bool(meant) and all(end <= now for _, end in meant)


def read(text: str, now: int, zone: tzinfo | None) -> Named:
    """A `zone` of None is the machine's, as it is for `datetime.astimezone`."""
    low = (text.translate(_PLAIN) if _UNPLAIN.search(text) else text).lower()
    if not (hinted := languages(low)):
        return Named([], text)
    periods: list[Period] = []
    kept, place, yearless = [], 0, False
    for first, last in _expressions(text, low, hinted):
        # No time is named by 十十 days ago, or by one that runs off the calendar.
        with suppress(ValueError, OverflowError, OSError):
            named, of_any_year = _periods(first, last, now, zone)
            if named:
                periods += named
                yearless |= of_any_year
                kept.append(text[place : _start(first)])
                place = (last or first).end
    if not periods:
        return Named([], text)
    rest = " ".join(" ".join([*kept, text[place:]]).split())
    return Named(list(dict.fromkeys(periods))[:_MOST_PERIODS], rest, yearless)


def asks_when(text: str) -> bool:
    low = text.lower().lstrip("¿")
    if _asking().search(low):
        return True
    return not low.isascii() and any(_asking_unspaced().findall(low))


@cache
def _asking() -> re.Pattern[str]:
    return re.compile(words.ASKS_WHEN)


@cache
def _asking_unspaced() -> re.Pattern[str]:
    no, yes = ("|".join(them.split()) for them in (words.NOT_WHEN, words.ASKS_WHEN_UNSPACED))
    return re.compile(f"{no}|({yes})".replace("_", " ?"))


def _expressions(
    text: str, low: str, hinted: list[Language]
) -> Iterator[tuple[Found, Found | None]]:
    """Each time in the text, or the two ends of a range, from left to right."""
    present = set(WORD.findall(low))
    readings: list[tuple[Found, Found | None]] = []
    for language in hinted:
        found = list(islice(language.find(low), _MOST_EXPRESSIONS))[::-1]
        while found:
            first = found.pop()
            if found and _is_range(first, found[-1], low):
                # "March to May" is a range, and "2000 to 2048" needs a word before it.
                opened = bool(first.roles) or "month" in first.fields
                if is_time(first, text, low, present, opened) and is_time(
                    found[-1], text, low, present, True
                ):
                    readings.append((first, found.pop()))
                    continue
            if is_time(first, text, low, present, False):
                readings.append((first, None))
    # Where languages read the same words, the one that reads the most is right.
    readings.sort(key=lambda ends: _start(ends[0]) - (ends[1] or ends[0]).end)
    taken: dict[tuple[int, int], tuple[Found, Found | None]] = {}
    for first, last in readings:
        end = (last or first).end
        if all(end <= other_start or other_end <= first.start for other_start, other_end in taken):
            taken[first.start, end] = first, last
    return (taken[place] for place in sorted(taken))


def _start(found: Found) -> int:
    """Outside a range, "to" and "and" belong to the rest of the question."""
    return found.core if found.roles and found.roles <= {"to", "and"} else found.start


def _is_range(first: Found, last: Found, low: str) -> bool:
    gap = low[first.end : last.start].strip()
    if gap in ("-", "–", "—", "~"):
        return True
    return not gap and (
        "to" in last.roles
        or ("and" in last.roles and "between" in first.roles | last.roles)
        or ("since" in first.roles and "until" in last.roles)
    )


def _periods(
    first: Found, last: Found | None, now: int, zone: tzinfo | None
) -> tuple[list[Period], bool]:
    """The periods, and whether they are one for each year."""

    def instant(wall: datetime) -> int:
        return _times.micros(wall.replace(tzinfo=zone) if zone else wall.astimezone())

    clock = _times.moment(now).astimezone(zone).replace(tzinfo=None)
    yearless = is_yearless(first) and (last is None or is_yearless(last))
    meant = spans(first, clock) if last is None else _between(first, last, clock)
    # "Before Tuesday's meeting" is mostly on Tuesday.
    roles = frozenset() if last or "owner" in first.fields else first.roles
    if length := reach(first):
        meant = [(a - length, a) if "before" in roles else (b, b + length) for a, b in meant]
    elif meant and not roles.isdisjoint(("since", "after", "before", "until")):
        start, end = map(instant, meant[0])
        if "before" in roles or "until" in roles:
            return [(_EARLIEST, start if "before" in roles else end)], False
        start = start if "since" in roles else end
        # What is said at this very instant counts too.
        return [(start, now + 1)] if start <= now else [], False
    return [(instant(start), instant(end)) for start, end in meant], yearless


def _between(first: Found, last: Found, clock: datetime) -> list[Span]:
    """An end that names no year, or no week, takes it from the other end."""
    if is_yearless(last) or is_any_week(last):
        ahead = DAY * (366 if is_yearless(last) else 7)
        return [
            (start, min(ends))
            for start, _ in spans(first, clock)
            if (ends := [end for _, end in spans(last, start + ahead) if end > start])
        ]
    floats = is_yearless(first) or is_any_week(first)
    return [
        (min(start, other), max(end, other_end))
        for other, end in spans(last, clock)[:1]
        for start, other_end in spans(first, end - DAY if floats else clock)[:1]
    ]
