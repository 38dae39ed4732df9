"""Check the agents' settings, the stores that they name and the hook's recent failures.

Nothing is created or downloaded.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from .._core import projects, secrets, times
from .._core.answers import Described
from .._core.config import Settings
from .._core.facts import Request
from .._core.user_files import state_folder
from ..errors import FraiseAPIError, FraiseError
from . import launch, state, switches
from .known import AGENTS
from .known.agent import SCOPES, Agent, Plugin
from .setup import Setup, Wiring, setup_of

if TYPE_CHECKING:
    from .._engine import Engine
    from ..client._transport import Transport

_RECENT_MICROS = 86_400 * 10**6
_SHOWN_FAULTS = 5
_SERVER_SECONDS = 5


class Finding(NamedTuple):
    subject: str
    text: str
    # Whether this is a problem. If so, the text also gives the repair.
    is_wrong: bool = False


class _Target(NamedTuple):
    """The store or the server that a command uses."""

    place: str
    is_server: bool
    # This is empty if the command uses the store's own model.
    model: str


def examine(settings: Settings, api_key: str | None, folder: Path, graph: str) -> Iterator[Finding]:
    for subject, text, is_wrong in _findings(settings, api_key, folder, graph):
        # An error or a setting may quote a secret.
        shown = text.replace(api_key, "***") if api_key else text
        yield Finding(subject, secrets.masked(shown), is_wrong)


def _findings(settings: Settings, key: str | None, folder: Path, graph: str) -> Iterator[Finding]:
    own = _target_of([], settings)
    # The stores and servers that the agents name, and whether each is safe to open. A remote one
    # that only a project names is not: a cloned project must not choose where the key is sent.
    targets: dict[_Target, bool] = {}
    for agent in AGENTS.values():
        yield from _agent(agent, folder, settings, targets)
    if not any(target.place == own.place for target in targets):
        if targets:
            note = f"commands use {own.place}, and the agents do not; give them --db or --addr"
            yield Finding("note", note)
        else:
            targets[own] = True
    for target, is_trusted in targets.items():
        if target.place != own.place and not is_trusted:
            flag = "--addr" if target.is_server else "--db"
            command = launch.joined(["fraise", "doctor", flag, target.place])
            yield Finding("note", f"this project names {target.place}; `{command}` checks it")
        elif target.is_server:
            yield from _server(target.place, key, graph)
        else:
            # Set-up writes no password into an agent's URL, so that URL is tried as it is.
            db = settings.db if target is own else target.place
            yield from _store(replace(settings, db=db, addr=""), target, graph)
    yield from _switch(graph)
    yield from _hook()


def _target_of(words: list[str], settings: Settings) -> _Target:
    is_server = bool(
        launch.option(words, "addr") or (settings.addr and not launch.option(words, "db"))
    )
    named = "" if settings.embedder_is_unnamed else settings.embedder
    model = "" if is_server else launch.option(words, "embedder") or named
    return _Target(launch.place_in(words, settings.addr, settings.db), is_server, model)


def _agent(
    agent: Agent, folder: Path, settings: Settings, targets: dict[_Target, bool]
) -> Iterator[Finding]:
    """Check one agent's settings, and add the stores and servers that they name to `targets`."""
    seen: set[Path] = set()
    hooked_places: set[str] = set()
    for scope in SCOPES:
        setup = setup_of(agent, scope, folder)
        if setup.hooks_path in seen:  # In the home folder, both scopes are the same files.
            continue
        try:
            wiring = setup.wiring()
        except FraiseError as error:
            if any(map(_mentions_fraise, setup.paths())):
                seen.add(setup.hooks_path)
                yield Finding(agent.name, str(error), True)
            continue
        if not any(wiring):
            continue
        seen.add(setup.hooks_path)
        commands = [*filter(None, [wiring.server]), *wiring.hooks.values()]
        used = [_target_of(words, settings) for words in commands]
        for target in used:
            is_local = not target.is_server and "://" not in target.place
            targets[target] = targets.get(target, False) or scope == "user" or is_local
        if wiring.hooks:
            hooked_places.add(used[-1].place)
        yield Finding(agent.name, f"{_parts(wiring)}, in {setup.hooks_path.parent} ({scope})")
        repair = f"fraise setup {agent.name}" + (" --scope project" if scope == "project" else "")
        for problem in _problems(setup, wiring, commands, used):
            yield Finding(agent.name, f"{problem}: run `{repair}`", True)
        yield from (Finding(agent.name, obstacle, True) for obstacle in wiring.obstacles)
    if not seen:
        yield Finding(agent.name, f"not set up; `fraise setup {agent.name}` does it")
    # With a plugin in both scopes only one acts. Hooks all run, so each store gets every event.
    elif len(hooked_places) > 1 and not isinstance(agent.settings, Plugin):
        problem = "the hooks of both scopes run here, on different stores"
        repair = f"fraise setup {agent.name} --remove --scope project"
        yield Finding(agent.name, f"{problem}: run `{repair}`", True)


