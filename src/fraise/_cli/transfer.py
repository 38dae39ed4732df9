"""The commands that move facts in and out: import and export."""

import glob
import io
import json
import os
import signal
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from .._core.answers import Loaded
from .._core.config import DEFAULT_MODEL, Settings
from .._core.facts import Fact, GraphName
from .._fql import render_graph
from ..errors import FraiseError, FraiseQueryError
from . import terminal
from .options import argument, command, graph_options, switch
from .stores import connect, require_store
from .upkeep import embed_with_progress

if TYPE_CHECKING:
    from .._formats.document import Options, Report
    from .._formats.intake import Intake
    from ..client._transport import Transport

_EXPORT_SUFFIXES = {".csv": "csv", ".md": "markdown", ".markdown": "markdown"}
_MAX_LISTED = 5
_PREVIEW_CHARACTERS = 200

# For each graph, how many facts were stored and how many it had already.
Totals = dict[GraphName, Loaded]


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"{name!r} is not one; use a name such as cp1251 or gbk") from None
    return name


# The options that import and sync share.
READING_OPTIONS = (
    argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column that holds text, topics, entities, said or another field; repeatable",
    ),
    argument(
        "--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date like 03/04/2025"
    ),
    argument("--encoding", type=_encoding, metavar="NAME", help="if not Unicode or Windows-1252"),
    switch("--json", "print the counts as JSON"),
)


@command(
    "import",
    "store the facts in notes, tables, chats and other systems' exports",
    argument(
        "files", nargs="+", metavar="FILE", help="a file, folder or zip, or - for standard input"
    ),
    *graph_options(
        "where the facts go; by default the graph that an export came from, FRAISE_GRAPH or 0",
        "use this project's graph, and from an agent's whole history take only its sessions",
    ),
    argument(
        "--format",
        help="if the guess is wrong: fraise, csv, tsv, text, markdown, fql, mcp-memory, mem0, "
        "chatgpt, claude, claude-code, codex, opencode, gemini, copilot, cursor, messages or json",
    ),
    switch("--dry-run", "check, count and show a few facts; store nothing"),
    switch("--revive", "also store what you forgot, or said while off"),
    switch("--skip-bad", "store what can be read, and report the rest"),
    *READING_OPTIONS,
    examples=[
        "fraise import CLAUDE.md --dry-run",
        "fraise import chatgpt-export.zip --graph chats",
        "fraise import faq.csv --column text=Answer --date-order dmy",
    ],
)
def import_(args: Namespace, settings: Settings) -> None:
    from .._formats.intake import Intake

    options, paths = _import_options(args, settings), expand_wildcards(args.files)
    with connect(args, settings, create=True) as store:
        if args.graph is not None:
            store.dimension(args.graph)  # This refuses a graph that may not be written.
        reading = terminal.progress("reading", None)
        with closing(Intake(options, store.dimension, reading.update)) as intake:
            with reading:
                for path in paths:
                    intake.read(path)
            _report_input(intake, args.skip_bad)
            if intake.report.model and not args.dry_run:
                _adopt_model(store, intake.report.model)
            totals = _load(store, intake, args.dry_run, args.revive)
            if args.json:
                print(_as_json(totals, intake.report, args.dry_run), flush=True)
            else:
                _summarise(totals, intake, args.dry_run)
            if totals and not args.dry_run:
                facts = (fact for graph in totals for fact in intake.facts(graph))
                embed_stored(store, list(totals), facts)


