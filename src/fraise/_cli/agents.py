"""The commands that a coding agent runs, hook and mcp, and those that look after its hooks."""

import logging
import os
import signal
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from .._core import checks, config, projects, times
from .._core.config import Settings
from ..constants import MAX_GRAPH
from ..errors import FraiseError, FraiseQueryError
from .options import JSON, argument, command, graph_options, parse, switch
from .stores import connect, missed_agent_store, open_server, project_graph, warn_of_agent_store
from .terminal import counted, notice, plain, say, show_json, styled

if TYPE_CHECKING:
    from .._mcp.definitions import Connection
    from ..client._transport import Transport

_SHOWN_CHARACTERS = 160
# For a server that listens on every address, the one to reach it at.
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_EVERYWHERE = switch("--everywhere", "in every project")

log = logging.getLogger("fraise")


def _agent_argument(parser: ArgumentParser) -> Action:
    from .._agents.known import AGENTS

    return parser.add_argument("agent", nargs="?", default="claude-code", choices=tuple(AGENTS))


@command(
    "hook",
    "answer a coding agent's event on standard input; `fraise setup` wires it in",
    _agent_argument,
    argument("--scope", choices=("user", "project"), help="the settings that run it"),
    *graph_options("by default that of the project which the event comes from"),
    switch("--no-capture", "recall, but store nothing"),
    examples=["""echo '{"hook_event_name": "SessionStart"}' | fraise hook"""],
)
def hook(args: Namespace, settings: Settings) -> None:
    from .._agents.hook import Options
    from .._agents.running import Run

    zone = settings.timezone or (times.local_name() if settings.addr else "")
    options = Options(args.agent, args.named_graph, not args.no_capture, zone)
    is_finished = False
    with suppress(BrokenPipeError):
        is_finished = Run(settings, options, args.api_key).finish()
    if not is_finished:  # An ordinary exit would wait for the store.
        os._exit(0)


def run_hook(argv: list[str]) -> int:
    """Run the hook and return 0, even for a wrong option: status 2 would block the prompt."""
    log.addHandler(logging.NullHandler())
    try:
        args = parse(hook, argv)
        hook.run(args, config.load(vars(args), args.config))
    except (Exception, KeyboardInterrupt) as error:
        _report_hook_failure(error)
    return 0


def report_bare_hook() -> int:
    """Report that an agent ran a hook's program without its arguments, and return 0."""
    repair = "run `fraise setup claude-code` again. `fraise serve` starts the server"
    _report_hook_failure(FraiseError(f"an agent ran it with no arguments; {repair}"))
    return 0


def _report_hook_failure(error: BaseException) -> None:
    from .._agents import running, state

    state.note_fault("", running.cause(error))
    with suppress(OSError):
        os.write(2, f"fraise hook: {running.cause(error)}\n".encode(errors="replace"))


@command(
    "mcp",
    "serve MCP on standard input and output, with no server needed",
    *graph_options(
        "use this graph, and refuse every other",
        "use the graph of the project that this folder is in, with `me`, and refuse every other",
    ),
    argument("--folder", help="for --project, if this starts outside the project"),
    switch("--text-only", "leave out structured content and output schemas"),
    examples=[
        "claude mcp add fraise -- fraise mcp",
        "fraise mcp --project --text-only",
        "fraise mcp --graph acme/site",
        "fraise mcp --addr localhost:9876",
    ],
)
def mcp(args: Namespace, settings: Settings) -> NoReturn:
    from .._core import logs

    logs.configure(settings)
    # A thread that is reading the input cannot be interrupted, and what was answered is durable.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Only the flag bridges: server.port in a config file is there for `fraise serve`.
    if args.port is not None and not args.addr:
        host = _LOOPBACK_FOR.get(settings.host, settings.host)
        settings.addr = f"[{host}]:{settings.port}" if ":" in host else f"{host}:{settings.port}"
    # A server checks numbered graphs against its own setting, which is not known here.
    connection = _mcp_connection(args, MAX_GRAPH + 1 if settings.addr else settings.num_graphs)
    with _mcp_transport(args, settings) as transport:
        from .._mcp.calls import Tools
        from .._mcp.protocol import serve_stdio

        serve_stdio(Tools(transport, connection, settings))
    # An ordinary exit would wait for a download, or for a call to a server that hangs.
    sys.stderr.flush()
    os._exit(0)


@contextmanager
def _mcp_transport(args: Namespace, settings: Settings) -> Iterator["Transport"]:
    if settings.addr:
        with closing(open_server(args, settings)) as http:
            log.info("MCP on stdio, bridged to %s", http.base_url)
            yield http
        return
    from .._engine import Engine

    # The model starts loading now, and is usually ready by the time that the SDK is imported.
    engine = Engine(settings, waits=False)
    try:
        log.info("MCP on stdio, on the store %s", engine.store.database.location)
        yield engine.for_this_user()
    finally:
        if engine.embeddings.loader.state == "loading":  # Closing the engine would wait for it.
            engine.store.close()
        else:
            engine.close()


