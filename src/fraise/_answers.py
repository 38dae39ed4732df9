"""What a statement answers, and that as JSON. The OpenAPI and MCP schemas derive from these types.

In JSON, a field that is at its default is left out.
"""

from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ._facts import Body
from .models import _ALWAYS, Description, Hit


@dataclass
class Hits:
    count: int
    hits: list[Hit]
    truncated: Annotated[bool, Meta(description="A budget or a limit left hits out.")] = False
    degraded: Annotated[str | None, Meta(description="Why the model could not help.")] = None
    background: Annotated[float | None, Meta(description="With explain recall.")] = None
    total: Annotated[int | None, Meta(description="How many explain forget would erase.")] = None


@dataclass
class Recalled:
    results: Hits
    warnings: list[str] = field(default_factory=list)


@dataclass
class Described:
    results: Description
    warnings: list[str] = field(default_factory=list)


@dataclass
class Remembered:
    status: Literal["ok"]
    # The Go server gives neither.
    id: Annotated[str, _ALWAYS] = ""
    created: Annotated[bool | None, _ALWAYS] = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Forgotten:
    status: Literal["ok"]
    forgotten: int
    warnings: list[str] = field(default_factory=list)


@dataclass
class Written:
    status: Literal["ok"]
    results: list[Remembered | Forgotten]
    warnings: list[str] = field(default_factory=list)


Answer = Recalled | Described | Remembered | Forgotten


def to_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(to_json, value))
    kind: type = type(value)
    if (defaults := _defaults(kind)) is None:
        return value
    return {name: to_json(own) for name, own in vars(value).items() if own != defaults[name]}


def from_json(body: Body) -> Answer:
    """Raises ValueError if it is no answer."""
    body = body | {"warnings": body.get("warnings") or []}
    if not isinstance(results := body.get("results"), dict):
        if "forgotten" in body:
            return msgspec.convert(body, Forgotten)
        return msgspec.convert(body, Remembered)
    if "facts" in results:
        return msgspec.convert(body, Described)
    hits = results.get("hits") or []  # The Go server writes an empty list as null.
    return msgspec.convert(
        body | {"results": {"count": len(hits), **results, "hits": hits}}, Recalled
    )


@cache
def _defaults(kind: type) -> dict[str, object] | None:
    if not is_dataclass(kind):
        return None
    return {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(kind)
    }


def schemas(*kinds: type, reference: str) -> dict[str, Body]:
    """JSON Schemas, by name, of these types and those within them, as `to_json` writes them."""
    found = msgspec.json.schema_components(kinds, ref_template=reference)[1]
    for schema in found.values():
        del schema["title"]
        for name, own in schema["properties"].items():
            if own.pop("default", MISSING) is None:  # Then it is left out, and is never null.
                own |= own.pop("anyOf")[0]
            if own.pop("always", False):
                schema["required"] = [*schema["required"], name]
    return found
