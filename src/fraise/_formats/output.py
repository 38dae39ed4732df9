"""Turn an export's JSON Lines into the format asked for, and put it safely in a file."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec

from .._facts import GraphName
from ..errors import FraiseError
from . import csv_export, markdown_export
from .export import VERSION, Footer, Header, Record

_FOOTER = b'{"fraise_end":'
_decode = msgspec.json.Decoder(Record).decode


class Export:
    """One graph's export, from the store or in a server's pieces."""

    def __init__(self, graph: GraphName, pieces: Iterable[bytes]) -> None:
        self._graph, self._pieces = graph, pieces
        self._read = self._left_out = 0

    @property
    def count(self) -> int:
        """The facts written so far."""
        return self._read - self._left_out

    def written_as(self, format_: str) -> Iterator[bytes]:
        """Raises FraiseError, after what did arrive, unless the export was whole."""
        try:
            if format_ == "jsonl":
                yield from self._checked()
            elif format_ == "csv":
                yield from csv_export.lines(self._current())
            else:
                yield from markdown_export.lines(self._graph, self._current())
        except msgspec.DecodeError:
            raise FraiseError("the server's answer is not an export; check --addr") from None

    def _checked(self) -> Iterator[bytes]:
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
        for line in islice(self._checked(), 1, None):
            if line.startswith(_FOOTER):
                continue
            if (record := _decode(line)).replaced_by is None:
                yield record
            else:
                self._left_out += 1


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Whole lines only: what follows the last newline was cut."""
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from (line + b"\n" for line in lines)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that takes its name only once it is complete."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=".fraise-", suffix=".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
