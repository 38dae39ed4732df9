"""Turn Python arguments into a statement. Values are never spliced into text, so they stay data."""

import json
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar, copy_context
from datetime import UTC, date, datetime, timedelta
from numbers import Integral
from typing import Any, TypeVar, cast

from .._core import checks, limits, times
from .._core.facts import LONE_SURROGATE, GraphName
from .._core.strings import both_ends
from .._fql import CLAUSES, VERBS, Statement, Term, needs_quotes
from ..constants import KEYWORDS, MAX_GRAPH
from ..errors import FraiseQueryError, FraiseWarning

# An instant, a day (from UTC midnight), a time ago, or FQL's spelling of any of them.
When = datetime | date | timedelta | str
# Given as `since`, this selects every fact.
EVER = timedelta(days=limits.DURATION_DAYS)

T = TypeVar("T")

# These keys may give a message's role or type, and a message of an unspoken kind is never stored.
_KINDS = ("role", "speaker", "sender", "from", "type")
_UNSPOKEN = re.compile(r"(?i)system|developer|tool|function|reasoning|\w+_call(_output)?")
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


def collecting_warnings(call: Callable[[], T], noted: list[str]) -> T:
    """Make the call, and append its warnings to `noted` instead of issuing them."""

    def in_own_context() -> T:
        _held.set(noted)
        return call()

    # A copy of the context is used, because an interrupt could keep the variable from being reset.
    return copy_context().run(in_own_context)


def deferring_warnings(call: Callable[[], T]) -> T:
    """Make the call, and issue its warnings only once it has ended."""
    noted: list[str] = []
    try:
        return collecting_warnings(call, noted)
    finally:
        for message in noted:
            warn(message)


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "fraise":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FraiseWarning, stacklevel=level)


def statement(
    verb: str, graph: GraphName | None, clauses: Mapping[str, Any], **fields: Any
) -> Statement:
    """Build a statement. `clauses` are by field name, and None is one that was not given."""
    for name, value in clauses.items():
        if value is not None:
            fields[name] = _READERS[name](value, name)
    built = Statement(verb, graph=None if graph is None else graph_name(graph), **fields)
    if verb == "recall" and not built.asks:
        raise FraiseQueryError(
            "a recall needs keywords, a query, a vector, or a scope such as topics= or all=True"
        )
    return built


def fields_of(verb: str) -> list[str]:
    """List the verb's clauses that are plain keyword arguments in Python."""
    return [CLAUSES[name].field for name in VERBS[verb].clauses if CLAUSES[name].field in _READERS]


def terms(keywords: Iterable[str], query: str | None) -> tuple[Term, ...]:
    found = [] if query is None else [Term(text(query, "query"), True)]
    for keyword in keywords:
        found.append(Term(text(keyword, "a keyword"), needs_quotes(keyword)))
        if keyword.lower() in KEYWORDS:
            warn(f"{keyword!r} is a reserved word of FQL, and was searched for as plain text")
    return tuple(found)


def question(query: object) -> tuple[Term, ...]:
    """Return the terms of a brief's question, which may be any text, however short or long."""
    if query is None or (isinstance(query, str) and not query.strip()):
        return ()
    ends = both_ends(text(query, "query"), limits.QUESTION_END_CHARACTERS)
    return (Term(LONE_SURROGATE.sub(" ", ends), True),)


def graph_name(graph: object) -> GraphName:
    if isinstance(graph, str):
        return text(graph, "graph")
    if (
        isinstance(graph, bool)
        or not isinstance(graph, Integral)
        or not 0 <= int(graph) <= MAX_GRAPH
    ):
        raise FraiseQueryError(f"graph takes a name, or a number from 0 to {MAX_GRAPH}: {graph!r}")
    return int(graph)


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise FraiseQueryError(f"{name} takes a string, not {type(value).__name__}")
    if not value or value.isspace():
        raise FraiseQueryError(f"{name} is empty; give it some text, or leave it out")
    return value


def texts(values: object, name: str) -> tuple[str, ...]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise FraiseQueryError(f"{name} takes a list of strings; write {name}=[{values!r:.60}]")
    return tuple([text(value, f"an item of {name}") for value in values])


