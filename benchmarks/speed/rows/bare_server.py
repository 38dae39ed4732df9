"""The least that a Starlette route can do with a query, on the uvicorn settings of Fraise."""

import sys

import msgspec
import uvicorn
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from .load import PATH


async def echo(request: Request) -> Response:
    body = msgspec.json.decode(await request.body())
    return Response(msgspec.json.encode(body), media_type="application/json")


if __name__ == "__main__":
    uvicorn.run(
        Router([Route(PATH, echo, methods=["POST"])]),
        port=int(sys.argv[1]),
        http="httptools",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
