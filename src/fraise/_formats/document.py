"""What all readers share: the Document they read, the Entries they yield, and the Report."""

import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import msgspec

from .._core import limits
from .._core.facts import Fact, GraphName
from .dates import Dates

# A line's number, or a description of a place, such as "item 3".
Where = int | str

_MOST_SHOWN = 10
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f]")
_COLOUR_OR_NUL = re.compile("\x1b\\[[0-9;]*m|\0")


class Entry(NamedTuple):
    """A fact that a reader found, with its place in the file, and its graph if the file says."""

    where: Where
    fact: Fact
    graph: GraphName | None = None
    # For a note, its own words, without the subject and headings that the fact's text starts with.
    line: str | None = None


class Options(NamedTuple):
    graph: GraphName | None = None
    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    # For each field of a fact, the columns that hold it.
    columns: Mapping[str, list[str]] = {}
    skip_bad: bool = False
    longest_vector: int = 4096
    # The graph for facts when neither `graph` nor their file names one.
    default_graph: GraphName = 0
    # The graph of the one project whose sessions are wanted from an agent's history.
    project: str | None = None
    # The folder that a session began in, if its transcript is read from the middle.
    folder: str | None = None


class Unreadable(Exception):
    """The rest of a file cannot be read."""

    def __init__(self, problem: str, where: Where | None = None) -> None:
        super().__init__(problem)
        self.where = where


class Unrecognised(Unreadable):
    """The file is in no format that holds facts. That is a fault only if the user named it."""


@dataclass
class Report:
    """What was read and what was not. Its lists keep only their first few lines."""

    formats: Counter[str] = field(default_factory=Counter)
    bad: int = 0
    problems: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # The number of chat turns in which a secret was masked.
    masked: int = 0
    # The files that gave no facts.
    passed_over: list[str] = field(default_factory=list)
    # The files and folders that were never opened, by the reason. `left_out` counts them too.
    unopened: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The embedding model that an export names.
    model: str | None = None

    def add_problem(self, name: str, where: Where | None, problem: str) -> None:
        self.bad += 1
        if self.bad <= _MOST_SHOWN:
            place = name if where is None else f"{name}, {place_name(where)}"
            self.problems.append(f"{place}: {problem}")

    def add_unopened(self, why: str, name: str) -> None:
        self.left_out[why] += 1
        self.unopened.setdefault(why, []).append(name)

    def add_note(self, note: str) -> None:
        if len(self.notes) < _MOST_SHOWN and note not in self.notes:
            self.notes.append(note)


class File(NamedTuple):
    """Bytes that can be read more than once. A file is `named` unless a folder or zip led to it."""

    name: str
    source: str | None
    size: int
    open: Callable[[], IO[bytes]]
    named: bool = True


@dataclass
class Document:
    """A file that is being read, with the report that its faults and omissions go to."""

    file: File
    options: Options
    encoding: str = "utf-8"
    report: Report = field(default_factory=Report)
    dates: Dates = field(default_factory=lambda: Dates(None))

    @staticmethod
    def of_bytes(name: str, data: bytes, options: Options) -> "Document":
        return Document(File(name, None, len(data), lambda: io.BytesIO(data)), options)

    def open(self) -> io.TextIOWrapper:
        """Open the text, with every kind of line end as a newline.

        Stray bytes become lone surrogates, so that they spoil only the fact that they are in.
        """
        return io.TextIOWrapper(self.file.open(), self.encoding, "surrogateescape")

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            number = 0
            while line := text.readline(limits.LINE_CHARACTERS + 1):
                number += 1
                if len(line) > limits.LINE_CHARACTERS:
                    raise Unreadable(
                        f"the line is over {limits.LINE_CHARACTERS} characters; split it", number
                    )
                # Files joined end to end have a byte-order mark at each seam.
                yield line.removeprefix("\ufeff")

    def bad(self, where: Where, problem: object) -> None:
        """Report a fault, after which the rest of the file can still be read."""
        repair = "; correct it" if isinstance(problem, msgspec.ValidationError) else ""
        self.report.add_problem(self.file.name, where, f"{problem}{repair}")

    @contextmanager
    def reporting_faults(self, where: Where) -> Iterator[None]:
        """Report a ValueError from the block as a fault at this place, and go on after it."""
        try:
            yield
        except ValueError as problem:
            self.bad(where, problem)

    def leave_out(self, what: str, count: int = 1) -> None:
        """Count something that gives no fact. The user reads "left out 3 `what`"."""
        if count:
            self.report.left_out[what] += count

    def note(self, note: str) -> None:
        self.report.add_note(f"{self.file.name}: {note}")


class Feed:
    """Supplies lines to a parser whose records may span several of them.

    `taken` holds the current record's lines, and `first` the number of the first one.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._returned: deque[str] = deque()
        self.first = 1
        self.taken: list[str] = []

    def __iter__(self) -> "Feed":
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self.taken.append(line)
        return line

    def begin_record(self) -> None:
        self.first += len(self.taken)
        self.taken = []

    def give_back(self) -> None:
        """After a bad record, put back all but its first line, since they may be good records."""
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def place_name(where: Where) -> str:
    return f"line {where}" if isinstance(where, int) else where


def cleaned(text: str) -> str:
    """Drop the odd spaces, colour codes and NULs that come with pasted text."""
    if text.isprintable():
        return text
    return _ODD_SPACE.sub(" ", _COLOUR_OR_NUL.sub("", text))