def messages(values: object) -> list[Any]:
    """Convert messages, which may be or hold an SDK's objects, to plain JSON."""
    is_one = isinstance(values, str | bytes | Mapping) or hasattr(values, "model_dump")
    if is_one or not isinstance(values, Iterable):
        raise FraiseQueryError(
            'add takes a list of messages, such as [{"role": "user", "content": "Hi"}]; '
            "to store a plain fact, use remember"
        )
    try:
        sent = json.dumps(list(values), default=_as_json, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise FraiseQueryError(f"messages are dicts of JSON or an SDK's objects: {error}") from None
    plain = json.loads(LONE_SURROGATE.sub("\ufffd", sent))
    return [_spoken(one) if isinstance(one, dict) else one for one in plain]


def _spoken(message: dict[str, Any]) -> dict[str, Any]:
    """Drop what is never stored, since it could take a body past the server's limit."""
    if _UNSPOKEN.fullmatch(str(next(filter(None, map(message.get, _KINDS)), ""))):
        return {"role": "tool"}  # An error names a message by its index, which must not shift.
    for name in ("content", "parts"):
        if isinstance(parts := message.get(name), list):
            message[name] = [p for p in parts if not isinstance(p, dict) or p.get("text")]
    return message | {"tool_calls": None, "function_call": None, "additional_kwargs": None}


def _as_json(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, date):
        return value.isoformat()
    return dict(value) if isinstance(value, Mapping) else vars(value)


def meta(value: object) -> dict[str, Any] | None:
    try:
        plain = dict(value) if isinstance(value, Mapping) else value
        return None if value is None else checks.checked_meta(plain)
    except ValueError as problem:
        raise FraiseQueryError(str(problem)) from None


def numbers(vector: Any) -> list[float]:
    try:
        return vector.tolist() if hasattr(vector, "tolist") else list(map(float, vector))
    except (TypeError, ValueError, OverflowError):
        raise FraiseQueryError("a vector is a sequence of numbers") from None


def _number(value: object, name: str) -> int:
    least = CLAUSES[name].least
    if isinstance(value, bool) or not isinstance(value, int | Integral) or int(value) < least:
        raise FraiseQueryError(f"{name} takes a whole number from {least}, not {value!r}")
    return int(value)


def _duration(value: object, name: str) -> timedelta | str:
    if isinstance(value, str):
        return text(value, name)
    if not isinstance(value, timedelta) or value < timedelta():
        raise FraiseQueryError(f"{name} takes a timedelta that is not negative, or text like '7d'")
    return timedelta(seconds=math.ceil(min(value, timedelta(days=999_999)).total_seconds()))


def _time(value: object, name: str) -> datetime | timedelta | str:
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise FraiseQueryError(
                f"{name} has no time zone, so it could be any of several instants; give it "
                "tzinfo=UTC, or call .astimezone() if it is local time"
            )
        try:
            return value.astimezone(UTC)
        except OverflowError:
            raise FraiseQueryError(f"{name} is outside the years 1 to 9999 in UTC") from None
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, timedelta | str):
        raise FraiseQueryError(
            f"{name} takes a datetime, a date, a timedelta (ago), or text like '7d' or '2026-03-01'"
        )
    return _duration(value, name)


def _flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise FraiseQueryError(f"{name} takes True or False, not {value!r:.60}")
    return value


def _true(value: object, name: str) -> bool | None:
    return _flag(value, name) or None


def _graphs(values: object, name: str) -> tuple[GraphName, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(map(graph_name, cast("Iterable[object]", values) if several else [values]))


def _ids(values: object, name: str) -> tuple[str, ...]:
    return (text(values, name),) if isinstance(values, str) else texts(values, name)


_BY_KIND = {
    "value": text,
    "id": text,
    "time": _time,
    "duration": _duration,
    "number": _number,
    "flag": _flag,
    "true": _true,
}
_READERS: dict[str, Callable[[Any, str], object]] = {
    clause.field: texts if clause.repeats else _BY_KIND[clause.kind]
    for clause in CLAUSES.values()
    if clause.kind in _BY_KIND
} | {"replaces": _ids, "also": _graphs}


def timezone(name: str | None) -> str:
    try:
        return "" if name is None else times.checked(name)
    except ValueError as accepted:
        raise FraiseQueryError(f"timezone takes {accepted}") from None
