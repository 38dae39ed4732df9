"""What a command is, and how it reaches the store or a server."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._config import Settings
from ..errors import FraiseQueryError

if TYPE_CHECKING:
    from .._engine import Engine
    from ..client._http import Http
    from ..client._transport import Transport


class Command(NamedTuple):
    name: str
    summary: str
    examples: tuple[str, ...]
    # Returns the exit status, None being 0. A wrong call raises FraiseQueryError.
    run: Callable[[Namespace, Settings], int | None]
    add_arguments: Callable[[ArgumentParser], object] = lambda parser: None
    # Whether its arguments are FQL's, which may look like options and arrive as `args.words`.
    takes_words: bool = False
    # Whether its help shows every setting, rather than only those that all commands share.
    shows_settings: bool = False


def add_graph(
    parser: ArgumentParser,
    meaning: str = "a name, or a number; FRAISE_GRAPH or 0 by default",
    project: str = "use the graph of the project that this folder is in",
) -> None:
    """`args.graph` is then the graph to use, if any, and `args.named_graph` is that only if a flag
    gave it, and not FRAISE_GRAPH."""
    from .._facts import read_graph_name

    parser.add_argument(
        "--graph", dest="named_graph", metavar="GRAPH", type=read_graph_name, help=meaning
    )
    parser.add_argument("--project", action="store_true", help=project)


def project_graph() -> str:
    from .._projects import graph_of

    try:
        return graph_of(Path.cwd())
    except FileNotFoundError:
        raise FraiseQueryError(
            "--project needs a current folder, and this one is gone; cd to the project"
        ) from None


@contextmanager
def open_engine(args: Namespace, settings: Settings) -> Iterator["Engine"]:
    """For the commands that work on the store itself."""
    from .._engine import Engine

    if settings.addr:
        raise FraiseQueryError(
            f"{args.command} works on the store itself, not through a server. Give --db; it is "
            "safe while the server runs"
        )
    with closing(Engine(settings, background=False)) as engine:
        yield engine


def open_server(args: Namespace, settings: Settings) -> "Http":
    from ..client._http import Http
    from ..constants import DEFAULT_TIMEOUT_SECONDS

    key = args.api_key or os.environ.get("FRAISE_API_KEY")
    return Http(settings.addr, DEFAULT_TIMEOUT_SECONDS, key, settings.timezone)


@contextmanager
def connect(args: Namespace, settings: Settings) -> Iterator["Transport"]:
    """To the server at --addr if there is one, and otherwise to the store."""
    if settings.addr:
        with closing(open_server(args, settings)) as http:
            yield http
    else:
        from ..client._local import Local

        with open_engine(args, settings) as engine:
            yield Local(engine)
