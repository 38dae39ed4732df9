"""The routes of the HTTP API, each with its line of the OpenAPI description.

A handler is a plain function. It runs on a worker thread, with an engine that has the caller's
rights, and what it returns is sent as JSON.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

import msgspec
from msgspec.json import Decoder
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from .._core import limits, secrets
from .._core.answers import Added, Answer, Graphs, Loaded, Stats, Written
from .._core.batching import batched
from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import ID_PATTERN, Body, Chat, Fact, GraphName, read_graph_name
from .._core.facts import Request as Query
from .._engine import Engine
from .._engine.review import Guess
from .._formats import uploads
from .._version import PROTOCOL_VERSION, __version__
from ..constants import EXPLAIN_PATH, QUERY_PATH, STATS_PATH
from ..errors import FraiseAPIError
from . import openapi, wire
from .service import Service

Handler = Callable[[Engine, Request, bytes], Any]

_EXPORT_CHUNK_BYTES = 1 << 18
_OK = {"status": "ok"}

# `_route` fills both of these. The key is (path, method).
_handlers: dict[tuple[str, str], Handler] = {}
_operations: dict[tuple[str, str], Body] = {}


def routes(service: Service) -> list[Route]:
    async def respond(handler: Handler, request: Request) -> Response:
        limit = service.settings.max_body_bytes
        body = await wire.read_body(request, limit) if request.method == "POST" else b""
        answer = await service.run(request.scope, lambda engine: handler(engine, request, body))
        if isinstance(answer, Iterator):
            return StreamingResponse(stream(answer), media_type=openapi.JSON_LINES)
        return wire.answer(answer)

    async def stream(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk := await service.resume(lambda: next(chunks, b"")):
            yield chunk

    async def health(request: Request) -> Response:
        server, embedder = f"fraisedb {__version__}", service.engine.embeddings.loader.state
        return wire.answer(
            {"status": "ok", "version": PROTOCOL_VERSION, "server": server, "embedder": embedder}
        )

    async def description(request: Request) -> Response:
        return wire.answer(openapi.document(_operations))

    keyed = [
        Route(path, partial(respond, handler), methods=[method])
        for (path, method), handler in _handlers.items()
    ]
    return [*keyed, Route("/", health), Route("/openapi.json", description)]


def _route(
    method: str, path: str, summary: str, parameters: str = "", *, takes: str = "", gives: str
) -> Callable[[Handler], Handler]:
    """Register a handler. The last three arguments name parameters and schemas of `openapi`."""

    def register(handler: Handler) -> Handler:
        name = handler.__name__.removesuffix("_")
        _handlers[path, method] = handler
        _operations[path, method] = openapi.operation(name, summary, parameters, takes, gives)
        return handler

    return register


class _Batch(msgspec.Struct):
    queries: list[Query]


class _Ids(msgspec.Struct):
    ids: Annotated[
        list[Annotated[str, msgspec.Meta(pattern=rf"^{ID_PATTERN.pattern}\Z")]],
        msgspec.Meta(min_length=1, max_length=limits.ANCHORS),
    ]


class _Dismissal(_Ids):
    kind: Guess
    dismissed: bool = True


@_route("POST", QUERY_PATH, "Run one FQL statement", "graph mask", takes="Query", gives="Answer")
def query(engine: Engine, request: Request, body: bytes) -> Answer | Body | None:
    return _run(engine, request, body, explain=False)


@_route("POST", EXPLAIN_PATH, "Explain a recall", "graph mask", takes="Query", gives="Recalled")
def explain(engine: Engine, request: Request, body: bytes) -> Answer | Body | None:
    return _run(engine, request, body, explain=True)


def _run(engine: Engine, request: Request, body: bytes, explain: bool) -> Answer | Body | None:
    sent = wire.decode(body, Decoder(Query), '{"query": "recall parrot"}')
    mask = _flag(request, "mask")
    answer = engine.run(sent, graph=graph_of(request), explain=explain)
    return _masked(answer) if mask else answer


@_route("POST", "/api/v1/batch", "Run writes atomically", "graph", takes="Batch", gives="Written")
def batch(engine: Engine, request: Request, body: bytes) -> Written:
    sent = wire.decode(body, Decoder(_Batch), """{"queries": [{"query": "remember 'a'"}]}""")
    return engine.batch(sent.queries, graph=graph_of(request))


@_route("POST", "/api/v1/add", "Store a chat's new messages", "graph", takes="Chat", gives="Added")
def add(engine: Engine, request: Request, body: bytes) -> Added:
    graph = _writable_graph(engine, request)
    example = '{"messages": [{"role": "user", "content": "Hi"}], "thread": "chat-1"}'
    return engine.add(graph, wire.decode(body, Decoder(Chat), example))


@_route("GET", STATS_PATH, "The size of each numbered graph", gives="Stats")
def stats(engine: Engine, request: Request, body: bytes) -> Stats:
    return engine.stats()


@_route("GET", "/api/v1/graphs", "The graphs that hold facts", "after limit order", gives="Graphs")
def graphs(engine: Engine, request: Request, body: bytes) -> Graphs:
    after, order = request.query_params.get("after"), request.query_params.get("order")
    most = limits.GRAPHS_PAGE
    limit = _number(request, "limit", f"a whole number from 1 to {most}", range(1, most + 1))
    if order is None:
        return engine.graphs(None if after is None else read_graph_name(after), limit or most)
    if order != "latest" or after is not None:
        raise FraiseAPIError(
            400, "order takes only latest, and no after; leave it out to page by name"
        )
    return engine.latest_graphs(limit or most)


@_route("GET", "/api/v1/duplicates", "Near-equal facts", "graph dismissed mask", gives="Duplicates")
def duplicates(engine: Engine, request: Request, body: bytes) -> Body:
    found = engine.duplicates(graph_of(request), _flag(request, "dismissed"))
    return _masked(found) if _flag(request, "mask") else found


@_route("GET", "/api/v1/review", "Facts to review", "graph dismissed start", gives="Review")
def review(engine: Engine, request: Request, body: bytes) -> Body:
    start = _number(request, "start", "the number that the last page gave as next", range(10**18))
    return engine.review(graph_of(request), start, _flag(request, "dismissed"))


@_route("POST", "/api/v1/dismiss", "Dismiss a review's guess", "graph", takes="Guess", gives="Ok")
def dismiss(engine: Engine, request: Request, body: bytes) -> Body:
    graph = _writable_graph(engine, request)
    sent = wire.decode(body, Decoder(_Dismissal), '{"kind": "secret", "ids": ["k3x7q2m5ab"]}')
    engine.dismiss(graph, sent.kind, sent.ids, sent.dismissed)
    return _OK


@_route("POST", "/api/v1/restore", "Make facts current again", "graph", takes="Ids", gives="Ok")
def restore(engine: Engine, request: Request, body: bytes) -> Body:
    graph = _writable_graph(engine, request)
    engine.restore(graph, wire.decode(body, Decoder(_Ids), '{"ids": ["k3x7q2m5ab"]}').ids)
    return _OK


@_route("GET", "/api/v1/export", "A graph with its history", "graph id", gives=openapi.JSON_LINES)
def export(engine: Engine, request: Request, body: bytes) -> Iterator[bytes]:
    id_ = request.query_params.get("id")
    if id_ is not None and not ID_PATTERN.fullmatch(id_):
        raise FraiseAPIError(400, "id takes a fact's id: 10 characters of a-z and 2-7")
    lines = engine.export_lines(graph_of(request), id_)
    chunks = map(b"".join, batched(lines, max_size=_EXPORT_CHUNK_BYTES, size=len))
    # The first chunk is read now, while a failure can still be answered with an error's status.
    return chain([next(chunks, b"")], chunks)


@_route("POST", "/api/v1/import", "A part of `fraise import`", "graph", takes="Any", gives="Any")
def import_(engine: Engine, request: Request, body: bytes) -> Body:
    graph = _writable_graph(engine, request)
    sent = wire.decode(body, Decoder(uploads.Import), '{"facts": [{"text": "a fact"}]}')
    max_dimension = engine.settings.max_vector_dimension
    with _refusing_bad_values():
        facts = [uploads.received(record, max_dimension) for record in sent.facts]
        files = uploads.received_origins(sent.files)
    # An expiry needs the right to erase. So does a record that links two stored facts, because it
    # could put a lasting one under an expiring one.
    sent_ids = {None, *(fact.id for fact in facts)}
    links = any(fact.replaces and fact.replaced_by not in sent_ids for fact in facts)
    engine.open_graph(graph, True, links or any(fact.expires is not None for fact in facts))
    progress = engine.load(
        graph, facts, dry_run=sent.dry_run, revive=sent.revive, files=files, history=sent.history
    )
    *_, totals = Loaded(0, 0), *progress
    dimension = engine.dimension(graph)
    return totals._asdict() | ({} if dimension is None else {"dimension": dimension})


@_route("GET", "/api/v1/sync", "The files that a graph is synced with", "graph after", gives="Any")
def synced(engine: Engine, request: Request, body: bytes) -> Body:
    files = engine.tracked(graph_of(request), request.query_params.get("after"))
    return {"files": list(islice(files, limits.FILES_PAGE))}


@_route("POST", "/api/v1/sync", "A part of `fraise sync`", "graph", takes="Any", gives="Any")
def sync(engine: Engine, request: Request, body: bytes) -> Body:
    graph = _writable_graph(engine, request)
    sent = wire.decode(body, Decoder(uploads.Sync), '{"files": [], "removed": ["/notes/old.md"]}')
    max_dimension = engine.settings.max_vector_dimension
    with _refusing_bad_values():
        changes = [uploads.received_file(file, max_dimension) for file in sent.files]
    return msgspec.structs.asdict(engine.sync(graph, changes, sent.removed, dry_run=sent.dry_run))


@_route("POST", "/api/v1/context", "What a hook tells", "graph", takes="Situation", gives="Context")
def context(engine: Engine, request: Request, body: bytes) -> Context:
    situation = wire.decode(body, Decoder(Situation), '{"occasion": "start"}')
    return engine.context(graph_of(request), situation)


@_route("GET", "/api/v1/told", "What a session was told", "graph thread", gives="Told")
def told(engine: Engine, request: Request, body: bytes) -> Told:
    return engine.told(graph_of(request), request.query_params.get("thread"))


@_route("POST", "/api/v1/told", "Record what a hook told", "graph", takes="Telling", gives="Ok")
def note_told(engine: Engine, request: Request, body: bytes) -> Body:
    example = '{"thread": "s1", "occasion": "start", "at": 0, "items": []}'
    engine.note_told(graph_of(request), wire.decode(body, Decoder(Telling), example))
    return _OK


@_route("GET", "/api/v1/sessions", "Latest sessions", "graph file branch offset", gives="Sessions")
def sessions(engine: Engine, request: Request, body: bytes) -> Sessions:
    file, branch = request.query_params.get("file"), request.query_params.get("branch")
    offset = _number(request, "offset", "the number of sessions to pass over", range(10**9))
    return engine.sessions(graph_of(request), file, branch, offset or 0)


def graph_of(request: Request) -> GraphName:
    return read_graph_name(request.query_params.get("graph", "0"))


def _writable_graph(engine: Engine, request: Request) -> GraphName:
    """Return the request's graph, or raise 403. Call this first, so that no 400 hides the 403."""
    graph = graph_of(request)
    engine.open_graph(graph, writes=True)
    return graph


