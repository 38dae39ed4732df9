"""`fraise sync`: make a graph match files and folders."""

import json
import signal
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from .._core import projects
from .._core.batching import batched
from .._core.config import Settings
from .._core.facts import Fact, GraphName
from .._fql import render_graph
from ..errors import FraiseAPIError, FraiseError
from . import terminal, transfer
from .options import argument, command, graph_options, switch
from .stores import connect

if TYPE_CHECKING:
    from .._formats.document import Report
    from .._store.syncing import Change
    from ..client._transport import Transport

# Files are sent in groups of about this size. Each group is one transaction, and fits in the body
# that a server accepts by default.
_GROUP_BYTES = 700_000
# Each file counts for this much more, which limits how many a transaction has.
_FILE_BYTES = 400
# What can happen to a file and to a fact, in the order that the summary lists them.
_FILE_OUTCOMES = ("new", "changed", "moved", "removed", "unchanged")
_FACT_OUTCOMES = ("added", "edited", "relabelled", "restored", "erased")
_WORDING = {"erased": "hidden (erased in a week)"}
_TICK_MILLISECONDS = 1000
# Events can be missed, as on a network disk, so a watch also compares the files once a minute.
_TICKS_BETWEEN_SYNCS = 60


@command(
    "sync",
    "make a graph match files and folders of notes",
    argument("paths", nargs="+", metavar="PATH", help="a file or folder of notes or tables"),
    *graph_options(),
    switch("--watch", "go on, and sync whenever something changes"),
    switch("--dry-run", "say what would change, and change nothing"),
    switch("--take-over", "replace what others synced from these paths"),
    *transfer.READING_OPTIONS,
    examples=["fraise sync CLAUDE.md --dry-run", "fraise sync CLAUDE.md --project"],
)
def sync(args: Namespace, settings: Settings) -> int:
    args.paths = transfer.expand_wildcards(args.paths)
    with connect(args, settings, create=True) as store:
        graph = 0 if args.graph is None else args.graph
        store.dimension(graph)  # This refuses a graph that may not be written.
        status = _sync_once(store, graph, args, settings)
        if args.watch:
            _watch(store, graph, args, settings)
        return status


