"""What a statement answers, and that as JSON. The OpenAPI and MCP schemas derive from these types.

In JSON, a field that is at its default is left out.
"""

from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from ._facts import Body
from .models import _ALWAYS, Brief, Description, Hit, Similar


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
class Briefed:
    results: Brief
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
    similar: Annotated[list[Similar], Meta(description="If asked for.")] = field(
        default_factory=list
    )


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


Answer = Recalled | Briefed | Described | Remembered | Forgotten


def to_json(value: Any) -> Any:
    kind: type = type(value)
    if not hasattr(kind, "__dataclass_fields__"):
        return list(map(to_json, value)) if kind is list else value
    defaults, nested = _layout(kind)
    body = {name: own for name, own in vars(value).items() if own != defaults[name]}
    for name in nested:
        if name in body:
            body[name] = to_json(body[name])
    return body


def from_json(body: Body) -> Answer:
    """Raises ValueError if it is no answer."""
    body = body | {"warnings": body.get("warnings") or []}
    if not isinstance(results := body.get("results"), dict):
        if "forgotten" in body:
            return msgspec.convert(body, Forgotten)
        return msgspec.convert(body, Remembered)
    if "facts" in results:
        return msgspec.convert(body, Described)
    if "text" in results:
        return msgspec.convert(body, Briefed)
    hits = results.get("hits") or []  # The Go server writes an empty list as null.
    return msgspec.convert(
        body | {"results": {"count": len(hits), **results, "hits": hits}}, Recalled
    )


@cache
def _layout(kind: type) -> tuple[dict[str, object], list[str]]:
    """The default of each field, and the fields that hold other dataclasses."""

    def holds_dataclass(annotation: object) -> bool:
        return is_dataclass(annotation) or any(map(holds_dataclass, get_args(annotation)))

    defaults = {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(kind)
    }
    return defaults, [f.name for f in fields(kind) if holds_dataclass(f.type)]


def schemas(*kinds: type, reference: str) -> dict[str, Body]:
    """JSON Schemas, by name, of these types and those within them, as `to_json` writes them."""
    found = msgspec.json.schema_components(kinds, ref_template=reference)[1]
    for schema in found.values():
        del schema["title"]
        for name, own in schema["properties"].items():
            if own.pop("default", MISSING) is None:  # Then it is left out, and is never null.
                if len(options := own.pop("anyOf")[:-1]) > 1:
                    options = [{"anyOf": options}]
                own |= options[0]
            if own.pop("always", False):
                schema["required"] = [*schema["required"], name]
    return found
