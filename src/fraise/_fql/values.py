"""Read and write the value of a clause. Each reader raises ValueError saying what it accepts."""

import re
from datetime import UTC, datetime, timedelta

from .._core import limits
from .._core.facts import ID_PATTERN
from .grammar import Bounds, Clause, Time

UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}

_DURATION = re.compile(r"([0-9]{1,30})([smhdw])")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-([0-9]{2}))?")
_RFC_3339 = re.compile(
    _DATE.pattern + r"[Tt ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})"
)
_LONGEST_SECONDS = (limits.DURATION_DAYS + 1) * UNIT_SECONDS["d"] - 1
_DURATION_FORMS = f"a whole number and s, m, h, d or w (7d), up to {limits.DURATION_DAYS}d"
_TIME_FORMS = (
    f"a time ago as {_DURATION_FORMS}; a date as YYYY-MM-DD, YYYY-MM or YYYY; "
    "or a quoted RFC 3339 time with its zone ('2026-03-01T09:30:00Z')"
)


def read(clause: Clause, text: str, bounds: Bounds) -> object:
    match clause.kind:
        case "value":
            return _label(text)
        case "id":
            return _id(text)
        case "time":
            return _time(text)
        case "duration":
            return lifetime(text)
        case "number":
            configured = {"top": bounds.top, "depth": bounds.depth}
            return _number(text, clause.least, configured.get(clause.name, clause.most))
        case "parameter" | "graph":
            return text
        case "true":
            if text != "true":
                raise ValueError("only true")
            return True
        case "flag":
            if text not in ("true", "false"):
                raise ValueError("true or false")
            return text == "true"


def write(value: object) -> str:
    """Return the text that `read` reads back as this value."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        seconds = value // timedelta(seconds=1)
        unit = next(unit for unit, size in UNIT_SECONDS.items() if seconds % size == 0)
        return f"{seconds // UNIT_SECONDS[unit]}{unit}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _label(text: str) -> str:
    if not text.strip() or len(text) > limits.LABEL_CHARACTERS:
        raise ValueError(f"1 to {limits.LABEL_CHARACTERS} characters, not all blank")
    return text


def _id(text: str) -> str:
    if not ID_PATTERN.fullmatch(text):
        raise ValueError("the id of a fact as recall gives it: 10 characters of a-z and 2-7")
    return text


def _duration(text: str) -> timedelta | None:
    match = _DURATION.fullmatch(text)
    if not match or (seconds := int(match[1]) * UNIT_SECONDS[match[2]]) > _LONGEST_SECONDS:
        return None
    return timedelta(seconds=seconds)


def lifetime(text: str) -> timedelta:
    if not (duration := _duration(text)):
        raise ValueError(f"a duration of 1s or more: {_DURATION_FORMS}")
    return duration


def _time(text: str) -> Time:
    if (duration := _duration(text)) is not None:
        return duration
    try:
        if _DATE.fullmatch(text):
            return datetime.fromisoformat(text).replace(tzinfo=UTC)
        if partial := _YEAR_OR_MONTH.fullmatch(text):
            return datetime(int(partial[1]), int(partial[2] or 1), 1, tzinfo=UTC)
        if _RFC_3339.fullmatch(text):
            return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError(_TIME_FORMS)


def _number(text: str, low: int, high: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19 and low <= int(text) <= high):
        raise ValueError(f"a whole number from {low} to {high}")
    return int(text)
