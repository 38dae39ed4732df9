"""What the Python API returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

__all__ = [
    "Brief",
    "Contribution",
    "Description",
    "GraphStats",
    "Hit",
    "RecallResult",
    "Similar",
    "StoredId",
    "Tally",
    "Turn",
]

# In the schemas, marks a field that Fraise always sends, though the Go server may not.
_ALWAYS = msgspec.Meta(extra_json_schema={"always": True})


@dataclass(frozen=True)
class Contribution:
    """One part of a hit's score. The parts sum to the score, and some are negative."""

    source: str
    score: float
    # The hit's place, from 0, by this part alone.
    rank: int
    # For `graph`, how many matches the anchor gathered; otherwise 1.
    count: int
    # For `graph` and `anchor`: the anchor, and how many facts it has.
    via: str | None = None
    degree: int | None = None
    named: bool = False

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Contribution":
        return msgspec.convert(data, cls)


@dataclass(frozen=True)
class Turn:
    """A turn that stands beside a hit. It has a hit's fields, but no score."""

    value: str
    timestamp: str
    id: str
    thread: str
    place: int
    topics: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    source: str | None = None
    meta: dict[str, Any] | None = None
    pinned: bool = False
    graph: int | str | None = None


@dataclass(frozen=True)
class Hit:
    """A recalled fact. `timestamp` is when it was said, in RFC 3339."""

    value: str
    score: float
    timestamp: Annotated[str | None, _ALWAYS] = None
    contributions: list[Contribution] = field(default_factory=list)
    id: Annotated[str, _ALWAYS] = ""
    topics: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    thread: str | None = None
    source: str | None = None
    meta: dict[str, Any] | None = None
    replaced_by: str | None = None
    # Of a turn. It rises along the thread.
    place: int | None = None
    pinned: bool = False
    # The id of a later fact of its graph that may outdate it.
    newer: str | None = None
    # With `also`: the graph that it is from.
    graph: int | str | None = None
    # With `around`: the turns on each side of it, in their order.
    before: Sequence[Turn] = ()
    after: Sequence[Turn] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Hit":
        return msgspec.convert(data | {"contributions": data.get("contributions") or []}, cls)


_HITS = list[Hit]


@dataclass(frozen=True)
class RecallResult:
    """Hits, best first. It iterates over them, and is false when there are none."""

    count: int
    hits: list[Hit]
    warnings: list[str] = field(default_factory=list)
    # Whether the graph holds nothing at all, as against nothing that matches.
    empty: bool = False
    # From `explain`: the rate that an anchor must beat to lend to its facts.
    background: float | None = None
    # Whether a budget, or a listing's `top`, left hits out.
    truncated: bool = False
    # Why the built-in model could not help, when it should have.
    degraded: str | None = None

    @classmethod
    def from_json(
        cls,
        results: dict[str, Any],
        warnings: Sequence[str] | None = None,
        *,
        empty: bool = False,
        explain: bool = False,
    ) -> "RecallResult":
        hits = msgspec.convert(results.get("hits") or [], _HITS)
        return cls(
            results.get("count", len(hits)),
            hits,
            list(warnings or ()),
            empty,
            float(results.get("background", 0)) if explain else None,
            results.get("truncated", False),
            results.get("degraded"),
        )

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, position: int) -> Hit:
        return self.hits[position]


@dataclass(frozen=True)
class Brief:
    """Text for a prompt, which is also its `str()`, and the facts in it. False if it is empty."""

    text: str
    count: int
    hits: list[Hit]
    # Whether the budget left something out.
    truncated: bool = False
    # Why the built-in model could not help, when it should have.
    degraded: str | None = None

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True)
class Similar:
    """A current fact that a new one may have made stale. A long `value` is cut short."""

    id: str
    value: str
    timestamp: str


class StoredId(str):
    """The id that `remember` returns when asked for `similar` facts, with those, closest first."""

    similar: Sequence[Similar] = ()


@dataclass(frozen=True)
class Tally:
    """A topic, entity or thread, and how many facts it has."""

    value: str
    facts: int


@dataclass(frozen=True)
class Description:
    """What a graph holds, most used first. `pending` facts are waiting for the built-in model."""

    facts: int
    pending: int
    start: str | None
    end: str | None
    topics: list[Tally]
    entities: list[Tally]
    threads: list[Tally]
    # If this is the default graph and it is empty: the first few that hold facts.
    graphs: list[int | str] = field(default_factory=list)

    @classmethod
    def from_json(cls, results: dict[str, Any]) -> "Description":
        return msgspec.convert(results, cls)


@dataclass(frozen=True)
class GraphStats:
    """A numbered graph's size. Vertices are facts and anchors, and edges the links between them."""

    id: int
    vertices: int
    edges: int
    nodes: int
    vectors: int
    forest_entries: int
    relevance: str | None = None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "GraphStats":
        return msgspec.convert(data | {"vertices": data["order"], "edges": data["size"]}, cls)