def _mcp_connection(args: Namespace, num_graphs: int) -> "Connection":
    from .._mcp.definitions import Connection

    if args.project and args.folder and (folder := Path(args.folder).expanduser()).is_dir():
        args.graph = projects.graph_of(folder)
    is_named = args.named_graph is not None
    try:
        graph = checks.checked_graph(0 if args.graph is None else args.graph, num_graphs)
    except ValueError as problem:
        raise FraiseQueryError(f"{'--graph' if is_named else 'FRAISE_GRAPH'}: {problem}") from None
    return Connection(graph, is_named, args.project, args.text_only)


@command(
    "doctor",
    "say which agents, store, model and graphs are in use, and what is wrong",
    examples=["fraise doctor"],
)
def doctor(args: Namespace, settings: Settings) -> int:
    from .._agents.doctor import examine

    graph, problems = project_graph(records=False), 0
    for subject, text, is_wrong in examine(settings, args.api_key, Path.cwd(), graph):
        mark = f"{styled('wrong:', 'red')} " if is_wrong else ""
        print(f"{subject:<13}{mark}{plain(text)}", flush=True)
        problems += is_wrong
    print(counted(problems, "problem") if problems else "nothing is wrong")
    return 1 if problems else 0


@command(
    "told",
    "show what the hooks told a session, prompt by prompt, and why",
    argument("session", nargs="?", metavar="SESSION", help="its id; by default the latest"),
    *graph_options("by default this project's"),
    JSON,
    examples=["fraise told"],
)
def told(args: Namespace, settings: Settings) -> None:
    from .._agents.setup import wired_stores

    graph = project_graph() if args.graph is None else args.graph
    if missed := missed_agent_store(args, settings, wired_stores(Path.cwd())):
        option, place = missed
        # A project's files may have come with a clone, and must not choose where the key goes.
        if missed in wired_stores(Path.home()):
            settings.addr, settings.db = (place, settings.db) if option == "addr" else ("", place)
        else:
            warn_of_agent_store(option, place)
    with connect(args, settings) as transport:
        record = transport.told(graph, args.session)
    if args.json:
        show_json(record)
        return
    if not record.events:
        say(f"the hooks have no record of {'that' if args.session else 'any'} session in {graph}")
        return
    print(plain(f"session {record.thread}"))
    for event in record.events:
        when = f"{times.read_stamp(event.timestamp).astimezone():%Y-%m-%d %H:%M}"
        what = _opening(event.prompt or "") or f"({event.occasion})"
        print(f"\n{styled(when, 'dim')}  {styled(what, 'bold')}")
        for fact in event.facts:
            where = "" if fact.graph is None else f" @{plain(str(fact.graph))}"
            print(f"  {styled(fact.id, 'cyan')}{where}  {_opening(fact.value)}")
            print(styled(f"    why: it {plain(fact.reason)}", "dim"))
        if not event.facts:
            print(styled("  nothing was told", "dim"))


def _opening(text: str) -> str:
    words = " ".join(text.split())
    return plain(words if len(words) <= _SHOWN_CHARACTERS else words[:_SHOWN_CHARACTERS] + "…")


@command(
    "off",
    "make the hooks store and tell nothing in this project",
    switch("--capture", "stop only the storing"),
    _EVERYWHERE,
    examples=["fraise off", "fraise off --capture --everywhere"],
)
def off(args: Namespace, settings: Settings) -> None:
    from .._agents import switches

    current, project = switches.load(), None if args.everywhere else project_graph()
    current.turn_down("recall" if args.capture else "off", project)
    current.save()
    mode = current.everywhere if project is None else current.mode(project)
    undo = "fraise on --everywhere" if project is None else "fraise on"
    print(plain(f"In {project or 'every project'}, the hooks now {switches.MEANINGS[mode]}."))
    print(f"What is stored stays, and the agent keeps its memory tools. `{undo}` undoes this.")


@command(
    "on", "turn the hooks on again", _EVERYWHERE, examples=["fraise on", "fraise on --everywhere"]
)
def on(args: Namespace, settings: Settings) -> None:
    from .._agents import setup, switches

    current, project = switches.load(), None if args.everywhere else project_graph()
    current.turn_on(project)
    current.save()
    print(plain(f"In {project or 'every project'}, the hooks now store and tell."))
    still_off = [name for name, mode in current.projects.items() if mode != "on"]
    if project is None and still_off:
        count, names = counted(len(still_off), "project"), ", ".join(still_off)
        print(plain(f"That leaves out {count}, where `fraise on` does it: {names}"))
    for agent, words in setup.wired_hooks(Path.cwd()):
        if "--no-capture" in words:
            notice(f"{agent}'s hook has --no-capture; run `fraise setup {agent}`, then this again")
