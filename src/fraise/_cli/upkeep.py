"""The commands that look after a store, and so open it themselves and never use a server."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from .._core import checks, limits, times
from .._core.config import Settings
from .._fql import render_graph, values
from ..errors import FraiseError, FraiseQueryError
from . import terminal
from .options import argument, command, switch
from .stores import open_engine, project_graph, require_store

if TYPE_CHECKING:
    from .._engine import Engine

_KEY_NAME = re.compile(r"\w[\w .@+-]{0,127}")
# How many arguments each action of `fraise retention` takes.
_RETENTION_ARGUMENTS = {"set": 2, "remove": 1, "list": 0}


@command(
    "backup",
    "copy the store to a new file, safely while others write",
    argument("file", metavar="FILE", help="the file to create"),
    examples=["fraise backup memory-monday.db"],
)
def backup(args: Namespace, settings: Settings) -> None:
    require_store(settings)
    path = Path(args.file).expanduser()
    if any(Path(f"{path}{suffix}").exists() for suffix in ("", "-wal")):
        raise FraiseError(f"{path} exists, and a backup never overwrites; choose a new name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_engine(args, settings) as engine:
        engine.sweep(thorough=True)
        engine.store.backup(path)
    print(f"backed up to {terminal.plain(str(path))}")


@command(
    "check",
    "verify the store and what is derived from its facts",
    switch("--repair", "rebuild what is derived from the facts"),
    switch("--secrets", "list the facts that hold a key or password instead"),
    examples=["fraise check", "fraise check --repair", "fraise check --secrets"],
)
def check(args: Namespace, settings: Settings) -> int:
    from .._store import derived

    if args.repair and args.secrets:
        raise FraiseQueryError("--repair and --secrets are separate checks; give one at a time")
    require_store(settings)
    with open_engine(args, settings) as engine:
        if args.secrets:
            return _list_secrets(engine)
        store = engine.store
        if damage := store.database.faults():
            for line in damage:
                terminal.complain(line)
            raise FraiseError(
                f"{store.database.location} is damaged. Keep it as it is, and restore a backup; "
                "`fraise export` may still read some graphs"
            )
        if args.repair:
            with store.database.writing() as sql:
                derived.rebuild(sql)
        with store.reading() as sql:
            faults = derived.faults(sql)
        for fault, count in faults.items():
            terminal.complain(f"{fault}: {count:,}")
        if faults:
            terminal.say("no fact is lost: `fraise check --repair` rebuilds all of this from them")
            return 1
        engine.sweep(thorough=True)
        if not store.scrub():
            terminal.notice(
                "the bytes of facts that were erased lately may still be in the store's files: a "
                "long read in another process, such as a backup, keeps its log from being cleared. "
                "Run `fraise check` again once that has ended"
            )
        sizes = [facts for _, facts in store.graphs()]
        facts, graphs = terminal.counted(sum(sizes), "fact"), terminal.counted(len(sizes), "graph")
        print(f"ok: {facts} in {graphs}, in {terminal.plain(store.database.location)}")
        if engine.embeddings.on and (pending := engine.embeddings.pending()):
            terminal.say(f"{pending:,} are not embedded yet; `fraise embed` finishes them")
    return 0


def _list_secrets(engine: "Engine") -> int:
    from .._core.secrets import kinds_in_fact
    from .._engine.review import is_no_secret
    from .._store.decisions import Dismissals
    from .._store.rows import HIDDEN

    # An export skips expired facts, so they are erased first. A secret could hide in one.
    engine.sweep(thorough=True)
    read = found = dismissed = 0
    for graph, _ in engine.store.graphs():
        name = render_graph(graph)
        with engine.store.reading_graph(graph) as reader:
            dismissals = Dismissals(reader)
        for fact in engine.export(graph, hidden=True):
            read += 1
            kinds = kinds_in_fact(fact)
            if kinds and is_no_secret(dismissals, fact, kinds):
                dismissed += 1
            elif kinds:
                found += 1
                what = ", ".join(kinds) + (" (superseded)" if fact.replaced_by else "")
                what += " (no longer in its file)" if fact.expires == HIDDEN else ""
                columns = (name, fact.id or "", what, f"forget{name} id:{fact.id}")
                print(*map(terminal.plain, columns), sep="\t")
    facts = terminal.counted(read, "fact")
    if dismissed:
        terminal.say(f"left out {dismissed:,} that the explorer's review marks as not a secret")
    if not found:
        print(f"ok: found no secret in {facts}")
        return 0
    terminal.say(
        f"found a secret in {found:,} of {facts}. Each line ends in the statement that erases the "
        "fact, with its earlier versions. Change the secrets too: backups and exports keep them"
    )
    return 1


@command(
    "embed",
    "embed the facts that wait, or all of them if the model has changed",
    switch("--redo", "embed every fact again"),
    examples=["fraise embed", "fraise embed --embedder ./models/minilm"],
)
def embed(args: Namespace, settings: Settings) -> None:
    # Naming a model is how a new store is given one.
    with open_engine(args, settings, create=args.embedder is not None) as engine:
        engine.embeddings.required_model()
        if engine.embeddings.mismatch(engine.store.model()):
            terminal.say(
                "this changes the store's model. Afterwards, restart whatever has the store open, "
                "and run `fraise setup` again for each coding agent"
            )
        done = embed_with_progress(engine, engine.embeddings.finish(args.redo))
        name = engine.embeddings.loader.name
    print(f"embedded {terminal.counted(done, 'fact')} with {terminal.plain(name)}")


def embed_with_progress(engine: "Engine", batches: Iterator[int]) -> int:
    """Consume the batches' counts while showing a progress bar, and return their sum."""
    done = next(batches, 0)
    try:
        with terminal.progress("embedding", done + engine.embeddings.pending()) as bar:
            bar.update(done)
            for count in batches:
                done += count
                bar.update(count)
    except KeyboardInterrupt:
        terminal.say("stopped; every fact is stored, and `fraise embed` goes on from here")
        raise
    return done


