"""Find the command, read its options and the settings, run it, and turn errors into a status."""

import atexit
import gc
import io
import logging
import os
import sys
from argparse import Namespace
from contextlib import suppress
from difflib import get_close_matches
from typing import NoReturn

from .._core import config
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from . import hook, options, terminal
from .command import default_to_project
from .commands import COMMANDS

_INTERRUPTED = 130


def main() -> NoReturn:
    if sys.platform == "win32":
        from . import windows

        windows.prepare_output()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe carries UTF-8 whatever the code page, so that text arrives unchanged.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Most of a short command is imports, which make many objects and no garbage. Searching those
    # for cycles would be time wasted.
    gc.set_threshold(50_000)
    # NumPy would start a thread for each core, which spin for a while and never get any work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    statuses: list[int] = []
    atexit.register(_exit_quickly, statuses)  # Registered first, so it runs last.
    statuses.append(run(sys.argv[1:]))
    sys.exit(statuses[0])


def _exit_quickly(statuses: list[int]) -> None:
    """Exit without freeing the model and every module, which would add a tenth to a recall."""
    if statuses:  # With no status, an exception is propagating.
        logging.shutdown()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(statuses[0])


def run(argv: list[str]) -> int:
    try:
        status = _run(argv)
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except FraiseAPIError as error:
        terminal.complain(error.message)
        return 2 if error.status_code == 400 else 1
    except FraiseError as error:
        terminal.complain(str(error))
        return 2 if isinstance(error, FraiseQueryError) else 1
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
    if hook.lost_its_arguments(argv):
        return hook.unfailing(hook.refuse_bare)
    name, rest = options.find_command(argv)
    if name is None and "--version" in rest:
        name, rest = "version", []
    if name == "help" and rest[:1] and rest[0] in COMMANDS:
        name, rest = rest[0], ["--help"]
    if name == "help" or (name is None and not {"-h", "-help", "--help"}.isdisjoint(rest)):
        print(options.overview(COMMANDS.values()))
        return 0
    # A graph may be named as in FQL: fraise recall@alice bees
    name, at, graph = (name or "serve").partition("@")
    if name not in COMMANDS:
        nearest = "".join(f" Did you mean {n}?" for n in get_close_matches(name, COMMANDS, 1))
        raise FraiseQueryError(f"{name!r} is not a command.{nearest} `fraise --help` lists them")
    command = COMMANDS[name]
    if name == "hook":
        return hook.unfailing(lambda: options.parse(command, rest))
    args = options.parse(command, [f"--graph={graph}", *rest] if at else rest)
    settings = _settings(args)
    # An MCP client starts the server in any folder, so there only --project means the project.
    if "named_graph" in args and name not in ("mcp", "told"):
        default_to_project(args, settings)
    return command.run(args, settings) or 0


def _settings(args: Namespace) -> config.Settings:
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    logging.getLogger("fraise").setLevel(logging.INFO if sys.stderr.isatty() else logging.ERROR)
    # A command prints what it erased, so only `serve` and `mcp` log erasures.
    logging.getLogger("fraise.erasures").setLevel(logging.ERROR)
    logging.getLogger("fraise.notices").setLevel(logging.WARNING)
    if args.command in ("version", "completion"):
        return config.Settings()
    if args.go_only_flags:
        terminal.notice(
            f"{', '.join(args.go_only_flags)}: accepted for the Go server, and no effect here"
        )
    return config.load(vars(args), args.config, terminal.notice, serving=args.command == "serve")
