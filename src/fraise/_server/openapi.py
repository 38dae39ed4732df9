"""The OpenAPI description of the HTTP API: its schemas, query parameters and error statuses."""

from collections.abc import Mapping

from .._core import limits
from .._core.answers import Added, Briefed, Described, Forgotten, Recalled, Remembered, schemas
from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import Body
from .._fql import VERBS
from .._version import __version__

_REFERENCE = "#/components/schemas/{name}"
_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 0}

_ERRORS = {
    "400": "The request is wrong, and nothing was written.",
    "403": "The key, the Host or the Origin is not allowed this.",
    "429": "The server is overloaded, and did not run this.",
    "431": "The headers are too large.",
    "500": "A fault in Fraise. The detail is in the server's log.",
}
# Only a route that needs a key, and so uses the store, gives these.
_KEYED_ERRORS = {
    "401": "The key is missing, unknown or revoked.",
    "503": "The store is out of reach, or the server is stopping. A write may have been stored.",
    "507": "The disk is full, and nothing was written.",
}
_GRAPH_FORMS = "Bare digits are a number, and '1042' in single quotes is a name."
_PARAMETERS: dict[str, tuple[Body, str]] = {
    "graph": (_TEXT, f"0 by default, and a statement may name its own. {_GRAPH_FORMS}"),
    "mask": (_FLAG, "Mask secrets in each value, and set secret_labels if labels or meta has one."),
    "after": (_TEXT, f"The last graph or path of the page before. {_GRAPH_FORMS}"),
    "limit": (_COUNT | {"minimum": 1, "maximum": limits.GRAPHS_PAGE}, "The most graphs to list."),
    "order": (_TEXT | {"enum": ["latest"]}, "The graphs last written to, in one page."),
    "dismissed": (_FLAG, "Also list what was dismissed, and mark it."),
    "start": (_COUNT, "The next of the page before."),
    "id": (_TEXT, "Only this version of one fact."),
    "thread": (_TEXT, "The session's id. By default it is the latest."),
    "file": (_TEXT, "Only the sessions that edited this file."),
    "branch": (_TEXT, "Only the sessions that worked on this branch."),
    "offset": (_COUNT, "How many sessions to pass over."),
}


def document(operations: Mapping[tuple[str, str], Body]) -> Body:
    """Return the description of these operations, by (path, method), and of the server's own."""
    paths: Body = {
        "/": {"get": operation("health", "Health", gives="Health", keyed=False)},
        "/metrics": {"get": operation("metrics", "Prometheus metrics", gives="text/plain")},
        "/openapi.json": {"get": operation("openapi", "This description", keyed=False)},
    }
    for (path, method), described in operations.items():
        paths.setdefault(path, {})[method.lower()] = described
    key = "From `fraise keys add`. Needed once any key has been made."
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Fraise",
            "version": __version__,
            "description": "A memory database for AI agents. MCP is at /mcp, the explorer at /ui.",
        },
        "security": [{}, {"key": []}],
        "paths": paths,
        "components": {
            "schemas": _request_schemas() | _answer_schemas(),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": key}},
        },
    }


def operation(
    name: str,
    summary: str,
    parameters: str = "",
    takes: str = "",
    gives: str = "Any",
    keyed: bool = True,
) -> Body:
    """Describe one method of one path.

    `parameters` has keys of `_PARAMETERS`, with spaces between them. `takes` and `gives` are the
    names of schemas. An answer that is not JSON is given as its media type.
    """
    content = {gives: {}} if "/" in gives else _json(gives)
    responses: Body = {"200": {"description": "Done.", "content": content}}
    if takes == "Query":
        responses["204"] = {"description": "A recall in a graph that holds nothing."}
    for status, meaning in sorted((_ERRORS | (_KEYED_ERRORS if keyed else {})).items()):
        responses[status] = {"description": meaning, "content": _json("Error")}
        if status in ("429", "503"):
            responses[status]["headers"] = {"Retry-After": {"required": True, "schema": _COUNT}}
    described: Body = {"operationId": name, "summary": summary, "responses": responses}
    described["parameters"] = [_parameter(parameter) for parameter in parameters.split()]
    if takes:
        described["requestBody"] = {"required": True, "content": _json(takes)}
    if not keyed:
        described["security"] = []
    return described


