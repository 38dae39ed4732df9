"""Turn a date expression into intervals of local wall-clock time."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from . import words
from .patterns import Expression

# The datetimes are naive, so that a day runs from midnight to midnight even when clocks change.
Span = tuple[datetime, datetime]

DAY = timedelta(days=1)
# A day or month with no year gives an interval in each of this many past years.
_YEARS_BACK = 8
# The rough length of each unit, from `words.HOUR` to `words.WEEKEND`.
_LENGTHS = (DAY / 24, DAY, DAY * 7, DAY * 30, DAY * 91, DAY * 365, DAY * 7)
_MONTHS_IN = {words.MONTH: 1, words.QUARTER: 3, words.YEAR: 12}
# This morning, afternoon and evening, and last night, in hours from midnight.
_HOURS = ((0, 12), (12, 18), (18, 24), (-6, 6))
_DIGITS = str.maketrans("〇零一二两兩三几四五六七八九日天", "0012223345678977")


def is_yearless(found: Expression) -> bool:
    fields = found.fields.keys()
    return fields.isdisjoint(("year", "years", "which")) and not fields.isdisjoint(
        ("month", "first", "quarter", "half")
    )


def is_bare_weekday(found: Expression) -> bool:
    return "weekday" in found.fields and found.fields.keys().isdisjoint(("which", "week"))


def offset(found: Expression) -> timedelta | None:
    """Return the length of an offset such as "the week before" or "two days after"."""
    if (unit := found.fields.get("offset_unit")) is None:
        return None
    times = _number(found, found.fields.get("offset", "1"))
    return _LENGTHS[found.language.positions("units")[unit]] * times


def spans(found: Expression, now: datetime) -> list[Span]:
    """Return the possible intervals, likeliest first. An invalid date has none."""
    fields, positions = found.fields, found.language.positions
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if "hours" in fields:
        start, end = _HOURS[positions("hours")[fields["hours"]]]
        return [(today + timedelta(hours=start), today + timedelta(hours=end))]
    if "days" in fields:
        return [_calendar_unit(today, words.DAY, positions("days")[fields["days"]])]
    if "weekday" in fields:
        return _weekday(found, today)
    if "unit" in fields:
        return [_relative(found, now, today)]
    if "year" in fields:
        year = _number(found, fields["year"])
        return _in_year(found, year if year > 99 else year + (2000 if year < 70 else 1900))
    if word := fields.get("years"):
        back = positions("years").get(word, _steps_back(found, word))
        return _in_year(found, today.year - back)
    if (which := fields.get("which")) and not _steps_back(found, which):
        return _in_year(found, today.year)
    each = [span for back in range(_YEARS_BACK) for span in _in_year(found, today.year - back)]
    each.sort(key=lambda span: (span[0] <= now, span), reverse=True)
    return [span for span in each if span[1] <= now][:1] if which else each


def _number(found: Expression, word: str) -> int:
    if word in (counts := found.language.positions("counts")):
        return counts[word] + 1
    # Digits and Chinese numerals both go this way: 二十三 is 2 tens and 3.
    tens, ten, ones = word.translate(_DIGITS).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _steps_back(found: Expression, word: str) -> int:
    """Return 0 for a word like "this", 1 for "last", and 2 for "the one before last"."""
    if word in found.language.positions("this"):
        return 0
    return 2 if word in found.language.positions("before_last") else 1


def _months(year: int, first: int, count: int) -> Span:
    """Return the span of `count` months. `first` counts from 0, and may lie in another year."""
    start, end = (
        datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC).replace(tzinfo=None)
        for month in (first, first + count)
    )
    return start, end


def _calendar_unit(today: datetime, unit: int, back: int) -> Span:
    """Return the day, week or other unit that lies `back` units before the one with today."""
    if count := _MONTHS_IN.get(unit):
        return _months(today.year, ((today.month - 1) // count - back) * count, count)
    if unit == words.DAY:
        return today - DAY * back, today - DAY * (back - 1)
    monday = today - DAY * (today.weekday() + 7 * back)
    return monday + DAY * (5 if unit == words.WEEKEND else 0), monday + DAY * 7


def _weekday(found: Expression, today: datetime) -> list[Span]:
    fields = found.fields
    weekday = found.language.positions("weekdays").get(fields["weekday"])
    if weekday is None:
        weekday = _number(found, fields["weekday"]) - 1
    since, which = (today.weekday() - weekday) % 7, fields.get("which")
    if week := fields.get("week"):
        backs = [today.weekday() - weekday + 7 * _steps_back(found, week)]
    elif which:
        backs = [since or 7] if _steps_back(found, which) else [today.weekday() - weekday]
    else:
        backs = [since] if since else [0, 7]
    return [_calendar_unit(today, words.DAY, back) for back in backs]


def _relative(found: Expression, now: datetime, today: datetime) -> Span:
    fields, positions = found.fields, found.language.positions
    unit, which = positions("units")[fields["unit"]], fields.get("which")
    length = _LENGTHS[unit]
    if "ago" in fields or "ago_word" in fields:
        middle = now if unit == words.HOUR else today + DAY / 2
        middle -= length * _number(found, fields.get("ago", "1"))
        return middle - length / 2, middle + length / 2
    if unit == words.WEEKEND and "span" not in fields:
        # On a weekday, "the weekend" is the last one.
        back = _steps_back(found, which) if which else int(today.weekday() < 5)
        return _calendar_unit(today, unit, back)
    # "The past week" is the seven days up to today, but "last week" is a calendar week.
    rolling = which in positions("past") and which not in positions("this") | positions("last")
    if "span" in fields or rolling or unit == words.HOUR:
        length *= _number(found, fields.get("span", "1"))
        return (now - length, now) if unit == words.HOUR else (today - length, today + DAY)
    return _calendar_unit(today, unit, _steps_back(found, fields["which"]))


def _in_year(found: Expression, year: int) -> list[Span]:
    fields, positions = found.fields, found.language.positions
    for key, count in (("quarter", 3), ("half", 6)):
        if word := fields.get(key):
            place = (positions("ordinals") | positions("halves")).get(word)
            place = _number(found, word) - 1 if place is None else min(place, 12 // count - 1)
            return [_months(year, place * count, count)]
    if "first" in fields:  # These are the two numbers of a date such as 3/4.
        one, other = int(fields["first"]), int(fields["second"])
        readings = dict.fromkeys([(one, other), (other, one)])
        return [span for month, day in readings for span in _days(year, month, day, day)]
    if (word := fields.get("month")) is None:
        years = int(fields.get("last_year", year)) - year + 1
        return [_months(year, 0, 12 * years)] if years > 0 else []
    month = positions("months")[word] + 1 if word in positions("months") else _number(found, word)
    if day := fields.get("day") or fields.get("day_first"):
        first, last = _number(found, day), _number(found, fields.get("last_day", day))
        if last < first or (
            fields.get("joint") in positions("and") and "between" not in found.roles
        ):
            return _days(year, month, first, first) + _days(year, month, last, last)
        return _days(year, month, first, last)
    if not 1 <= month <= 12:
        return []
    start, end = _months(year, month - 1, 1)
    if "third" in fields:  # This is a third of a month, as in 3月上旬.
        third = positions("thirds")[fields["third"]]
        return [(start + DAY * 10 * third, end if third == 2 else start + DAY * 10 * (third + 1))]
    return [(start, end)]


def _days(year: int, month: int, first: int, last: int) -> list[Span]:
    with suppress(ValueError):
        start = datetime(year, month, first, tzinfo=UTC).replace(tzinfo=None)
        return [(start, start.replace(day=last) + DAY)]
    return []
