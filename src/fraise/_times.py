"""Instants as the store keeps them: whole microseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

import msgspec

SECOND = 1_000_000
DAY = 86_400 * SECOND
NEVER = 1 << 62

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
    """The date of a timestamp for a reader in `zone`, which is the machine's by default."""
    # A date with no time is stored as midnight UTC, and is the same date everywhere.
    if not stamp or stamp.endswith("T00:00:00Z"):
        return (stamp or "")[:10]
    try:
        return read_stamp(stamp).astimezone(zone).date().isoformat()
    except (OverflowError, ValueError, OSError):  # The platform's calendar does not reach it.
        return stamp[:10]


def read_stamp(text: str | None) -> datetime:
    """Stamps do not sort as text, since a whole second has no fraction."""
    return datetime.fromisoformat(text) if text else _EPOCH


def resolve(when: datetime | timedelta, clock: int) -> int:
    """The instant that an FQL time means: a duration counts back from `clock`."""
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
