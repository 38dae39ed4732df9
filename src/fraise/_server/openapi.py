"""The OpenAPI description of the HTTP API. It holds no data, so it needs no key."""

from starlette.requests import Request
from starlette.responses import Response

from .._core import limits
from .._core.answers import Added, Briefed, Described, Forgotten, Recalled, Remembered, schemas
from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import Body
from .._fql import VERBS
from .._version import __version__
from . import wire

_REFERENCE = "#/components/schemas/{name}"
_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 0}

_ANY_ROUTE = {
    "400": "The request is wrong, and nothing was written.",
    "403": "The key, the Host or the Origin is not allowed this.",
    "429": "The server is overloaded, and did not run this.",
    "431": "The headers are too large.",
    "500": "A fault in Fraise. The detail is in the server's log.",
}
_DATA_ROUTE = {
    "401": "The key is missing, unknown or revoked.",
    "503": "The store is out of reach, or the server is stopping. A write may have been stored.",
    "507": "The disk is full, and nothing was written.",
}
_EMPTY_GRAPH = {"204": {"description": "A recall in a graph that holds nothing."}}
_GRAPH_FORMS = "Bare digits are a number, and '1042' in single quotes is a name."


async def endpoint(request: Request) -> Response:
    return wire.answer(document())


def document() -> Body:
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Fraise",
            "version": __version__,
            "description": "A memory database for AI agents. MCP is at /mcp, the explorer at /ui.",
        },
        "security": [{}, {"key": []}],
        "paths": _statements()
        | _uploads()
        | _agents()
        | _listings()
        | _decisions()
        | _about_the_server(),
        "components": {
            "schemas": _schemas(),
            "securitySchemes": {
                "key": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "From `fraise keys add`. Needed once any key has been made.",
                }
            },
        },
    }


def _schemas() -> Body:
    """Answers may gain fields, so none is closed."""
    examples = [verb.example for verb in VERBS.values()]
    query = _TEXT | {"description": "One FQL statement.", "examples": examples}
    values = {"type": ["object", "null"], "description": "Values for vec:$NAME and meta:$NAME."}
    zone = {
        "type": ["string", "null"],
        "description": "Where a question's dates are read: an IANA name or an offset. "
        "By default the server's.",
        "examples": ["Pacific/Auckland", "+13:00"],
    }
    similar = {"type": "boolean", "description": "List the facts that a remember may outdate."}
    written = _list({"oneOf": [_named("Remembered"), _named("Forgotten")]})
    sizes = dict.fromkeys(("id", "order", "size", "nodes", "vectors", "forest_entries"), _COUNT)
    last = _TEXT | {"description": "With order=latest: when its last fact was stored."}
    graph = _object({"id": {"type": ["integer", "string"]}, "facts": _COUNT}, written=last)
    more = {"type": "boolean", "description": "There are more: send the last id as after."}
    fact = dict.fromkeys(("id", "value", "timestamp"), _TEXT)
    merge = _TEXT | {"description": "The FQL that makes the first fact the others' successor."}
    groups = _list(_object({"facts": _list(_object(fact)), "merge": merge}, dismissed=_FLAG))
    again = {"type": "boolean", "description": "There are more: merge these, and ask again."}
    pairs = _list(_object(dict.fromkeys(("fact", "newer"), _object(fact)), dismissed=_FLAG))
    secrets = _list(_object(fact | {"kinds": _list(_TEXT)}, replaced_by=_TEXT, dismissed=_FLAG))
    further = _COUNT | {"description": "Earlier facts are left to check: send this as start."}
    embedder = {"enum": ["ready", "loading", "off", "failed"]}
    message = {"type": "object", "examples": [{"role": "user", "content": "I keep bees"}]}
    messages = _list(message) | {"maxItems": limits.MESSAGES}
    thread = {"type": ["string", "null"], "description": "The conversation. `chat` by default."}
    meta = {"type": ["object", "null"], "description": "Kept with each new turn."}
    answers = Remembered, Forgotten, Recalled, Briefed, Described, Added
    return schemas(*answers, Situation, Context, Telling, Told, Sessions, reference=_REFERENCE) | {
        "Chat": _object({"messages": messages}, thread=thread, meta=meta),
        "Query": _object({"query": query}, parameters=values, timezone=zone, similar=similar),
        "Batch": _object({"queries": _list(_named("Query")) | {"maxItems": limits.BATCH}}),
        "Written": _object({"status": {"const": "ok"}, "results": written}, warnings=_list(_TEXT)),
        "Error": _object({"error": _TEXT | {"description": "The cause, and the repair."}}),
        "Health": _object(
            {"status": _TEXT, "version": _TEXT, "server": _TEXT, "embedder": embedder}
        ),
        "Stats": _object({"graphs": _list(_object(sizes | {"relevance": _TEXT}))}),
        "Graphs": _object({"graphs": _list(graph)}, truncated=more),
        "Duplicates": _object({"groups": groups}, truncated=again),
        "Review": _object({"outdated": pairs, "secrets": secrets}, next=further),
    }