def _watch(store: "Transport", graph: GraphName, args: Namespace, settings: Settings) -> None:
    import watchfiles

    from .._formats.folders import located
    from .._formats.recognise import is_candidate

    def is_relevant(change: object, path: str) -> bool:
        """Ignore other files: the store may be in the folder, and must not set off a sync."""
        file = Path(path)
        is_note = is_candidate(path) or file.name == ".gitignore" or file in paths
        is_folder = file.is_dir() or not (file.suffix or file.exists())
        return ".git" not in file.parts and (is_note or is_folder)

    paths = list(map(located, args.paths))
    # An editor saves by renaming a new file over the old, which only a watch on the folder sees.
    watched = {
        path if path.is_dir() else path.parent for own in paths for path in (own, own.resolve())
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal.say("watching; Ctrl-C stops")
    problem: str | None = None
    events = watchfiles.watch(
        *watched,
        watch_filter=is_relevant,
        recursive=any(path.is_dir() for path in paths),
        rust_timeout=_TICK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    # The first tick syncs what changed before the watch began. After a failure, every tick retries.
    for tick, changes in enumerate(events):
        if changes or problem is not None or tick % _TICKS_BETWEEN_SYNCS == 0:
            try:
                _sync_once(store, graph, args, settings, quiet=not changes)
                problem = None
            except FraiseError as error:
                if str(error) != problem:
                    terminal.complain(str(error))
                problem = str(error)


def _sync_once(
    store: "Transport",
    graph: GraphName,
    args: Namespace,
    settings: Settings,
    quiet: bool = False,
) -> int:
    from .._formats.folders import Survey

    known, options = list(store.tracked(graph)), transfer.reading_options(args, settings)
    survey = Survey(args.paths, known, options, _owner(args, settings), args.take_over)
    facts: Counter[str] = Counter()
    sample: list[Fact] = []  # The first group's facts show whether the model suits their language.
    try:
        for changes, removed in _groups(survey.removed, survey.changes()):
            try:
                done = store.sync(graph, changes, removed, dry_run=args.dry_run)
            except FraiseAPIError as refusal:
                # A file that is too large for the server is sent alone, and the rest go on.
                if refusal.status_code != 400 or len(changes) != 1 or removed:
                    raise
                survey.report.add_problem(changes[0].file.path, None, refusal.message)
                continue
            facts.update({name: getattr(done, name) for name in (*_FACT_OUTCOMES, "withheld")})
            sample = sample or [fact for change in changes for fact in change.facts or ()]
    except (KeyboardInterrupt, FraiseError):
        if facts.total() and not args.dry_run:
            terminal.say("stopped partway, with each file whole; sync again to go on")
        raise
    report = survey.report
    has_changes = survey.counts.total() > survey.counts["unchanged"] or facts.total() > 0
    if has_changes or not quiet:
        _print_notices(report, facts["withheld"])
        print(_summary(graph, survey.counts, facts, report, args), flush=True)
    if not args.dry_run:
        transfer.embed_stored(store, [graph], sample)
    return 1 if report.bad else 0


def _owner(args: Namespace, settings: Settings) -> str:
    """Identify the user of a shared store as `me` does: by their key, or else by their name."""
    import hashlib

    if not (settings.addr or "://" in settings.db):
        return ""
    key = args.api_key if settings.addr else None
    return hashlib.sha256(ascii(key or projects.person()).encode()).hexdigest()[:12]


def _groups(
    removed: list[str], changes: Iterable["Change"]
) -> Iterator[tuple[list["Change"], list[str]]]:
    """Split a sync into transactions, each of some changes and some removed paths.

    Removed paths come first, so that the store can tell which of them a new file was renamed from.
    """
    from .._formats import uploads

    def size(item: "Change | str") -> int:
        sent = item if isinstance(item, str) else uploads.sent_file(item)
        return _FILE_BYTES + len(msgspec.json.encode(sent))

    items = chain["Change | str"](removed, changes)
    for group in batched(items, max_size=_GROUP_BYTES, size=size):
        paths = [item for item in group if isinstance(item, str)]
        yield [item for item in group if not isinstance(item, str)], paths


def _print_notices(report: "Report", withheld: int) -> None:
    transfer.print_skipped(report)
    if withheld:
        terminal.say(
            f"left out {terminal.counted(withheld, 'line')} that you forgot or corrected; to bring "
            "one back, change what was wrong in it, or remember its text"
        )
    for problem in report.problems:
        terminal.complain(problem)
    if report.bad:
        terminal.say("a file with a fault keeps the facts that it had; correct it, and sync again")


def _summary(
    graph: GraphName, files: Counter[str], facts: Counter[str], report: "Report", args: Namespace
) -> str:
    if args.json:
        return json.dumps(
            {
                "dry_run": args.dry_run,
                "graph": graph,
                "files": {name: files[name] for name in _FILE_OUTCOMES},
                "facts": {name: facts[name] for name in _FACT_OUTCOMES},
                "bad": report.bad,
                "left_out": report.left_out.total(),
            }
        )
    parts = [
        f"files: {_listed(files, _FILE_OUTCOMES) or 'none'}",
        f"facts: {_listed(facts, _FACT_OUTCOMES) or 'no change'}",
        *(f"left out {count:,} {what}" for what, count in report.left_out.items()),
    ]
    verb = "would sync" if args.dry_run else "synced"
    return terminal.plain(f"{verb} {render_graph(graph)}; {'; '.join(parts)}")


def _listed(counts: Counter[str], names: Iterable[str]) -> str:
    return ", ".join(f"{counts[n]:,} {_WORDING.get(n, n)}" for n in names if counts[n])