@command(
    "keys",
    "make, list and revoke the server's API keys",
    argument("action", choices=("add", "list", "revoke")),
    argument("name", nargs="?", metavar="NAME", help="what you call the key"),
    argument(
        "--graph",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a graph that the key opens, where * matches anything; repeatable; all by default",
    ),
    argument(
        "--read",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a graph that the key may only read; repeatable; it then writes only to --graph",
    ),
    switch("--project", "it opens this project's graph"),
    switch("--read-only", "the key cannot write"),
    switch("--no-forget", "the key can remember and supersede, but cannot erase or set a ttl:"),
    examples=[
        "fraise keys add admin",
        "fraise keys add acme-bot --graph 'acme/*' --read-only",
        "fraise keys add shop --graph 'shop/*' --read kb",
        "fraise keys add agent --no-forget",
        "fraise keys revoke acme-bot",
    ],
)
def manage_keys(args: Namespace, settings: Settings) -> None:
    from .._store import Key, Rights, keys

    if (args.name is None) != (args.action == "list"):
        raise FraiseQueryError("it is `fraise keys add NAME`, `keys revoke NAME` or `keys list`")
    options = args.graph, args.read, args.project, args.read_only, args.no_forget
    if args.action != "add" and any(options):
        raise FraiseQueryError(
            "--graph, --read, --project, --read-only and --no-forget belong to `fraise keys add`"
        )
    if args.name is not None and not _KEY_NAME.fullmatch(args.name):
        raise FraiseQueryError("a key's name is 1 to 128 letters, digits, spaces and . @ + - _")
    with open_engine(args, settings, create=args.action == "add") as engine:
        database = engine.store.database
        if args.action == "add":
            writing = Rights.NO_FORGET if args.no_forget else Rights.READ_WRITE
            rights = Rights.READ_ONLY if args.read_only else writing
            graphs = [*args.graph, project_graph()] if args.project else args.graph
            opened, read = _patterns(graphs, "--graph"), _patterns(args.read, "--read")
            key = Key(args.name, opened, rights, times.now(), read)
            with database.writing() as sql:
                secret = keys.add(sql, key)
            print(secret)
            terminal.say(
                "This key is shown only once. The server now needs a key on every request."
            )
        elif args.action == "revoke":
            with database.writing() as sql:
                keys.revoke(sql, args.name)
            print(f"revoked {args.name}")
        else:
            for name, patterns, rights, created, readable in keys.listed(database):
                may = rights.name.lower().replace("_", "-")
                shown = " ".join([*patterns, *(f"{one} (read)" for one in readable)]) or "*"
                print(name, terminal.plain(shown), may, times.stamp(created)[:10], sep="\t")


