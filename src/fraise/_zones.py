"""Time zones, by the names that callers give them."""

import os
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

_ACCEPTED = "an IANA name such as Pacific/Auckland, or an offset such as +13:00"
_LONGEST = 64


def checked(name: object) -> str:
    """Raises ValueError saying what is accepted."""
    if not isinstance(name, str) or len(name) > _LONGEST or _find(name) is None:
        raise ValueError(f"{_ACCEPTED}, not {repr(name)[:_LONGEST]}")
    return name


def zone(name: str) -> tzinfo | None:
    """With no name it is the machine's, which `datetime` knows as None."""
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
