"""The one table of verbs and clauses, and the statement that a query becomes."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec

from .._core import limits
from .._core.facts import GraphName
from ..constants import MAX_DEPTH, MAX_GRAPH

Kind = Literal["value", "id", "time", "duration", "number", "parameter", "true", "flag", "graph"]
Time = datetime | timedelta


class Clause(NamedTuple):
    name: str
    # The field of a Statement, and the keyword argument in Python.
    field: str
    kind: Kind
    example: str
    meaning: str
    repeats: bool = False
    # Every verb that reads or erases accepts the filters. A forget needs at least one that
    # "selects", so that a filter such as since: cannot erase most of a graph by accident.
    filter: Literal["selects", "narrows", None] = None
    # A number must lie in this range. The settings decide the most for top: and depth:.
    least: int = 0
    most: int = 10**18 - 1


class Verb(NamedTuple):
    name: str
    clauses: tuple[str, ...]
    example: str
    meaning: str
    writes: bool = False


CLAUSES = {
    clause.name: clause
    for clause in (
        Clause("topic", "topics", "value", "billing", "what a fact is about", True, "selects"),
        Clause("entity", "entities", "value", "acme", "who or what a fact names", True, "selects"),
        Clause("id", "ids", "id", "k3x7q2m5ab", "a fact and its earlier versions", True, "selects"),
        Clause("key", "key", "value", "plan", "a name with one current fact", filter="selects"),
        Clause(
            "thread",
            "thread",
            "value",
            "standup",
            "the conversation that a turn is in",
            filter="selects",
        ),
        Clause("source", "source", "value", "notes.md", "where a fact came from", filter="selects"),
        Clause("author", "author", "value", "noor", "the API key that wrote it", filter="narrows"),
        Clause("said", "said", "time", "2026-03-01", "when it was said or happened"),
        Clause("since", "since", "time", "7d", "said at or after this time", filter="narrows"),
        Clause("until", "until", "time", "2026-03-01", "said before this time", filter="narrows"),
        Clause("asof", "asof", "time", "2026-03-01", "answer from the facts current then"),
        Clause(
            "replaces", "replaces", "id", "k3x7q2m5ab", "a fact that this supersedes", repeats=True
        ),
        Clause("pin", "pin", "flag", "true", "a standing rule, which every brief includes"),
        Clause("ttl", "ttl", "duration", "30d", "forget it this long after the write"),
        Clause("top", "top", "number", "5", "the most results to return", least=1),
        Clause("depth", "depth", "number", "1", "also reach facts with shared topics or entities"),
        Clause(
            "budget",
            "budget",
            "number",
            "500",
            "the most tokens of text to return",
            least=1,
            most=limits.BUDGET_TOKENS,
        ),
        Clause(
            "around",
            "around",
            "number",
            "2",
            "also the turns before and after each hit",
            most=limits.AROUND,
        ),
        Clause("also", "also", "graph", "me", "another graph to read", repeats=True),
        Clause("after", "after", "id", "k3x7q2m5ab", "continue a listing from this hit"),
        Clause(
            "meta",
            "meta",
            "parameter",
            "$m",
            "a JSON object kept with the fact, or sought in it",
            filter="narrows",
        ),
        Clause("vec", "vec", "parameter", "$v", "a vector of your own"),
        Clause("all", "all", "true", "true", "everything in the graph"),
    )
}

_FILING = ("topic", "entity", "key", "said", "thread", "source")
FILTERS = [clause for clause in CLAUSES.values() if clause.filter]
_SCOPE = tuple(clause.name for clause in FILTERS)
_READING = (*_SCOPE, "pin", "asof")

VERBS = {
    verb.name: verb
    for verb in (
        Verb(
            "remember",
            (*_FILING, "replaces", "pin", "ttl", "meta", "vec"),
            "remember 'acme moved to annual billing' topic:billing entity:acme",
            "store a fact",
            writes=True,
        ),
        Verb(
            "recall",
            (*_READING, "top", "depth", "budget", "around", "also", "after", "vec", "all"),
            "recall billing entity:acme since:30d top:5",
            "find facts, best first",
        ),
        Verb(
            "brief",
            (*_READING, "budget", "also"),
            "brief 'how does acme pay?' budget:500",
            "write what is known as text for a prompt",
        ),
        Verb("forget", (*_SCOPE, "all"), "forget id:k3x7q2m5ab", "erase facts", writes=True),
        Verb("describe", (*_SCOPE, "top"), "describe", "count facts, topics, entities and threads"),
    )
}

EXPLAINABLE = ("recall", "forget")
SEARCHING = ("recall", "brief")
_CLAUSES_OF = {verb.name: [CLAUSES[name] for name in verb.clauses] for verb in VERBS.values()}


class Bounds(NamedTuple):
    """The configurable ranges that a statement is held to."""

    graphs: int = MAX_GRAPH + 1
    top: int = 1000
    depth: int = MAX_DEPTH


class Term(msgspec.Struct, frozen=True, gc=False):
    text: str
    quoted: bool


class Statement(msgspec.Struct, gc=False):
    """One parsed query. `vec` and `meta` hold parameter names, and anchors are as written."""

    verb: str
    explain: bool = False
    graph: GraphName | None = None
    text: str | None = None
    terms: tuple[Term, ...] = ()
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    thread: str | None = None
    source: str | None = None
    key: str | None = None
    author: str | None = None
    said: Time | None = None
    since: Time | None = None
    until: Time | None = None
    asof: Time | None = None
    replaces: tuple[str, ...] = ()
    pin: bool | None = None
    ttl: timedelta | None = None
    top: int | None = None
    depth: int | None = None
    budget: int | None = None
    around: int | None = None
    also: tuple[GraphName, ...] = ()
    after: str | None = None
    meta: str | None = None
    vec: str | None = None
    all: bool | None = None

    def clauses(self) -> list[tuple[Clause, tuple[object, ...]]]:
        """Return each clause that the statement has, with its values."""
        return [
            (clause, value if clause.repeats else (value,))
            for clause in _CLAUSES_OF[self.verb]
            if (value := getattr(self, clause.field)) not in (None, ())
        ]

    @property
    def wording(self) -> str:
        return " ".join([term.text for term in self.terms])

    @property
    def searches(self) -> bool:
        """Whether there is anything to rank by. Without that, a recall is a listing."""
        return bool(self.terms or self.vec)

    @property
    def writes(self) -> bool:
        return VERBS[self.verb].writes and not self.explain

    @property
    def erases(self) -> bool:
        """Whether the statement erases facts, either now or when a ttl ends."""
        return self.writes and (self.verb == "forget" or self.ttl is not None)

    @property
    def selects(self) -> bool:
        """Whether the statement has a filter that is enough for a forget."""
        return any(clause.filter == "selects" for clause, _ in self.clauses())

    @property
    def scoped(self) -> bool:
        """Whether the statement has any filter."""
        return self.pin is not None or any(clause.filter for clause, _ in self.clauses())

    @property
    def asks(self) -> bool:
        """Whether a recall says which facts it wants."""
        return bool(self.searches or self.all or self.scoped or self.asof is not None)

    @property
    def erases_graph(self) -> bool:
        return self.verb == "forget" and bool(self.all) and not self.scoped