def _patterns(given: list[str], option: str) -> tuple[str, ...]:
    try:
        if len(given) > limits.ANCHORS:
            raise ValueError(f"a key takes at most {limits.ANCHORS} patterns; use * for a family")
        for pattern in given:
            checks.checked_graph(pattern, 0)
    except ValueError as problem:
        raise FraiseQueryError(f"{option}: {problem}") from None
    return tuple(given)


@command(
    "retention",
    "erase conversations' turns a set time after they were said",
    argument("action", choices=tuple(_RETENTION_ARGUMENTS)),
    argument("pattern", nargs="?", metavar="PATTERN", help="graphs; * matches anything"),
    argument("duration", nargs="?", metavar="DURATION", help="how long turns are kept"),
    switch("--yes", "erase older turns without asking"),
    examples=[
        "fraise retention set 'shop/*' 120d",
        "fraise retention list",
        "fraise retention remove 'shop/*'",
    ],
)
def manage_retention(args: Namespace, settings: Settings) -> None:
    from .._store import retention
    from .._store.writer import policies

    given = [word for word in (args.pattern, args.duration) if word is not None]
    if len(given) != _RETENTION_ARGUMENTS[args.action]:
        raise FraiseQueryError(
            "it is `fraise retention set PATTERN 120d`, `retention remove PATTERN` or "
            "`retention list`. Put a pattern in quotes, or the shell expands its *"
        )
    try:
        if args.pattern is not None:
            checks.checked_graph(args.pattern, 0)
    except ValueError as problem:
        raise FraiseQueryError(f"the pattern is not usable: {problem}") from None
    try:
        span = None if args.duration is None else times.span(values.lifetime(args.duration))
    except ValueError as accepted:
        raise FraiseQueryError(f"a policy takes {accepted}") from None
    with open_engine(args, settings, create=span is not None) as engine:
        if span is not None:
            _set_policy(engine, args.pattern, span, args.yes)
        elif args.action == "remove":
            with engine.store.database.writing() as sql:
                shorter = retention.put(sql, args.pattern, None, engine.clock())
            engine.store.scrub()
            print(f"removed the policy for {terminal.plain(args.pattern)}")
            if shorter:
                terminal.say(f"another policy still covers {terminal.counted(shorter, 'graph')}")
        else:
            for pattern, kept in sorted(policies(engine.store.database).items()):
                print(terminal.plain(pattern), _duration_text(kept), sep="\t")


def _set_policy(engine: "Engine", pattern: str, span: int, is_confirmed: bool) -> None:
    from .._store import retention

    store = engine.store
    with store.reading() as sql:
        count = retention.overdue(sql, pattern, span, engine.clock())
    turns = terminal.counted(count, "turn")
    if count and not is_confirmed:
        if not sys.stdin.isatty():
            raise FraiseQueryError(f"this would erase {turns} now, for good; add --yes to go ahead")
        terminal.say(f"This erases {turns} now, for good. Go ahead? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise FraiseError("the policy was not set, and nothing was erased")
    with store.database.writing() as sql:
        shorter = retention.put(sql, pattern, span, engine.clock())
    store.sweep(engine.clock(), thorough=True)
    store.scrub()
    kept = _duration_text(span)
    print(f"turns in {terminal.plain(pattern)} are kept for {kept}; erased {turns} now")
    if shorter:
        terminal.notice(
            f"another policy is shorter, and wins in {terminal.counted(shorter, 'graph')}; "
            "`fraise retention list` shows them all"
        )


def _duration_text(span: int) -> str:
    """Write whole days as days, so that 35d is not shown as 5w."""
    days, rest = divmod(span, times.DAY)
    return values.write(timedelta(microseconds=span)) if rest else f"{days}d"
