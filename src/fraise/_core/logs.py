"""Format logs for standard error. They never hold a fact, a query or a key."""

import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime

from .config import Settings
from .strings import plain


class _Formatter(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._json = settings.log_format == "json"
        self._timed = not settings.log_disable_timestamp

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {}
        if self._timed:
            when = datetime.fromtimestamp(record.created, UTC)
            entry["time"] = when.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        entry["level"] = record.levelname.replace("WARNING", "WARN")
        entry["msg"] = record.getMessage().strip()
        details: dict[str, object] = dict(getattr(record, "details", {}))
        if record.exc_info and record.exc_info[0]:
            # The exception's message may quote a fact, so only its type and stack are logged.
            frames = traceback.extract_tb(record.exc_info[2])
            details["error"] = record.exc_info[0].__name__
            details["stack"] = " > ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)
        if self._json:
            return json.dumps(entry | details)
        pairs = [f"{name}={_field_value(value)}" for name, value in details.items()]
        return " ".join([*map(str, entry.values()), *pairs])


def _field_value(value: object) -> str:
    """Quote a value if need be, so that a graph's name cannot forge another field or line."""
    text = str(value)
    return (
        text if re.fullmatch(r"[\w./@+-]+", text) else plain(json.dumps(text, ensure_ascii=False))
    )


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(settings))
    # Libraries log the data that passes through them, so only their errors are kept.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    for name in ("fraise", "fraise.erasures"):
        logging.getLogger(name).setLevel(settings.log_level)
