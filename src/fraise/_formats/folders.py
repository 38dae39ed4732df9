"""Compare files and folders with how they were last synced, and read only the changed files."""

import os
import platform
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_hexdigest

from .._core.checks import checked_fact
from .._store.syncing import Change, Tracked
from .._version import __version__
from ..errors import FraiseError
from . import recognise
from .document import File, Options, Report, Unreadable
from .files import BESIDE_EXPORT, files
from .intake import Intake

# A synced fact has its file's path under this key of its meta.
FILE = "file"

# A file that was written this recently could change again without its times showing it. Some file
# systems count time in steps of two seconds.
_UNSETTLED_NANOSECONDS, _COARSE_NANOSECONDS = 50_000_000, 2_000_000_000
_BLANK_BYTES = 4096


class _Stamp(NamedTuple):
    """What is known of a file without reading it. The store keeps the fields joined by spaces."""

    device: str = ""
    # A digest of the machine's name, after an @. Format 2 had a number here.
    machine: str = ""
    size: str = ""
    # "1" if the file was synced by its own name, and not as part of a folder.
    named: str = ""
    # The file's times, and a digest of the settings that it was read with.
    rest: str = ""

    @staticmethod
    def of(file: Tracked) -> "_Stamp":
        return _Stamp(*file.stamp.split(maxsplit=4))


