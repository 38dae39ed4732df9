"""Instants as the store keeps them: whole microseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta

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
    """RFC 3339, in UTC."""
    # Three times as quick as isoformat, and every hit needs one.
    text: str = msgspec.to_builtins(_EPOCH + _MICROSECOND * instant)
    return text


def read_stamp(text: str | None) -> datetime:
    """Stamps do not sort as text, since a whole second has no fraction."""
    return datetime.fromisoformat(text) if text else _EPOCH


def resolve(when: datetime | timedelta, clock: int) -> int:
    """The instant that an FQL time means: a duration counts back from `clock`."""
    return micros(when) if isinstance(when, datetime) else clock - span(when)