def _mentions_fraise(path: Path) -> bool:
    """Whether a file names Fraise. One that cannot be parsed is reported only if it does."""
    try:
        return b"fraise" in path.read_bytes()
    except OSError:
        return False


def _parts(wiring: Wiring) -> str:
    parts = ["the MCP server"] if wiring.server else []
    parts += ["hooks"] if wiring.hooks else []
    return " and ".join(parts) or "nothing that works"


def _problems(
    setup: Setup, wiring: Wiring, commands: list[list[str]], used: list[_Target]
) -> Iterator[str]:
    for program in dict.fromkeys(os.path.normpath(words[0]) for words in commands if words):
        if not shutil.which(program):
            yield f"{program} no longer exists, or cannot be run"
    if len(places := dict.fromkeys(target.place for target in used)) > 1:
        yield f"the MCP server and the hooks use different stores, {' and '.join(places)}"
    elif len({target.model for target in used} - {""}) > 1:
        yield "the MCP server and the hooks use different models"
    # Someone may want a server of their own making and no hooks, or the reverse.
    missing = setup.missing_events()
    if missing and launch.is_our_server(wiring.server):
        yield f"there is no hook on {', '.join(missing)}"


def _server(address: str, key: str | None, graph: str) -> Iterator[Finding]:
    from ..client._http import Http

    try:
        with closing(Http(address, _SERVER_SECONDS, key, "", projects.person())) as http:
            graphs = [*_graphs(http, graph)]
    except FraiseError as error:
        is_key = isinstance(error, FraiseAPIError) and error.status_code == 401
        refused = f"{address} needs a valid key: set FRAISE_API_KEY where the agent starts"
        yield Finding("server", refused if is_key else _message(error), True)
    else:
        yield Finding("server", f"{address}, with {'the key that is set' if key else 'no key'}")
        yield from graphs


def _store(settings: Settings, target: _Target, graph: str) -> Iterator[Finding]:
    from .._engine import Engine
    from .._store.store import is_new

    settings.embedder = target.model or settings.embedder
    settings.embedder_is_unnamed = not target.model
    is_file = "://" not in target.place and target.place != ":memory:"
    if is_file and (barred := _unwritable(Path(target.place))):
        problem = f"{target.place} cannot be written: correct the rights of {barred}, or give --db"
        yield Finding("store", problem, True)
        yield from _model(settings.embedder, target.place, None)
        return
    try:
        if is_new(settings.db):
            yield Finding("store", f"{target.place}, which the first memory will create")
            yield from _model(settings.embedder, target.place, None)
            yield from (Finding("graph", f"{name}: 0 facts") for name in (graph, projects.ME))
            return
        with closing(Engine(settings, waits=False, background=False)) as engine:
            yield Finding("store", target.place)
            yield from _model(engine.embeddings.loader.name, target.place, engine)
            yield from _graphs(engine.for_this_user(), graph)
    except FraiseError as error:
        yield Finding("store", _message(error), True)


def _unwritable(store: Path) -> Path | None:
    """Return the path that cannot be written, which may be the folder of SQLite's log."""
    if os.path.exists(store) and not os.access(store, os.R_OK | os.W_OK):  # noqa: PTH110
        return store
    folder = next(filter(os.path.exists, store.resolve().parents), store.parent)
    return None if folder.is_dir() and os.access(folder, os.W_OK | os.X_OK) else folder


