"""The routes of the HTTP API."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from .._core import limits, secrets
from .._core.answers import Added, Answer, Graphs, Written
from .._core.facts import ID_PATTERN, Body, Chat, Fact, GraphName, read_graph_name
from .._core.facts import Request as Query
from .._engine import Engine
from .._engine.review import Guess
from .._version import PROTOCOL_VERSION, __version__
from ..constants import EXPLAIN_PATH, QUERY_PATH, STATS_PATH
from ..errors import FraiseAPIError
from . import wire
from .service import Service

_EXPORT_PIECE_BYTES = 1 << 18
_QUERY_EXAMPLE = '{"query": "recall parrot"}'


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


_ids_decoder = msgspec.json.Decoder(_Ids)
_dismissal_decoder = msgspec.json.Decoder(_Dismissal)
_query_decoder = msgspec.json.Decoder(Query)
_chat_decoder = msgspec.json.Decoder(Chat)
_batch_decoder = msgspec.json.Decoder(_Batch)


class Api:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._engine = service.engine
        self._body_limit = service.settings.max_body_bytes

    def routes(self) -> list[Route]:
        return [
            Route(QUERY_PATH, self.query, methods=["POST"]),
            Route(EXPLAIN_PATH, self.explain, methods=["POST"]),
            Route("/api/v1/batch", self.batch, methods=["POST"]),
            Route("/api/v1/add", self.add, methods=["POST"]),
            Route(STATS_PATH, self.stats),
            Route("/api/v1/graphs", self.graphs),
            Route("/api/v1/duplicates", self.duplicates),
            Route("/api/v1/review", self.review),
            Route("/api/v1/dismiss", self.dismiss, methods=["POST"]),
            Route("/api/v1/restore", self.restore, methods=["POST"]),
            Route("/api/v1/export", self.export),
            Route("/", self.health),
        ]

    async def health(self, request: Request) -> Response:
        server, embedder = f"fraisedb {__version__}", self._engine.embeddings.loader.state
        return wire.answer(
            {"status": "ok", "version": PROTOCOL_VERSION, "server": server, "embedder": embedder}
        )

    async def query(self, request: Request, explain: bool = False) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def execute(engine: Engine) -> Answer | Body | None:
            sent = wire.decode(data, _query_decoder, _QUERY_EXAMPLE)
            mask = _flag(request, "mask")
            answer = engine.run(sent, graph=graph_of(request), explain=explain)
            return masked(answer) if mask else answer

        return wire.answer(await self._service.run(request.scope, execute))

    async def explain(self, request: Request) -> Response:
        return await self.query(request, explain=True)

    async def batch(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def execute(engine: Engine) -> Written:
            sent = wire.decode(data, _batch_decoder, """{"queries": [{"query": "remember 'a'"}]}""")
            return engine.batch(sent.queries, graph=graph_of(request))

        return wire.answer(await self._service.run(request.scope, execute))

    async def add(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def execute(engine: Engine) -> Added:
            engine.open_graph(graph_of(request), writes=True)
            example = '{"messages": [{"role": "user", "content": "Hi"}], "thread": "chat-1"}'
            return engine.add(graph_of(request), wire.decode(data, _chat_decoder, example))

        return wire.answer(await self._service.run(request.scope, execute))

    async def stats(self, request: Request) -> Response:
        return wire.answer(await self._service.run(request.scope, Engine.stats))

    async def graphs(self, request: Request) -> Response:
        def page(engine: Engine) -> Graphs:
            after, order = map(request.query_params.get, ("after", "order"))
            if order is not None:
                if order != "latest" or after is not None:
                    raise FraiseAPIError(
                        400, "order takes only latest, and no after; leave it out to page by name"
                    )
                return engine.latest_graphs(_page_size(request))
            start = None if after is None else read_graph_name(after)
            return engine.graphs(start, _page_size(request))

        return wire.answer(await self._service.run(request.scope, page))

    async def duplicates(self, request: Request) -> Response:
        def find(engine: Engine) -> Body:
            found = engine.duplicates(graph_of(request), _flag(request, "dismissed"))
            return masked(found) if _flag(request, "mask") else found

        return wire.answer(await self._service.run(request.scope, find))

    async def review(self, request: Request) -> Response:
        def find(engine: Engine) -> Body:
            sent = request.query_params.get("start")
            if sent is not None and not (sent.isascii() and sent.isdigit() and len(sent) < 19):
                raise FraiseAPIError(400, "start takes the number that the last page gave as next")
            start = None if sent is None else int(sent)
            return engine.review(graph_of(request), start, _flag(request, "dismissed"))

        return wire.answer(await self._service.run(request.scope, find))

    async def dismiss(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def write(engine: Engine) -> Body:
            engine.open_graph(graph_of(request), writes=True)
            example = '{"kind": "secret", "ids": ["k3x7q2m5ab"]}'
            sent = wire.decode(data, _dismissal_decoder, example)
            engine.dismiss(graph_of(request), sent.kind, sent.ids, sent.dismissed)
            return {"status": "ok"}

        return wire.answer(await self._service.run(request.scope, write))

    async def restore(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def write(engine: Engine) -> Body:
            engine.open_graph(graph_of(request), writes=True)
            sent = wire.decode(data, _ids_decoder, '{"ids": ["k3x7q2m5ab"]}')
            engine.restore(graph_of(request), sent.ids)
            return {"status": "ok"}

        return wire.answer(await self._service.run(request.scope, write))

    async def export(self, request: Request) -> Response:
        def begin(engine: Engine) -> tuple[bytes, Iterator[bytes]]:
            id_ = request.query_params.get("id")
            if id_ is not None and not ID_PATTERN.fullmatch(id_):
                raise FraiseAPIError(400, "id takes a fact's id: 10 characters of a-z and 2-7")
            lines = engine.export_lines(graph_of(request), id_)
            return _piece(lines), lines

        async def pieces(piece: bytes, lines: Iterator[bytes]) -> AsyncIterator[bytes]:
            while piece:
                yield piece
                piece = await self._service.resume(lambda: _piece(lines))

        stream = pieces(*await self._service.run(request.scope, begin))
        return StreamingResponse(stream, media_type="application/x-ndjson")


def graph_of(request: Request) -> GraphName:
    if not request.scope["query_string"]:
        return 0
    return read_graph_name(request.query_params.get("graph", "0"))


def masked(body: Any) -> Any:
    """Return an answer with the secrets in its facts' texts masked, and those in labels flagged."""
    if isinstance(body, msgspec.Struct):
        body = msgspec.to_builtins(body)
    if isinstance(body, list):
        return list(map(masked, body))
    if not isinstance(body, dict):
        return body
    inner = {name: value if name == "meta" else masked(value) for name, value in body.items()}
    if "id" not in body or "value" not in body:
        return inner
    names = ("topics", "entities", "thread", "source", "meta")
    labels = Fact("", **{name: body[name] for name in names if name in body})
    flag = {"secret_labels": True} if secrets.kinds_in_fact(labels) else {}
    return inner | {"value": secrets.masked(body["value"])} | flag


def _flag(request: Request, name: str) -> bool:
    value = request.query_params.get(name, "false") if request.scope["query_string"] else "false"
    if value not in ("true", "false"):
        raise FraiseAPIError(400, f"{name} takes true or false")
    return value == "true"


def _page_size(request: Request) -> int:
    most = limits.GRAPHS_PAGE
    limit = request.query_params.get("limit", str(most))
    if not (limit.isascii() and limit.isdigit() and len(limit) < 10 and 1 <= int(limit) <= most):
        raise FraiseAPIError(400, f"limit takes a whole number from 1 to {most}")
    return int(limit)


def _piece(lines: Iterator[bytes]) -> bytes:
    piece = bytearray()
    for line in lines:
        piece += line
        if len(piece) >= _EXPORT_PIECE_BYTES:
            break
    return bytes(piece)
