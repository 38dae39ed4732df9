"""Serve the explorer's files. They hold no data, so they need no key."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath
from zlib import crc32

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

# Not left to mimetypes: on Windows it reads the registry, where .js is often text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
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
    # Checked on every load, so that an upgrade never runs beside last version's modules.
    "Cache-Control": "no-cache",
}


def routes() -> list[Route]:
    return [Route("/ui", _page), Route("/ui/", _to_page), Route("/ui/{name}", _part)]


async def _page(request: Request) -> Response:
    return _file(request, "index.html")


async def _to_page(request: Request) -> Response:
    # Relative, like every address in the page, so that a proxy may put Fraise under a prefix.
    return RedirectResponse("../ui")


async def _part(request: Request) -> Response:
    name = request.path_params["name"]
    if name == "index.html":
        return await _to_page(request)
    if name not in _contents():
        raise HTTPException(404)
    return _file(request, name)


def _file(request: Request, name: str) -> Response:
    content = _contents()[name]
    headers = _HEADERS | {"ETag": f'"{crc32(content):x}-{len(content):x}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[PurePath(name).suffix])


@cache
def _contents() -> dict[str, bytes]:
    """A request only ever picks from these, so its path never reaches the file system."""
    return {
        file.name: file.read_bytes()
        for file in (files(__package__) / "ui").iterdir()
        if PurePath(file.name).suffix in _MEDIA_TYPES
    }
