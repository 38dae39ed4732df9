"""The table of every command, and the three that need no module: serve, version and completion."""

from argparse import ArgumentParser, Namespace

from .._core.config import Settings
from .._version import __version__
from . import (
    agents,
    hook,
    keys,
    mcp,
    retention,
    review,
    setup,
    shell,
    statements,
    sync,
    transfer,
    upkeep,
)
from .command import Command
from .options import Parser

_PATH_ARGUMENTS = ("db", "embedder", "config", "file", "files", "paths")


def _serve(args: Namespace, settings: Settings) -> None:
    from .._core import logs
    from .._server import serve

    logs.configure(settings)
    serve(settings)


def _print_completion(args: Namespace, settings: Settings) -> None:
    import shtab

    root = ArgumentParser("fraise")
    subparsers = root.add_subparsers(parser_class=Parser)
    for command in COMMANDS.values():
        parser = subparsers.add_parser(command.name, help=command.summary, command=command)
        if command.takes_words:
            parser.add_argument("words", nargs="*")
        for action in parser.arguments:
            if action.dest in _PATH_ARGUMENTS:
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(root, args.shell))


_SERVE = Command(
    "serve",
    "run the HTTP server, with the explorer at /ui and MCP at /mcp",
    ("fraise serve", "fraise serve --port 8080 --db team.db --processes 4"),
    _serve,
    shows_settings=True,
)
_VERSION = Command(
    "version",
    "print the version",
    ("fraise version",),
    lambda args, settings: print(f"fraise {__version__}"),
)
_COMPLETION = Command(
    "completion",
    "print a script that completes these commands in your shell",
    (
        'eval "$(fraise completion bash)"',
        'eval "$(fraise completion zsh)"',
        "fraise completion fish | source",
    ),
    _print_completion,
    lambda parser: parser.add_argument("shell", choices=("bash", "zsh", "fish")),
)

# Help lists them in this order.
COMMANDS: dict[str, Command] = {
    command.name: command
    for command in (
        *statements.COMMANDS,
        *shell.COMMANDS,
        _SERVE,
        *setup.COMMANDS,
        *agents.COMMANDS,
        *mcp.COMMANDS,
        *hook.COMMANDS,
        *transfer.COMMANDS,
        *sync.COMMANDS,
        *review.COMMANDS,
        *upkeep.COMMANDS,
        *keys.COMMANDS,
        *retention.COMMANDS,
        _VERSION,
        _COMPLETION,
    )
}
