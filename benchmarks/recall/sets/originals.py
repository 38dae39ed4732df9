"""Get a set's pinned files, from a copy or from its authors' repository."""

import hashlib
import json
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from .shape import Files

CACHE = Path(__file__).parents[2] / ".cache"
# For each set: its repository, a commit, and the SHA-256 of each file that is used. The files are
# in natural order, which decides the fitted half.
PINS = json.loads(Path(__file__).with_name("pins.json").read_bytes())


def read(origin: str, data: Path | None) -> Files:
    """`data` is a folder of archives or of unpacked files, or locomo10.json itself."""
    paths = PINS[origin]["files"]
    if data is None:
        found = {path: _download(origin, path) for path in paths}
    elif data.is_file() and origin == "locomo":
        found = dict.fromkeys(paths, data.read_bytes())
    else:
        found = _copies(origin, data.parent if data.is_file() else data)
    for path in paths:
        if path not in found:
            raise SystemExit(f"{data} has neither {path} nor a {origin}.tar.xz that holds it")
        if not _is_pinned(origin, path, found[path]):
            raise SystemExit(f"{origin}'s {path} in {data} is not the file at {_url(origin, path)}")
    return {path: json.loads(found[path]) for path in paths}


def _copies(origin: str, folder: Path) -> dict[str, bytes]:
    paths = PINS[origin]["files"]
    if (packed := folder / f"{origin}.tar.xz").is_file():
        with tarfile.open(packed) as archive:
            return {
                path: archive.extractfile(member).read()
                for member in archive
                if member.isfile() and (path := member.name.removeprefix("./")) in paths
            }
    found = {}
    for path in paths:
        places = [folder / origin / path, folder / path]
        if len(paths) == 1:
            places.append(folder / PurePosixPath(path).name)
        if place := next(filter(Path.is_file, places), None):
            found[path] = place.read_bytes()
    return found


def _download(origin: str, path: str) -> bytes:
    kept, url = CACHE / origin / path, _url(origin, path)
    # One that was cut short while it was being saved is fetched again.
    if kept.is_file() and _is_pinned(origin, path, content := kept.read_bytes()):
        return content
    try:
        with urllib.request.urlopen(url, timeout=60) as reply:
            content = reply.read()
    except (OSError, HTTPException) as error:
        raise SystemExit(f"cannot download {url} ({error}); give a copy with --data") from None
    if not _is_pinned(origin, path, content):
        raise SystemExit(f"{url} is not the pinned file; give a copy with --data")
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(content)
    return content


def _url(origin: str, path: str) -> str:
    pin = PINS[origin]
    return f"https://raw.githubusercontent.com/{pin['repository']}/{pin['commit']}/{quote(path)}"


def _is_pinned(origin: str, path: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == PINS[origin]["files"][path]
