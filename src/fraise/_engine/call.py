"""A statement on its way through the engine: checked, allowed, and with its parameters bound."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from .. import _fql
from .._core import checks, conditions, times
from .._core.config import Settings
from .._core.facts import Filter, GraphName, Request
from .._fql import Statement, Term
from .._fql.grammar import Time
from .._language import analyser
from ..errors import FraiseAPIError
from .access import Access

T = TypeVar("T")


class Call(msgspec.Struct, gc=False):
    statement: Statement
    # The statement's FQL, which warnings point into.
    text: str
    # The graphs that the statement reads, its own first. Each stored name maps to the name that the
    # caller used.
    graphs: dict[GraphName, GraphName]
    access: Access
    now: int
    settings: Settings
    warnings: list[str]
    # Where dates are read and shown. None is the machine's zone.
    zone: tzinfo | None = None
    vector: bytes | None = None
    meta: dict[str, Any] | None = None

    @property
    def graph(self) -> GraphName:
        return next(iter(self.graphs))

    @property
    def top(self) -> int:
        return self.statement.top or self.settings.default_top

    def searching(self, text: str, **clauses: Any) -> "Call":
        """Derive a recall of `text` in the same graphs."""
        recall = Statement("recall", terms=(Term(text, True),), also=self.statement.also, **clauses)
        return replace(self, statement=recall, warnings=[], vector=None, meta=None)

    def instant(self, when: Time | None) -> int | None:
        return None if when is None else times.resolve(when, self.now)

    def filter(self) -> Filter:
        """Make the filter of a statement that reads or erases, from the grammar's table.

        A filter that is not one of `Filter`'s fields compares the stored column of its own name.
        """
        fields: dict[str, Any] = {}
        tests: list[conditions.Condition] = []
        for clause, _ in self.statement.clauses():
            value = getattr(self.statement, clause.field)
            if clause.field in ("topics", "entities"):
                fields[clause.field] = checks.anchor_names(value)
            elif clause.field in Filter._fields:
                fields[clause.field] = self.instant(value) if clause.kind == "time" else value
            elif clause.filter and clause.kind == "value":
                tests.append(conditions.equal(conditions.Field(clause.field), value))
        tests += conditions.of_meta(self.meta or {})
        return Filter(self.statement.text, conditions=tuple(tests), **fields)


def prepare(
    request: Request, access: Access, default: GraphName, settings: Settings, now: int
) -> Call:
    """Parse a request, and check that it is allowed. `default` is its graph if it names none."""
    bounds = _fql.Bounds(settings.num_graphs, settings.max_top, settings.max_depth)
    statement, warnings = _fql.parse(request.query, bounds, analyser.is_stop_word)
    graph = checked_graph(default, settings) if statement.graph is None else statement.graph
    graphs = {access.check(graph, statement.writes, statement.erases): graph}
    graphs |= {access.check(other): other for other in statement.also}
    call = Call(statement, request.query, graphs, access, now, settings, warnings)
    try:
        call.zone = times.zone(request.timezone or settings.timezone)
    except ValueError as accepted:
        raise FraiseAPIError(400, f"timezone takes {accepted}") from None
    _check_window(call)
    if statement.vec is not None:
        check = partial(checks.checked_vector, longest=settings.max_vector_dimension)
        call.vector = _bound(request.parameters, statement.vec, check)
    if statement.meta is not None and statement.verb == "remember":
        call.meta = _bound(request.parameters, statement.meta, checks.checked_meta)
    elif statement.meta is not None:
        call.meta = _bound(request.parameters, statement.meta, _checked_conditions)
        call.warnings += conditions.warnings(call.meta)
        if statement.all and statement.verb == "forget" and not call.meta:
            raise FraiseAPIError(
                400, "meta: is empty, so it would narrow nothing; give it a key, or leave it out"
            )
    return call


def _checked_conditions(given: object) -> dict[str, Any]:
    meta = checks.checked_meta(given)
    list(conditions.of_meta(meta))
    return meta


def checked_graph(graph: GraphName, settings: Settings) -> GraphName:
    try:
        return checks.checked_graph(graph, settings.num_graphs)
    except ValueError as problem:
        raise FraiseAPIError(400, str(problem)) from None


def _check_window(call: Call) -> None:
    since, until = call.instant(call.statement.since), call.instant(call.statement.until)
    if since is None or until is None or since < until:
        return
    if since == until:
        problem, repair = "is the same instant as until:", "make until: later, as it is exclusive"
    else:
        problem, repair = "is later than until:", "swap them"
    call.warnings.append(f"since: {problem}, so no fact can match; {repair}")


def _bound(parameters: Mapping[str, Any] | None, name: str, check: Callable[[Any], T]) -> T:
    if parameters is None or name not in parameters:
        raise FraiseAPIError(
            400, f'${name[:80]} is not bound; send it as "parameters": {{"{name[:80]}": …}}'
        )
    try:
        return check(parameters[name])
    except ValueError as problem:
        raise FraiseAPIError(400, f"${name[:80]}: {problem}") from None
