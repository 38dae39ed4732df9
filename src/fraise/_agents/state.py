"""What the hook keeps between runs, in the user's state folder.

That is ids, offsets and the causes of failures. The only text is that of turns which could not be
stored yet.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from .._core import times, user_files
from .._core.facts import CAPTURED, Fact, GraphName, digest
from .._core.user_files import state_folder

_KEPT_FAULTS = 20
_KEPT_SESSION_SECONDS = 30 * 86_400
_KEPT_CLAIM_SECONDS = 3600
# These fields make an event unique, so the same payload a second time is a duplicate.
_EVENT_IDS = ("timestamp", "turn_id", "generation_id")
_MOST_WAITING = 1000


class Fault(NamedTuple):
    when: int
    event: str
    cause: str


class SessionState(msgspec.Struct):
    """What is known of one conversation of an agent."""

    # The folder that it began in, and that project's graph.
    folder: str
    project: str = ""
    agent: str = ""
    thread: str = ""
    transcript: str | None = None
    # How many bytes of the transcript are stored. With None, only its last exchange may be read.
    offset: int | None = None
    # Whether the hook has seen the session's start, and any prompt.
    has_started: bool = False
    has_prompted: bool = False
    # Whether a prompt is waiting for its answer.
    is_open: bool = False
    # Whether the last prompt had a private part.
    is_private: bool = False
    # Whether the last prompt before `offset` had one.
    was_private: bool = False
    # Whether the last prompt came while capture was off.
    is_uncaptured: bool = False
    # Whether a compaction's summary could repeat something that must not be stored.
    withholds_summaries: bool = False
    # The time of the last compaction.
    compacted: int = 0
    # The ids of the facts that the agent has been told since then, on prompts and at a start.
    given: list[str] = []
    briefed: list[str] = []
    # The digest of the answer that the last event reported, by which a repeat is recognised.
    last_answer: int = 0
    # The digests of the prompts that the agent has scheduled, which are not the user's words.
    scheduled: list[int] = []
    # The paths that events have reported as edited since the last answer.
    edited: list[str] = []


class WaitingTurn(msgspec.Struct):
    """A captured turn that could not be stored. Storing it twice makes no copy."""

    graph: GraphName
    thread: str
    agent: str
    text: str
    said: int
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    meta: dict[str, Any] | None = msgspec.field(default_factory=lambda: {CAPTURED: True})

    def fact(self) -> Fact:
        labels = self.topics, self.entities
        return Fact(self.text, *labels, self.said, self.thread, source=self.agent, meta=self.meta)


def faults() -> list[Fault]:
    """Return the latest failures, oldest first."""
    return user_files.read(state_folder() / "faults.json", list[Fault]) or []


def note_fault(event: str, cause: str) -> None:
    with suppress(OSError):
        latest = [*faults(), Fault(times.now(), event, cause)][-_KEPT_FAULTS:]
        user_files.write(state_folder() / "faults.json", latest)


def last_run() -> int | None:
    with suppress(OSError):
        return (state_folder() / "last-run").stat().st_mtime_ns // 1000
    return None


def note_run() -> None:
    with suppress(OSError):
        user_files.write(state_folder() / "last-run", None)


def note_uncaptured(thread: str) -> None:
    """Mark a session that had a prompt while capture was off, so that no import stores it."""
    with suppress(OSError):
        user_files.write(_uncaptured_file(thread), None)


def was_uncaptured(thread: str) -> bool:
    return _uncaptured_file(thread).exists()


def _uncaptured_file(thread: str) -> Path:
    return state_folder() / "uncaptured" / _file_name(thread)


def waiting() -> int:
    """Count the captured turns, for any store, that could not be stored yet."""
    return sum(1 for _ in state_folder().glob("*/waiting/*.json"))


class HookState:
    """The state that belongs to one store or server."""

    def __init__(self, store: str) -> None:
        self._folder = state_folder() / _file_name(store)

    def session(self, thread: str) -> SessionState | None:
        return user_files.read(self._file("sessions", thread), SessionState)

    def save(self, session: SessionState) -> None:
        # A full disk here must not keep a turn from a store that is elsewhere.
        with suppress(OSError):
            user_files.write(self._file("sessions", session.thread), session)

    def claim(self, payload: dict[str, Any], command: list[str]) -> bool:
        """Take an event. Return False if another hook has, as when both scopes have one.

        An event with no id may really happen twice, so the command that took it may take it again.
        """
        path, owner = self._file("claims", ascii(payload)), str(digest(ascii(command)))
        with suppress(OSError):  # To handle an event twice is better than to lose it.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            try:
                with path.open("x") as file:
                    file.write(owner)
            except FileExistsError:
                return not any(map(payload.get, _EVENT_IDS)) and path.read_text() == owner
        return True

    def note_unread(self, thread: str, is_unread: bool) -> None:
        """Mark a session whose prompt came before the agent had created its transcript."""
        with suppress(OSError):
            if is_unread:
                user_files.write(self._file("unread", thread), thread)
            else:
                self._file("unread", thread).unlink()

    def unread(self) -> list[SessionState]:
        """Return the sessions that `note_unread` has marked."""
        threads = (user_files.read(path, str) for path in (self._folder / "unread").glob("*.json"))
        return list(filter(None, map(self.session, filter(None, threads))))

    def drop_old_sessions(self) -> None:
        for kind in ("sessions", "unread", "claims"):
            seconds = _KEPT_CLAIM_SECONDS if kind == "claims" else _KEPT_SESSION_SECONDS
            for path in self._folder.glob(f"{kind}/*"):
                with suppress(OSError):
                    if path.stat().st_mtime < time.time() - seconds:
                        path.unlink()

    def put_off(self, graph: GraphName, turns: list[Fact]) -> bool:
        """Keep turns for a later run. Return False if too many are waiting already."""
        if len(self._waiting_files()) + len(turns) > _MOST_WAITING:
            return False
        for place, turn in enumerate(turns):
            thread, agent, said = turn.thread or "", turn.source or "", turn.said or times.now()
            kept = WaitingTurn(
                graph, thread, agent, turn.text, said, turn.topics, turn.entities, turn.meta
            )
            name = f"{said:020}-{os.getpid()}-{place}.json"
            user_files.write(self._folder / "waiting" / name, kept)
        return True

    def waiting(self) -> Iterator[tuple[Path, WaitingTurn]]:
        """Yield the waiting turns, oldest first, each with the file to delete once it is stored."""
        for path in self._waiting_files():
            if turn := user_files.read(path, WaitingTurn):
                yield path, turn

    def _waiting_files(self) -> list[Path]:
        return sorted((self._folder / "waiting").glob("*.json"))

    def _file(self, kind: str, key: str) -> Path:
        return self._folder / kind / f"{_file_name(key)}.json"


def _file_name(key: str) -> str:
    return f"{digest(ascii(key)):016x}"
