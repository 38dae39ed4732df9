"""Instants, which are stored as whole microseconds since 1970 in UTC, and time zones."""

import os
import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

import msgspec

SECOND = 1_000_000
DAY = 86_400 * SECOND
NEVER = 1 << 62
# Year 1 and the end of year 9999, which is what RFC 3339 can write.
EARLIEST, LATEST = -62_135_596_800_000_000, 253_402_300_799_999_999

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def span(duration: timedelta) -> int:
    return duration // _MICROSECOND


def moment(instant: int) -> datetime:
    return _EPOCH + _MICROSECOND * instant


def stamp(instant: int) -> str:
    """Write an instant as RFC 3339, in UTC."""
    text: str = msgspec.to_builtins(moment(instant))
    return text


def day(stamp: str | None, zone: tzinfo | None = None) -> str:
    """Return the date of a timestamp in `zone`, which is the machine's by default."""
    # A date with no time is stored as midnight UTC, and is the same date everywhere.
    if not stamp or stamp.endswith("T00:00:00Z"):
        return (stamp or "")[:10]
    try:
        return read_stamp(stamp).astimezone(zone).date().isoformat()
    except (OverflowError, ValueError, OSError):  # The platform's calendar does not reach it.
        return stamp[:10]


def read_stamp(text: str | None) -> datetime:
    """Parse a timestamp. Their texts cannot be sorted, since a whole second has no fraction."""
    return datetime.fromisoformat(text) if text else _EPOCH


def resolve(when: datetime | timedelta, clock: int) -> int:
    """Return the instant that an FQL time means. A duration counts back from `clock`."""
    return micros(when) if isinstance(when, datetime) else clock - span(when)


def readable(instant: int | None) -> str | None:
    """Format a time for a fact's text: the day in UTC, and the time unless it is midnight."""
    if instant is None:
        return None
    try:
        moment = datetime(1970, 1, 1) + timedelta(microseconds=instant)  # noqa: DTZ001
    except OverflowError:  # `checked_fact` refuses such a time.
        return None
    return moment.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")


_ACCEPTED = "an IANA name such as Pacific/Auckland, or an offset such as +13:00"
_LONGEST = 64


def checked(name: object) -> str:
    """Return the name of a time zone, or raise ValueError saying what is accepted."""
    if not isinstance(name, str) or len(name) > _LONGEST or _find(name) is None:
        raise ValueError(f"{_ACCEPTED}, not {repr(name)[:_LONGEST]}")
    return name


def zone(name: str) -> tzinfo | None:
    """Return the named time zone. With no name it is the machine's, which may be None."""
    # TZ is read here too, since Windows would take Pacific/Auckland for a zone named Pac.
    return _find(checked(name) if name else os.environ.get("TZ", "").removeprefix(":"))


def local_name() -> str:
    """Name this machine's zone for a server: by TZ if that is set, or else by today's offset."""
    name = os.environ.get("TZ", "").removeprefix(":")
    return name if _find(name) else datetime.now().astimezone().strftime("%z")[:5]


@lru_cache(maxsize=256)
def _find(name: str) -> tzinfo | None:
    if not name:
        return None
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"([+-])([01]?[0-9]|2[0-3])(?::?([0-5][0-9]))?", name):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    # The name becomes a path, and may come from a server's caller.
    if not re.fullmatch(r"[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*){0,2}", name, re.ASCII):
        return None
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
