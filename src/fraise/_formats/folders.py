"""Compare files and folders with how they were last synced, reading only what has changed."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_hexdigest

from .._checks import checked_fact
from .._facts import Fact
from .._store.syncing import Change, Tracked
from .._version import __version__
from ..errors import FraiseError
from . import recognise
from .document import File, Options, Unreadable
from .files import files
from .intake import Intake

# A file's facts say where it is under this key of their meta.
FILE = "file"

# A file written this recently could change again without its times showing it. Some file systems
# count in steps of two seconds.
_UNSETTLED_NANOSECONDS, _COARSE_NANOSECONDS = 50_000_000, 2_000_000_000
_MOST_COPIES, _BLANK_BYTES = 64, 4096


class _Found(NamedTuple):
    file: File
    # Its place, and what would change along with its bytes.
    place: "_Place"
    stamp: str


class _Place(NamedTuple):
    """Where a file lies on its disk, with which its stamp starts."""

    device: int = 0
    inode: int = 0
    # That of the folder that was synced, which tells it from a bare mount point of the same name.
    root: int = 0
    # Whether it was synced by its own name.
    is_named: int = 0

    def is_file(self, other: "_Place") -> bool:
        return bool(self.inode) and (self.device, self.inode) == (other.device, other.inode)

    @staticmethod
    def of(file: Tracked) -> "_Place":
        return _Place(*[int(part) if part.isdecimal() else 0 for part in file.stamp.split()[:4]])


class Survey:
    """Raises FraiseError, before anything is changed, if a path is missing or looks unmounted."""

    def __init__(self, arguments: Sequence[str], known: Sequence[Tracked], options: Options):
        self._known, self._options = {file.path: file for file in known}, options
        self._how = ascii((__version__, options.encoding, options.date_order))
        self._found: dict[str, _Found] = {}
        self.intake = Intake(options)
        self.report = self.intake.report
        roots = [self._list(argument) for argument in arguments]
        self._lost = {
            path: file
            for path, file in self._known.items()
            if path not in self._found and self._is_lost(file, roots)
        }
        self.counts = Counter[str]()

    def close(self) -> None:
        self.intake.close()

    def changes(self) -> Iterator[Change]:
        """Those of the files that are there. Ask for `removed` only after them all."""
        changed = {}
        for path, found in self._found.items():
            known = self._known.get(path)
            if known and known.stamp == found.stamp and known.content:
                self.counts["unchanged"] += 1
            elif content := self._content(found.file):
                changed[path] = Tracked(path, found.stamp, content)
        moves = self._moves([file for file in changed.values() if file.path not in self._known])
        for path, file in changed.items():
            known, source = self._known.get(path), self._found[path].file.source or ""
            if known and known.content == file.content:
                self.counts["unchanged"] += 1
                yield Change(file, source, None)
            elif (facts := self._facts(path)) is not None:
                self.counts["changed" if known else "moved" if path in moves else "new"] += 1
                yield Change(file, source, facts, moves.get(path))
            else:  # Its facts stay until it can be read, wherever it came from.
                self._lost.pop(moves.get(path, ""), None)
        for was in moves.values():
            self._lost.pop(was, None)

    def removed(self) -> list[str]:
        self.counts["removed"] = len(self._lost)
        return list(self._lost)

    def _list(self, argument: str) -> Path:
        try:
            root = located(argument)
            if not (root.is_dir() or root.is_file()):
                raise Unreadable("is not a file or folder; use `fraise import` for a stream")
            with ExitStack() as stack:
                listed = files(str(root), stack, self.report)
            if root.is_file() and not (listed and listed[0].named):
                raise Unreadable("is a zip; unpack it, or use `fraise import`")
            inode, now = root.stat().st_ino, time.time_ns()
            for file in listed:
                if file.named or recognise.is_candidate(file):
                    self._note(file, inode, now)
                else:
                    self.report.passed_over.append(file.source or file.name)
        except FileNotFoundError as error:
            raise FraiseError(
                f"{error.filename} is not there, so nothing was changed; check the path, or mount "
                "its disk. If it is gone for good, sync the folder that held it"
            ) from None
        except (OSError, RuntimeError, Unreadable) as problem:
            why = (
                f"cannot be read ({problem.strerror})" if isinstance(problem, OSError) else problem
            )
            raise FraiseError(f"{argument} {why}. Nothing was changed") from None
        return root

    def _note(self, file: File, root: int, now: int) -> None:
        seen = os.stat(file.name)  # noqa: PTH116
        place, written = _Place(seen.st_dev, seen.st_ino, root, int(file.named)), seen.st_ctime_ns
        wait = _UNSETTLED_NANOSECONDS if written % 1_000_000_000 else _COARSE_NANOSECONDS
        times = f"{seen.st_mtime_ns} {written}" if written < now - wait else f"unsettled {now}"
        stamp = f"{' '.join(map(str, place))} {seen.st_size} {times} {self._reading(file)}"
        self._found.setdefault(_text(file.name), _Found(file, place, stamp))

    def _reading(self, file: File) -> str:
        """All else that a file's facts depend on."""
        return xxh3_128_hexdigest(f"{self._how} {file.source!a}".encode())[:12]

    def _content(self, file: File) -> str | None:
        try:
            with file.open() as stream:
                content = xxh3_128()
                while block := stream.read(1 << 20):
                    content.update(block)
        except OSError as error:
            self.report.add_problem(file.name, None, f"cannot be read ({error.strerror})")
            return None
        return f"{content.hexdigest()} {self._reading(file)}"

    def _facts(self, path: str) -> list[Fact] | None:
        """None if it is nothing to follow, or if any of it is bad: to sync the rest would erase the
        lines that were not read."""
        file, facts, bad = self._found[path].file, [], self.report.bad
        # One that was read before and is now beyond recognition is damaged, not empty.
        file = file._replace(named=file.named or path in self._known)
        with suppress(OSError):  # Reading it will say so.
            if _is_blank(file):
                return [] if path in self._known else None
        shown = {FILE: _shortened(path)}
        for entry in self.intake.entries(file):
            if entry.fact.thread or entry.fact.id or entry.graph is not None:
                self.report.add_note(f"{file.name}: chats and exports are for `fraise import`")
                self.report.passed_over.append(file.source or file.name)
                return []
            entry.fact.meta = (entry.fact.meta or {}) | shown
            entry.fact.source = entry.fact.source or file.source
            try:
                facts.append(checked_fact(entry.fact))
            except ValueError as problem:
                self.report.add_problem(file.name, entry.where, str(problem))
        return facts if self.report.bad == bad and (facts or path in self._known) else None

    def _is_lost(self, file: Tracked, roots: list[Path]) -> bool:
        path, place = Path(file.path), _Place.of(file)
        if (root := next((root for root in roots if path.is_relative_to(root)), None)) is None:
            return False
        if path.is_file():  # It is ignored now, unless it was synced by its own name.
            return not place.is_named
        nearest = next(folder for folder in path.parents if folder.is_dir())
        seen = nearest.stat()
        is_another = seen.st_dev != place.device or (nearest == root and seen.st_ino != place.root)
        if is_another and not place.is_named and not any(nearest.iterdir()):
            raise FraiseError(
                f"{nearest} is empty, and is not the folder that was synced, so nothing was "
                "changed; mount its disk. If its files are gone for good, put any file in it"
            )
        return True

    def _moves(self, new: list[Tracked]) -> dict[str, str]:
        """For new files, the paths that they were moved from.

        Within the synced folders, equal bytes are enough. A file elsewhere may be absent because it
        is unmounted, or a teammate's, so it must be the very same file or folder on its disk.
        """
        absent = {p: f for p, f in self._known.items() if p not in self._found} if new else {}
        absent = {p: f for p, f in absent.items() if p in self._lost or not os.path.lexists(p)}
        by_content: dict[str, list[str]] = {}
        for path, file in absent.items():
            by_content.setdefault(file.content.partition(" ")[0], []).append(path)
        moves, roots = {}, set()
        for file in new:
            place, name = self._found[file.path].place, Path(file.path).name
            copies = by_content.get(file.content.partition(" ")[0], [])
            same = [
                path for path in copies[:_MOST_COPIES] if _Place.of(absent[path]).is_file(place)
            ]
            lost = [path for path in copies[:_MOST_COPIES] if path in self._lost]
            if was := next(
                iter(same + [path for path in lost if path.endswith(name)] + lost), None
            ):
                copies.remove(was)
                moves[file.path] = was
                if was not in self._lost and _Place.of(absent[was]).root == place.root:
                    roots.add(self._roots(was, file.path))
        # A whole folder that was moved takes along the files that were edited or deleted meanwhile.
        taken = set(moves.values())
        for old, root in (pair for pair in roots if pair[0] and not os.path.lexists(pair[0])):
            for path in (path for path in absent if path.startswith(old) and path not in taken):
                now_at = root + path.removeprefix(old)
                if now_at in self._found and now_at not in self._known and now_at not in moves:
                    moves[now_at] = path
                else:
                    self._lost[path] = absent[path]
        return moves

    def _roots(self, was: str, path: str) -> tuple[str, str]:
        """The synced folder's old path and its new one, if the file moved along with that."""
        found = self._found[path]
        inside = (found.file.source or "").replace("/", os.sep)
        if found.place.is_named or not was.endswith(os.sep + inside):
            return "", ""
        return was.removesuffix(inside), path.removesuffix(inside)


def located(argument: str) -> Path:
    """A link to a file is known by its own name, so that it can be pointed at another."""
    path = Path(argument).expanduser()
    whole = path.resolve(strict=True)
    return path.parent.resolve() / path.name if whole.is_file() else whole


def _is_blank(file: File) -> bool:
    with file.open() as stream:
        return file.size < _BLANK_BYTES and not stream.read().strip(
            b" \t\r\n\0\xef\xbb\xbf\xff\xfe"
        )


def _text(path: str) -> str:
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()


def _shortened(path: str) -> str:
    home = f"{Path.home()}{os.sep}"
    return (
        f"~{os.sep}{path.removeprefix(home)}" if path.startswith(home) and len(home) > 2 else path
    )
