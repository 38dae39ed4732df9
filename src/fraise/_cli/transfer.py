"""The commands that move facts in and out: import and export."""

import glob
import io
import json
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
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
from .command import Command, add_graph, connect, require_store
from .upkeep import embed_with_progress

if TYPE_CHECKING:
    from .._formats.document import Options, Report
    from .._formats.intake import Intake
    from ..client._transport import Transport

_EXPORT_SUFFIXES = {".csv": "csv", ".md": "markdown", ".markdown": "markdown"}
_MOST_NAMED = 5
_PREVIEW_CHARACTERS = 200

# For each graph, how many facts were stored and how many it had already.
Totals = dict[GraphName, Loaded]


def _import(args: Namespace, settings: Settings) -> None:
    from .._formats.intake import Intake

    options, arguments = _options(args, settings), expand_wildcards(args.files)
    with connect(args, settings, create=True) as engine:
        if args.graph is not None:
            engine.dimension(args.graph)  # This refuses a graph that may not be written.
        reading = terminal.progress("reading", None)
        with closing(Intake(options, engine.dimension, reading.update)) as intake:
            with reading:
                for argument in arguments:
                    intake.read(argument)
            _report_input(intake, args.skip_bad)
            if intake.report.model and not args.dry_run:
                _adopt_model(engine, intake.report.model)
            totals = _load(engine, intake, args.dry_run, args.revive)
            if args.json:
                print(_as_json(totals, intake.report, args.dry_run), flush=True)
            else:
                _summarise(totals, intake, args.dry_run)
            if totals and not args.dry_run:
                embed(engine, list(totals), (f for graph in totals for f in intake.facts(graph)))


def _options(args: Namespace, settings: Settings) -> "Options":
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
    for argument in arguments:
        path = os.path.expanduser(argument)  # noqa: PTH111
        if os.path.lexists(path) or not {"*", "?"} & set(path):
            paths.append(argument)
        # Brackets are common in names, and are no wildcard on Windows.
        elif matches := glob.glob(path.replace("[", "[[]"), recursive=True):  # noqa: PTH207
            paths += sorted(matches)
        else:
            raise FraiseError(f"no file matches {argument}, so nothing was changed; check the path")
    return paths


def reading_options(args: Namespace, settings: Settings) -> "Options":
    """Collect the options that import and sync share."""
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
    for problem in report.problems:
        (terminal.notice if skip_bad else terminal.complain)(problem)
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


def _load(engine: "Transport", intake: "Intake", dry_run: bool, revive: bool) -> Totals:
    from .._agents import history

    counts = intake.counts()
    totals: Totals = {}
    try:
        with terminal.progress("checking" if dry_run else "storing", sum(counts.values())) as bar:
            for graph in counts:
                uncaptured = set() if revive else history.uncaptured_threads(intake, graph)
                if uncaptured:
                    intake.report.left_out[f"sessions {history.UNCAPTURED}"] += len(uncaptured)
                for loaded in engine.load(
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
        lines += [f"  {fact.text[:_PREVIEW_CHARACTERS]}" for fact in islice(facts, _MOST_NAMED)]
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
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def embed(store: "Transport", graphs: list[GraphName], facts: Iterable[Fact]) -> None:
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


def _export(args: Namespace, settings: Settings) -> None:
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
    with connect(args, settings) as source, _sink(path) as write:
        names = (graph.id for graph in every_graph(source))
        chosen = 0 if args.graph is None else args.graph
        with terminal.progress("exporting", None) as bar:
            # An empty store still gives a whole export, of an empty graph.
            graphs = list(names) if args.all else []
            for graph in graphs or [chosen]:
                export = ExportStream(graph, source.export_lines(graph))
                for line in export.written_as(format_):
                    write(line)
                    if path:
                        bar.update(count + export.count - bar.n)
                count += export.count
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
def _sink(path: Path | None) -> Iterator[Callable[[bytes], object]]:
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
    others = ", ".join(map(render_graph, islice(graphs, _MOST_NAMED)))
    hint = f"; --graph picks another, such as {others}, and --all takes every one" if others else ""
    terminal.notice(f"{render_graph(graph)} holds no facts{hint}")


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"{name!r} is not one; use a name such as cp1251 or gbk") from None
    return name


def _add_import_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a file, folder or zip, or - for standard input")
    add_graph(
        parser,
        "where the facts go; by default the graph that an export came from, FRAISE_GRAPH or 0",
        "use this project's graph, and from an agent's whole history take only its sessions",
    )
    add(
        "--format",
        help="if the guess is wrong: fraise, csv, tsv, text, markdown, fql, mcp-memory, mem0, "
        "chatgpt, claude, claude-code, codex, opencode, gemini, copilot, cursor, messages or "
        "json",
    )
    add("--dry-run", action="store_true", help="check, count and show a few facts; store nothing")
    add("--revive", action="store_true", help="also store what you forgot, or said while off")
    add("--skip-bad", action="store_true", help="store what can be read, and report the rest")
    add_reading_arguments(parser)


def add_reading_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column that holds text, topics, entities, said or another field; repeatable",
    )
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date like 03/04/2025")
    add("--encoding", type=_encoding, metavar="NAME", help="if not Unicode or Windows-1252")
    add("--json", action="store_true", help="print the counts as JSON")


def _add_export_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="standard output by default")
    add_graph(parser)
    add("--all", action="store_true", help="every graph, one after another")
    add(
        "--format",
        choices=("jsonl", "csv", "markdown"),
        help="by the file's name, or else jsonl, which alone keeps history and vectors",
    )


COMMANDS = (
    Command(
        "import",
        "store the facts in notes, tables, chats and other systems' exports",
        (
            "fraise import CLAUDE.md --dry-run",
            "fraise import chatgpt-export.zip --graph chats",
            "fraise import faq.csv --column text=Answer --date-order dmy",
        ),
        _import,
        _add_import_arguments,
    ),
    Command(
        "export",
        "write a graph as JSON Lines, CSV or Markdown",
        ("fraise export alice.jsonl --graph alice", "fraise export everything.jsonl --all"),
        _export,
        _add_export_arguments,
    ),
)
