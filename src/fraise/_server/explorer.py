"""Serve the explorer's files, which hold no data and need no key, and the routes only it uses."""

import mimetypes
from functools import partial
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
from .._fql import grammar
from .._store import told
from .._store.writer import policies, retention_of
from ..errors import FraiseError
from . import wire
from .service import Service
from .wire import ApiRequest

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    # The browser revalidates on every load, so that it never mixes two releases' modules.
    "Cache-Control": "no-cache",
}


class _Texts(msgspec.Struct):
    texts: list[str]


def routes(service: Service, on_loopback: bool) -> list[Route]:
    # With an allowed host, a reverse proxy may bring viewers from other machines.
    is_local = on_loopback and not service.settings.allowed_hosts
    # On Windows, mimetypes reads the registry, where these are often wrong.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    mimetypes.add_type("image/svg+xml", ".svg")
    files = StaticFiles(directory=Path(__file__).resolve().with_name("ui"))
    return [
        wire.route(service, "POST", "/ui/api/markdown", _markdown),
        wire.route(service, "POST", "/ui/api/mentions", _mentions),
        wire.route(service, "GET", "/ui/api/project", partial(_project, is_local)),
        Route("/ui/grammar.js", _grammar),
        *(Route(path, partial(_file, files)) for path in ("/ui", "/ui/", "/ui/{name}")),
    ]


async def _file(files: StaticFiles, request: Request) -> Response:
    name = request.path_params.get("name")
    if name == "index.html" or request.scope["path"] == "/ui/":
        # Every address in the page is relative, so that a proxy may put Fraise under a prefix.
        return RedirectResponse("../ui")
    response = await files.get_response(name or "index.html", request.scope)
    response.headers.update(_HEADERS)
    return response


async def _grammar(request: Request) -> Response:
    """Serve FQL's table of verbs and clauses as a JavaScript module."""
    verbs = {verb.name: verb.clauses for verb in grammar.VERBS.values()}
    table = msgspec.json.encode({"verbs": verbs, "explainable": grammar.EXPLAINABLE})
    return Response(b"export default %s;" % table, 200, _HEADERS, "text/javascript")


def _markdown(request: ApiRequest) -> Body:
    from .markdown import tree

    sent = request.decode(_Texts, '{"texts": ["# A heading"]}')
    return {"trees": list(map(tree, sent.texts))}


def _mentions(request: ApiRequest) -> Body:
    sent = request.decode(Query, '{"query": "explain forget entity:ann"}')
    return {"mentions": request.engine.mentions(sent, request.graph)}


def _project(is_local: bool, request: ApiRequest) -> Body:
    """Give a graph's retention in seconds, and its hooks' mode and last use if known."""
    engine = request.engine
    graph = engine.open_graph(request.graph)
    span = retention_of(graph, policies(engine.store.database))
    with engine.store.reading() as sql:
        latest = told.latest(sql, graph)
    # The switches are those of the user who runs the server, so no one else is shown them.
    runs_the_server = is_local and engine.access.key is None
    return {
        "retention": span and span // times.SECOND,
        "hooks": _hooks_mode(str(graph)) if runs_the_server else None,
        "last_used": latest and times.stamp(latest.at),
    }


def _hooks_mode(project: str) -> switches.Mode:
    try:
        return switches.load().mode(project)
    except FraiseError:  # The hooks do nothing while their file is damaged.
        return "off"