def _import_options(args: Namespace, settings: Settings) -> "Options":
    from .._formats import recognise

    if args.format not in (None, *recognise.READERS):
        raise FraiseQueryError(f"--format takes one of {', '.join(recognise.READERS)}")
    return reading_options(args, settings)._replace(
        graph=args.named_graph,
        format=args.format,
        skip_bad=args.skip_bad,
        default_graph=args.graph or 0,
        project=str(args.graph) if args.project else None,
    )


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Replace each path that has `*` or `?` with its matches, since Windows shells do not."""
    paths = []
    for given in arguments:
        path = os.path.expanduser(given)  # noqa: PTH111
        if os.path.lexists(path) or not {"*", "?"} & set(path):
            paths.append(given)
        # Brackets are common in names, and are no wildcard on Windows.
        elif matches := glob.glob(path.replace("[", "[[]"), recursive=True):  # noqa: PTH207
            paths += sorted(matches)
        else:
            raise FraiseError(f"no file matches {given}, so nothing was changed; check the path")
    return paths


def reading_options(args: Namespace, settings: Settings) -> "Options":
    """Convert READING_OPTIONS to what the readers take."""
    from .._formats import records
    from .._formats.document import Options

    columns: dict[str, list[str]] = {}
    for field, _, name in (column.partition("=") for column in args.column):
        if field not in records.NAMES or not name.strip():
            raise FraiseQueryError(
                f"--column takes FIELD=NAME, where FIELD is one of {', '.join(records.NAMES)}"
            )
        columns.setdefault(field, []).append(name)
    return Options(
        encoding=args.encoding,
        date_order=args.date_order,
        columns=columns,
        longest_vector=settings.max_vector_dimension,
    )


def print_skipped(report: "Report") -> None:
    for note in report.notes:
        terminal.notice(note)
    if passed := report.passed_over:
        files = terminal.counted(len(passed), "file")
        terminal.say(f"passed over {files} with no facts to read: {_first_few(passed)}")
    for why, names in report.unopened.items():
        if names:
            terminal.say(f"left out {len(names):,} {why}: {_first_few(names)}")


def _report_input(intake: "Intake", skip_bad: bool) -> None:
    """Say what was wrong with the input, and stop if that means storing nothing."""
    from .._formats.recognise import CHATS

    report = intake.report
    print_skipped(report)
    print_problem = terminal.notice if skip_bad else terminal.complain
    for problem in report.problems:
        print_problem(problem)
    if unshown := report.bad - len(report.problems):
        terminal.say(f"and {unshown:,} more{' at least' if intake.has_given_up() else ''}")
    if report.bad and not intake.counts():
        raise FraiseError("nothing was stored")
    if report.bad and not skip_bad:
        raise FraiseError("nothing was stored; correct this, or store the rest with --skip-bad")
    if not intake.counts() and (not report.formats or CHATS & set(report.formats)):
        left = (f" (left out {count:,} {what})" for what, count in report.left_out.items())
        raise FraiseError(
            f"found no facts to import{''.join(left)}; check the "
            "path, --project and the --format, which `fraise import --help` lists"
        )


def _adopt_model(store: "Transport", name: str) -> None:
    """Give a new store the export's model, or else say that search by meaning will differ."""
    from .._engine import Engine

    # A server keeps its own model, which is assumed to be the default.
    is_same = store.embeddings.adopt(name) if isinstance(store, Engine) else name == DEFAULT_MODEL
    if is_same:
        return
    terminal.notice(
        f"the export comes from a store with the model {name[:200]!r}, and this store keeps its "
        "own. If they differ and you trust that one, run `fraise embed --embedder NAME` on it"
    )


def _load(store: "Transport", intake: "Intake", dry_run: bool, revive: bool) -> Totals:
    from .._agents import history

    counts = intake.counts()
    totals: Totals = {}
    try:
        with terminal.progress("checking" if dry_run else "storing", sum(counts.values())) as bar:
            for graph in counts:
                uncaptured = set() if revive else history.uncaptured_threads(intake, graph)
                if uncaptured:
                    intake.report.left_out[f"sessions {history.UNCAPTURED}"] += len(uncaptured)
                for loaded in store.load(
                    graph,
                    (fact for fact in intake.facts(graph) if fact.thread not in uncaptured),
                    dry_run=dry_run,
                    revive=revive,
                    files=intake.files(graph),
                ):
                    bar.update(sum(loaded) - sum(totals.get(graph, ())))
                    totals[graph] = loaded
    except (KeyboardInterrupt, FraiseError):
        if not dry_run:
            terminal.say("stopped partway; run the import again to add what is missing")
        raise
    return totals


def _summarise(totals: Totals, intake: "Intake", dry_run: bool) -> None:
    report = intake.report
    kinds = (f"{terminal.counted(n, 'file')} as {name}" for name, n in report.formats.items())
    lines = [f"read {', '.join(kinds)}"] if report.formats else []
    if dry_run:
        facts = (fact for graph in totals for fact in intake.facts(graph))
        lines += [f"  {fact.text[:_PREVIEW_CHARACTERS]}" for fact in islice(facts, _MAX_LISTED)]
    stored = terminal.counted(sum(one.stored for one in totals.values()), "fact")
    into = f" in {_first_few([render_graph(graph) for graph in totals])}" if totals else ""
    outcome = [f"{'would store' if dry_run else 'stored'} {stored}{into}"]
    if held := sum(one.skipped for one in totals.values()):
        outcome.append(f"skipped {held:,} already there")
    if barred := sum(one.forgotten for one in totals.values()):
        outcome.append(f"skipped {barred:,} that you forgot, which --revive stores again")
    if report.bad:
        outcome.append(f"skipped {report.bad:,} bad")
    if report.masked:
        turns = terminal.counted(report.masked, "turn")
        outcome.append(f"{'would mask' if dry_run else 'masked'} secrets in {turns}")
    outcome += [f"left out {count:,} {what}" for what, count in report.left_out.items()]
    print(*map(terminal.plain, [*lines, "; ".join(outcome)]), sep="\n", flush=True)


