"""The routes by which `fraise import` and `fraise sync` work on a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .._core import limits
from .._core.answers import Loaded
from .._core.facts import Body
from .._engine import Engine
from .._formats import uploads
from ..errors import FraiseAPIError
from . import wire
from .api import graph_of
from .service import Service

_import_decoder = msgspec.json.Decoder(uploads.Import)
_sync_decoder = msgspec.json.Decoder(uploads.Sync)


class Uploads:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._longest = service.settings.max_vector_dimension

    def routes(self) -> list[Route]:
        return [
            Route("/api/v1/import", self.load, methods=["POST"]),
            Route("/api/v1/sync", self.sync, methods=["GET", "POST"]),
        ]

    async def load(self, request: Request) -> Response:
        data = await wire.read_body(request, self._service.settings.max_body_bytes)

        def execute(engine: Engine) -> Body:
            graph = graph_of(request)
            engine.open_graph(graph, writes=True)
            sent = wire.decode(data, _import_decoder, '{"facts": [{"text": "a fact"}]}')
            with _refusing():
                facts = [uploads.received(record, self._longest) for record in sent.facts]
                files = uploads.received_origins(sent.files)
            # A record that links two stored facts could put a lasting one under an expiring one.
            sent_ids = {None, *(fact.id for fact in facts)}
            links = any(fact.replaces and fact.replaced_by not in sent_ids for fact in facts)
            engine.open_graph(graph, True, links or any(fact.expires is not None for fact in facts))
            steps = engine.load(
                graph,
                facts,
                dry_run=sent.dry_run,
                revive=sent.revive,
                files=files,
                history=sent.history,
            )
            totals = [Loaded(0, 0), *steps][-1]._asdict()
            size = engine.dimension(graph)
            return totals | ({} if size is None else {"dimension": size})

        return wire.answer(await self._service.run(request.scope, execute))

    async def sync(self, request: Request) -> Response:
        def listed(engine: Engine) -> Body:
            files = engine.tracked(graph_of(request), request.query_params.get("after"))
            return {"files": list(islice(files, limits.FILES_PAGE))}

        if request.method != "POST":
            return wire.answer(await self._service.run(request.scope, listed))
        data = await wire.read_body(request, self._service.settings.max_body_bytes)

        def execute(engine: Engine) -> Body:
            engine.open_graph(graph_of(request), writes=True)
            sent = wire.decode(data, _sync_decoder, '{"files": [], "removed": ["/notes/old.md"]}')
            with _refusing():
                changes = [uploads.received_file(file, self._longest) for file in sent.files]
            done = engine.sync(graph_of(request), changes, sent.removed, dry_run=sent.dry_run)
            return msgspec.structs.asdict(done)

        return wire.answer(await self._service.run(request.scope, execute))


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as problem:
        raise FraiseAPIError(400, f"{problem} (nothing was written)") from None
