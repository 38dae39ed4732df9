"""`fraise hook`: what a coding agent's hooks run. Whatever goes wrong, it exits 0."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress

from .._core import config, times
from .._core.config import Settings
from .command import Command, add_graph


def unfailing(parse: Callable[[], Namespace]) -> int:
    """To an agent, the status 2 of a wrong option would mean that it must block the prompt."""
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
    agents = ("claude-code", "codex", "opencode")
    parser.add_argument("agent", nargs="?", default=agents[0], choices=agents)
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
