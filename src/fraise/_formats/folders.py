"""Compare files and folders with how they were last synced, and read only the changed files.

The store keeps a stamp and a digest for each file. A file with the same stamp is not opened, and
one with the same digest is not parsed.
"""

import json
import os
import platform
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

from .._core.checks import checked_fact
from .._store.syncing import Change, Tracked
from .._version import __version__
from ..errors import FraiseError
from . import intake, recognise
from .document import File, Options, Report, Unreadable
from .files import files

# A file that was written this recently could change again without its times showing it.
_UNSETTLED_NANOSECONDS = 50_000_000
# This is the same limit for a file system that keeps whole seconds, perhaps in steps of two.
_COARSE_NANOSECONDS = 2_000_000_000
_MOST_COLUMN_CHOICES = 8
_MERGE_CONFLICT = re.compile(r"^[^`~]*(?<!\S)<{7} \S")


class _Choices(msgspec.Struct, omit_defaults=True):
    """Who synced a file, and the options that they gave, which later syncs need not repeat."""

    owner: str = ""
    encoding: str | None = None
    date_order: str | None = None
    # Each --column choice that was given for the file or its folder, the latest first.
    columns: list[dict[str, list[str]]] = []


class _Stamp(NamedTuple):
    """What is known of a file without reading it.

    The store keeps one string: the fields joined by spaces, with the choices last, as JSON.
    """

    device: str = ""
    # A digest of the machine's name, after an @. A store of format 2 may have a number here.
    machine: str = ""
    size: str = ""
    # "1" if the file was synced by its own name, and not as part of a folder.
    named: str = ""
    # The file's times, and a digest of the settings that it was read with.
    rest: str = ""

    @staticmethod
    def of(file: Tracked) -> "_Stamp":
        return _Stamp(*file.stamp.split(maxsplit=4))

    def choices(self) -> _Choices:
        _, brace, tail = self.rest.partition("{")
        with suppress(ValueError):
            return msgspec.json.decode(brace + tail or "{}", type=_Choices)
        return _Choices()