def _model(name: str, store: str, engine: "Engine | None") -> Iterator[Finding]:
    from .._embedding.files import is_downloaded

    if name.lower() == "none":
        yield Finding("model", "none, so memories are found by their words alone")
        return
    if not is_downloaded(name):
        repair = launch.joined(["fraise", "embed", "--embedder", name, "--db", store])
        yield Finding("model", f"{name} is not downloaded: run `{repair}` when online", True)
        return
    problem = None
    if engine is not None:
        loader = engine.embeddings.loader
        loader.downloads = False
        is_loaded = loader.load() is not None
        problem = engine.embeddings.mismatch(engine.store.model()) if is_loaded else loader.failure
    yield Finding("model", problem or name, bool(problem))


def _graphs(transport: "Transport", graph: str) -> Iterator[Finding]:
    yield from _earlier_graphs(transport, Path.cwd(), graph)
    for name in (graph, projects.ME):
        try:
            answer = transport.run(Request("describe top:1"), graph=name)
        except FraiseAPIError as error:
            if error.status_code != 403:
                raise
            # The hook does without `me`, which a team's key may well leave out.
            repair = "" if name == projects.ME else ": get one from `fraise keys add --project`"
            yield Finding("graph", f"the key does not open {name}{repair}", bool(repair))
            continue
        found = answer.results if isinstance(answer, Described) else None
        facts, pending = (found.facts, found.pending) if found else (0, 0)
        waiting = f", {pending:,} not embedded yet; `fraise embed` does them" if pending else ""
        yield Finding("graph", f"{name}: {_counted(facts, 'fact')}{waiting}")


def _switch(graph: str) -> Iterator[Finding]:
    try:
        mode = switches.load().mode(graph)
    except FraiseError as error:
        yield Finding("hook", str(error), True)
        return
    undo = "" if mode == "on" else "; `fraise on` undoes that"
    yield Finding("hook", f"in this project the hooks {switches.MEANINGS[mode]}{undo}")


def _earlier_graphs(transport: "Transport", folder: Path, graph: str) -> Iterator[Finding]:
    """Find memory that was stored under the project's path before it had a remote."""
    if (found := projects.repository(folder)) is None:
        return
    earlier = projects.local_name(found.main)
    with suppress(FraiseAPIError):  # A team's key need not open it.
        answer = transport.run(Request("describe top:1"), graph=earlier)
        if earlier != graph and isinstance(answer, Described) and answer.results.facts:
            move = f"fraise export --graph {earlier} | fraise import - --project"
            yield Finding(
                "graph",
                f"{earlier} holds this project's earlier memory, which agents no longer read: run "
                f"`{move}`, then `fraise forget all:true --graph {earlier}`",
                True,
            )
    if graph != found.name:
        note = f"it keeps its first name; a teammate's clone would use {found.name}"
        yield Finding("graph", note)


def _hook() -> Iterator[Finding]:
    if (last := state.last_run()) is None:
        yield Finding("hook", "has not run yet. If you use Codex, trust it there first, in /hooks")
    else:
        yield Finding("hook", f"last ran at {_when(last)}")
    recent = [fault for fault in state.faults() if fault.when > times.now() - _RECENT_MICROS]
    # Only the latest failure of each cause is shown.
    for fault in [*{fault.cause: fault for fault in recent}.values()][-_SHOWN_FAULTS:]:
        event = f" on {fault.event}" if fault.event else ""
        yield Finding("hook", f"failed{event} at {_when(fault.when)}: {fault.cause}", True)
    if recent:
        record = state_folder() / "faults.json"
        yield Finding("hook", f"failures are shown for a day, or until you delete {record}")
    if count := state.waiting():
        yield Finding(
            "hook",
            f"{_counted(count, 'captured turn')} could not be stored yet: once their "
            "store works, the next prompts store them",
            True,
        )


def _message(error: FraiseError) -> str:
    return error.message if isinstance(error, FraiseAPIError) else str(error)


def _when(micros: int) -> str:
    return f"{times.moment(micros).astimezone():%Y-%m-%d %H:%M}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
