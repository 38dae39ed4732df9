"""List the files that a path stands for: itself, a folder's, a zip's, or standard input."""

import errno
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, BinaryIO, cast

import zstandard

from .._core import limits
from .._core.facts import LONE_SURROGATE
from ..errors import FraiseError
from .document import File, Report, Unreadable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_SKIPPED = {"node_modules", "site-packages", "__pycache__", "__MACOSX", "subagents", "tool-results"}
# Nobody expects notes in these, so the report does not name them.
_SKIPPED_SILENTLY = {".git", ".gitignore", ".gitattributes", ".gitkeep", ".DS_Store", "__MACOSX"}
# A folder that has one of these is a virtual environment.
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_WHY_SKIPPED = "hidden or kept by a program"
# Syncing and merging tools leave these outdated copies beside a file, and Logseq keeps backups.
_CONFLICT_COPY = re.compile(
    r"(?:\.sync-conflict-\d{8}|_conflict-\d{8}|\([^()/]*conflicted copy|\[conflict ?\d*\]"
    r"|\((?:[^()/]*(?:conflict|konflikt|conflit)[^()/]*\d{4}-\d\d-\d\d|case conflict|conflict\))"
    r"|\.conflict\d+\.|-\d{4}_(?:case)?conflict\."
    r"|(?-i:-(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8}|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+)[.-])[^/]*$"
    r"|(?:^|/)(?:logseq/(?:bak|version-files)|#recycle|\$recycle\.bin)/",
    re.IGNORECASE,
)
_WHY_COPY = "as a backup or a conflict copy"
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_ACCOUNT_FILES = {"chat.html", "user.json", "users.json"}


def files(argument: str, stack: ExitStack, report: Report) -> list[File]:
    """List files that can be opened until `stack` closes, and name those left out in `report`.

    Raises Unreadable, OSError or BadZipFile.
    """
    if argument == "-":
        return _file_or_zip(_copied(sys.stdin.buffer, stack), "standard input", None, stack, report)
    path = Path(argument).expanduser()
    if path.is_dir():
        return _limited(_folder(path, report))
    if path.is_file():
        return _file_or_zip(path, argument, _source(path.name), stack, report)
    with path.open("rb") as pipe:
        return _file_or_zip(_copied(pipe, stack), argument, None, stack, report)


def only_conversations(found: list[File], report: Report) -> list[File]:
    """Keep only the conversations if the files are a chat account's export, and otherwise all."""
    conversations = [file for file in found if _CONVERSATIONS.fullmatch(file.source or "")]
    if not (conversations and any(file.source in _ACCOUNT_FILES for file in found)):
        return found
    for file in found:
        if file not in conversations:
            report.add_unopened("beside an export's conversations", file.source or file.name)
    return conversations


def decompressed(file: File) -> File:
    """Read a `.jsonl.zst` as its content. Codex compresses idle sessions in this way."""
    if not file.name.lower().endswith(".jsonl.zst"):
        return file

    def opened() -> IO[bytes]:
        return io.BufferedReader(zstandard.open(cast("BinaryIO", file.open()), closefd=True))

    return file._replace(open=opened)


@contextmanager
def spooling() -> Iterator[None]:
    """Report a failed write to a temporary file as such, and not as a fault of the input."""
    try:
        yield
    except OSError as error:
        raise FraiseError(
            f"cannot write a temporary file in {tempfile.gettempdir()} ({error.strerror}); make "
            "room there, or set TMPDIR. Nothing was stored"
        ) from None


def _copied(stream: IO[bytes], stack: ExitStack) -> Path:
    """Copy a pipe, which can be read only once, to a folder that only this user can enter."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fraise-"))) / "input"
    with spooling(), path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def _file_or_zip(
    path: Path, name: str, source: str | None, stack: ExitStack, report: Report
) -> list[File]:
    with path.open("rb") as stream:
        zipped = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if zipped:
        return _limited(_zip(stack.enter_context(zipfile.ZipFile(path)), name, report))
    return [File(name, source, path.stat().st_size, partial(_open, path))]


def _open(path: Path | str) -> IO[bytes]:
    return Path(path).open("rb")


def _folder(root: Path, report: Report) -> Iterator[File]:
    """List a folder's files. Paths are joined as text, which is much faster than making Paths."""
    prefix = "" if root == Path() else os.path.join(root, "")  # noqa: PTH118
    # The folders still to list: each one's path and its path within the root, which both end with
    # a separator, and the rules of git that hold in it.
    waiting = [(prefix, "", _GitIgnores.above(root))]
    while waiting:
        folder, within, ignored = waiting.pop()
        with os.scandir(folder or ".") as listing:
            entries = {entry.name: entry for entry in listing}
        if within and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            report.add_unopened("as a virtual environment", within)
            continue
        if ".gitignore" in entries or ".git" in entries:
            ignored = ignored.with_own_rules()
        folders = []
        for name in sorted(entries):
            entry = entries[name]
            is_folder = entry.is_dir(follow_symlinks=False)
            shown = f"{name}/" if is_folder else name
            if not _is_wanted(name):
                if name not in _SKIPPED_SILENTLY:
                    report.add_unopened(_WHY_SKIPPED, within + shown)
            elif _CONFLICT_COPY.search(f"{os.path.basename(folder[:-1])}/{shown}"):  # noqa: PTH119
                report.add_unopened(_WHY_COPY, within + shown)
            elif ignored.matches(shown):
                report.add_unopened("that git ignores", within + shown)
            elif is_folder:
                folders.append((folder + name + os.sep, within + shown, ignored.inside(name)))
            elif (size := _size(entry)) is not None:
                path = folder + name
                yield File(path, _source(within + name), size, partial(_open, path), named=False)
            else:
                report.add_unopened("as a linked folder, broken link or device", within + name)
        waiting += reversed(folders)


