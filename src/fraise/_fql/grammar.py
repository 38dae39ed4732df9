"""The one table of verbs and clauses, and the statement that a query becomes."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec

from .._core.facts import GraphName
from ..constants import MAX_DEPTH, MAX_GRAPH

Kind = Literal["value", "id", "time", "duration", "number", "parameter", "true", "flag", "graph"]
Time = datetime | timedelta


class Clause(NamedTuple):
    name: str
    field: str
    kind: Kind
    example: str
    meaning: str
    repeats: bool = False


class Verb(NamedTuple):
    name: str
    clauses: tuple[str, ...]
    example: str
    meaning: str
    writes: bool = False


CLAUSES = {
    clause.name: clause
    for clause in (
        Clause("topic", "topics", "value", "billing", "what a fact is about", repeats=True),
        Clause("entity", "entities", "value", "acme", "who or what a fact names", repeats=True),
        Clause("id", "ids", "id", "k3x7q2m5ab", "a fact and its earlier versions", repeats=True),
        Clause("thread", "thread", "value", "standup", "the conversation that a turn is in"),
        Clause("source", "source", "value", "notes.md", "where a fact came from"),
        Clause("said", "said", "time", "2026-03-01", "when it was said or happened"),
        Clause("since", "since", "time", "7d", "said at or after this time"),
        Clause("until", "until", "time", "2026-03-01", "said before this time"),
        Clause("asof", "asof", "time", "2026-03-01", "answer from the facts current then"),
        Clause(
            "replaces", "replaces", "id", "k3x7q2m5ab", "a fact that this supersedes", repeats=True
        ),
        Clause("pin", "pin", "flag", "true", "a standing rule, which every brief includes"),
        Clause("ttl", "ttl", "duration", "30d", "forget it this long after the write"),
        Clause("top", "top", "number", "5", "the most results to return"),
        Clause("depth", "depth", "number", "1", "also reach facts with shared topics or entities"),
        Clause("budget", "budget", "number", "500", "the most tokens of text to return"),
        Clause("around", "around", "number", "2", "also the turns before and after each hit"),
        Clause("also", "also", "graph", "me", "another graph to read", repeats=True),
        Clause("after", "after", "id", "k3x7q2m5ab", "continue a listing from this hit"),
        Clause(
            "meta", "meta", "parameter", "$m", "a JSON object kept with the fact, or sought in it"
        ),
        Clause("vec", "vec", "parameter", "$v", "a vector of your own"),
        Clause("all", "all", "true", "true", "everything in the graph"),
    )
}

_FILING = ("topic", "entity", "said", "thread", "source")
_SCOPE = ("topic", "entity", "id", "thread", "source", "since", "until", "meta")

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
            (*_SCOPE, "pin", "asof", "top", "depth", "budget", "around", "also", "after", "vec"),
            "recall billing entity:acme since:30d top:5",
            "find facts, best first",
        ),
        Verb(
            "brief",
            ("budget", "also"),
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
        """Each clause that it has, with its values."""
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
        """Whether it has anything to rank by. A recall that has not is a listing."""
        return bool(self.terms or self.vec)

    @property
    def writes(self) -> bool:
        return VERBS[self.verb].writes and not self.explain

    @property
    def erases(self) -> bool:
        """Now, or when a ttl ends."""
        return self.writes and (self.verb == "forget" or self.ttl is not None)

    @property
    def selects(self) -> bool:
        """Whether it names facts by something other than time."""
        return bool(self.topics or self.entities or self.ids or self.thread or self.source)

    @property
    def scoped(self) -> bool:
        narrowing = (self.since, self.until, self.meta, self.pin)
        return self.selects or any(clause is not None for clause in narrowing)
