"""Read and check all of an import before any of it is stored, in bounded memory."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO

import msgspec
from zstandard import ZstdError

from .._core import secrets, times
from .._core.checks import checked_fact
from .._core.facts import Fact, GraphName, digest
from .._core.strings import WESTERN
from ..errors import FraiseAPIError
from . import recognise, records
from .chats import sessions
from .dates import Dates, Orders
from .document import Document, Entry, File, Options, Report, Unreadable, Unrecognised, place_name
from .files import decompressed, files, only_conversations, spooling

_BUFFER_BYTES = 4 << 20
# Without --skip-bad, reading stops after this many faults, since the import has failed anyway.
_MOST_BAD = 1000
# What reading a damaged archive can raise.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ZstdError)

_encode = msgspec.json.Encoder().encode
_decode_lines = msgspec.json.Decoder(Fact).decode_lines


@dataclass
class _SpooledGraph:
    vector_size: int | None
    count: int = 0
    # The encoded facts that are not in the spool yet.
    buffer: list[bytes] = field(default_factory=list)
    # The source and a digest of the path, for each file whose name is its facts' source.
    files: set[tuple[str, int]] = field(default_factory=set)
    # Where its facts lie in the spool, as (offset, length).
    spans: list[tuple[int, int]] = field(default_factory=list)


class Intake:
    """The checked facts of an import, by graph, in a temporary file that only this user can read.

    `dimension` gives the size of the vectors that a graph has, and raises FraiseAPIError for a
    graph name that is not allowed. `advance` is called for each fact that is read.
    """

    def __init__(
        self,
        options: Options,
        dimension: Callable[[GraphName], int | None] = lambda graph: None,
        advance: Callable[[], object] = lambda: None,
    ) -> None:
        self.report = Report()
        self._options, self._dimension, self._advance = options, dimension, advance
        self._graphs: dict[GraphName, _SpooledGraph] = {}
        self._spool: IO[bytes] = tempfile.TemporaryFile(prefix="fraise-")  # noqa: SIM115
        self._buffered_bytes = 0
        self._now = times.now()

    def close(self) -> None:
        # Closing retries a write that failed, and would hide the error that explains it.
        with suppress(OSError):
            self._spool.close()

    def counts(self) -> dict[GraphName, int]:
        return {name: graph.count for name, graph in self._graphs.items() if graph.count}

    def files(self, name: GraphName) -> set[tuple[str, int]]:
        return self._graphs[name].files

    def facts(self, name: GraphName) -> Iterator[Fact]:
        self._flush()
        for offset, length in self._graphs[name].spans:
            self._spool.seek(offset)
            yield from _decode_lines(self._spool.read(length))

    def read(self, argument: str) -> None:
        """Take in a file, folder or zip, or standard input for `-`. Faults go in the report."""
        with ExitStack() as stack:
            try:
                found = only_conversations(files(argument, stack, self.report), self.report)
            except (Unreadable, OSError, *_DAMAGE) as problem:
                self.report.add_problem(argument, None, _explained(problem))
                return
            for file in found:
                if self.has_given_up():
                    return
                self._read_file(file)

    def has_given_up(self) -> bool:
        return self.report.bad >= _MOST_BAD and not self._options.skip_bad

    def _read_file(self, file: File) -> None:
        path = os.path.realpath(file.name).encode(errors="backslashreplace").decode()
        origin = file.source or "", digest(path)
        for entry in entries(file, self._options, self.report):
            try:
                self._keep(entry, origin)
            except ValueError as problem:
                self.report.add_problem(file.name, entry.where, _fault_in(problem, entry.fact))
            if self.has_given_up():
                return

    def _keep(self, entry: Entry, origin: tuple[str, int]) -> None:
        self._advance()
        fact = checked_fact(entry.fact)
        if fact.expires is not None and fact.expires <= self._now and fact.id is None:
            self.report.left_out["that had expired"] += 1
            return
        name = self._options.graph if entry.graph is None else entry.graph
        graph = self._graph(self._options.default_graph if name is None else name)
        if fact.vector is not None:
            size = len(fact.vector) // 4
            graph.vector_size = graph.vector_size or size
            if size != graph.vector_size:
                raise ValueError(
                    f"its vector has {size} numbers and the graph's have {graph.vector_size}; "
                    "import it into another graph with --graph"
                )
        graph.count += 1
        if fact.source == origin[0]:
            graph.files.add(origin)
        graph.buffer.append(_encode(fact))
        self._buffered_bytes += len(graph.buffer[-1])
        if self._buffered_bytes > _BUFFER_BYTES:
            self._flush()

    def _graph(self, name: GraphName) -> _SpooledGraph:
        if name not in self._graphs:
            try:
                self._graphs[name] = _SpooledGraph(self._dimension(name))
            except FraiseAPIError as refusal:
                if refusal.status_code != 400:
                    raise
                raise ValueError(refusal.message) from None
        return self._graphs[name]

    def _flush(self) -> None:
        if not self._buffered_bytes:
            return
        self._buffered_bytes = 0
        with spooling():
            for graph in self._graphs.values():
                if graph.buffer:
                    offset = self._spool.seek(0, 2)
                    graph.spans.append((offset, self._spool.write(b"\n".join(graph.buffer))))
                    graph.buffer.clear()
            self._spool.flush()


def entries(file: File, options: Options, report: Report) -> Iterator[Entry]:
    """Read one file in whichever format it has. Faults go in the report."""
    try:
        if not (file.named or recognise.is_candidate(file.name)):
            raise Unrecognised("")
        document = _document(decompressed(file), options, report)
        format_ = options.format or recognise.detect_format(document)
        read, _, kind = recognise.READERS[format_]
        document.dates = Dates(options.date_order, partial(_date_orders, document, read))
        found = records.disambiguated(document, read) if kind == "table" else read(document)
        before = report.bad, report.left_out[sessions.ELSEWHERE]
        is_empty, has_warned = True, False
        for entry in found:
            is_empty = False
            if kind == "chat":
                texts = (entry.fact.text, *entry.fact.topics)
                report.masked += any(secrets.MARKER in text for text in texts)
            elif not has_warned:
                has_warned = _warn_of_secret(document, entry)
            yield entry
        # A fault, another project's session or an export of an empty graph explains an empty file.
        is_explained = before != (report.bad, report.left_out[sessions.ELSEWHERE])
        if is_empty and not is_explained and format_ != "fraise":
            report.passed_over.append(file.source or file.name)
        else:
            report.formats[format_] += 1
    except (Unreadable, OSError, UnicodeError, RecursionError, *_DAMAGE) as problem:
        if isinstance(problem, Unrecognised) and not file.named:
            report.passed_over.append(file.source or file.name)
        else:
            where = problem.where if isinstance(problem, Unreadable) else None
            report.add_problem(file.name, where, _explained(problem))


def _document(file: File, options: Options, report: Report) -> Document:
    encoding = options.encoding or recognise.detect_encoding(file)
    document = Document(file, options, encoding, report)
    if encoding == WESTERN and not options.encoding:
        document.note("read as Windows-1252; if its accents look wrong, name the --encoding")
    return document


def _warn_of_secret(document: Document, entry: Entry) -> bool:
    """Warn, and return True, if a fact holds a secret. Notes and tables are stored as written."""
    if kinds := secrets.kinds_in_fact(entry.fact):
        document.note(
            f"{place_name(entry.where)} seems to hold a secret ({', '.join(kinds)}), and only "
            "chats are masked; `fraise check --secrets` lists the stored facts that hold one"
        )
    return bool(kinds)


def _date_orders(document: Document, read: Callable[[Document], Iterator[Entry]]) -> Orders:
    """Read the whole file, keeping nothing, to see whether its dates put the day or month first."""
    copy = replace(document, dates=Dates(None), report=Report())
    with suppress(Unreadable):
        for _ in read(copy):
            pass
    return copy.dates.orders


def _fault_in(problem: ValueError, fact: Fact) -> str:
    """Explain why a fact was refused."""
    if recognise.STRAY_BYTE.search("".join((fact.text, *fact.topics, *fact.entities))):
        return "holds bytes of another encoding; type them again, or name the --encoding"
    return str(problem)


def _explained(problem: Exception) -> str:
    if isinstance(problem, UnicodeError):
        return "is not in the encoding that it claims, or is cut short; check --encoding"
    if isinstance(problem, RecursionError):
        return "nests too deeply; simplify it"
    if isinstance(problem, _DAMAGE):
        return "the archive is damaged or cut short; download it again"
    if isinstance(problem, OSError):
        return f"cannot be read ({problem.strerror or problem}); check the path"
    return str(problem)
