"""Which project a folder is in, and the name of that project's graph.

A project is first named after its remote, or else its path. Both can change, so a repository
records its graph in `.git/fraise` on first use, and keeps it from then on. The user's
`projects.json` maps each name to its graph. That leads a later clone to the same graph, and a
plain folder to its old one after `git init`.

Git's files are read directly. To run git would make the name depend on whether it is installed,
and on whether it trusts the folder's owner.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from . import limits, user_files
from .facts import digest

# The graph for what is true in every project.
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
# This matches the parts in which a large host's SSH and HTTPS addresses differ.
_ADDRESS_VARIANTS = re.compile(
    r"^(?:www|ssh|altssh)\.(?=.*\..*/)|(?<=dev\.azure\.com/)v3/|(?<=/)_git/"
)


class Repository(NamedTuple):
    # The top of the working tree.
    root: Path
    # The working tree's own git folder, and the one that it shares with the other worktrees.
    git: Path
    common: Path

    @property
    def name(self) -> str:
        """The name that the remote, or else the path, gives the repository today."""
        return _of_remote(_remote(self.common), self.main)

    @property
    def main(self) -> Path:
        """The main working tree."""
        return self.common.parent if self.common.name == ".git" else self.common

    @property
    def branch(self) -> str | None:
        head = _read(self.git / "HEAD").strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    @property
    def is_clone(self) -> bool:
        return "\tclone: " in _read(self.common / "logs/HEAD").partition("\n")[0]

    @property
    def worktrees(self) -> list[Path]:
        """The other working trees. One that was deleted is listed until git prunes it."""
        links = self.common.glob("worktrees/*/gitdir")
        return [(link.parent / _read(link).strip()).resolve().parent for link in links]


class _Record(msgspec.Struct):
    """The content of `.git/fraise`: the graph, and the repository's name and path at last use."""

    graph: str
    name: str
    path: str


def repository(folder: Path) -> Repository | None:
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        git = root / ".git"
        if linked := _read(git).removeprefix("gitdir:").strip():
            git = root / linked
        common = git / _read(git / "commondir").strip()
        # A home folder that is kept in git does not make one project of all that is in it.
        if _read(common / "HEAD") and (root == folder or root != Path.home().resolve()):
            return Repository(root, git.resolve(), common.resolve())
    return None


def person(*, creates: bool = True) -> str | None:
    """Return the name that keeps this user's `me` apart on a shared store that has no keys.

    Logins such as `ubuntu` repeat across a team, so the default name has a random part.
    """
    name, mark = os.environ.get("FRAISE_USER"), os.urandom(4).hex()
    # With no home folder to write in, `me` is empty in each run, which is safer than shared.
    with suppress(OSError, RuntimeError):
        file = user_files.config_folder() / "user.json"
        if not (name := name or user_files.read(file, str)) and creates:
            name = f"{_graph_name(Path.home().name or 'user')[:40]}-{mark}"
            user_files.write(file, name)
    name = name or (mark if creates else None)
    return name and quote(name, "@+")[:100]


def graph_of(folder: Path, *, records: bool = True) -> str:
    """Return the project's graph: `github.com/acme/site`, or a folder's name with a short hash.

    If `records` is false, the answer is the same but no file is written.
    """
    if (found := repository(folder)) is None:
        return _graph_of_plain(folder.resolve(), records)
    name, path, file = found.name, found.common.as_uri(), found.common / "fraise"
    record = user_files.read(file, _Record)
    if record and (record.name, record.path) == (name, path):
        return record.graph
    if record is None and records:
        _note_clone(name, found.main)
    graphs, by_path = _known_graphs(), local_name(found.main)
    if record is None and by_path in graphs and name not in graphs and not found.is_clone:
        record = _Record(graphs[by_path], by_path, path)  # It was a plain folder at its last use.
    if record is None or _belongs_elsewhere(record, name, path, graphs):
        graph = graphs.setdefault(name, name)
    else:
        graph = record.graph
        if record.name != name and graphs.get(record.name) == graph:
            # The next clone of a template must not get the memory of the last one.
            graphs[record.name] = _graph_name(record.name, hashed=ascii((graph, name)))
        if name not in graphs or name == graph:
            graphs[name] = graph
    if records:
        # A sandbox may forbid these writes. The next command outside it makes them.
        with suppress(OSError):
            user_files.write(file, _Record(graph, name, path))
            user_files.write(_index_file(), graphs)
    return graph


