"""`fraise sync`: make a graph match files and folders."""

import json
import signal
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from .._config import Settings
from .._facts import Fact, GraphName
from .._fql import render_graph
from ..errors import FraiseAPIError, FraiseError
from . import terminal, transfer
from .command import Command, add_graph

if TYPE_CHECKING:
    from .._formats.document import Report
    from .._store.syncing import Change

# Files go in groups of about this size, each in one transaction and under a server's body limit.
_GROUP_BYTES, _FILE_BYTES, _REMOVED_AT_ONCE = 700_000, 600, 200
_FILES = ("new", "changed", "moved", "removed", "unchanged")
_FACTS = ("added", "edited", "relabelled", "erased")
# Changes can be missed, as on a network disk, so a watch also looks once a minute.
_TICK_MILLISECONDS, _TICKS_BETWEEN_LOOKS = 1000, 60


def _run(args: Namespace, settings: Settings) -> int:
    with transfer.destination(args, settings) as store:
        graph = store.checked_graph(0 if args.graph is None else args.graph)
        status = _once(store, graph, args, settings)
        if args.watch:
            _watch(store, graph, args, settings)
        return status


def _watch(
    store: "transfer.Destination", graph: GraphName, args: Namespace, settings: Settings
) -> None:
    import watchfiles

    from .._formats.document import File
    from .._formats.folders import located
    from .._formats.recognise import is_candidate

    def matters(change: object, path: str) -> bool:
        """The store's own files may be in the folder too, and must not set off another sync."""
        file = Path(path)
        is_note = (
            is_candidate(File(path, None, 0, BytesIO)) or file.name == ".gitignore" or file in paths
        )
        is_folder = file.is_dir() or not (file.suffix or file.exists())
        return ".git" not in file.parts and (is_note or is_folder)

    paths = list(map(located, args.paths))
    # An editor saves by renaming over a file, which only its folder shows.
    watched = {
        path if path.is_dir() else path.parent for own in paths for path in (own, own.resolve())
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal.say("watching; Ctrl-C stops")
    problem: str | None = None
    events = watchfiles.watch(
        *watched,
        watch_filter=matters,
        recursive=any(path.is_dir() for path in paths),
        rust_timeout=_TICK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    # The first look is for what changed before the watch began. While it fails, it keeps trying.
    for tick, changes in enumerate(events):
        if changes or problem is not None or tick % _TICKS_BETWEEN_LOOKS == 0:
            try:
                _once(store, graph, args, settings, quiet=not changes)
                problem = None
            except FraiseError as error:
                if problem != (problem := str(error)):
                    terminal.complain(problem)


def _once(
    store: "transfer.Destination",
    graph: GraphName,
    args: Namespace,
    settings: Settings,
    quiet: bool = False,
) -> int:
    from .._formats.document import Options
    from .._formats.folders import Survey

    options = Options(
        encoding=args.encoding,
        date_order=args.date_order,
        longest_vector=settings.max_vector_dimension,
    )
    facts, warnings, sample = Counter[str](), list[str](), list[Fact]()
    with closing(Survey(args.paths, list(store.tracked(graph)), options)) as survey:
        try:
            for changes, removed in _groups(survey.changes(), survey.removed):
                try:
                    done = store.sync(graph, changes, removed, dry_run=args.dry_run)
                except FraiseAPIError as refusal:
                    # Such as one that is too large for the server, which then travels alone.
                    if refusal.status_code != 400 or len(changes) != 1 or removed:
                        raise
                    survey.report.add_problem(changes[0].file.path, None, refusal.message)
                    continue
                facts.update({name: getattr(done, name) for name in _FACTS})
                warnings += done.warnings
                sample = sample or [fact for change in changes for fact in change.facts or ()]
        except (KeyboardInterrupt, FraiseError):
            if facts.total() and not args.dry_run:
                terminal.say("stopped partway, with each file whole; sync again to go on")
            raise
    report = survey.report
    if not (quiet and survey.counts.total() == survey.counts["unchanged"] and not facts.total()):
        _tell(report, warnings)
        print(_summary(graph, survey.counts, facts, report, args), flush=True)
    if not args.dry_run:
        transfer.embed(store, [graph], sample)
    return 1 if report.bad else 0


def _groups(
    changes: Iterable["Change"], removed: Callable[[], list[str]]
) -> Iterator[tuple[list["Change"], list[str]]]:
    """Files go last, so that a line which has moved to another file is never without one."""
    from .._formats.uploads import size

    group, room = list["Change"](), _GROUP_BYTES
    for change in changes:
        own = _FILE_BYTES + 2 * len(change.file.path) + sum(map(size, change.facts or ()))
        if group and own > room:
            yield group, []
            group, room = [], _GROUP_BYTES
        group.append(change)
        room -= own
    if room < 0:
        yield group, []
        group = []
    gone = removed()
    for start in range(0, max(len(gone), bool(group)), _REMOVED_AT_ONCE):
        yield group, gone[start : start + _REMOVED_AT_ONCE]
        group = []


def _tell(report: "Report", warnings: list[str]) -> None:
    transfer.tell_what_was_passed(report)
    for warning in dict.fromkeys(warnings):
        terminal.notice(warning)
    for problem in report.problems:
        terminal.complain(problem)
    if report.bad:
        terminal.say("a file with a fault keeps the facts that it had; correct it, and sync again")


def _summary(
    graph: GraphName, files: Counter[str], facts: Counter[str], report: "Report", args: Namespace
) -> str:
    if args.json:
        counts = {
            "files": {name: files[name] for name in _FILES},
            "facts": {name: facts[name] for name in _FACTS},
        }
        return json.dumps(
            {
                "dry_run": args.dry_run,
                "graph": graph,
                **counts,
                "bad": report.bad,
                "left_out": report.left_out.total(),
            }
        )
    parts = [
        f"{what}: "
        + (", ".join(f"{counts[name]:,} {name}" for name in names if counts[name]) or nothing)
        for what, counts, names, nothing in (
            ("files", files, _FILES, "none"),
            ("facts", facts, _FACTS, "no change"),
        )
    ]
    parts += [f"left out {count:,} {what}" for what, count in report.left_out.items()]
    verb = "would sync" if args.dry_run else "synced"
    return terminal.plain(f"{verb} {render_graph(graph)}; {'; '.join(parts)}")


def _add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file or folder of notes or tables")
    add_graph(parser)
    add("--watch", action="store_true", help="go on, and sync whenever something changes")
    add("--dry-run", action="store_true", help="say what would change, and change nothing")
    transfer.add_reading_arguments(parser)


COMMANDS = (
    Command(
        "sync",
        "make a graph match files and folders of notes",
        ("fraise sync CLAUDE.md --dry-run", "fraise sync CLAUDE.md --project"),
        _run,
        _add_arguments,
    ),
)
