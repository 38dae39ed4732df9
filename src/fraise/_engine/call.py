"""A query on its way through the engine: parsed, allowed, and with its parameters bound."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from .. import _checks, _times
from .._facts import Body, GraphName
from .._fql import Statement
from .._fql.grammar import Time
from .._store import Selector
from ..errors import FraiseAPIError

T = TypeVar("T")


class Call(msgspec.Struct, gc=False):
    query: str
    statement: Statement
    graph: GraphName
    now: int
    warnings: list[str]
    vector: bytes | None = None
    meta: dict[str, Any] | None = None

    def instant(self, when: Time | None) -> int | None:
        return None if when is None else _times.resolve(when, self.now)

    def selector(self) -> Selector:
        statement = self.statement
        return Selector(
            statement.text,
            _checks.anchor_names(statement.topics),
            _checks.anchor_names(statement.entities),
            statement.ids,
            statement.thread,
            statement.source,
            self.instant(statement.since),
            self.instant(statement.until),
        )

    def answer(self, body: Body) -> Body:
        if self.warnings:
            body["warnings"] = self.warnings
        return body


def bound(parameters: Mapping[str, Any] | None, name: str, check: Callable[[Any], T]) -> T:
    if parameters is None or name not in parameters:
        raise FraiseAPIError(
            400, f'${name[:80]} is not bound; send it as "parameters": {{"{name[:80]}": …}}'
        )
    try:
        return check(parameters[name])
    except ValueError as problem:
        raise FraiseAPIError(400, f"${name[:80]}: {problem}") from None
