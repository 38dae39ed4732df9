"""What the hook keeps between runs, in the user's state folder.

That is ids and causes of failures. The only text is that of turns which could not be stored yet.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from .._core import times, user_files
from .._core.facts import GraphName, digest
from .._core.user_files import state_folder

_KEPT_FAULTS = 20
_KEPT_SESSION_SECONDS = 30 * 86_400
MOST_WAITING = 1000


class Fault(NamedTuple):
    when: int
    event: str
    cause: str


class Session(msgspec.Struct):
    """One conversation of an agent."""

    folder: str
    # When its context was last empty: at its start, or at a compaction. The transcript's size then.
    since: int
    transcript_start: int = 0
    is_compacted: bool = False
    # The ids of the facts that it has been given since.
    given: list[str] = []
    # A digest of the turn captured last.
    last_turn: int = 0


class Turn(msgspec.Struct):
    """Its time is part of its identity, so storing it twice makes no copy."""

    graph: GraphName
    thread: str
    agent: str
    text: str
    said: int


def faults() -> list[Fault]:
    """The latest failures, oldest first."""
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


def waiting() -> int:
    """How many captured turns, for any store, could not be stored yet."""
    return sum(1 for _ in state_folder().glob("*/waiting/*.json"))


class Kept:
    """The state that belongs to one store or server."""

    def __init__(self, store: str) -> None:
        self._folder = state_folder() / f"{digest(ascii(store)):016x}"

    def session(self, name: str) -> Session | None:
        return user_files.read(self._session_file(name), Session)

    def keep_session(self, name: str, session: Session) -> None:
        user_files.write(self._session_file(name), session)

    def drop_old_sessions(self) -> None:
        for path in (self._folder / "sessions").glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _KEPT_SESSION_SECONDS:
                    path.unlink()

    def put_off(self, turn: Turn) -> bool:
        """False if too many are waiting already."""
        if len(self._waiting_files()) >= MOST_WAITING:
            return False
        user_files.write(self._folder / "waiting" / f"{turn.said:020}-{os.getpid()}.json", turn)
        return True

    def waiting(self) -> Iterator[tuple[Path, Turn]]:
        """Oldest first, each with the file to delete once it is stored."""
        for path in self._waiting_files():
            if turn := user_files.read(path, Turn):
                yield path, turn

    def _waiting_files(self) -> list[Path]:
        return sorted((self._folder / "waiting").glob("*.json"))

    def _session_file(self, name: str) -> Path:
        return self._folder / "sessions" / f"{digest(ascii(name)):016x}.json"
