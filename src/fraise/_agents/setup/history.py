"""Load an agent's past sessions, each into the graph of the project that it began in."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from ..._core.facts import Fact
from ..._formats.chats import sessions
from ..._formats.intake import Intake
from ...client._transport import Transport
from ...errors import FraiseAPIError
from .. import switches

# Why a session is left out, as it reads after "sessions".
_NO_FOLDER = "whose folder is unknown"
_SWITCHED_OFF = "of projects where capture is off"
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
    # A worktree that was deleted is matched against the folders of all the other sessions.
    folders = {_folder(turn) for turn in intake.facts(0)} | {str(Path.cwd())}
    known = tuple(sorted(filter(None, folders)))
    projects = {folder: sessions.project_of(folder, known) for folder in folders}
    for project, run in groupby(intake.facts(0), lambda turn: projects[_folder(turn)]):
        for thread, turns in groupby(_counted(run, advance), lambda turn: turn.thread):
            if project is None:
                reason = _NO_FOLDER
            elif only not in (None, project):
                reason = _OTHER_PROJECT
            elif modes.mode(project) != "on":
                reason = _SWITCHED_OFF
            elif _store(transport, project, list(turns), imported):
                continue
            else:
                reason = _FORBIDDEN
            imported.left_out.setdefault(reason, set()).add(thread)
    return imported


def _store(transport: Transport, project: str, turns: list[Fact], imported: Imported) -> bool:
    """Return False if the server's key may not write this graph."""
    try:
        *_, total = transport.load(project, turns)
    except FraiseAPIError as refusal:
        if refusal.status_code != 403:
            raise
        return False
    imported.stored[project] += total.stored
    imported.skipped += total.skipped + total.forgotten
    return True


def _folder(turn: Fact) -> str | None:
    return (turn.meta or {}).get("cwd")


def _counted(turns: Iterator[Fact], advance: Callable[[int], object]) -> Iterator[Fact]:
    for turn in turns:
        advance(1)
        yield turn
