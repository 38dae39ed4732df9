"""The commands that run until they are stopped, and `version`."""

import os
from argparse import Namespace

from msgspec.structs import replace

from .._config import Settings
from .._version import __version__
from ..errors import FraiseQueryError
from .command import Command

_MOST_WORKER_PROCESSES = 16


def _serve(args: Namespace, settings: Settings) -> None:
    from .. import _logs
    from .._server import serve

    _logs.configure(settings)
    serve(replace(settings, processes=_processes(args, settings)))


def _processes(args: Namespace, settings: Settings) -> int:
    """`--workers` also counts threads. A large number, or a tuned queue, can only mean those."""
    can_share = hasattr(os, "fork") and settings.db != ":memory:"
    if settings.processes > 1 and not can_share:
        raise FraiseQueryError(
            "several processes need a store in a file or PostgreSQL, and Linux or macOS; leave "
            "out --processes"
        )
    means_processes = (
        can_share
        and int(args.workers or 0) in range(2, _MOST_WORKER_PROCESSES + 1)
        and settings.buffer_size == Settings().buffer_size
    )
    return settings.processes or (settings.workers if means_processes else 1)


COMMANDS = (
    Command(
        "serve",
        "run the HTTP server, with the explorer at /ui and MCP at /mcp",
        ("fraise serve", "fraise serve --port 8080 --db team.db --workers 4"),
        _serve,
        shows_settings=True,
    ),
    Command(
        "version",
        "print the version",
        ("fraise version",),
        lambda args, settings: print(f"fraise {__version__}"),
    ),
)
