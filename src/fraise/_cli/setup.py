"""`fraise setup`: wire the MCP server and the hooks into a coding agent, or take them out."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from .._core import config
from .._core.config import Settings
from ..errors import FraiseError, FraiseQueryError
from . import terminal
from .options import argument, command, switch
from .stores import connect, open_engine, open_server, project_graph
from .terminal import counted, notice, plain
from .transfer import embed_stored

if TYPE_CHECKING:
    from .._agents.known.agent import Agent
    from .._agents.setup import Setup


def _agent_argument(parser: ArgumentParser) -> Action:
    from .._agents.known import AGENTS

    meaning = "by default, it offers those installed"
    return parser.add_argument("agent", nargs="?", choices=tuple(AGENTS), help=meaning)


@command(
    "setup",
    "give a coding agent a memory, through MCP and hooks",
    _agent_argument,
    argument(
        "--scope",
        choices=("user", "project"),
        default="user",
        help="in every project (user, the default), or only in this one",
    ),
    switch("--dry-run", "say what would change, and change nothing"),
    switch("--remove", "undo the set-up; the memories stay"),
    argument("--import", dest="imports", action="store_true", help="also load every past session"),
    switch("--no-capture", "as `fraise off --capture`, in this scope"),
    examples=[
        "fraise setup claude-code",
        "fraise setup codex --scope project --no-capture",
        "fraise setup opencode --addr https://memory.example.com --dry-run",
        "fraise setup claude-code --remove",
    ],
)
def set_up(args: Namespace, settings: Settings) -> None:
    from .._agents.known import AGENTS
    from .._agents.setup import setup_of

    graph = project_graph(records=False)
    agents = [AGENTS[args.agent]] if args.agent else _chosen_agents(args)
    for agent in agents:
        setup = setup_of(agent, args.scope, Path.cwd())
        if args.remove:
            _remove(args, setup)
        else:
            own = Namespace(**vars(args))  # One agent's earlier choices must not reach the next.
            _add(own, _with_earlier_choices(own, settings, setup), setup, graph)


def _chosen_agents(args: Namespace) -> Iterator["Agent"]:
    """Offer each agent that is installed or, with --remove, each that is set up."""
    from shutil import which

    from .._agents.known import AGENTS
    from .._agents.known.agent import expanded
    from .._agents.setup import wired_hooks

    if args.remove:
        found = [AGENTS[name] for name in dict(wired_hooks(Path.cwd()))]
    else:
        found = [a for a in AGENTS.values() if which(a.program) or expanded(a.folder).is_dir()]
    state = "set up" if args.remove else "installed"
    if not found:
        raise FraiseQueryError(f"no agent seems to be {state}; name one of {', '.join(AGENTS)}")
    action, option = ("Remove Fraise from", " --remove") if args.remove else ("Set up", "")
    for agent in found:
        if not terminal.is_interactive():
            _show(f"{agent.title} is {state}: run `fraise setup {agent.name}{option}`")
        elif terminal.confirm(f"{action} {agent.title}?"):
            yield agent


def _remove(args: Namespace, setup: "Setup") -> None:
    from .._agents import launch
    from .._agents.setup import setup_of

    wired = setup.wiring()
    setup.remove()
    if any(file.changed for file in setup.files):
        _save(args, setup)
        words = wired.server or next(iter(wired.hooks.values()), [])
        where = launch.option(words, "addr") or launch.option(words, "db")
        place = f" in {launch.without_password(where)}" if where else ""
        _show(f"Your memories stay{place}. `fraise graphs` lists them, and `fraise forget` erases.")
    else:
        _show(f"Nothing to remove: {setup.agent.title} is not set up in the {args.scope} scope.")
    other = setup_of(setup.agent, "project" if args.scope == "user" else "user", Path.cwd())
    with suppress(FraiseError):  # The doctor reports a file that cannot be read.
        if other.hooks_path != setup.hooks_path and other.hook_command():
            _show(f"It is still set up in the {other.scope} scope; add --scope {other.scope}.")


def _with_earlier_choices(args: Namespace, settings: Settings, setup: "Setup") -> Settings:
    """Copy to `args` each option of the existing hook that no flag changes, and load the settings.

    This makes set-up safe to repeat.
    """
    from .._agents import launch
    from .._agents.setup import setup_of

    this_scope = setup.hook_command() or []
    user_scope = setup_of(setup.agent, "user", setup.root).hook_command() or []
    words = this_scope or user_scope
    args.no_capture |= "--no-capture" in this_scope
    kept = {name: launch.option(words, name) for name in ("db", "addr", "timezone", "config")}
    if args.db or args.addr or args.config:
        kept["db"] = kept["addr"] = ""
    elif launch.option(words, "embedder").lower() == "none":
        # Any other model is read from the store, which may have switched.
        kept["embedder"] = "none"
    if launch.place_in(words, "", settings.db) == launch.place_of(settings.addr, settings.db):
        kept["db"] = kept["addr"] = ""  # The settings name it already, perhaps with its password.
    kept = {name: value for name, value in kept.items() if value and not getattr(args, name)}
    for name, value in kept.items():
        # A project's files may have come with a clone, and must not choose where the key goes.
        is_remote = name in ("addr", "config") or "://" in value
        if is_remote and value != launch.option(user_scope, name):
            raise FraiseQueryError(
                f"this project's hook has --{name} {launch.without_password(value)}. Give that "
                "option again to keep it, or run set-up with --remove first"
            )
        setattr(args, name, value)
    return config.load(vars(args), args.config, notice)


def _add(args: Namespace, settings: Settings, setup: "Setup", graph: str) -> None:
    from .._agents import launch, switches

    if not settings.addr and settings.db == ":memory:":
        raise FraiseQueryError("a store in :memory: would not outlast one hook; give --db a file")
    if args.config and not Path(args.config).expanduser().is_file():
        raise FraiseQueryError(f"the config file {args.config} does not exist")
    old_server = setup.wiring().server
    if settings.addr:
        open_server(args, settings).close()  # This refuses a malformed address.
    model = "" if settings.addr else _model_name(args, settings)
    wanted = launch.Launch(launch.this_program(), _launch_options(args, settings, model))
    setup.add(wanted)
    if not (args.dry_run or settings.addr):
        # A store that cannot be made is refused now, rather than by every hook in silence.
        with open_engine(args, settings, create=True):
            pass
    current = switches.load()
    if args.no_capture:
        current.turn_down("recall", graph if args.scope == "project" else None)
        if not args.dry_run:
            project_graph()  # This records the name, so that it outlasts a change of remote.
            current.save()
    _save(args, setup)
    place = launch.place_of(settings.addr, settings.db)
    _show_what_is_stored(current.mode(graph), place, graph)
    if old_server and not launch.is_our_server(old_server):
        notice(
            "this takes the place of your own `fraise mcp` entry. The agent now sees only the "
            "project's graph and `me`; move other facts with `fraise export` and `fraise import`"
        )
    _show_where_secrets_go(args, settings, setup)
    if args.scope == "project":
        _show("These files hold this machine's paths, so keep them out of commits.")
    if args.dry_run:
        _show(f"The server would be: {launch.joined(wanted.server())}")
        _show(f"The hook would be: {launch.joined(wanted.hook(setup.agent.name, setup.scope))}")
        _show("Nothing was changed.")
        return
    if settings.addr:
        _check_server(args, settings)
    elif model.lower() != "none":
        _fetch_model(model)
    if args.imports or _is_import_wanted(setup):
        _import(args, settings, setup, graph)
    for obstacle in setup.wiring().obstacles:
        notice(obstacle)
    if any(file.changed for file in setup.files):
        next_step = setup.agent.next_step or f"Start {setup.agent.title} again to use it."
        _show(f"{next_step} `fraise doctor` checks the set-up.")


def _is_import_wanted(setup: "Setup") -> bool:
    if not setup.agent.transcripts():
        return False
    if not terminal.is_interactive():
        _show(f"To load {setup.agent.title}'s past sessions too, run this again with --import.")
        return False
    return terminal.confirm(f"Load {setup.agent.title}'s past sessions, each into its own project?")


def _import(args: Namespace, settings: Settings, setup: "Setup", graph: str) -> None:
    from tqdm import tqdm

    from .._agents import history
    from .._formats.document import Options
    from .._formats.intake import Intake

    options = Options(format=setup.agent.name, skip_bad=True)
    with connect(args, settings, create=True) as transport, closing(Intake(options)) as intake:
        for path in tqdm(
            setup.agent.transcripts(), "reading", unit=" files", disable=None, leave=False
        ):
            intake.read(str(path))
        for problem in intake.report.problems:
            notice(f"skipped {problem}")
        only = graph if args.scope == "project" else None
        with terminal.progress("storing", sum(intake.counts().values())) as bar:
            imported = history.load(intake, transport, only, bar.update)
        graphs = +imported.stored  # The plus drops the projects with no new turn.
        turns, projects = counted(graphs.total(), "turn"), counted(len(graphs), "project")
        outcome = [f"Imported {turns} of past sessions into {projects}"]
        if imported.skipped:
            outcome.append(f"skipped {imported.skipped:,} already stored or forgotten")
        for reason, threads in imported.left_out.items():
            outcome.append(f"left out {counted(len(threads), 'session')} {reason}")
        _show("; ".join(outcome) + ".")
        if graphs:
            embed_stored(transport, list(graphs), intake.facts(0))


def _model_name(args: Namespace, settings: Settings) -> str:
    from .._embedding.files import full_name
    from .._store.store import is_new

    if not settings.embedder_is_unnamed or is_new(settings.db):
        return full_name(settings.embedder)
    with open_engine(args, settings) as engine:
        return full_name(engine.embeddings.loader.name)


def _launch_options(args: Namespace, settings: Settings, model: str) -> list[str]:
    """Return the options for the hook and the MCP server.

    They name everything in full, since an agent passes on few variables and starts in any folder.
    """
    from .._agents.launch import place_of

    options = ["--addr" if settings.addr else "--db", place_of(settings.addr, settings.db)]
    if model:
        options += ["--embedder", model]
    if settings.timezone:
        options += ["--timezone", settings.timezone]
    if args.config:
        options += ["--config", str(Path(args.config).expanduser().absolute())]
    return options


def _save(args: Namespace, setup: "Setup") -> None:
    from .._agents.settings_files import save

    if not args.dry_run:
        save(setup.files)
    for file in setup.files:
        if file.changed:
            verb = "create" if file.before is None else "change"
            if file.text is None:
                verb = "delete"
            done = f"Would {verb}" if args.dry_run else f"{verb.title()}d"
            _show(f"{done} {file.path}: {file.holds}")
        elif not args.remove:
            _show(f"Unchanged {file.path}: {file.holds}")


def _show_what_is_stored(mode: str, place: str, graph: str) -> None:
    if mode != "on":
        off = "The hooks are off" if mode == "off" else "Capture is off"
        _show(
            f"Stored: only what the agent remembers with its tool. {off} here, until `fraise on`."
        )
    else:
        _show(
            "Stored: your prompts, the agent's answers and the names of the files that it edits, "
            "with secrets masked, and what it chooses to remember. "
            "Tools' output and <private>…</private> are left out."
        )
    _show(f"Where: {place}, in a graph for each project (here {graph}), and `me` for all.")


def _show_where_secrets_go(args: Namespace, settings: Settings, setup: "Setup") -> None:
    from .._agents.launch import without_password

    where = f"in the environment that {setup.agent.title} starts in"
    if settings.addr:
        _show(f"No key is written to a file. If the server needs one, set FRAISE_API_KEY {where}.")
        if without_password(settings.addr) != settings.addr:
            notice("the password in the address was left out; use an API key")
    elif "://" in settings.db and without_password(settings.db) != settings.db:
        notice(f"the password was left out. Put it in ~/.pgpass, or set PGPASSWORD {where}")


def _check_server(args: Namespace, settings: Settings) -> None:
    with closing(open_server(args, settings)) as http:
        http.timeout = 5
        try:
            http.graphs()
        except FraiseError as error:
            notice(str(error))


def _fetch_model(model: str) -> None:
    from .._embedding import Loader

    loader = Loader(model)
    if loader.load() is None:
        notice(
            f"{loader.failure}. Until `fraise setup` or `fraise embed` has fetched it, memories "
            "are found by their words alone"
        )
    else:
        _show(f"Model: {model}, which runs on this machine.")


def _show(line: str) -> None:
    print(plain(line), flush=True)
