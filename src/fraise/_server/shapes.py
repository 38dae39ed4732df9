"""JSON Schemas of what the HTTP API takes and gives. Answers may gain fields, so none is closed."""

from .. import _limits
from .._facts import ID_PATTERN, Body
from .._fql import VERBS

TEXT = {"type": "string"}
COUNT = {"type": "integer", "minimum": 0}
_NUMBER = {"type": "number"}
_FLAG = {"type": "boolean"}
_TIME = {"type": "string", "format": "date-time"}
_ID = {"type": "string", "pattern": f"^{ID_PATTERN.pattern}$"}
_OK = {"const": "ok"}


def named(name: str) -> Body:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(items: Body) -> Body:
    return {"type": "array", "items": items}


def _object(required: Body, **optional: Body) -> Body:
    return {"type": "object", "required": list(required), "properties": required | optional}


def _meaning(schema: Body, description: str) -> Body:
    return schema | {"description": description}


_WARNINGS = _list(TEXT)
_TALLIES = _list(_object({"value": TEXT, "facts": COUNT}))
_TIME_OR_NULL = _TIME | {"type": ["string", "null"]}
_CENSUS = ("id", "order", "size", "nodes", "vectors", "forest_entries")

SCHEMAS: Body = {
    "Query": _object(
        {
            "query": _meaning(TEXT, "One FQL statement.")
            | {"examples": [verb.example for verb in VERBS.values()]}
        },
        parameters=_meaning(
            {"type": ["object", "null"]}, "Values for vec:$NAME (numbers) and meta:$NAME (JSON)."
        ),
    ),
    "Batch": _object({"queries": _list(named("Query")) | {"maxItems": _limits.BATCH}}),
    "Error": _object({"error": _meaning(TEXT, "The cause, and the repair.")}),
    "Health": _object(
        {
            "status": _OK,
            "version": _meaning(TEXT, "The protocol's level."),
            "server": TEXT,
            "embedder": {"enum": ["ready", "loading", "off", "failed"]},
        }
    ),
    "Remembered": _object({"status": _OK, "id": _ID, "created": _FLAG}, warnings=_WARNINGS),
    "Forgotten": _object({"status": _OK, "forgotten": COUNT}, warnings=_WARNINGS),
    "Written": _object(
        {"status": _OK, "results": _list({"oneOf": [named("Remembered"), named("Forgotten")]})},
        warnings=_WARNINGS,
    ),
    "Recalled": _object(
        {
            "results": _object(
                {"count": COUNT, "hits": _list(named("Hit"))},
                truncated=_meaning(_FLAG, "A budget, or a listing's top, left hits out."),
                degraded=_meaning(TEXT, "Why the built-in model could not help."),
                background=_meaning(_NUMBER, "With explain recall."),
                total=_meaning(COUNT, "With explain forget: how many would be erased."),
            )
        },
        warnings=_WARNINGS,
    ),
    "Hit": _object(
        {"id": _ID, "value": TEXT, "timestamp": _TIME, "score": _NUMBER | {"exclusiveMinimum": 0}},
        topics=_list(TEXT),
        entities=_list(TEXT),
        thread=TEXT,
        source=TEXT,
        meta={"type": "object"},
        replaced_by=_ID,
        contributions=_meaning(_list(named("Contribution")), "With explain. They sum to score."),
    ),
    "Contribution": _object(
        {"source": TEXT, "score": _NUMBER, "rank": COUNT, "count": COUNT}, via=TEXT, degree=COUNT
    ),
    "Described": _object(
        {
            "results": _object(
                {"facts": COUNT, "pending": COUNT, "start": _TIME_OR_NULL, "end": _TIME_OR_NULL}
                | dict.fromkeys(("topics", "entities", "threads"), _TALLIES)
            )
        },
        warnings=_WARNINGS,
    ),
    "Stats": _object(
        {"graphs": _list(_object(dict.fromkeys(_CENSUS, COUNT) | {"relevance": TEXT}))}
    ),
    "Graphs": _object(
        {"graphs": _list(_object({"id": {"type": ["integer", "string"]}, "facts": COUNT}))},
        truncated=_meaning(_FLAG, "There are more: send the last id as after."),
    ),
}
