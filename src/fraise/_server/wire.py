"""Read requests and write answers, as JSON.

A handler is a plain function of an `ApiRequest`. `route` runs it on a worker thread, and sends what
it returns: None as 204, an iterator of bytes as JSON Lines, and anything else as JSON.
"""

import codecs
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from .._core.facts import Body, GraphName, read_graph_name
from .._engine import Engine
from ..errors import FraiseAPIError
from .service import Service

JSON_LINES = "application/x-ndjson"

T = TypeVar("T")

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class ApiRequest(NamedTuple):
    # A view of the engine that has the caller's rights.
    engine: Engine
    parameters: Mapping[str, str]
    body: bytes

    @property
    def graph(self) -> GraphName:
        return read_graph_name(self.parameters.get("graph", "0"))

    def writable_graph(self) -> GraphName:
        """Return the graph, or raise 403. Call this first, so that no 400 hides the 403."""
        self.engine.open_graph(self.graph, writes=True)
        return self.graph

    def flag(self, name: str) -> bool:
        value = self.parameters.get(name, "false")
        if value not in ("true", "false"):
            raise FraiseAPIError(400, f"{name} takes true or false")
        return value == "true"

    def number(self, name: str, meaning: str, allowed: range) -> int | None:
        if (value := self.parameters.get(name)) is None:
            return None
        if not (value.isascii() and value.isdigit() and len(value) < 19 and int(value) in allowed):
            raise FraiseAPIError(400, f"{name} takes {meaning}")
        return int(value)

    def decode(self, kind: type[T], example: str) -> T:
        """Decode the body as JSON, or raise a 400 that shows the example."""
        try:
            return msgspec.json.decode(self.body.removeprefix(codecs.BOM_UTF8), type=kind)
        except UnicodeDecodeError:
            problem = "it is not UTF-8"
        except RecursionError:
            problem = "it nests too deeply"
        except ValueError as error:
            problem = str(error)
        raise FraiseAPIError(400, f"invalid JSON body ({problem}); send {example}")


Handler = Callable[[ApiRequest], Any]


def route(service: Service, method: str, path: str, handler: Handler) -> Route:
    async def respond(request: Request) -> Response:
        limit = service.settings.max_body_bytes
        body = await read_body(request, limit) if method == "POST" else b""
        result = await service.run(
            request.scope, lambda engine: handler(ApiRequest(engine, request.query_params, body))
        )
        if isinstance(result, Iterator):
            return StreamingResponse(stream(result), media_type=JSON_LINES)
        return answer(result)

    async def stream(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk := await service.resume(lambda: next(chunks, b"")):
            yield chunk

    return Route(path, respond, methods=[method])


def answer(body: msgspec.Struct | Body | None) -> Response:
    if body is None:
        return Response(status_code=204)
    return Response(msgspec.json.encode(body), media_type="application/json")


def refusal(status: int, message: str) -> Response:
    body = msgspec.json.encode({"error": message.encode(errors="backslashreplace").decode()})
    return Response(body, status, _HEADERS.get(status), "application/json")


async def read_body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large(limit)
    return bytes(body)


def too_large(limit: int) -> FraiseAPIError:
    return FraiseAPIError(
        400,
        f"the body is too large: the limit is {limit} bytes. Send less at a time, or raise "
        "server.max-body-bytes",
    )