def _request_schemas() -> Body:
    examples = [verb.example for verb in VERBS.values()]
    query = _TEXT | {"description": "One FQL statement.", "examples": examples}
    values = {"type": ["object", "null"], "description": "Values for vec:$NAME and meta:$NAME."}
    zone = {
        "type": ["string", "null"],
        "description": "Where a question's dates are read: an IANA name or an offset. "
        "By default the server's.",
        "examples": ["Pacific/Auckland", "+13:00"],
    }
    similar = _FLAG | {"description": "List the facts that a remember may outdate."}
    message = {"type": "object", "examples": [{"role": "user", "content": "I keep bees"}]}
    messages = _list(message) | {"maxItems": limits.MESSAGES, "description": "OpenAI or Anthropic."}
    thread = {"type": ["string", "null"], "description": "The conversation. `chat` by default."}
    meta = {"type": ["object", "null"], "description": "Kept with each new turn."}
    ids = _list(_TEXT) | {"minItems": 1, "maxItems": limits.ANCHORS}
    kind = {"enum": ["secret", "outdated", "duplicate"]}
    dismissed = _FLAG | {"description": "False brings the guess back."}
    return schemas(Situation, Telling, reference=_REFERENCE) | {
        "Query": _object({"query": query}, parameters=values, timezone=zone, similar=similar),
        "Batch": _object({"queries": _list(_named("Query")) | {"maxItems": limits.BATCH}}),
        "Chat": _object({"messages": messages}, thread=thread, meta=meta),
        "Ids": _object({"ids": ids}),
        "Guess": _object({"ids": ids, "kind": kind}, dismissed=dismissed),
        "Any": {"type": "object"},
    }


def _answer_schemas() -> Body:
    """Return the schemas of the answers. They all allow other fields, since answers may grow."""
    ok = {"status": {"const": "ok"}}
    written = _list({"oneOf": [_named("Remembered"), _named("Forgotten")]})
    health = dict.fromkeys(("status", "version", "server"), _TEXT)
    sizes = dict.fromkeys(("id", "order", "size", "nodes", "vectors", "forest_entries"), _COUNT)
    last_write = _TEXT | {"description": "With order=latest: when its last fact was stored."}
    graph = _object({"id": {"type": ["integer", "string"]}, "facts": _COUNT}, written=last_write)
    more_graphs = _FLAG | {"description": "There are more: send the last id as after."}
    fact = dict.fromkeys(("id", "value", "timestamp"), _TEXT)
    merge = _TEXT | {"description": "The FQL that makes the first fact the others' successor."}
    groups = _list(_object({"facts": _list(_object(fact)), "merge": merge}, dismissed=_FLAG))
    more_groups = _FLAG | {"description": "There are more: merge these, and ask again."}
    pairs = _list(_object({"fact": _object(fact), "newer": _object(fact)}, dismissed=_FLAG))
    secrets = _list(_object(fact | {"kinds": _list(_TEXT)}, replaced_by=_TEXT, dismissed=_FLAG))
    more_facts = _COUNT | {"description": "Earlier facts are left to check: send this as start."}
    answers = Remembered, Recalled, Briefed, Forgotten, Described
    return schemas(*answers, Added, Context, Told, Sessions, reference=_REFERENCE) | {
        # This is not oneOf, because a brief has the fields of a recall too.
        "Answer": {"anyOf": [_named(answer.__name__) for answer in answers]},
        "Ok": _object(ok),
        "Written": _object(ok | {"results": written}, warnings=_list(_TEXT)),
        "Error": _object({"error": _TEXT | {"description": "The cause, and the repair."}}),
        "Health": _object(health | {"embedder": {"enum": ["ready", "loading", "off", "failed"]}}),
        "Stats": _object({"graphs": _list(_object(sizes | {"relevance": _TEXT}))}),
        "Graphs": _object({"graphs": _list(graph)}, truncated=more_graphs),
        "Duplicates": _object({"groups": groups}, truncated=more_groups),
        "Review": _object({"outdated": pairs, "secrets": secrets}, next=more_facts),
    }


def _parameter(name: str) -> Body:
    schema, description = _PARAMETERS[name]
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _json(name: str) -> Body:
    return {"application/json": {"schema": _named(name)}}


def _named(name: str) -> Body:
    return {"$ref": _REFERENCE.format(name=name)}


def _list(items: Body) -> Body:
    return {"type": "array", "items": items}


def _object(required: Body, **optional: Body) -> Body:
    return {"type": "object", "required": list(required), "properties": required | optional}
