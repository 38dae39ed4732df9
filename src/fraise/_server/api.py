"""The routes of the HTTP API, each with its line of the OpenAPI description."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Annotated, Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .._core import limits, secrets
from .._core.answers import Added, Answer, Graphs, Loaded, Stats, Written
from .._core.batching import batched
from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import ID_PATTERN, Body, Chat, Fact, read_graph_name
from .._core.facts import Request as Query
from .._engine.review import Guess
from .._formats import uploads
from .._version import PROTOCOL_VERSION, __version__
from ..constants import EXPLAIN_PATH, QUERY_PATH, STATS_PATH
from ..errors import FraiseAPIError
from . import openapi, wire
from .service import Service
from .wire import JSON_LINES, ApiRequest, Handler

_EXPORT_CHUNK_BYTES = 1 << 18
_OK = {"status": "ok"}

# `_route` fills both of these. The key is (path, method).
_handlers: dict[tuple[str, str], Handler] = {}
_operations: dict[tuple[str, str], Body] = {}


def routes(service: Service) -> list[Route]:
    async def health(request: Request) -> Response:
        server, embedder = f"fraisedb {__version__}", service.engine.embeddings.loader.state
        return wire.answer(
            {"status": "ok", "version": PROTOCOL_VERSION, "server": server, "embedder": embedder}
        )

    async def description(request: Request) -> Response:
        return wire.answer(openapi.document(_operations))

    keyed = [wire.route(service, method, path, run) for (path, method), run in _handlers.items()]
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
def query(request: ApiRequest) -> Answer | Body | None:
    return _run(request, explain=False)


@_route("POST", EXPLAIN_PATH, "Explain a recall", "graph mask", takes="Query", gives="Recalled")
def explain(request: ApiRequest) -> Answer | Body | None:
    return _run(request, explain=True)


def _run(request: ApiRequest, explain: bool) -> Answer | Body | None:
    sent = request.decode(Query, '{"query": "recall parrot"}')
    mask = request.flag("mask")
    answer = request.engine.run(sent, graph=request.graph, explain=explain)
    return _masked(answer) if mask else answer


@_route("POST", "/api/v1/batch", "Run writes atomically", "graph", takes="Batch", gives="Written")
def batch(request: ApiRequest) -> Written:
    sent = request.decode(_Batch, """{"queries": [{"query": "remember 'a'"}]}""")
    return request.engine.batch(sent.queries, graph=request.graph)


@_route("POST", "/api/v1/add", "Store a chat's new messages", "graph", takes="Chat", gives="Added")
def add(request: ApiRequest) -> Added:
    graph = request.writable_graph()
    example = '{"messages": [{"role": "user", "content": "Hi"}], "thread": "chat-1"}'
    return request.engine.add(graph, request.decode(Chat, example))


@_route("GET", STATS_PATH, "The size of each numbered graph", gives="Stats")
def stats(request: ApiRequest) -> Stats:
    return request.engine.stats()


@_route("GET", "/api/v1/graphs", "The graphs that hold facts", "after limit order", gives="Graphs")
def graphs(request: ApiRequest) -> Graphs:
    after, order = request.parameters.get("after"), request.parameters.get("order")
    most = limits.GRAPHS_PAGE
    limit = request.number("limit", f"a whole number from 1 to {most}", range(1, most + 1)) or most
    if order is None:
        return request.engine.graphs(None if after is None else read_graph_name(after), limit)
    if order != "latest" or after is not None:
        raise FraiseAPIError(
            400, "order takes only latest, and no after; leave it out to page by name"
        )
    return request.engine.latest_graphs(limit)


@_route("GET", "/api/v1/duplicates", "Near-equal facts", "graph dismissed mask", gives="Duplicates")
def duplicates(request: ApiRequest) -> Body:
    found = request.engine.duplicates(request.graph, request.flag("dismissed"))
    return _masked(found) if request.flag("mask") else found


@_route("GET", "/api/v1/review", "Facts to review", "graph dismissed start", gives="Review")
def review(request: ApiRequest) -> Body:
    start = request.number("start", "the number that the last page gave as next", range(10**18))
    return request.engine.review(request.graph, start, request.flag("dismissed"))


@_route("POST", "/api/v1/dismiss", "Dismiss a review's guess", "graph", takes="Guess", gives="Ok")
def dismiss(request: ApiRequest) -> Body:
    graph = request.writable_graph()
    sent = request.decode(_Dismissal, '{"kind": "secret", "ids": ["k3x7q2m5ab"]}')
    request.engine.dismiss(graph, sent.kind, sent.ids, sent.dismissed)
    return _OK


@_route("POST", "/api/v1/restore", "Make facts current again", "graph", takes="Ids", gives="Ok")
def restore(request: ApiRequest) -> Body:
    graph = request.writable_graph()
    request.engine.restore(graph, request.decode(_Ids, '{"ids": ["k3x7q2m5ab"]}').ids)
    return _OK


@_route("GET", "/api/v1/export", "A graph with its history", "graph id", gives=JSON_LINES)
def export(request: ApiRequest) -> Iterator[bytes]:
    id_ = request.parameters.get("id")
    if id_ is not None and not ID_PATTERN.fullmatch(id_):
        raise FraiseAPIError(400, "id takes a fact's id: 10 characters of a-z and 2-7")
    lines = request.engine.export_lines(request.graph, id_)
    chunks = map(b"".join, batched(lines, max_size=_EXPORT_CHUNK_BYTES, size=len))
    # The first chunk is read now, while a failure can still be answered with an error's status.
    return chain([next(chunks, b"")], chunks)


@_route("POST", "/api/v1/import", "A part of `fraise import`", "graph", takes="Any", gives="Any")
def import_(request: ApiRequest) -> Body:
    engine, graph = request.engine, request.writable_graph()
    sent = request.decode(uploads.Import, '{"facts": [{"text": "a fact"}]}')
    max_dimension = engine.settings.max_vector_dimension
    with _refusing_bad_values():
        facts = [uploads.received(record, max_dimension) for record in sent.facts]
        files = uploads.received_origins(sent.files)
    # An expiry needs the right to erase. So does a record that links two stored facts, because it
    # could put a lasting one under an expiring one.
    sent_ids = {None, *(fact.id for fact in facts)}
    links = any(fact.replaces and fact.replaced_by not in sent_ids for fact in facts)
    expires = any(fact.expires is not None for fact in facts)
    engine.open_graph(graph, writes=True, erases=links or expires)
    progress = engine.load(
        graph, facts, dry_run=sent.dry_run, revive=sent.revive, files=files, history=sent.history
    )
    totals = [Loaded(0, 0), *progress][-1]  # Each step gives the totals so far.
    dimension = engine.dimension(graph)
    return totals._asdict() | ({} if dimension is None else {"dimension": dimension})


@_route("GET", "/api/v1/sync", "The files that a graph is synced with", "graph after", gives="Any")
def synced(request: ApiRequest) -> Body:
    files = request.engine.tracked(request.graph, request.parameters.get("after"))
    return {"files": list(islice(files, limits.FILES_PAGE))}


@_route("POST", "/api/v1/sync", "A part of `fraise sync`", "graph", takes="Any", gives="Any")
def sync(request: ApiRequest) -> Body:
    graph = request.writable_graph()
    sent = request.decode(uploads.Sync, '{"files": [], "removed": ["/notes/old.md"]}')
    max_dimension = request.engine.settings.max_vector_dimension
    with _refusing_bad_values():
        changes = [uploads.received_file(file, max_dimension) for file in sent.files]
    done = request.engine.sync(graph, changes, sent.removed, dry_run=sent.dry_run)
    return msgspec.structs.asdict(done)


@_route("POST", "/api/v1/context", "What a hook tells", "graph", takes="Situation", gives="Context")
def context(request: ApiRequest) -> Context:
    situation = request.decode(Situation, '{"occasion": "start"}')
    return request.engine.context(request.graph, situation)


@_route("GET", "/api/v1/told", "What a session was told", "graph thread", gives="Told")
def told(request: ApiRequest) -> Told:
    return request.engine.told(request.graph, request.parameters.get("thread"))


@_route("POST", "/api/v1/told", "Record what a hook told", "graph", takes="Telling", gives="Ok")
def note_told(request: ApiRequest) -> Body:
    example = '{"thread": "s1", "occasion": "start", "at": 0, "items": []}'
    request.engine.note_told(request.graph, request.decode(Telling, example))
    return _OK


@_route("GET", "/api/v1/sessions", "Latest sessions", "graph file branch offset", gives="Sessions")
def sessions(request: ApiRequest) -> Sessions:
    file, branch = request.parameters.get("file"), request.parameters.get("branch")
    offset = request.number("offset", "the number of sessions to pass over", range(10**9))
    return request.engine.sessions(request.graph, file, branch, offset or 0)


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