def _flag(request: Request, name: str) -> bool:
    value = request.query_params.get(name, "false")
    if value not in ("true", "false"):
        raise FraiseAPIError(400, f"{name} takes true or false")
    return value == "true"


def _number(request: Request, name: str, meaning: str, allowed: range) -> int | None:
    if (value := request.query_params.get(name)) is None:
        return None
    if not (value.isascii() and value.isdigit() and len(value) < 19 and int(value) in allowed):
        raise FraiseAPIError(400, f"{name} takes {meaning}")
    return int(value)


def _masked(answer: Any) -> Any:
    """Return an answer with the secrets in its facts' texts masked, and those in labels flagged."""
    if isinstance(answer, msgspec.Struct):
        answer = msgspec.to_builtins(answer)
    if isinstance(answer, list):
        return [_masked(item) for item in answer]
    if not isinstance(answer, dict):
        return answer
    masked = {name: value if name == "meta" else _masked(value) for name, value in answer.items()}
    if "id" in answer and "value" in answer:  # This is a fact.
        masked["value"] = secrets.masked(answer["value"], answer.get("key"))
        labels = answer.keys() & {"topics", "entities", "thread", "source", "meta"}
        if secrets.kinds_in_fact(Fact("", **{name: answer[name] for name in labels})):
            masked["secret_labels"] = True
    return masked


@contextmanager
def _refusing_bad_values() -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as problem:
        raise FraiseAPIError(400, f"{problem} (nothing was written)") from None
