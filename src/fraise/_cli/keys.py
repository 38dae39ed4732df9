"""`fraise keys`: make, list and revoke the server's API keys."""

import re
from argparse import ArgumentParser, Namespace

from .._core import checks, limits, times
from .._core.config import Settings
from ..errors import FraiseQueryError
from . import terminal
from .command import Command, open_engine, project_graph

_NAME = re.compile(r"\w[\w .@+-]{0,127}")


def _keys(args: Namespace, settings: Settings) -> None:
    from .._store import Key, Rights, keys

    if (args.name is None) != (args.action == "list"):
        raise FraiseQueryError("it is `fraise keys add NAME`, `keys revoke NAME` or `keys list`")
    options = args.graph, args.read, args.project, args.read_only, args.no_forget
    if args.action != "add" and any(options):
        raise FraiseQueryError(
            "--graph, --read, --project, --read-only and --no-forget belong to `fraise keys add`"
        )
    if args.name is not None and not _NAME.fullmatch(args.name):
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


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("add", "list", "revoke"))
    parser.add_argument("name", nargs="?", metavar="NAME", help="what you call the key")
    parser.add_argument(
        "--graph",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a graph that the key opens, where * matches anything; repeatable; all by default",
    )
    parser.add_argument(
        "--read",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a graph that the key may only read; repeatable; it then writes only to --graph",
    )
    parser.add_argument("--project", action="store_true", help="it opens this project's graph")
    parser.add_argument("--read-only", action="store_true", help="the key cannot write")
    parser.add_argument(
        "--no-forget",
        action="store_true",
        help="the key can remember and supersede, but cannot erase or set a ttl:",
    )


COMMANDS = (
    Command(
        "keys",
        "make, list and revoke the server's API keys",
        (
            "fraise keys add admin",
            "fraise keys add acme-bot --graph 'acme/*' --read-only",
            "fraise keys add shop --graph 'shop/*' --read kb",
            "fraise keys add agent --no-forget",
            "fraise keys revoke acme-bot",
        ),
        _keys,
        _add_arguments,
    ),
)
