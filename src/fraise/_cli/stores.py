"""Choose the graph and the store that a command uses, and open the store or its server."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from .._core import projects, times
from .._core.config import Settings, default_graph
from ..errors import FraiseError, FraiseQueryError
from . import terminal

if TYPE_CHECKING:
    from .._engine import Engine
    from ..client._http import Http
    from ..client._transport import Transport


def choose_graph(args: Namespace) -> None:
    """Set `args.graph` to the graph to use, or None if nothing names one.

    `args.named_graph` is the same graph if a flag gave it, and None if FRAISE_GRAPH did.
    """
    if args.project:
        if args.named_graph is not None:
            raise FraiseQueryError(
                "--project and --graph (or @GRAPH) both name the graph; leave one out"
            )
        args.named_graph = project_graph()
    args.graph = default_graph() if args.named_graph is None else args.named_graph


def default_to_project(args: Namespace, settings: Settings) -> None:
    """In a repository, use the project's graph if an agent is set up on the store in use.

    If the agents are set up on another store, say which.
    """
    names_graph = args.graph is not None or getattr(args, "all", False) or _has_selector(args)
    try:
        folder = Path.cwd()
    except FileNotFoundError:
        return
    may_default = not names_graph and projects.repository(folder) is not None
    if not (may_default or args.project or args.graph == projects.ME):
        return
    from .._agents.setup import wired_stores

    stores = wired_stores(folder)
    if missed := missed_agent_store(args, settings, stores):
        warn_of_agent_store(*missed)
    elif may_default and _is_among(settings, stores):
        args.graph, args.project = project_graph(), True
        terminal.say(f"using this project's graph, {args.graph}; --graph 0 is the general one")


def _has_selector(args: Namespace) -> bool:
    """Return whether the statement names its own graph, as in `fraise q "recall@alice bees"`."""
    before_quotes = " ".join(args.words).partition("'")[0]
    return args.command in ("q", "explain") and "@" in "".join(before_quotes.split()[:2])


def missed_agent_store(
    args: Namespace, settings: Settings, stores: list[tuple[str, str]]
) -> tuple[str, str] | None:
    """Return one of the agents' stores, if the command would use another that no flag named.

    Each store is an option's name, "db" or "addr", with its value.
    """
    if not stores or args.db or args.addr or args.config or _is_among(settings, stores):
        return None
    return stores[0]


def warn_of_agent_store(option: str, place: str) -> None:
    terminal.notice(
        "your coding agent does not read this store. To reach its memory, add "
        f"--{option} {shlex.quote(place)}"
    )


def _is_among(settings: Settings, stores: list[tuple[str, str]]) -> bool:
    from .._agents import launch

    return launch.place_of(settings.addr, settings.db) in [place for _, place in stores]


def project_graph(records: bool = True) -> str:
    """Return the graph of the current folder's project. With `records`, its name is saved."""
    try:
        return projects.graph_of(Path.cwd(), records=records)
    except FileNotFoundError:
        raise FraiseQueryError(
            "--project needs a current folder, and this one is gone; cd to the project"
        ) from None


def require_store(settings: Settings) -> None:
    """Refuse a store that does not exist, so that a mistyped name cannot pass for an empty one."""
    if settings.addr or settings.db == ":memory:":
        return
    from .._store.store import is_new

    if is_new(settings.db):
        # A URL may hold a password.
        where = "in that PostgreSQL database" if "://" in settings.db else f"at {settings.db}"
        raise FraiseError(
            f"there is no store {where}; check --db, FRAISE_DB and the config file, or create it "
            "with `fraise remember` or `fraise import`"
        )


@contextmanager
def open_engine(args: Namespace, settings: Settings, *, create: bool = False) -> Iterator["Engine"]:
    """Open the store itself. A store that the user named must exist, unless `create` is set."""
    from .._engine import Engine

    if settings.addr:
        raise FraiseQueryError(
            f"{args.command} works on the store itself, not through a server. Give --db; it is "
            "safe while the server runs"
        )
    if not (create or settings.db_is_unnamed):
        require_store(settings)
    with closing(Engine(settings, background=False)) as engine:
        yield engine


def open_server(args: Namespace, settings: Settings) -> "Http":
    from ..client._http import Http
    from ..constants import DEFAULT_TIMEOUT_SECONDS

    zone = settings.timezone or times.local_name()
    return Http(settings.addr, DEFAULT_TIMEOUT_SECONDS, args.api_key, zone, projects.person())


def stores_a_fact(statement: str) -> bool:
    """Return whether an FQL statement is a `remember`, the only kind that may create a store."""
    return statement.lstrip().lower().startswith("remember")


@contextmanager
def connect(args: Namespace, settings: Settings, *, create: bool = False) -> Iterator["Transport"]:
    """Connect to the server at --addr if there is one, and otherwise open the store."""
    if settings.addr:
        with closing(open_server(args, settings)) as http:
            yield http
    else:
        from .._store.store import is_new

        if getattr(args, "dry_run", False) and is_new(settings.db):
            settings.db = ":memory:"  # A dry run must not create the store.
        with open_engine(args, settings, create=create) as engine:
            yield engine.for_this_user()