def _note_clone(name: str, main: Path) -> None:
    """Record a new clone, after checking whether the previous one now has a remote of its own.

    If it has, its graph moves to its new name, so that the new clone does not share that graph.
    """
    file = user_files.config_folder() / "clones.json"
    clones = user_files.read(file, dict[str, str]) or {}
    if name in clones and _read(Path(clones[name], ".git/fraise")):
        graph_of(Path(clones[name]))
    with suppress(OSError):
        user_files.write(file, clones | {name: str(main)})


def _graph_of_plain(folder: Path, records: bool) -> str:
    name, graphs = local_name(folder), _known_graphs()
    if not os.path.isdir(folder):  # noqa: PTH112
        return name  # It has moved or gone, and its past sessions belong to the graph that it had.
    if records and name not in graphs:
        with suppress(OSError):
            user_files.write(_index_file(), graphs | {name: name})
    return graphs.get(name, name)


def _known_graphs() -> dict[str, str]:
    return user_files.read(_index_file(), dict[str, str]) or {}


def _index_file() -> Path:
    return user_files.config_folder() / "projects.json"


def _belongs_elsewhere(record: _Record, name: str, path: str, graphs: dict[str, str]) -> bool:
    """Return whether the recorded graph belongs to a project that this one has split from."""
    if record.path != path and _has_record(record.path):
        return True  # The folder was copied, not moved.
    # Two clones of a template shared the graph, and the other was first to get its own remote.
    other_names = {one for one, graph in graphs.items() if graph == record.graph} - {record.name}
    return record.name != name and bool(other_names) and name not in other_names


def _has_record(uri: str) -> bool:
    from urllib.request import url2pathname

    return Path(url2pathname(uri.removeprefix("file://")), "fraise").exists()


def _of_remote(url: str, main: Path) -> str:
    # A helper's name may come first, and a token may be in the query.
    url = re.sub(r"^\w+::", "", url)
    url = re.sub(r"(://(?:[^/]*@)?[^/:@]+(?::\d+)?/[^?#@]*)[?#].*", r"\1", url)
    if url.startswith("file://"):
        return local_name((main / url.removeprefix("file://")).resolve())
    if hosted := _HOSTED.fullmatch(url):
        path = re.split(r"[?#]", hosted[3])[0].strip("/").removesuffix(".git").rstrip("/")
        return _graph_name(_ADDRESS_VARIANTS.sub("", f"{hosted[1] or hosted[2]}/{path}".lower()))
    # An address that cannot be taken apart may hold a password anywhere.
    return local_name(main if "://" in url else (main / url).resolve())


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


def local_name(path: Path) -> str:
    """Return the name of a project that has no remote."""
    path = path.parent if path.name == ".git" else path
    return _graph_name(path.name.removesuffix(".git") or "root", ascii(str(path)))


def _graph_name(name: str, hashed: str = "") -> str:
    """Make a graph's name that needs no quotes, with a hash where it could otherwise collide."""
    readable = re.sub(r"[^\w./+~-]+", "-", name).strip("-")
    readable = readable if readable[:1].isalpha() else f"project-{readable}"
    if readable == name and not hashed and len(name) <= limits.GRAPH_NAME_CHARACTERS:
        return name
    mark = f"-{digest(hashed or ascii(name)) & 0xFFFFFFFF:08x}"
    return readable[: limits.GRAPH_NAME_CHARACTERS - len(mark)] + mark
