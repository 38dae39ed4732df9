"""Read requests and write answers, as JSON."""

import codecs
from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from .._core.facts import Body
from ..errors import FraiseAPIError

T = TypeVar("T")

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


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


def decode(data: bytes, decoder: "msgspec.json.Decoder[T]", example: str) -> T:
    try:
        return decoder.decode(data.removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError:
        problem = "it is not UTF-8"
    except RecursionError:
        problem = "it nests too deeply"
    except ValueError as error:
        problem = str(error)
    raise FraiseAPIError(400, f"invalid JSON body ({problem}); send {example}")
