"""Serve the explorer's files, which hold no data and need no key, and the routes only it uses."""

import mimetypes
from pathlib import Path

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from .._agents import switches
from .._core import times
from .._core.facts import Body
from .._core.facts import Request as Query
from .._engine import Engine
from .._fql import grammar
from .._store import told
from .._store.writer import policies, retention_of
from ..errors import FraiseError
from . import wire
from .api import graph_of
from .service import Service

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    # The browser revalidates on every load, so that it never mixes two releases' modules.
    "Cache-Control": "no-cache",
}


class _Texts(msgspec.Struct):
    texts: list[str]


_texts_decoder = msgspec.json.Decoder(_Texts)
_query_decoder = msgspec.json.Decoder(Query)


class Explorer:
    def __init__(self, service: Service, on_loopback: bool) -> None:
        self._service = service
        self._body_limit = service.settings.max_body_bytes
        # With an allowed host, a reverse proxy may bring viewers from other machines.
        self._is_local = on_loopback and not service.settings.allowed_hosts
        # On Windows, mimetypes reads the registry, where these are often wrong.
        mimetypes.add_type("text/javascript", ".js")
        mimetypes.add_type("text/css", ".css")
        mimetypes.add_type("image/svg+xml", ".svg")
        self._files = StaticFiles(directory=Path(__file__).resolve().with_name("ui"))

    def routes(self) -> list[Route]:
        return [
            Route("/ui/api/markdown", self.markdown, methods=["POST"]),
            Route("/ui/api/mentions", self.mentions, methods=["POST"]),
            Route("/ui/api/project", self.project),
            Route("/ui/grammar.js", self.grammar),
            *(Route(path, self.file) for path in ("/ui", "/ui/", "/ui/{name}")),
        ]

    async def file(self, request: Request) -> Response:
        name = request.path_params.get("name")
        if name == "index.html" or request.scope["path"] == "/ui/":
            # Every address in the page is relative, so that a proxy may put Fraise under a prefix.
            return RedirectResponse("../ui")
        response = await self._files.get_response(name or "index.html", request.scope)
        response.headers.update(_HEADERS)
        return response

    async def grammar(self, request: Request) -> Response:
        """Serve FQL's table of verbs and clauses as a JavaScript module."""
        verbs = {verb.name: verb.clauses for verb in grammar.VERBS.values()}
        table = msgspec.json.encode({"verbs": verbs, "explainable": grammar.EXPLAINABLE})
        return Response(b"export default %s;" % table, 200, _HEADERS, "text/javascript")

    async def markdown(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def parse(engine: Engine) -> Body:
            from .markdown import tree

            sent = wire.decode(data, _texts_decoder, '{"texts": ["# A heading"]}')
            return {"trees": list(map(tree, sent.texts))}

        return wire.answer(await self._service.run(request.scope, parse))

    async def mentions(self, request: Request) -> Response:
        data = await wire.read_body(request, self._body_limit)

        def find(engine: Engine) -> Body:
            sent = wire.decode(data, _query_decoder, '{"query": "explain forget entity:ann"}')
            return {"mentions": engine.mentions(sent, graph_of(request))}

        return wire.answer(await self._service.run(request.scope, find))

    async def project(self, request: Request) -> Response:
        """Give a graph's retention in seconds, and its hooks' mode and last use if known."""

        def read(engine: Engine) -> Body:
            graph = engine.open_graph(graph_of(request))
            span = retention_of(graph, policies(engine.store.database))
            with engine.store.reading() as sql:
                latest = told.latest(sql, graph)
            # The switches are those of the user who runs the server, so no one else is shown them.
            is_viewers = self._is_local and engine.access.key is None
            return {
                "retention": span and span // times.SECOND,
                "hooks": _hooks_mode(str(graph)) if is_viewers else None,
                "last_used": latest and times.stamp(latest.at),
            }

        return wire.answer(await self._service.run(request.scope, read))


def _hooks_mode(project: str) -> switches.Mode:
    try:
        return switches.load().mode(project)
    except FraiseError:  # The hooks do nothing while their file is damaged.
        return "off"
