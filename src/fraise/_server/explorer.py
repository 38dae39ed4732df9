"""Serve the explorer's files. They hold no data, so they need no key."""

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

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


def routes() -> list[Route]:
    # On Windows, mimetypes reads the registry, where these are often wrong.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    mimetypes.add_type("image/svg+xml", ".svg")
    files = StaticFiles(directory=Path(__file__).resolve().with_name("ui"))

    async def endpoint(request: Request) -> Response:
        name = request.path_params.get("name")
        if name == "index.html" or request.scope["path"] == "/ui/":
            # Every address in the page is relative, so that a proxy may put Fraise under a prefix.
            return RedirectResponse("../ui")
        response = await files.get_response(name or "index.html", request.scope)
        response.headers.update(_HEADERS)
        return response

    return [Route(path, endpoint) for path in ("/ui", "/ui/", "/ui/{name}")]