def _statements() -> Body:
    def post(
        name: str, summary: str, takes: str, gives: Body, more: Body, *parameters: Body
    ) -> Body:
        graph = _parameter("graph", f"For statements that name none. {_GRAPH_FORMS}")
        operation = _operation(name, summary, _json(gives), graph, *parameters)
        operation["requestBody"] = {"required": True, "content": _json(_named(takes))}
        operation["responses"] |= more
        return {"post": operation}

    # A brief has the fields of a recall too.
    kinds = ("Remembered", "Recalled", "Briefed", "Forgotten", "Described")
    answer = {"anyOf": list(map(_named, kinds))}
    return {
        "/api/v1/q": post("query", "Run one FQL statement", "Query", answer, _EMPTY_GRAPH, _mask()),
        "/api/v1/explain": post(
            "explain",
            "Run a recall, with scores in parts",
            "Query",
            _named("Recalled"),
            _EMPTY_GRAPH,
            _mask(),
        ),
        "/api/v1/add": post(
            "add", "Store a chat's new OpenAI or Anthropic messages", "Chat", _named("Added"), {}
        ),
        "/api/v1/batch": post(
            "batch", "Run writes, all or nothing", "Batch", _named("Written"), {}
        ),
    }


def _uploads() -> Body:
    """Their bodies are described in the manual: only the command line sends them."""
    graph, done = _parameter("graph", f"0 by default. {_GRAPH_FORMS}"), _json({"type": "object"})
    body = {"requestBody": {"required": True, "content": _json({"type": "object"})}}
    after = _parameter("after", "The last path of the page before.")
    return {
        "/api/v1/import": {
            "post": _operation("import", "A part of `fraise import`", done, graph) | body
        },
        "/api/v1/sync": {
            "get": _operation(
                "synced", "The files that a graph is synced with", done, graph, after
            ),
            "post": _operation("sync", "A part of `fraise sync`", done, graph) | body,
        },
    }


def _agents() -> Body:
    graph = _parameter("graph", f"0 by default. {_GRAPH_FORMS}")
    thread = _parameter("thread", "The session's id. By default it is the latest.")
    narrowing = (
        _parameter("file", "Only the sessions that edited this file."),
        _parameter("branch", "Only the sessions that worked on this branch."),
        _parameter("offset", "How many sessions to pass over.", _COUNT),
    )

    def taking(name: str) -> Body:
        return {"requestBody": {"required": True, "content": _json(_named(name))}}

    context = _operation("context", "What a hook tells an agent", _json(_named("Context")), graph)
    note = _operation("noteTold", "Record what a hook told", _json({"type": "object"}), graph)
    told = _operation("told", "What a session was told", _json(_named("Told")), graph, thread)
    listed = _operation(
        "sessions", "Coding sessions, latest first", _json(_named("Sessions")), graph, *narrowing
    )
    return {
        "/api/v1/context": {"post": context | taking("Situation")},
        "/api/v1/told": {"get": told, "post": note | taking("Telling")},
        "/api/v1/sessions": {"get": listed},
    }