class Survey:
    """The difference between some paths and the files that a graph knows.

    Raises FraiseError, before anything is changed, if a path is missing or looks unmounted.
    """

    def __init__(self, arguments: Sequence[str], known: Sequence[Tracked], options: Options):
        self.report, self.counts = Report(), Counter[str]()
        self._known, self._options = {file.path: file for file in known}, options
        self._settings = ascii((__version__, options.encoding, options.date_order, options.columns))
        self._machine = "@" + _short_digest(platform.node())
        # The files that are there, each with its stamp.
        self._found: dict[str, tuple[File, str]] = {}
        roots = {str(self._list(argument)) for argument in arguments}
        self._changed = self._find_changed()
        self._missing = {
            path
            for path in self._known.keys() - self._found.keys()
            if _is_under(path, roots) and self._is_removed(path)
        }
        self._moves = self._find_moves()
        self.removed = sorted(self._missing.difference(self._moves.values()))
        self.counts["removed"] = len(self.removed)
        self._intake, self._plain_intake = Intake(options), Intake(options._replace(columns={}))
        self._intake.report = self._plain_intake.report = self.report

    def close(self) -> None:
        self._intake.close()
        self._plain_intake.close()

    def changes(self) -> Iterator[Change]:
        """Read the changed files. One that cannot be read is left out, and so keeps its facts."""
        for path, file in self._changed.items():
            known = self._known.get(path)
            if known and known.content == file.content:
                self.counts["unchanged"] += 1
                yield Change(file, "", None)
            elif change := self._read(file):
                self.counts["changed" if known else "moved" if change.was else "new"] += 1
                yield change

    def _list(self, argument: str) -> Path:
        """Add the files that an argument stands for to `_found`, and return its full path."""
        try:
            root = located(argument)
            if not (root.is_dir() or root.is_file()):
                raise Unreadable("is not a file or folder; use `fraise import` for a stream")
            with ExitStack() as stack:
                listed = files(str(root), stack, self.report)
                # Import takes only the conversations from an export's folder, but the notes that
                # were synced before the export was unpacked there are still followed.
                for source in self.report.unopened.get(BESIDE_EXPORT, [])[:]:
                    if str(path := root / source) in self._known and path.is_file():
                        listed += [files(str(path), stack)[0]._replace(source=source, named=False)]
                        self.report.unopened[BESIDE_EXPORT].remove(source)
                        self.report.left_out -= Counter([BESIDE_EXPORT])
            if root.is_file() and not (listed and listed[0].named):
                raise Unreadable("is a zip; unpack it, or use `fraise import`")
            for file in listed:
                if file.named or recognise.is_candidate(file):
                    path_text = file.name.encode(errors="backslashreplace").decode()
                    self._found.setdefault(path_text, (file, self._stamp(file)))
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

    def _stamp(self, file: File) -> str:
        stat, now = os.stat(file.name), time.time_ns()  # noqa: PTH116
        # On Windows, ctime is when the file was created.
        written = stat.st_mtime_ns if os.name == "nt" else stat.st_ctime_ns
        wait = _UNSETTLED_NANOSECONDS if written % 1_000_000_000 else _COARSE_NANOSECONDS
        times = f"{stat.st_mtime_ns} {written}" if written < now - wait else f"unsettled {now}"
        fields = stat.st_dev, self._machine, stat.st_size, int(file.named), times
        return " ".join(map(str, (*fields, self._settings_digest(file))))

    def _settings_digest(self, file: File) -> str:
        """A digest of all that a file's facts depend on besides its bytes."""
        return _short_digest(f"{self._settings} {file.source}")

    def _find_changed(self) -> dict[str, Tracked]:
        changed = {}
        for path, (file, stamp) in self._found.items():
            known = self._known.get(path)
            if known and known.stamp == stamp and known.content:
                self.counts["unchanged"] += 1
            elif content := self._content_digest(file):
                changed[path] = Tracked(path, stamp, content)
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
        return f"{content.hexdigest()} {self._settings_digest(file)}"

    def _is_removed(self, name: str) -> bool:
        """Whether a known file that was not listed is gone, and not merely out of reach."""
        path, stamp = Path(name), _Stamp.of(self._known[name])
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        if os.path.isfile(path):  # noqa: PTH113
            # The folder's listing now leaves it out on purpose, as when git ignores it, unless
            # its folder has become a link, which listings do not follow.
            return stamp.named != "1" and path.parent == path.parent.resolve()
        if nearest.is_symlink():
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
        new = [file for path, file in self._changed.items() if path not in self._known]
        by_bytes: dict[str, list[str]] = {_bytes_digest(file): [] for file in new}
        for path, file in self._known.items():
            if _bytes_digest(file) in by_bytes and self._is_gone(path):
                by_bytes[_bytes_digest(file)].append(path)
        moves, folders = {}, set()
        for file in new:
            if copies := by_bytes[_bytes_digest(file)]:
                inside = os.sep + (self._found[file.path][0].source or "").replace("/", os.sep)
                was = next((path for path in copies if path.endswith(inside)), copies[0])
                copies.remove(was)
                moves[file.path] = was
                if was.endswith(inside) and was not in self._missing:
                    folders.add((was.removesuffix(inside), file.path.removesuffix(inside)))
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
        """Outside the synced paths, a file that another machine synced is not ours to judge."""
        machine = _Stamp.of(self._known[path]).machine
        is_ours = machine == self._machine or not machine.startswith("@")
        return path in self._missing or (is_ours and not os.path.lexists(path))

    def _read(self, tracked: Tracked) -> Change | None:
        """Return None if the file has any fault, since a part of it would drop the other lines."""
        file, was = self._found[tracked.path][0], self._moves.get(tracked.path)
        had_facts = tracked.path in self._known or was is not None
        facts, prefixes, faults = [], [], self.report.bad
        change = Change(tracked, file.source or "", [], was)
        with suppress(OSError):  # Reading the file reports this below.
            if _is_blank(file):
                return change if had_facts else None
        # A known file that is no longer recognised is a fault, just as a named one is.
        for entry in self._intake_for(file).entries(file._replace(named=file.named or had_facts)):
            fact = entry.fact
            if fact.thread or fact.id or entry.graph is not None:
                self.report.add_note(
                    f"{file.name}: not synced, since chats and exports are for `fraise import`. If "
                    "a table's column named thread means something else, add --column meta=thread"
                )
                return None if had_facts else change
            fact.meta = (fact.meta or {}) | {FILE: _shortened(tracked.path)}
            fact.source = fact.source or file.source
            try:
                facts.append(checked_fact(fact))
                prefixes.append(max(0, fact.text.rfind(entry.line or fact.text)))
            except ValueError as problem:
                self.report.add_problem(file.name, entry.where, str(problem))
        if self.report.bad > faults or not (facts or had_facts):
            return None
        return change._replace(facts=facts, prefixes=prefixes)

    def _intake_for(self, file: File) -> Intake:
        """Within a folder, --column applies only to the tables that have those columns."""
        if file.named or not self._options.columns:
            return self._intake
        self._intake.report = Report()
        has_columns = any(True for _ in self._intake.entries(file))
        self._intake.report = self.report
        return self._intake if has_columns else self._plain_intake


def located(argument: str) -> Path:
    """Make a path absolute. A link to a file keeps its own name, so that it can be repointed."""
    path = Path(argument).expanduser()
    resolved = path.resolve(strict=True)
    return path.parent.resolve() / path.name if path.is_symlink() and path.is_file() else resolved


def _is_under(path: str, roots: set[str]) -> bool:
    parent = os.path.dirname(path)  # noqa: PTH120
    return path in roots or (parent != path and _is_under(parent, roots))


def _is_blank(file: File) -> bool:
    """Whether a file holds only white space and byte-order marks."""
    with file.open() as stream:
        blanks = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"
        return file.size < _BLANK_BYTES and not stream.read().strip(blanks)


def _bytes_digest(file: Tracked) -> str:
    return file.content.partition(" ")[0]


def _short_digest(text: str) -> str:
    return xxh3_128_hexdigest(ascii(text).encode())[:12]


def _shortened(path: str) -> str:
    """Write the home folder as ~."""
    home = f"{Path.home()}{os.sep}"
    is_in_home = path.startswith(home) and len(home) > 2
    return f"~{os.sep}{path.removeprefix(home)}" if is_in_home else path