class Survey:
    """The difference between some paths and the files that a graph knows.

    `owner` identifies the user on a shared store. Files that another user synced are left alone,
    unless `take_over` is set. Raises FraiseError, before anything is changed, if a path is missing
    or looks unmounted.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        known: Sequence[Tracked],
        options: Options,
        owner: str = "",
        take_over: bool = False,
    ) -> None:
        self.report, self.counts = Report(), Counter[str]()
        self._known, self._options = {file.path: file for file in known}, options
        self._machine, self._owner = "@" + _short_digest(platform.node()), owner
        self._stamps = {file.path: _Stamp.of(file) for file in known}
        # The paths that another user synced.
        self._foreign = {
            path
            for path, stamp in self._stamps.items()
            if owner and not take_over and stamp.choices().owner not in ("", owner)
        }
        # A new file is read with the options that were given for its folder.
        self._folder_stamps = {
            _parent(path): stamp for path, stamp in self._stamps.items() if stamp.named != "1"
        }
        # The files that are there, each with the part of its stamp that the file system gives.
        self._found: dict[str, tuple[File, str]] = {}
        roots = {str(self._list(argument)) for argument in arguments}
        # The digest of each file's bytes, if its stamp has changed.
        self._changed = self._find_changed()
        self._missing = self._find_missing(roots)
        self._moves = self._find_moves()
        self.removed = sorted(self._missing.difference(self._moves.values()))
        self.counts["removed"] = len(self.removed)

    def changes(self) -> Iterator[Change]:
        """Read the changed files. One that cannot be read is left out, and so keeps its facts."""
        for path, bytes_digest in self._changed.items():
            known, was = self._known.get(path), self._moves.get(path)
            choices = self._choices(was or path)
            file = self._tracked(path, choices, bytes_digest)
            if path in self._foreign and _bytes_digest(self._known[path]) == bytes_digest:
                self.counts["unchanged"] += 1
            elif path in self._foreign:
                self.report.add_problem(
                    path,
                    None,
                    "someone else syncs a different file at this path to this graph; use another "
                    "--graph, or replace their version with --take-over",
                )
            elif known and known.content == file.content:
                self.counts["unchanged"] += 1
                yield Change(file, "", None)
            elif change := self._read(file, choices):
                self.counts["changed" if known else "moved" if was else "new"] += 1
                yield change

    def _list(self, argument: str) -> Path:
        """Add the files that an argument stands for to `_found`, and return its full path."""
        try:
            root = located(argument)
            if not (root.is_dir() or root.is_file()):
                raise Unreadable("is not a file or folder; use `fraise import` for a stream")
            with ExitStack() as stack:
                listed = files(str(root), stack, self.report)
            if root.is_file() and not (listed and listed[0].named):
                raise Unreadable("is a zip; unpack it, or use `fraise import`")
            for file in listed:
                if file.named or recognise.is_candidate(file.name):
                    path_text = file.name.encode(errors="backslashreplace").decode()
                    self._found.setdefault(path_text, (file, self._stat(file)))
                else:
                    self.report.passed_over.append(file.source or file.name)
        except FileNotFoundError as error:
            raise FraiseError(
                f"{error.filename} is not there, so nothing was changed; check the path, or mount "
                "its disk. If it is gone for good, sync the folder that held it"
            ) from None
        except OSError as error:
            why = f"cannot be read ({error.strerror})"
            raise FraiseError(f"{argument} {why}. Nothing was changed") from None
        except (RuntimeError, Unreadable) as problem:
            raise FraiseError(f"{argument} {problem}. Nothing was changed") from None
        return root

    def _stat(self, file: File) -> str:
        """Return the start of a file's stamp. That of a file just written matches no later one."""
        stat, now = os.stat(file.name), time.time_ns()  # noqa: PTH116
        # On Windows, ctime is when the file was created.
        written = stat.st_mtime_ns if os.name == "nt" else stat.st_ctime_ns
        wait = _UNSETTLED_NANOSECONDS if written % 1_000_000_000 else _COARSE_NANOSECONDS
        times = f"{stat.st_mtime_ns} {written}" if written < now - wait else f"unsettled {now}"
        return f"{stat.st_dev} {self._machine} {stat.st_size} {int(file.named)} {times}"

    def _choices(self, path: str) -> _Choices:
        """Combine the options that are given now with those that the path was last synced with."""
        stamp = self._stamps.get(path) or self._folder_stamps.get(_parent(path), _Stamp())
        given, earlier = self._options, stamp.choices()
        columns = [dict(given.columns)] if given.columns else []
        columns += [choice for choice in earlier.columns if choice != given.columns]
        return _Choices(
            self._owner,
            given.encoding or earlier.encoding,
            given.date_order or earlier.date_order,
            columns[:_MOST_COLUMN_CHOICES],
        )

    def _tracked(self, path: str, choices: _Choices, bytes_digest: str = "") -> Tracked:
        file, stat = self._found[path]
        # The file's facts depend on these, besides its bytes.
        settings = _short_digest(
            (__version__, file.source, choices.encoding, choices.date_order, choices.columns)
        )
        stamp = f"{stat} {settings} {json.dumps(msgspec.to_builtins(choices))}"
        return Tracked(path, stamp, f"{bytes_digest} {settings}")

    def _find_changed(self) -> dict[str, str]:
        changed = {}
        for path, (file, _) in self._found.items():
            known = self._known.get(path)
            stamp = self._tracked(path, self._choices(path)).stamp
            # An import of the file empties `content`, so that it is read again.
            if known and known.stamp == stamp and known.content:
                self.counts["unchanged"] += 1
            elif content := self._content_digest(file):
                changed[path] = content
        return changed

    def _content_digest(self, file: File) -> str | None:
        try:
            with file.open() as stream:
                content = xxh3_128()
                while block := stream.read(1 << 20):
                    content.update(block)
        except OSError as error:
            self.report.add_problem(file.name, None, f"cannot be read ({error.strerror})")
            return None
        return content.hexdigest()

    def _find_missing(self, roots: set[str]) -> set[str]:
        """Find the known files that have been deleted from the synced paths.

        `sync notes/*.md` cannot name a deleted file, so a named file's neighbours count too.
        """
        named_folders = {_parent(path) for path, (file, _) in self._found.items() if file.named}
        missing = set()
        for path in self._known.keys() - self._found.keys() - self._foreign:
            is_neighbour = self._stamps[path].named == "1" and _parent(path) in named_folders
            if (is_neighbour or _is_under(path, roots)) and self._is_removed(path):
                missing.add(path)
        return missing

    def _is_removed(self, name: str) -> bool:
        """Whether a known file that was not listed is gone, and not merely out of reach."""
        path, stamp = Path(name), self._stamps[name]
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        if os.path.isfile(path):  # noqa: PTH113
            # The file exists but was not listed, as when git now ignores it. That removes it,
            # unless the cause is that its folder has become a link, which listings do not follow.
            return stamp.named != "1" and path.parent == path.parent.resolve()
        # iCloud leaves this placeholder when it moves a file's content off the disk.
        if nearest.is_symlink() or os.path.lexists(path.with_name(f".{path.name}.icloud")):
            return False
        is_other_disk = nearest.is_dir() and str(nearest.stat().st_dev) != stamp.device
        if is_other_disk and stamp.named != "1" and not any(nearest.iterdir()):
            raise FraiseError(
                f"{nearest} is empty, and is not the folder that was synced, so nothing was "
                "changed; mount its disk. If its files are gone for good, put any file in it"
            )
        return True

    def _find_moves(self) -> dict[str, str]:
        """Map new files to the paths that they were moved from.

        A file was moved if a known file with the same bytes is gone. One that was also edited is
        recognised by its lines, in the store, unless it moved along with a whole synced folder.
        """
        new = {path: bytes_ for path, bytes_ in self._changed.items() if path not in self._known}
        gone_by_bytes: dict[str, list[str]] = {bytes_: [] for bytes_ in new.values()}
        for path, file in self._known.items():
            if _bytes_digest(file) in gone_by_bytes and self._is_gone(path):
                gone_by_bytes[_bytes_digest(file)].append(path)
        moves, folders = {}, set()
        for path, bytes_ in new.items():
            if copies := gone_by_bytes[bytes_]:
                # Prefer the copy that had the same path within its synced folder.
                inside = os.sep + (self._found[path][0].source or "").replace("/", os.sep)
                was = next((copy for copy in copies if copy.endswith(inside)), copies[0])
                copies.remove(was)
                moves[path] = was
                if was.endswith(inside) and was not in self._missing:
                    folders.add((was.removesuffix(inside), path.removesuffix(inside)))
        for old, root in folders:
            if not os.path.lexists(old):
                self._move_folder(old, root, moves)
        return moves

    def _move_folder(self, old: str, root: str, moves: dict[str, str]) -> None:
        """If most of a vanished folder's names are under `root`, treat it all as moved there."""
        places = {
            path: root + path.removeprefix(old)
            for path in self._known
            if path.startswith(old + os.sep) and self._is_gone(path)
        }
        if 2 * sum(place in self._found for place in places.values()) > len(places):
            taken = set(moves.values())
            for path, place in places.items():
                self._missing.add(path)
                if path not in taken and place in self._changed and place not in self._known:
                    moves.setdefault(place, path)

    def _is_gone(self, path: str) -> bool:
        """Whether a known file has vanished.

        Outside the synced paths, that can be told only of a file that was synced from this machine.
        """
        machine = self._stamps[path].machine
        is_ours = machine == self._machine or not machine.startswith("@")
        is_ours &= path not in self._foreign
        return path in self._missing or (is_ours and not os.path.lexists(path))

    def _read(self, tracked: Tracked, choices: _Choices) -> Change | None:
        """Read a file's facts. Return None on any fault, or the lines not read would be removed."""
        file, was = self._found[tracked.path][0], self._moves.get(tracked.path)
        had_facts = tracked.path in self._known or was is not None
        facts, prefixes, faults = [], [], self.report.bad
        change = Change(tracked, file.source or "", [], was)
        with suppress(OSError):  # Reading the file reports this below.
            if recognise.is_blank(file):
                return change if had_facts else None
        options = self._options_for(file, choices)
        # A known file that is no longer recognised is a fault, just as a named one is.
        file = file._replace(named=file.named or had_facts)
        for entry in intake.entries(file, options, self.report):
            fact = entry.fact
            if fact.thread or fact.id or entry.graph is not None:
                self.report.add_note(
                    f"{file.name}: not synced, since chats and exports are for `fraise import`. If "
                    "a table's column named thread means something else, add --column meta=thread"
                )
                return None if had_facts else change
            fact.meta = (fact.meta or {}) | {"file": _shortened(tracked.path)}
            fact.source = fact.source or file.source
            try:
                if _MERGE_CONFLICT.match(fact.text):
                    raise ValueError("has an unfinished merge; resolve the conflict")
                facts.append(checked_fact(fact))
                # The store compares lines without the headings that come before them.
                prefixes.append(max(0, fact.text.rfind(entry.line or fact.text)))
            except ValueError as problem:
                self.report.add_problem(file.name, entry.where, str(problem))
        if self.report.bad > faults or not (facts or had_facts):
            return None
        return change._replace(facts=facts, prefixes=prefixes)

    def _options_for(self, file: File, choices: _Choices) -> Options:
        """Keep those of the choices that suit the file as it is now."""
        options = self._options._replace(encoding=choices.encoding, date_order=choices.date_order)
        if choices.encoding and not self._options.encoding:
            with suppress(OSError, Unreadable):  # It may have been saved as Unicode since.
                if recognise.detect_encoding(file).startswith("utf"):
                    options = options._replace(encoding=None)
        if file.named and options.columns:
            return options
        # Otherwise a choice of columns applies only if the file is a table that has them.
        for columns in choices.columns:
            if any(intake.entries(file, options._replace(columns=columns), Report())):
                return options._replace(columns=columns)
        return options._replace(columns={})


def located(argument: str) -> Path:
    """Make a path absolute. A link to a file keeps its own name, so that it can be repointed."""
    path = Path(argument).expanduser()
    resolved = path.resolve(strict=True)
    return path.parent.resolve() / path.name if path.is_symlink() and path.is_file() else resolved


def _parent(path: str) -> str:
    """Return a path's folder. This runs for every known file, and a `Path` is much slower."""
    return os.path.dirname(path)  # noqa: PTH120


def _is_under(path: str, roots: set[str]) -> bool:
    return path in roots or (_parent(path) != path and _is_under(_parent(path), roots))


def _bytes_digest(file: Tracked) -> str:
    return file.content.partition(" ")[0]


def _short_digest(value: object) -> str:
    return xxh3_128_hexdigest(ascii(value).encode())[:12]


def _shortened(path: str) -> str:
    """Write the home folder as ~."""
    home = f"{Path.home()}{os.sep}"
    is_in_home = path.startswith(home) and len(home) > 2
    return f"~{os.sep}{path.removeprefix(home)}" if is_in_home else path
