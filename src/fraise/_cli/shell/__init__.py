"""`fraise shell`: FQL a line at a time, typed at a prompt or read from a pipe."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from ..._core.config import Settings
from ..command import Command, add_graph, connect


def _shell(args: Namespace, settings: Settings) -> int:
    from .session import Session

    with ExitStack() as stack:
        session = Session(
            lambda create: stack.enter_context(connect(args, settings, create=create)),
            args.graph,
            args.json,
        )
        if not sys.stdin.isatty():
            return session.run_lines(sys.stdin.buffer)
        from .prompt import run_prompt

        run_prompt(session)
    return 0


def _add_arguments(parser: ArgumentParser) -> None:
    add_graph(parser, "the graph of statements that name none; FRAISE_GRAPH or 0 by default")
    parser.add_argument("--json", action="store_true", help="print the HTTP API's bodies")


COMMANDS = (
    Command(
        "shell",
        "type FQL at a prompt, with history and completion",
        (
            "fraise shell",
            "fraise shell --graph alice --addr localhost:9876",
            "echo 'recall parrot' | fraise shell --json",
        ),
        _shell,
        _add_arguments,
    ),
)
