"""The routes about coding sessions, which the hooks, `fraise told` and the explorer use."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import Body
from .._engine import Engine
from ..errors import FraiseAPIError
from . import wire
from .api import graph_of
from .service import Service

_situation_decoder = msgspec.json.Decoder(Situation)
_telling_decoder = msgspec.json.Decoder(Telling)


def routes(service: Service) -> list[Route]:
    async def context(request: Request) -> Response:
        data = await wire.read_body(request, service.settings.max_body_bytes)

        def decide(engine: Engine) -> Context:
            situation = wire.decode(data, _situation_decoder, '{"occasion": "start"}')
            return engine.context(graph_of(request), situation)

        return wire.answer(await service.run(request.scope, decide))

    async def told(request: Request) -> Response:
        def read(engine: Engine) -> Told:
            return engine.told(graph_of(request), request.query_params.get("thread"))

        if request.method != "POST":
            return wire.answer(await service.run(request.scope, read))
        data = await wire.read_body(request, service.settings.max_body_bytes)

        def note(engine: Engine) -> Body:
            example = '{"thread": "s1", "occasion": "start", "at": 0, "items": []}'
            engine.note_told(graph_of(request), wire.decode(data, _telling_decoder, example))
            return {"status": "ok"}

        return wire.answer(await service.run(request.scope, note))

    async def sessions(request: Request) -> Response:
        def page(engine: Engine) -> Sessions:
            file, branch, offset = map(request.query_params.get, ("file", "branch", "offset"))
            if offset is not None and not (
                offset.isascii() and offset.isdigit() and len(offset) < 10
            ):
                raise FraiseAPIError(400, "offset takes the number of sessions to pass over")
            return engine.sessions(graph_of(request), file, branch, int(offset or 0))

        return wire.answer(await service.run(request.scope, page))

    return [
        Route("/api/v1/context", context, methods=["POST"]),
        Route("/api/v1/told", told, methods=["GET", "POST"]),
        Route("/api/v1/sessions", sessions),
    ]
