"""The graph of the project that a folder is in.

Git's files are read directly. To run git would make the name depend on whether it is installed,
and on whether it trusts the folder's owner.
"""

import re
from pathlib import Path

from . import _limits
from ._facts import digest

# What is true in every project.
ME = "me"

_FILE_BYTES = 1 << 20
_REMOTE = re.compile(r'(?ms)^\s*\[remote\s+"([^"]*)"\](.*?)(?=^\s*\[|\Z)')
_URL = re.compile(r'(?mi)^\s*url\s*=\s*"?(.*?)"?\s*$')
# A URL, or scp's user@host:path. A password may hold anything, so the last @ ends it.
_HOSTED = re.compile(
    r"(?:[\w+.-]+://(?:.*@)?([^/:@]+)(?::\d*)?/|(?:.*@)?([^/\\:@]{2,}):(?!//))(.+)"
)


def graph_of(folder: Path) -> str:
    """`github.com/acme/site` for a clone, and otherwise the folder's name with a short hash."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        # A home folder that is kept in git does not make one project of all that is in it.
        if (root == folder or root != Path.home().resolve()) and (git := _git_folder(root)):
            main = git.parent if git.name == ".git" else git
            url = _remote(git)
            if hosted := _HOSTED.fullmatch(re.split(r"[?#](?!.*@)", url)[0]):
                path = hosted[3].strip("/").removesuffix(".git")
                return _fitted(f"{hosted[1] or hosted[2]}/{path}".lower())
            return _local((main / url.removeprefix("file://")).resolve() if url else main)
    return _local(folder)


def _git_folder(root: Path) -> Path | None:
    """The one that all of a repository's worktrees share."""
    git = root / ".git"
    if linked := _read(git).removeprefix("gitdir:").strip():
        git = root / linked
    git /= _read(git / "commondir").strip()
    return git.resolve() if _read(git / "HEAD") else None


def _remote(git: Path) -> str:
    urls = {name: _URL.search(body) for name, body in _REMOTE.findall(_read(git / "config"))}
    found = urls.get("origin") or next(filter(None, urls.values()), None)
    return found[1] if found else ""


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_FILE_BYTES)
    except (OSError, ValueError):
        return ""


def _local(path: Path) -> str:
    path = path.parent if path.name == ".git" else path
    return _fitted(path.name.removesuffix(".git") or "root", ascii(str(path)))


def _fitted(name: str, apart_by: str = "") -> str:
    """As a graph's name that needs no quotes, with a hash if that is needed to tell it apart."""
    readable = re.sub(r"[^\w./+~-]+", "-", name).strip("-")
    readable = readable if readable[:1].isalpha() else f"project-{readable}"
    if readable == name and not apart_by and len(name) <= _limits.GRAPH_NAME_CHARACTERS:
        return name
    mark = f"-{digest(apart_by or ascii(name)) & 0xFFFFFFFF:08x}"
    return readable[: _limits.GRAPH_NAME_CHARACTERS - len(mark)] + mark
