"""What the engine answers, in process and over HTTP. The OpenAPI and MCP schemas derive from it."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ..models import _ALWAYS, Brief, Description, GraphStats, Hit, Similar
from .facts import Body, GraphName


class _Body(msgspec.Struct, omit_defaults=True):
    pass


class Hits(_Body):
    count: int
    hits: list[Hit]
    truncated: Annotated[bool, Meta(description="A budget or a limit left hits out.")] = False
    degraded: Annotated[str | None, Meta(description="Why the model could not help.")] = None
    background: Annotated[float | None, Meta(description="With explain recall.")] = None
    total: Annotated[int | None, Meta(description="How many explain forget would erase.")] = None


class Recalled(_Body):
    results: Hits
    warnings: list[str] = []
    caller: Annotated[str | None, Meta(description="The name of the API key that asked.")] = None


class Briefed(_Body):
    results: Brief
    warnings: list[str] = []


class Described(_Body):
    results: Description
    warnings: list[str] = []


class Remembered(_Body):
    status: Literal["ok"]
    # The Go server gives neither of these two.
    id: Annotated[str, _ALWAYS] = ""
    created: Annotated[bool | None, _ALWAYS] = None
    warnings: list[str] = []
    similar: Annotated[list[Similar], Meta(description="If asked for.")] = []


class Forgotten(_Body):
    status: Literal["ok"]
    forgotten: int
    warnings: list[str] = []


Answer = Recalled | Briefed | Described | Remembered | Forgotten


class Written(_Body):
    """The answer to a batch."""

    status: Literal["ok"]
    results: list[Remembered | Forgotten]
    warnings: list[str] = []


class Added(_Body):
    status: Literal["ok"]
    ids: Annotated[list[str], Meta(description="The ids of the turns that were new.")]


class Stats(_Body):
    graphs: list[GraphStats]


class GraphSize(_Body):
    id: GraphName
    # Earlier versions count too.
    facts: int
    # When the last fact was stored. This is given only in a list that is ordered by it.
    written: str | None = None


class Graphs(_Body):
    """One page of the list of graphs."""

    graphs: list[GraphSize]
    truncated: bool = False


class Loaded(NamedTuple):
    """How many facts an import has stored so far, and how many it has passed over."""

    stored: int
    # The facts that the graph had already.
    skipped: int
    # The facts that were left out because they had been forgotten.
    forgotten: int = 0


def decode(body: Body) -> Answer:
    """Convert the JSON of any statement's answer. Raises ValueError if it is no answer."""
    body = _without_nulls(body)
    if not isinstance(results := body.get("results"), dict):
        return (
            msgspec.convert(body, Forgotten)
            if "forgotten" in body
            else msgspec.convert(body, Remembered)
        )
    if "facts" in results:
        return msgspec.convert(body, Described)
    if "text" in results:
        return msgspec.convert(body, Briefed)
    hits = results.get("hits") or []
    if isinstance(hits, list):
        hits = [_without_nulls(hit) if isinstance(hit, dict) else hit for hit in hits]
    return msgspec.convert(
        body | {"results": {"count": len(hits), **results, "hits": hits}}, Recalled
    )


def _without_nulls(body: Body) -> Body:
    """Drop the null members, since the Go server writes an empty list as null."""
    return {name: value for name, value in body.items() if value is not None}


def schemas(*kinds: type, reference: str) -> dict[str, Body]:
    """Return the JSON Schemas, by name, of these types and of the types that they contain."""
    found: dict[str, Any] = msgspec.json.schema_components(kinds, ref_template=reference)[1]
    for schema in found.values():
        del schema["title"]
        for name, own in schema["properties"].items():
            if own.pop("default", True) is None:  # Then it is left out, and is never null.
                if len(options := own.pop("anyOf")[:-1]) > 1:
                    options = [{"anyOf": options}]
                own |= options[0]
            if own.pop("always", False):
                schema["required"] = [*schema["required"], name]
    return found
