"""What the Python API returns. In JSON, a field that is at its default is left out."""

from collections.abc import Iterator, Sequence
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
    "ThreadTally",
    "Turn",
]

# In the schemas, this marks a field that Fraise always sends, though the Go server may not.
_ALWAYS = msgspec.Meta(extra_json_schema={"always": True})


class _Result(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Contribution(_Result, frozen=True):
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


class Turn(_Result, frozen=True):
    """A turn that stands beside a hit. It has a hit's fields, but no score."""

    value: str
    timestamp: str
    id: str
    thread: str
    place: int
    topics: list[str] = []
    entities: list[str] = []
    source: str | None = None
    meta: dict[str, Any] | None = None
    pinned: bool = False
    graph: int | str | None = None
    author: str | None = None
    expires: str | None = None


class Hit(_Result, frozen=True):
    """A recalled fact. `timestamp` is when it was said, in RFC 3339."""

    value: str
    score: float
    timestamp: Annotated[str | None, _ALWAYS] = None
    contributions: list[Contribution] = []
    id: Annotated[str, _ALWAYS] = ""
    topics: list[str] = []
    entities: list[str] = []
    thread: str | None = None
    source: str | None = None
    meta: dict[str, Any] | None = None
    replaced_by: str | None = None
    # A turn's position in its thread.
    place: int | None = None
    pinned: bool = False
    # The id of a later fact of its graph that may outdate it.
    newer: str | None = None
    # With `also`: the graph that it is from.
    graph: int | str | None = None
    # With `around`: the turns on each side of it, in their order. JSON leaves out the default,
    # but has the empty list of a side with no turns.
    before: Sequence[Turn] = ()
    after: Sequence[Turn] = ()
    # The fact's `key:`. A graph has one current fact for each key.
    key: str | None = None
    # The name of the API key that wrote it.
    author: str | None = None
    # When a ttl or a retention policy erases it, in RFC 3339.
    expires: str | None = None


class RecallResult(_Result, frozen=True):
    """Hits, best first. The result iterates over them, and is false when there are none."""

    count: int
    hits: list[Hit]
    warnings: list[str] = []
    # Whether the graph holds nothing at all, as against nothing that matches.
    empty: bool = False
    # From `explain`: the baseline match rate for spreading activation.
    background: float | None = None
    # Whether a budget, or a listing's `top`, left hits out.
    truncated: bool = False
    # Why the built-in model could not help, when it should have.
    degraded: str | None = None

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, position: int) -> Hit:
        return self.hits[position]


class Brief(_Result, frozen=True):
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


class Similar(_Result, frozen=True):
    """A current fact that a new one may have made stale. A long `value` is cut short."""

    id: str
    value: str
    timestamp: str


class StoredId(str):
    """The id that `remember` returns when asked for `similar` facts, with those, closest first."""

    similar: Sequence[Similar] = ()


class Tally(_Result, frozen=True):
    """A topic or entity, and how many facts it has."""

    value: str
    facts: int


class ThreadTally(Tally, frozen=True):
    """A thread and its count of turns, with its title and when the last of them was said."""

    title: Annotated[str, _ALWAYS] = ""
    last: Annotated[str, _ALWAYS] = ""


class Description(_Result, frozen=True):
    """What a graph holds: its most used anchors, and its latest threads.

    `pending` facts are waiting for the built-in model.
    """

    facts: int
    pending: int
    start: str | None
    end: str | None
    topics: list[Tally]
    entities: list[Tally]
    threads: list[ThreadTally]
    # If this is the default graph and it is empty: the first few that hold facts.
    graphs: list[int | str] = []


class GraphStats(_Result, frozen=True, rename={"vertices": "order", "edges": "size"}):
    """A numbered graph's size. Vertices are facts and anchors, and edges the links between them."""

    id: int
    vertices: int
    edges: int
    nodes: int
    vectors: int
    forest_entries: int
    relevance: str | None = None