def _listings() -> Body:
    page_size = _COUNT | {"minimum": 1, "maximum": limits.GRAPHS_PAGE}
    dismissed = _parameter("dismissed", "Also list what was dismissed, and mark it.", _FLAG)
    latest = _TEXT | {"enum": ["latest"]}
    graph = _parameter("graph", f"0 by default. {_GRAPH_FORMS}")
    return {
        "/api/v1/stats": {
            "get": _operation("stats", "The size of each numbered graph", _json(_named("Stats")))
        },
        "/api/v1/graphs": {
            "get": _operation(
                "graphs",
                "The graphs that hold something",
                _json(_named("Graphs")),
                _parameter("after", f"The last graph of the page before. {_GRAPH_FORMS}"),
                _parameter("limit", "The most graphs to list.", page_size),
                _parameter("order", "The graphs last written to, in one page.", latest),
            )
        },
        "/api/v1/duplicates": {
            "get": _operation(
                "duplicates",
                "Groups of near-equal facts, with the statements that would merge them",
                _json(_named("Duplicates")),
                graph,
                dismissed,
                _mask(),
            )
        },
        "/api/v1/review": {
            "get": _operation(
                "review",
                "Facts that may be outdated or hold a secret, with secrets masked",
                _json(_named("Review")),
                graph,
                dismissed,
                _parameter("start", "The next of the page before.", _COUNT),
            )
        },
        "/api/v1/export": {
            "get": _operation(
                "export",
                "A graph as JSON Lines, history included",
                {"application/x-ndjson": {}},
                graph,
                _parameter("id", "Only this version of one fact."),
            )
        },
    }


def _decisions() -> Body:
    def post(name: str, summary: str, takes: Body) -> Body:
        graph = _parameter("graph", f"0 by default. {_GRAPH_FORMS}")
        operation = _operation(name, summary, _json(_object({"status": {"const": "ok"}})), graph)
        return {"post": operation | {"requestBody": {"required": True, "content": _json(takes)}}}

    ids = {"ids": _list(_TEXT) | {"minItems": 1, "maxItems": limits.ANCHORS}}
    guess = _object(ids | {"kind": {"enum": ["secret", "outdated", "duplicate"]}}, dismissed=_FLAG)
    return {
        "/api/v1/dismiss": post("dismiss", "Dismiss a review's guess, or bring it back", guess),
        "/api/v1/restore": post("restore", "Make superseded facts current again", _object(ids)),
    }


def _mask() -> Body:
    meaning = "Mask secrets in each value, and set secret_labels where labels or meta hold one."
    return _parameter("mask", meaning, _FLAG)


def _about_the_server() -> Body:
    this = _json({"type": "object"})
    return {
        "/": {"get": _operation("health", "Health", _json(_named("Health")), keyed=False)},
        "/metrics": {"get": _operation("metrics", "Prometheus metrics", {"text/plain": {}})},
        "/openapi.json": {"get": _operation("openapi", "This description", this, keyed=False)},
    }


def _operation(name: str, summary: str, gives: Body, *parameters: Body, keyed: bool = True) -> Body:
    responses: Body = {"200": {"description": "Done.", "content": gives}}
    for status, meaning in sorted((_ANY_ROUTE | (_DATA_ROUTE if keyed else {})).items()):
        responses[status] = {"description": meaning, "content": _json(_named("Error"))}
        if status in ("429", "503"):
            responses[status]["headers"] = {"Retry-After": {"required": True, "schema": _COUNT}}
    operation = {"operationId": name, "summary": summary, "parameters": list(parameters)}
    return operation | {"responses": responses} | ({} if keyed else {"security": []})


def _parameter(name: str, description: str, schema: Body = _TEXT) -> Body:
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _json(schema: Body) -> Body:
    return {"application/json": {"schema": schema}}


def _named(name: str) -> Body:
    return {"$ref": _REFERENCE.format(name=name)}


def _list(items: Body) -> Body:
    return {"type": "array", "items": items}


def _object(required: Body, **optional: Body) -> Body:
    return {"type": "object", "required": list(required), "properties": required | optional}
