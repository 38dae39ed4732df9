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
_URL = re.compile(r'(?mi)^[ \t]*url[ \t]*=[ \t]*(?:"(.*)"|(.*?))[ \t]*(?:[ \t][#;].*)?$')
# A URL, or scp's user@host:path. A password may hold anything, so the last @ ends it, unless it
# begins a part of the path, as in host/@acme/site.
_HOSTED = re.compile(
    r"(?:[\w+.-]+://(?:(?![^:@]*/@).*@)?([^/:@\[]+|\[[\w:.]+\])(?::\d*)?/"
    r"|(?![./])(?:.*@)?([^/\\:@]{2,}):(?!//))(.+)"
)
# What the large hosts put in only one of a repository's addresses.
_FORMS = re.compile(r"^(?:www|ssh|altssh)\.(?=.*\..*/)|(?<=dev\.azure\.com/)v3/|(?<=/)_git/")


def graph_of(folder: Path) -> str:
    """`github.com/acme/site` for a clone, and otherwise the folder's name with a short hash."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        # A home folder that is kept in git does not make one project of all that is in it.
        if (root == folder or root != Path.home().resolve()) and (git := _git_folder(root)):
            main = git.parent if git.name == ".git" else git
            return _of_remote(_remote(git), main)
    return _local(folder)


def _of_remote(url: str, main: Path) -> str:
    # A helper's name may come first, and a token may be in the query.
    url = re.sub(r"^\w+::", "", url)
    url = re.sub(r"(://(?:[^/]*@)?[^/:@]+(?::\d+)?/[^?#@]*)[?#].*", r"\1", url)
    if url.startswith("file://"):
        return _local((main / url.removeprefix("file://")).resolve())
    if hosted := _HOSTED.fullmatch(url):
        path = re.split(r"[?#]", hosted[3])[0].strip("/").removesuffix(".git").rstrip("/")
        return _fitted(_FORMS.sub("", f"{hosted[1] or hosted[2]}/{path}".lower()))
    # An address that cannot be taken apart may hold a password anywhere.
    return _local(main if "://" in url else (main / url).resolve())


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
    return (found[1] or found[2] or "") if found else ""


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
