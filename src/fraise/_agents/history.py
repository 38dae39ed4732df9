"""Load an agent's past sessions, each into the graph of the project that it began in."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from .._core import projects
from .._core.facts import BRANCH, CODING_AGENTS, Fact, GraphName
from .._formats.chats import sessions
from .._formats.intake import Intake
from ..client._transport import Transport
from ..errors import FraiseAPIError
from . import state, switches

# Reasons for leaving a session out. The user reads each after "3 sessions".
_NO_FOLDER = "whose folder is unknown"
_SWITCHED_OFF = "of projects where capture is off"
UNCAPTURED = "that ran while capture was off, which `fraise import --revive` stores"
_OTHER_PROJECT = "of other projects"
_FORBIDDEN = "of projects that the key does not open"


@dataclass
class Imported:
    # The number of new turns in each project's graph.
    stored: Counter[str] = field(default_factory=Counter)
    # The turns that were stored already, or that the user has erased.
    skipped: int = 0
    # The ids of the sessions that were left out, by the reason.
    left_out: dict[str, set[str | None]] = field(default_factory=dict)


def load(
    intake: Intake, transport: Transport, only: str | None, advance: Callable[[int], object]
) -> Imported:
    """Store the turns that `intake` has read. With `only`, other projects are left out."""
    imported, modes = Imported(), switches.load()
    if not intake.counts():
        return imported
    project_of, uncaptured = _projects_by_thread(intake.facts(0)), uncaptured_threads(intake, 0)
    for thread, run in groupby(_counted(intake.facts(0), advance), lambda turn: turn.thread):
        turns = list(run)
        if (project := project_of[thread]) is None:
            reason = _NO_FOLDER
        elif only not in (None, project):
            reason = _OTHER_PROJECT
        elif modes.mode(project) != "on":
            reason = _SWITCHED_OFF
        elif thread in uncaptured:
            reason = UNCAPTURED
        elif _store(transport, project, turns, imported):
            # This records the graph, so that the project keeps it if its remote changes.
            projects.graph_of(Path(_folder(turns[0])))
            continue
        else:
            reason = _FORBIDDEN
        imported.left_out.setdefault(reason, set()).add(thread)
    return imported


def uncaptured_threads(intake: Intake, graph: GraphName) -> set[str | None]:
    """Return the sessions of which any part was said while capture was off.

    Each is left out whole, since its later turns may repeat that part.
    """
    if intake.report.formats.keys().isdisjoint(CODING_AGENTS):
        return set()

    def turns() -> Iterator[Fact]:
        return (f for f in intake.facts(graph) if f.source in CODING_AGENTS and not f.id)

    project_of, modes = _projects_by_thread(turns()), switches.load()
    # Only a hook sees FRAISE_HOOK=off, and it marks the session.
    marked = {thread for thread in project_of if state.was_uncaptured(thread or "")}
    # A fork has another id, and copies its parent's turns with their times.
    copied = {(turn.said, turn.text) for turn in turns() if turn.thread in marked}
    return {
        turn.thread
        for turn in turns()
        if (turn.said, turn.text) in copied
        or (turn.said and modes.mode_at(project_of[turn.thread] or "", turn.said) != "on")
    }


def _projects_by_thread(turns: Iterable[Fact]) -> dict[str | None, str | None]:
    began: dict[str | None, tuple[str, str | None]] = {}
    for turn in turns:
        began.setdefault(turn.thread, (_folder(turn), (turn.meta or {}).get(BRANCH)))
    # A worktree that was deleted is matched against the folders of all the other sessions.
    known = tuple(sorted({folder for folder, _ in began.values() if folder} | {str(Path.cwd())}))
    return {thread: sessions.project_of(*place, known) for thread, place in began.items()}


def _store(transport: Transport, project: str, turns: list[Fact], imported: Imported) -> bool:
    """Store a session's turns. Return False if the server's key may not write this graph."""
    try:
        *_, total = transport.load(project, turns)
    except FraiseAPIError as refusal:
        if refusal.status_code != 403:
            raise
        return False
    imported.stored[project] += total.stored
    imported.skipped += total.skipped + total.forgotten
    return True


def _folder(turn: Fact) -> str:
    return str((turn.meta or {}).get("cwd") or "")


def _counted(turns: Iterator[Fact], advance: Callable[[int], object]) -> Iterator[Fact]:
    for turn in turns:
        advance(1)
        yield turn
