"""`fraise hook`: what a coding agent's hooks run. Whatever goes wrong, it exits 0."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .._core import config, times
from .._core.config import Settings
from ..errors import FraiseError
from .command import Command, add_graph


def unfailing(parse: Callable[[], Namespace]) -> int:
    """Run the hook and return 0, even for a wrong option: status 2 would block the prompt."""
    from .._agents import running, state

    logging.getLogger("fraise").addHandler(logging.NullHandler())
    try:
        args = parse()
        _run(args, config.load(vars(args), args.config))
    except (Exception, KeyboardInterrupt) as error:
        state.note_fault("", running.cause(error))
        with suppress(OSError):
            os.write(2, f"fraise hook: {running.cause(error)}\n".encode(errors="replace"))
    return 0


def lost_its_arguments(argv: list[str]) -> bool:
    """Say whether an agent ran a hook's entry without its `args`, which would start the server."""
    # Every agent that runs Claude Code's hooks sets this variable for them, and not for its shell.
    return not argv and "CLAUDE_PROJECT_DIR" in os.environ


def refuse_bare() -> NoReturn:
    raise FraiseError(
        "an agent ran it with no arguments; run `fraise setup claude-code` again. "
        "`fraise serve` starts the server"
    )


def _run(args: Namespace, settings: Settings) -> None:
    from .._agents.hook import Options
    from .._agents.running import Run

    zone = settings.timezone or (times.local_name() if settings.addr else "")
    options = Options(args.agent, args.named_graph, not args.no_capture, zone)
    is_over = False
    with suppress(BrokenPipeError):
        is_over = Run(settings, options, args.api_key or os.environ.get("FRAISE_API_KEY")).finish()
    if not is_over:  # An ordinary exit would wait for the store.
        os._exit(0)


def _add_arguments(parser: ArgumentParser) -> None:
    from .._agents.known import AGENTS

    parser.add_argument("agent", nargs="?", default="claude-code", choices=tuple(AGENTS))
    parser.add_argument("--scope", choices=("user", "project"), help="the settings that run it")
    add_graph(parser, "by default that of the project which the event comes from")
    parser.add_argument("--no-capture", action="store_true", help="recall, but store nothing")


COMMANDS = (
    Command(
        "hook",
        "answer a coding agent's event on standard input; `fraise setup` wires it in",
        ("""echo '{"hook_event_name": "SessionStart"}' | fraise hook""",),
        _run,
        _add_arguments,
    ),
)
