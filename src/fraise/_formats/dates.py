"""Read dates as people and spreadsheets write them. A time with no zone is UTC."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

from .._times import DAY, SECOND, micros

# Spreadsheets count days from 30 December 1899.
_SERIAL_OF_1970 = 25_569
_EMPTY = {"", "-", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "unknown"}

# English, German, French and Spanish, without accents. A month goes by any unambiguous start.
_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar fevrier febrero",
    "march marz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august aout agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember decembre diciembre",
)
# Only abbreviations with one meaning: CST, IST and BST each have several.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_CLOCK = re.compile(
    r"""(?:(?<=\d)t|(?<![\d:]))(?P<hour>\d\d?)
    (?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?=\s*[ap]\.?m\b))
    \s*(?:(?P<half>[ap])\.?m\b\.?)?
    \s*(?P<zone>[a-z]{1,4}\b)?
    \s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?
    (?:\s*\([a-z ]+\))?""",
    re.VERBOSE,
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|at|de|um)\b"
    r"|(?<=\d)(?:st|nd|rd|th|er)\b"
)
_PARTS = re.compile(r"\d+|[a-z]+")


class Dates:
    """The dates of one file, which all put the day and month in one order.

    `scout` looks through the whole file for a date that settles the order, and is called at most
    once: when 03/04/2025 comes before any such date.
    """

    def __init__(self, order: str | None, scout: Callable[[], str | None] | None = None) -> None:
        self.order = order
        self._told = order is not None
        self._scout = scout

    def read(self, value: object) -> int | None:
        """The instant, or None for an empty value. Raises ValueError."""
        text = "" if value is None else str(value).strip()
        if text.lower() in _EMPTY:
            return None
        try:
            return self._instant(text)
        except _Ambiguous as problem:
            raise ValueError(f'the date "{text}" {problem}') from None
        except (ValueError, OverflowError, KeyError):
            raise ValueError(
                f'"{text[:60]}" is not a date; write it like 2025-03-25 or 2025-03-25T14:30:00Z'
            ) from None

    def _instant(self, text: str) -> int:
        if _ISO.match(text):
            try:
                moment = datetime.fromisoformat(text)
                return micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
            except ValueError:
                pass
        if len(text) > 100:
            raise ValueError(text)
        text = unicodedata.normalize("NFKD", text.lower())
        text = re.sub("[\u0300-\u036f]", "", text).replace("\u2212", "-")
        if _NUMBER.fullmatch(text):
            return _from_number(text.replace(",", "."))
        clock = _CLOCK.search(text)
        day = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
        midnight = datetime(*self._day(day), tzinfo=UTC)
        return micros(_at(midnight, clock) if clock else midnight)

    def _day(self, text: str) -> tuple[int, int, int]:
        parts = _PARTS.findall(_FILLER.sub(" ", text))
        numbers = [part for part in parts if part.isdigit()]
        if names := [part for part in parts if not part.isdigit()]:
            (name,) = names
            if len(numbers) == 1 and len(numbers[0]) == 4:
                numbers.append("1")
            day, year = reversed(numbers) if numbers and len(numbers[0]) == 4 else numbers
            return _year(year), _month(name), int(day)
        if len(numbers) == 2 and len(numbers[0]) == 4:
            numbers.append("1")
        first, second, third = numbers
        if len(first) == 4 or self.order == "ymd":
            return _year(first), int(second), int(third)
        if self._day_is_first(int(first), int(second), dotted=f"{first}." in text):
            return _year(third), int(second), int(first)
        return _year(third), int(first), int(second)

    def _day_is_first(self, first: int, second: int, *, dotted: bool) -> bool:
        if first == second or min(first, second) > 12 or max(first, second) > 31:
            return True
        if dotted and not self._told:
            return True
        evident = "dmy" if first > 12 else "mdy" if second > 12 else None
        if self.order is None and evident is None and self._scout:
            self.order, self._scout = self._scout(), None
        self.order = self.order or evident
        if self.order is None:
            raise _Ambiguous(
                "could have the day or the month first; say which with --date-order dmy or "
                "--date-order mdy"
            )
        if evident not in (None, self.order):
            others = "--date-order says" if self._told else "other dates in the file are"
            raise _Ambiguous(f"is in the order {evident}, but {others} {self.order}; correct it")
        return self.order == "dmy"


class _Ambiguous(Exception):
    pass


def _from_number(text: str) -> int:
    """A year, a spreadsheet's day number, 20250325, or seconds (or finer) since 1970."""
    whole, _, fraction = text.partition(".")
    if len(whole) == 4 and 1900 <= int(whole) <= 2200 and not fraction.strip("0"):
        return micros(datetime(int(whole), 1, 1, tzinfo=UTC))
    if len(whole) == 5 and 20_000 <= int(whole) <= 80_000:
        return round((float(text) - _SERIAL_OF_1970) * (DAY // SECOND)) * SECOND
    if len(whole) in (8, 14) and not fraction:
        return micros(datetime.strptime(whole.ljust(14, "0") + "Z", "%Y%m%d%H%M%S%z"))
    places = {9: 6, 10: 6, 12: 3, 13: 3, 15: 0, 16: 0, 18: -3, 19: -3}[len(whole)]
    return int((whole + fraction + "000000")[: len(whole) + places])


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 69 else 1900)
    if len(digits) != 4:
        raise ValueError(digits)
    return int(digits)


def _month(name: str) -> int:
    (month,) = (
        number
        for number, names in enumerate(_MONTH_NAMES, 1)
        if len(name) >= 3 and f" {name}" in f" {names}"
    )
    return month


def _at(midnight: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    offset = timedelta(hours=_ZONE_HOURS[clock["zone"] or "z"])
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
    return midnight.replace(
        hour=hour,
        minute=int(clock["minute"] or 0),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=timezone(-offset if clock["sign"] == "-" else offset),
    )
