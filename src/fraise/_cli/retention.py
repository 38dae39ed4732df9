"""`fraise retention`: set, list and remove the policies that erase old turns."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import timedelta
from typing import TYPE_CHECKING

from .._core import checks, times
from .._core.config import Settings
from .._fql import values
from ..errors import FraiseError, FraiseQueryError
from . import terminal
from .command import Command, open_engine

if TYPE_CHECKING:
    from .._engine import Engine

_ARGUMENTS = {"set": 2, "remove": 1, "list": 0}


def _retention(args: Namespace, settings: Settings) -> None:
    from .._store import retention
    from .._store.writer import policies

    if (args.pattern is not None) + (args.duration is not None) != _ARGUMENTS[args.action]:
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
            _set(engine, args.pattern, span, args.yes)
        elif args.action == "remove":
            with engine.store.database.writing() as sql:
                shorter = retention.put(sql, args.pattern, None, engine.clock())
            engine.store.scrub()
            print(f"removed the policy for {terminal.plain(args.pattern)}")
            if shorter:
                terminal.say(f"another policy still covers {terminal.counted(shorter, 'graph')}")
        else:
            for pattern, kept in sorted(policies(engine.store.database).items()):
                print(terminal.plain(pattern), _written(kept), sep="\t")


def _set(engine: "Engine", pattern: str, span: int, is_confirmed: bool) -> None:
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
    print(f"turns in {terminal.plain(pattern)} are kept for {_written(span)}; erased {turns} now")
    if shorter:
        terminal.notice(
            f"another policy is shorter, and wins in {terminal.counted(shorter, 'graph')}; "
            "`fraise retention list` shows them all"
        )


def _written(span: int) -> str:
    """Write whole days as days, so that 35d is not shown as 5w."""
    days, rest = divmod(span, times.DAY)
    return values.write(timedelta(microseconds=span)) if rest else f"{days}d"


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=tuple(_ARGUMENTS))
    parser.add_argument("pattern", nargs="?", metavar="PATTERN", help="graphs; * matches anything")
    parser.add_argument("duration", nargs="?", metavar="DURATION", help="how long turns are kept")
    parser.add_argument("--yes", action="store_true", help="erase older turns without asking")


COMMANDS = (
    Command(
        "retention",
        "erase conversations' turns a set time after they were said",
        (
            "fraise retention set 'shop/*' 120d",
            "fraise retention list",
            "fraise retention remove 'shop/*'",
        ),
        _retention,
        _add_arguments,
    ),
)
