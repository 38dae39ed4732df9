"""Read dates as people and spreadsheets write them. A time with no zone is UTC."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from .._core.times import DAY, SECOND, micros

# Spreadsheets count days from 30 December 1899.
_SERIAL_OF_1970 = 25_569
_EMPTY = {"", "-", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "unknown"}
_LONGEST_DATE = 100
# With all of its languages, dateparser takes seconds to refuse a text.
_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs ru uk tr ja zh ko"

_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_NUMERIC_DAY = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_NUMERIC_MONTH = re.compile(r"(\d{4})\D{1,2}(\d\d?)\D?")
_NAMED_MONTH = re.compile(r"\D+\d{4}|\d{4}\D+")
_CLOCK = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
# Each of these names several zones, and dateparser would pick one.
_AMBIGUOUS_ZONE = re.compile(r"\b(?:CST|CDT|IST|BST|AST)\b", re.IGNORECASE)
_ANY_DAY = datetime(2001, 1, 1, tzinfo=UTC)

# The order, "dmy" or "mdy", of a file's dates that have dots (key True) and of its others (False).
Orders = dict[bool, str]


class AmbiguousDate(ValueError):
    """The date is valid, but the order of its day and month is in doubt."""


class Dates:
    """Reads the dates of one file, which are expected to put the day and month in one order.

    `look_ahead` reads the whole file and returns the orders that its dates show. It is called at
    most once, when a date such as 03/04/2025 comes before any date that settles the order.
    """

    def __init__(self, order: str | None, look_ahead: Callable[[], Orders] | None = None) -> None:
        self.orders: Orders = {}
        self._given, self._look_ahead = order, look_ahead

    def read(self, value: object) -> int | None:
        """Return the instant, or None for an empty value. Raises ValueError."""
        text = "" if value is None else str(value).strip()
        if text.lower() in _EMPTY:
            return None
        try:
            return self._instant(text)
        except AmbiguousDate as problem:
            raise AmbiguousDate(f'the date "{text}" {problem}') from None
        except (ValueError, OverflowError, LookupError):
            raise ValueError(
                f'"{text[:60]}" is not a date; write it like 2025-03-25 or 2025-03-25T14:30:00Z'
            ) from None

    def _instant(self, text: str) -> int:
        if _ISO.match(text):
            with suppress(ValueError):
                moment = datetime.fromisoformat(text)
                return micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        if len(text) > _LONGEST_DATE or _AMBIGUOUS_ZONE.search(text):
            raise ValueError(text)
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
        if _NUMBER.fullmatch(text):
            return _from_number(text.replace(",", "."))
        if month := _NUMERIC_MONTH.fullmatch(text):
            return micros(datetime(int(month[1]), int(month[2]), 1, tzinfo=UTC))
        # dateparser would guess the order of a numeric day, so it gets a fixed day instead.
        if numeric := _NUMERIC_DAY.search(text):
            day, rest = self._day(numeric), _NUMERIC_DAY.sub(f"{_ANY_DAY:%Y-%m-%d}", text, 1)
            time_of_day = timedelta() if numeric[0] == text else _parsed(rest) - _ANY_DAY
            return micros(day + time_of_day)
        return micros(_parsed(f"1 {text}" if _NAMED_MONTH.fullmatch(text) else text))

    def _day(self, numeric: re.Match[str]) -> datetime:
        first, mark, second, third = numeric.groups()
        if len(first) == 4 or self._given == "ymd":
            year, month, day = first, second, third
        elif self._order(int(first), int(second), dotted=mark == ".") == "dmy":
            day, month, year = first, second, third
        else:
            month, day, year = first, second, third
        if len(year) == 2:
            year = ("20" if int(year) < 69 else "19") + year
        if len(year) != 4:
            raise ValueError(year)
        return datetime(int(year), int(month), int(day), tzinfo=UTC)

    def _order(self, first: int, second: int, *, dotted: bool) -> str:
        """Decide which of a date's first two numbers is the day."""
        if first == second or min(first, second) > 12 or max(first, second) > 31:
            return "dmy"  # Both orders give the same date, or neither gives one.
        evident = "dmy" if first > 12 else "mdy" if second > 12 else None
        if evident:
            self.orders.setdefault(dotted, evident)
        elif not self._given and dotted not in self.orders and self._look_ahead:
            self.orders, self._look_ahead = self._look_ahead(), None
        # Dates with dots are nearly always European.
        order = self._given or self.orders.get(dotted, "dmy" if dotted else None)
        if order is None:
            raise AmbiguousDate(
                "could have the day or the month first; say which with --date-order dmy or "
                "--date-order mdy"
            )
        if evident not in (None, order):
            others = "--date-order says" if self._given else "other dates in the file are"
            raise AmbiguousDate(f"is in the order {evident}, but {others} {order}; correct it")
        return order


def _from_number(text: str) -> int:
    """Read a year, a spreadsheet's day number, 20250325, or seconds (or finer) since 1970."""
    whole, _, fraction = text.partition(".")
    if len(whole) == 4 and 1900 <= int(whole) <= 2200 and not fraction.strip("0"):
        return micros(datetime(int(whole), 1, 1, tzinfo=UTC))
    if len(whole) == 5 and 20_000 <= int(whole) <= 80_000:
        return round((float(text) - _SERIAL_OF_1970) * (DAY // SECOND)) * SECOND
    if len(whole) in (8, 14) and not fraction:
        return micros(datetime.strptime(whole.ljust(14, "0") + "Z", "%Y%m%d%H%M%S%z"))
    # The number's length shows its unit. This many more digits turn it into microseconds.
    places = {9: 6, 10: 6, 12: 3, 13: 3, 15: 0, 16: 0, 18: -3, 19: -3}[len(whole)]
    return int((whole + fraction + "000000")[: len(whole) + places])


def _parsed(text: str) -> datetime:
    """Parse a date with dateparser, which takes milliseconds and so must not run for every row.

    The time is rounded down to 0, 1, 12 or 13 o'clock, which keeps the meaning of AM and PM. All
    the rows of a day then share a few cached results.
    """
    if not (clock := _CLOCK.search(text)):
        return _parsed_by_dateparser(text)
    hour, seconds = int(clock[1]), float((clock[3] or "0").replace(",", "."))
    rounded = max(one for one in (0, 1, 12, 13) if one <= hour)
    rest = timedelta(hours=hour - rounded, minutes=int(clock[2]), seconds=seconds)
    return _parsed_by_dateparser(_CLOCK.sub(f"{rounded:02}:00:00", text, 1)) + rest


@lru_cache(1 << 14)
def _parsed_by_dateparser(text: str) -> datetime:
    moment: datetime | None = _parser().get_date_data(text).date_obj
    if moment is None:
        raise ValueError(text)
    return moment


@cache
def _parser() -> Any:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    in_utc = {"TIMEZONE": "UTC", "RETURN_AS_TIMEZONE_AWARE": True}
    return DateDataParser(
        _LANGUAGES.split(),
        try_previous_locales=False,
        use_given_order=True,
        settings=settings | in_utc,
    )
