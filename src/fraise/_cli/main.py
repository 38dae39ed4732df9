"""The table of commands, and the entry point that finds one, runs it and gives its exit status."""

import atexit
import gc
import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from difflib import get_close_matches
from typing import NoReturn

from .._core import config
from .._core.config import Settings
from .._version import __version__
from ..errors import FraiseError, FraiseQueryError
from . import agents, options, queries, setup, sync, terminal, transfer, upkeep
from .options import Parser, argument, command
from .stores import default_to_project

_INTERRUPTED = 130
_PATH_ARGUMENTS = ("db", "embedder", "config", "file", "files", "paths")


@command(
    "serve",
    "run the HTTP server, with the explorer at /ui and MCP at /mcp",
    examples=["fraise serve", "fraise serve --port 8080 --db team.db --processes 4"],
)
def serve(args: Namespace, settings: Settings) -> None:
    from .. import _server
    from .._core import logs

    logs.configure(settings)
    _server.serve(settings)


@command("version", "print the version", examples=["fraise version"])
def version(args: Namespace, settings: Settings) -> None:
    print(f"fraise {__version__}")


@command(
    "completion",
    "print a script that completes these commands in your shell",
    argument("shell", choices=("bash", "zsh", "fish")),
    examples=[
        'eval "$(fraise completion bash)"',
        'eval "$(fraise completion zsh)"',
        "fraise completion fish | source",
    ],
)
def completion(args: Namespace, settings: Settings) -> None:
    import shtab

    root = ArgumentParser("fraise")
    subparsers = root.add_subparsers(parser_class=Parser)
    for one in COMMANDS.values():
        parser = subparsers.add_parser(one.name, help=one.summary, command=one)
        if one.takes_words:
            parser.add_argument("words", nargs="*")
        for action in parser.arguments:
            if action.dest in _PATH_ARGUMENTS:
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(root, args.shell))


# Help lists them in this order.
COMMANDS = {
    one.name: one
    for one in (
        *queries.STATEMENTS,
        queries.shell,
        serve,
        setup.set_up,
        agents.doctor,
        agents.told,
        agents.off,
        agents.on,
        agents.mcp,
        agents.hook,
        transfer.import_,
        transfer.export,
        sync.sync,
        queries.graphs,
        queries.duplicates,
        upkeep.backup,
        upkeep.check,
        upkeep.embed,
        upkeep.manage_keys,
        upkeep.manage_retention,
        version,
        completion,
    )
}


def main() -> NoReturn:
    terminal.prepare_streams()
    # Most of a short command is imports, which make many objects and no garbage. Searching those
    # for cycles would be time wasted.
    gc.set_threshold(50_000)
    # NumPy would start a thread for each core, which spin for a while and never get any work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status: int | None = None

    @atexit.register  # This is registered first, so it runs after every other exit handler.
    def exit_quickly() -> None:
        """Exit without freeing the model and every module, which would add a tenth to a recall."""
        if status is not None:  # With no status, an exception is propagating.
            logging.shutdown()
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError, ValueError):
                    stream.flush()
            os._exit(status)

    status = run(sys.argv[1:])
    sys.exit(status)


def run(argv: list[str]) -> int:
    """Run a command line and return its exit status. Errors are printed, not raised."""
    try:
        status = _run(argv)
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except FraiseError as error:
        terminal.complain(terminal.message_of(error))
        return terminal.exit_status(error)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        terminal.complain("out of memory; ask for less at a time, or allow the process more")
        return 1
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. Python would report that again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        terminal.complain(f"{error.filename or 'cannot go on'}: {error.strerror or error}")
        return 1


def _run(argv: list[str]) -> int:
    # Every agent that runs Claude Code's hooks sets this variable for them, and not for its shell.
    # Some drop the hook's arguments, which would start the server.
    if not argv and "CLAUDE_PROJECT_DIR" in os.environ:
        return agents.report_bare_hook()
    name, rest = options.find_command(argv)
    if name is None and "--version" in rest:
        name, rest = "version", []
    if name == "help" and rest[:1] and rest[0] in COMMANDS:
        name, rest = rest[0], ["--help"]
    if name == "help" or (name is None and not {"-h", "-help", "--help"}.isdisjoint(rest)):
        print(_overview())
        return 0
    # A graph may be named as in FQL: fraise recall@alice bees
    name, at, graph = (name or "serve").partition("@")
    if name not in COMMANDS:
        nearest = "".join(f" Did you mean {n}?" for n in get_close_matches(name, COMMANDS, 1))
        raise FraiseQueryError(f"{name!r} is not a command.{nearest} `fraise --help` lists them")
    if name == "hook":
        return agents.run_hook(rest)
    args = options.parse(COMMANDS[name], [f"--graph={graph}", *rest] if at else rest)
    _set_log_levels()
    settings = _settings(args)
    # An MCP client starts the server in any folder, so there only --project means the project.
    if "named_graph" in args and name not in ("mcp", "told"):
        default_to_project(args, settings)
    return COMMANDS[name].run(args, settings) or 0


def _set_log_levels() -> None:
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    logging.getLogger("fraise").setLevel(logging.INFO if sys.stderr.isatty() else logging.ERROR)
    # A command prints what it erased, so only `serve` and `mcp` log erasures.
    logging.getLogger("fraise.erasures").setLevel(logging.ERROR)
    logging.getLogger("fraise.notices").setLevel(logging.WARNING)


def _settings(args: Namespace) -> Settings:
    if args.command in ("version", "completion"):  # These work even if the config file is broken.
        return Settings()
    if args.go_only_flags:
        terminal.notice(
            f"{', '.join(args.go_only_flags)}: accepted for the Go server, and no effect here"
        )
    return config.load(vars(args), args.config, terminal.notice, serving=args.command == "serve")


def _overview() -> str:
    listed = "\n".join(f"  {one.name:<12}{one.summary}" for one in COMMANDS.values())
    return f"""Fraise is a memory database for AI agents.

usage: fraise COMMAND [options]      (`fraise COMMAND --help` shows its options)

{listed}

examples:
  fraise remember 'the parrot is turquoise' topic:color
  fraise recall parrot
  fraise setup claude-code

Every command takes --db, --embedder, --addr and --config. Alone, `fraise` runs the server."""
