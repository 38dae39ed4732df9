"""The times that a query names in its own words."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from .. import _times

Period = tuple[int, int]

_MOST_PERIODS = 32
# A month with no year is taken as that month of each of these many years.
_YEARS_BACK = 8

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_MONTH = "|".join([*_MONTH_NAMES.split(), "sept", *_MONTHS])
_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d"
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_UNIT = "|".join(_UNIT_DAYS)
_COUNTS = {word: n for n, word in enumerate(("one", "two", "three", "four", "five", "six"), 1)}
_COUNT = "|".join([r"\d{1,3}", "a", *_COUNTS])
# Far cheaper than the full pattern, and most queries stop here.
_HINT = re.compile(rf"\d\d|day|week|month|year|\b(?:{_MONTH})\b")
_ASKS_WHEN = re.compile(r"(?i)^when\b|\b(?:how long|(?:what|which) (?:year|month|date|day|time))\b")
_TIME = re.compile(
    rf"""\b(?:
        (?P<iso_year>{_YEAR})-(?P<iso_month>[01]\d)(?:-(?P<iso_day>[0-3]\d))?
      | (?:(?P<lead>in|during|of|since|last|this|early|late|mid)[\s-]+)?
        (?:(?P<day_before>{_DAY})(?:st|nd|rd|th)?\s+(?:of\s+)?)?
        (?P<month>{_MONTH})\b\.?
        (?:\s+(?P<day_after>{_DAY})(?:st|nd|rd|th)?\b)?
        (?:(?:,\s*|\s+(?:of\s+)?)(?P<year>{_YEAR}))?
      | (?:in|during|of|spring|summer|autumn|fall|winter)\s+(?P<whole_year>{_YEAR})(?!-\d)
      | (?P<near_day>today|yesterday)
      | (?P<which>this|last|past)\s+(?:(?P<span>{_COUNT})\s+)?(?P<unit>{_UNIT})s?
      | (?P<ago>{_COUNT})\s+(?P<ago_unit>{_UNIT})s?\s+ago
    )\b""",
    re.VERBOSE | re.ASCII,
)


def periods(text: str, now: int) -> list[Period]:
    """The periods, each [start, end), that the query names."""
    text = text.lower()
    if not _HINT.search(text):
        return []
    today = _times.moment(now).replace(hour=0, minute=0, second=0, microsecond=0)
    found: list[Period] = []
    for match in _TIME.finditer(text):
        try:
            found += [(_times.micros(a), _times.micros(b)) for a, b in _read(match, today)]
        except (ValueError, OverflowError):
            continue  # 31 February names no time.
    return found[:_MOST_PERIODS]


def asks_when(text: str) -> bool:
    return _ASKS_WHEN.search(text) is not None


def _read(match: re.Match[str], today: datetime) -> Iterator[tuple[datetime, datetime]]:
    if match["iso_year"]:
        yield _calendar(int(match["iso_year"]), int(match["iso_month"]), match["iso_day"])
    elif match["month"]:
        month, day = _MONTHS[match["month"][:3]], match["day_before"] or match["day_after"]
        if match["year"]:
            yield _calendar(int(match["year"]), month, day)
        elif day or match["lead"]:  # Alone, "may" and "march" are more often just words.
            years = range(today.year, today.year - _YEARS_BACK, -1)
            leap_day = (month, day) == (2, "29")
            yield from (
                _calendar(y, month, day) for y in years if calendar.isleap(y) or not leap_day
            )
    elif match["whole_year"]:
        yield _calendar(int(match["whole_year"]), None, None)
    elif match["near_day"]:
        start = today - timedelta(days=match["near_day"] == "yesterday")
        yield start, start + timedelta(days=1)
    elif match["ago"]:
        unit = timedelta(days=_UNIT_DAYS[match["ago_unit"]])
        middle = today + timedelta(hours=12) - unit * _count(match["ago"])
        yield middle - unit / 2, middle + unit / 2
    elif match["span"] or match["which"] == "past":
        days = _UNIT_DAYS[match["unit"]] * _count(match["span"] or "one")
        yield today - timedelta(days=days), today + timedelta(days=1)
    else:
        this = _containing(today, match["unit"])
        last = match["which"] == "last"
        yield _containing(this[0] - timedelta(days=1), match["unit"]) if last else this


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS.get(word, 1)


def _containing(day: datetime, unit: str) -> tuple[datetime, datetime]:
    if unit == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=7)
    month = None if unit == "year" else day.month
    return _calendar(day.year, month, str(day.day) if unit == "day" else None)


def _calendar(year: int, month: int | None, day: str | None) -> tuple[datetime, datetime]:
    if month is None:
        return datetime(year, 1, 1, tzinfo=UTC), datetime(year + 1, 1, 1, tzinfo=UTC)
    start = datetime(year, month, int(day or 1), tzinfo=UTC)
    return start, start + timedelta(days=1 if day else calendar.monthrange(year, month)[1])
