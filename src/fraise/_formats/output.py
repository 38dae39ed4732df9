"""Turn an export's JSON Lines into the format asked for, and put it safely in a file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec

from .._core.facts import Body, GraphName
from .._core.user_files import replacing
from ..errors import FraiseError
from . import delimited
from .export import VERSION, Footer, Header, Record

_FOOTER = b'{"fraise_end":'
_decode = msgspec.json.Decoder(Record).decode
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class ExportStream:
    """One graph's JSON Lines, which arrive from the store or a server in pieces of any size."""

    def __init__(self, graph: GraphName, pieces: Iterable[bytes]) -> None:
        self._graph, self._pieces = graph, pieces
        self._read = self._left_out = 0

    @property
    def count(self) -> int:
        """Return how many facts have been written so far."""
        return self._read - self._left_out

    def written_as(self, format_: str) -> Iterator[bytes]:
        """Yield the export in a format. If it was cut short, raise FraiseError at the end."""
        try:
            if format_ == "jsonl":
                yield from self._checked()
            elif format_ == "csv":
                yield from delimited.export_lines(self._current())
            else:
                yield from markdown_lines(self._graph, self._current())
        except msgspec.DecodeError:
            raise FraiseError("the server's answer is not an export; check --addr") from None

    def records(self) -> Iterator[Body]:
        """Yield each version of each fact. Raises FraiseError unless the export was whole."""
        for line in islice(self.written_as("jsonl"), 1, None):
            if not line.startswith(_FOOTER):
                yield msgspec.json.decode(line)

    def _checked(self) -> Iterator[bytes]:
        """Yield the export's lines, and raise FraiseError unless its last line counts them all."""
        lines = _lines(self._pieces)
        header = next(lines, b"")
        if msgspec.json.decode(header, type=Header).fraise_export != VERSION:
            raise FraiseError("the server's export is of a later version; upgrade fraisedb")
        yield header
        for line in lines:
            if not line.startswith(_FOOTER):
                self._read += 1
                yield line
            elif msgspec.json.decode(line, type=Footer).fraise_end == self._read:
                yield line
                return
        raise FraiseError("the export was cut short; see the server's log, and run it again")

    def _current(self) -> Iterator[Record]:
        """Yield the records of the facts that have not been superseded."""
        for line in islice(self._checked(), 1, None):
            if line.startswith(_FOOTER):
                continue
            if (record := _decode(line)).replaced_by is None:
                yield record
            else:
                self._left_out += 1


def markdown_lines(graph: GraphName, records: Iterable[Record]) -> Iterator[bytes]:
    """Write facts as Markdown for reading. Their text is escaped, so it never acts as markup."""
    yield f"# Graph {_inline(str(graph))}\n".encode()
    day = None
    for record in records:
        if (said := (record.said or "")[:10]) != day:
            day = said
            yield f"\n## {day}\n\n".encode()
        about = [
            f"{name}: {_inline(', '.join(filter(None, values)))}"
            for name, values in (
                ("id", [record.id]),
                ("topics", record.topics),
                ("entities", record.entities),
                ("thread", [record.thread]),
                ("source", [record.source]),
            )
            if any(values)
        ]
        text = [_escaped(line.strip()) for line in record.text.splitlines() if line.strip()]
        yield ("- " + "  \n  ".join([*text, f"*{'; '.join(about)}*"]) + "\n").encode()


def _inline(text: str) -> str:
    return _escaped(" ".join(text.split()))


def _escaped(line: str) -> str:
    return _CONTROL.sub("\ufffd", _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line)))


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield whole lines only. Whatever follows the last newline was cut short."""
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from (line + b"\n" for line in lines)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that only its owner can read, and that appears only once it is complete."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    with replacing(path.resolve()) as draft, draft.open("wb") as stream:
        yield stream