def _size(entry: os.DirEntry[str]) -> int | None:
    """Return a file's size, or None if it is not a regular file or has just been deleted."""
    try:
        return entry.stat().st_size if entry.is_file() else None
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ELOOP):
            return None
        raise


def _zip(archive: zipfile.ZipFile, name: str, report: Report) -> Iterator[File]:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise Unreadable("is a spreadsheet or document; save it as CSV or text first")
    members = [member for member in archive.infolist() if member.filename and not member.is_dir()]
    unpacked = sum(member.file_size for member in members)
    packed = Path(str(archive.filename)).stat().st_size
    allowed = min(limits.ZIP_BYTES, max(limits.ZIP_RATIO_FROM_BYTES, packed * limits.ZIP_RATIO))
    if unpacked > allowed:
        raise Unreadable(
            f"unpacks to {unpacked} bytes, and the limit is {limits.ZIP_BYTES >> 30} GiB or "
            f"{limits.ZIP_RATIO} times a zip's size; unpack it and import the folder"
        )
    for member in sorted(members, key=lambda member: member.filename):
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if not all(map(_is_wanted, path.parts)):
            if _SKIPPED_SILENTLY.isdisjoint(path.parts):
                report.add_unopened(_WHY_SKIPPED, str(path))
            continue
        if _CONFLICT_COPY.search(str(path)):
            report.add_unopened(_WHY_COPY, str(path))
            continue
        # With other methods, Python does not limit how much one read unpacks.
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        is_encrypted = member.flag_bits & 1
        if is_encrypted or not is_usual:
            raise Unreadable(
                "has a password or an unusual compression; unpack it and import the folder"
            )
        opener = partial(archive.open, member)
        yield File(f"{name}/{path}", _source(str(path)), member.file_size, opener, named=False)


def _is_wanted(name: str) -> bool:
    return name == ".claude" or not (name.startswith((".", "~$")) or name in _SKIPPED)


def _limited(found: Iterator[File]) -> list[File]:
    listed = list(islice(found, limits.IMPORT_FILES + 1))
    if len(listed) > limits.IMPORT_FILES:
        raise Unreadable(f"holds over {limits.IMPORT_FILES} files; import a part at a time")
    return listed


def _source(name: str) -> str:
    """Make a file's name valid as a fact's source."""
    return LONE_SURROGATE.sub("\ufffd", name)[-limits.LABEL_CHARACTERS :]


class _IgnoreFile:
    """One file of git's patterns. They apply to a path after its first `start` characters."""

    def __init__(self, path: Path, start: int) -> None:
        self._start = start
        text = path.read_text("utf-8-sig", "surrogateescape")
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        # pathspec misses `!*/` on a folder's path, so folders are checked as if they were files.
        self._folders = _ignore_spec([re.sub("/ *$", "", line) for line in lines])
        self._files = _ignore_spec([line for line in lines if not line.rstrip().endswith("/")])

    def verdict(self, path: str) -> bool | None:
        """Return whether the path is ignored, or None if no pattern matches it."""
        if path[-1] == "/":
            return self._folders.check_file(path[self._start : -1]).include
        return self._files.check_file(path[self._start :]).include


def _ignore_spec(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    valid = []
    for line in lines:
        with suppress(ValueError, re.error):  # Git skips a malformed pattern too.
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _global_excludes() -> str:
    """Return the path of the user's own file of patterns, which applies to every repository."""
    command = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=10)
        return os.fsdecode(output).strip()
    return str(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore"))


class _GitIgnores:
    """What git ignores in one folder. Paths are absolute, and a folder's ends with a slash."""

    def __init__(self, folder: str, rules: tuple[_IgnoreFile, ...] = ()) -> None:
        self._folder, self._rules = folder, rules

    @classmethod
    def above(cls, root: Path) -> "_GitIgnores":
        """Load the rules of the repository around a folder, unless they ignore that folder."""
        root = root.resolve()
        top = next((up for up in root.parents if os.path.lexists(up / ".git")), root)
        ignored = cls(top.as_posix().rstrip("/") + "/")
        for name in root.relative_to(top).parts:
            ignored = ignored.with_own_rules()
            if ignored.matches(name + "/"):
                return cls(root.as_posix() + "/")
            ignored = ignored.inside(name)
        return ignored

    def inside(self, name: str) -> "_GitIgnores":
        return _GitIgnores(f"{self._folder}{name}/", self._rules)

    def with_own_rules(self) -> "_GitIgnores":
        """Add this folder's own patterns. A repository inside another starts afresh."""
        rules, names = self._rules, [".git/info/exclude", ".gitignore"]
        if os.path.lexists(self._folder + ".git"):
            rules, names = (), [_global_excludes(), *names]
        for name in names:
            if (path := Path(self._folder, name)).is_file():
                rules = (_IgnoreFile(path, len(self._folder)), *rules)
        return _GitIgnores(self._folder, rules)

    def matches(self, name: str) -> bool:
        """Whether git ignores this entry of the folder. The nearest rule that matches decides."""
        for rules in self._rules:
            if (verdict := rules.verdict(self._folder + name)) is not None:
                return verdict
        return False