def _as_json(totals: Totals, report: "Report", dry_run: bool) -> str:
    graphs = [{"id": name, "stored": new, "skipped": old} for name, (new, old, _) in totals.items()]
    return json.dumps(
        {
            "dry_run": dry_run,
            "stored": sum(one.stored for one in totals.values()),
            "skipped": sum(one.skipped for one in totals.values()),
            "forgotten": sum(one.forgotten for one in totals.values()),
            "bad": report.bad,
            "left_out": report.left_out.total(),
            "masked": report.masked,
            "files": report.formats,
            "graphs": graphs,
        }
    )


def _first_few(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more


def embed_stored(store: "Transport", graphs: list[GraphName], facts: Iterable[Fact]) -> None:
    """Embed the facts that were just stored. A server does this by itself.

    Their text is committed already, so a model that cannot be used is only a warning.
    """
    from .._engine import Engine

    if not isinstance(store, Engine):
        return
    embeddings = store.embeddings
    if embeddings.on and embeddings.pending():
        if embeddings.loader.load() is None:
            failure = embeddings.loader.failure
            terminal.notice(f"not embedded yet: {failure}; then run `fraise embed`")
        elif mismatch := embeddings.mismatch(store.store.model()):
            terminal.notice(f"not embedded, so {mismatch}")
        else:
            embed_with_progress(store, embeddings.drain(graphs))
    for advice in embeddings.advice(fact.text for fact in facts if fact.vector is None):
        terminal.notice(advice)


@command(
    "export",
    "write a graph as JSON Lines, CSV or Markdown",
    argument("file", nargs="?", metavar="FILE", help="standard output by default"),
    *graph_options(),
    switch("--all", "every graph, one after another"),
    argument(
        "--format",
        choices=("jsonl", "csv", "markdown"),
        help="by the file's name, or else jsonl, which alone keeps history and vectors",
    ),
    examples=["fraise export alice.jsonl --graph alice", "fraise export everything.jsonl --all"],
)
def export(args: Namespace, settings: Settings) -> None:
    from .._formats.output import ExportStream
    from ..client._transport import every_graph

    path = None if args.file in (None, "-") else Path(args.file).expanduser()
    format_ = args.format or _EXPORT_SUFFIXES.get(path.suffix.lower() if path else "", "jsonl")
    if args.all and (args.named_graph is not None or format_ != "jsonl"):
        raise FraiseQueryError(
            "--all writes every graph as JSON Lines; drop --graph, --project and --format"
        )
    require_store(settings)
    if path:
        _check_target(path)
    count = 0
    with connect(args, settings) as source, _export_writer(path) as write:
        names = (graph.id for graph in every_graph(source))
        chosen = 0 if args.graph is None else args.graph
        with terminal.progress("exporting", None) as bar:
            graphs = list(names) if args.all else []
            # With --all, an empty store still gives a valid export, of an empty graph.
            for graph in graphs or [chosen]:
                stream = ExportStream(graph, source.export_lines(graph))
                for line in stream.written_as(format_):
                    write(line)
                    if path:
                        bar.update(count + stream.count - bar.n)
                count += stream.count
        if not count and not args.all:
            _suggest_graphs(chosen, names)
    if path:
        terminal.say(f"exported {terminal.counted(count, 'fact')} to {path}")


def _check_target(path: Path) -> None:
    """Refuse to overwrite a database.

    Call this before opening the store, since closing a second handle on its file drops its locks.
    """
    database = Path(str(path).removesuffix("-wal").removesuffix("-shm"))
    if database.is_file():
        with database.open("rb") as existing:
            if existing.read(15) == b"SQLite format 3":
                raise FraiseError(f"{path} is a database's file; export to another name")


@contextmanager
def _export_writer(path: Path | None) -> Iterator[Callable[[bytes], object]]:
    """Yield a function that writes to the file, or to standard output if there is none."""
    from .._formats.output import private_file

    if path is None:
        yield _print_safely if sys.stdout.isatty() else sys.stdout.buffer.write
        return
    # SIGTERM then removes the unfinished file, as Ctrl-C does.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with private_file(path) as stream:
            yield stream.write
    except OSError as error:
        raise FraiseError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        signal.signal(signal.SIGTERM, before)


def _print_safely(lines: bytes) -> None:
    for line in lines.decode("utf-8-sig").removesuffix("\n").split("\n"):
        print(terminal.plain(line.removesuffix("\r")))


def _suggest_graphs(graph: GraphName, graphs: Iterable[GraphName]) -> None:
    others = ", ".join(map(render_graph, islice(graphs, _MAX_LISTED)))
    hint = f"; --graph picks another, such as {others}, and --all takes every one" if others else ""
    terminal.notice(f"{render_graph(graph)} holds no facts{hint}")
