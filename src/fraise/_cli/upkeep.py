"""The commands that look after a store: backup, check and embed."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._core.config import Settings
from ..errors import FraiseError
from . import terminal
from .command import Command, open_engine, require_store

if TYPE_CHECKING:
    from .._engine import Engine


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


def _backup(args: Namespace, settings: Settings) -> None:
    require_store(settings)
    path = Path(args.file).expanduser()
    if any(Path(f"{path}{suffix}").exists() for suffix in ("", "-wal")):
        raise FraiseError(f"{path} exists, and a backup never overwrites; choose a new name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_engine(args, settings) as engine:
        engine.sweep(thorough=True)
        engine.store.backup(path)
    print(f"backed up to {terminal.plain(str(path))}")


def _check(args: Namespace, settings: Settings) -> int:
    from .._store import derived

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
    from .._fql import render_graph
    from .._store.decisions import Dismissals
    from .._store.rows import HIDDEN

    # An export skips expired facts, so they are erased first. A secret could hide in one.
    engine.sweep(thorough=True)
    read = found = dismissed = 0
    for graph, _ in engine.store.graphs():
        name = render_graph(graph)
        with engine.store.reading_graph(graph) as reader:
            known = Dismissals(reader)
        for fact in engine.export(graph, hidden=True):
            read += 1
            if (kinds := kinds_in_fact(fact)) and is_no_secret(known, fact, kinds):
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


def _embed(args: Namespace, settings: Settings) -> None:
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


def _add_embed_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--redo", action="store_true", help="embed every fact again")


def _add_check_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--repair", action="store_true", help="rebuild what is derived from the facts")
    add("--secrets", action="store_true", help="list the facts that hold a key or password instead")


COMMANDS = (
    Command(
        "backup",
        "copy the store to a new file, safely while others write",
        ("fraise backup memory-monday.db",),
        _backup,
        lambda parser: parser.add_argument("file", metavar="FILE", help="the file to create"),
    ),
    Command(
        "check",
        "verify the store and what is derived from its facts",
        ("fraise check", "fraise check --repair", "fraise check --secrets"),
        _check,
        _add_check_arguments,
    ),
    Command(
        "embed",
        "embed the facts that wait, or all of them if the model has changed",
        ("fraise embed", "fraise embed --embedder ./models/minilm"),
        _embed,
        _add_embed_arguments,
    ),
)
