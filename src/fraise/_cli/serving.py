"""The commands that run until they are stopped, and `version`."""

from argparse import Namespace

from .._config import Settings
from .._version import __version__
from .command import Command


def _serve(args: Namespace, settings: Settings) -> None:
    from .. import _logs
    from .._server import serve

    _logs.configure(settings)
    serve(settings)


COMMANDS = (
    Command(
        "serve",
        "run the HTTP server, with the explorer at /ui and MCP at /mcp",
        ("fraise serve", "fraise serve --port 8080 --db team.db"),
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
