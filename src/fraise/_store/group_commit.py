"""Let concurrent writes share one commit, since waiting for the disk is most of a write."""

import threading
from collections.abc import Callable

from .database import unavailable
from .transaction import Write


class _Waiter:
    __slots__ = ("done", "turn", "write")

    def __init__(self, write: Write) -> None:
        self.write = write
        self.done = False
        # Released when the write is done, or when its thread is to commit the next group.
        self.turn = threading.Lock()
        self.turn.acquire()


class GroupCommit:
    """The first thread to arrive commits; those that arrive meanwhile are the next group."""

    def __init__(self, commit: Callable[[list[Write]], None]) -> None:
        self._commit = commit
        self._lock = threading.Lock()
        self._waiting: list[_Waiter] = []
        self._leader: _Waiter | None = None

    def run(self, write: Write) -> None:
        """Returns once the write is durable, or has its error."""
        waiter = _Waiter(write)
        try:
            with self._lock:
                self._waiting.append(waiter)
                if self._leader is None:
                    self._pass_lead()
            waiter.turn.acquire()
            if not waiter.done:
                self._lead()
        finally:
            with self._lock:
                if waiter in self._waiting:  # It was interrupted while it waited.
                    self._waiting.remove(waiter)
                if self._leader is waiter:
                    self._pass_lead()

    def _pass_lead(self) -> None:
        self._leader = self._waiting[0] if self._waiting else None
        if self._leader is not None:
            self._leader.turn.release()

    def _lead(self) -> None:
        with self._lock:
            group, self._waiting = self._waiting, []
        failure: Exception | None = unavailable("the write was interrupted; try again")
        try:
            self._commit([waiter.write for waiter in group])
            failure = None
        except Exception as error:
            failure = error
        finally:
            for waiter in group:
                waiter.write.error, waiter.done = waiter.write.error or failure, True
                waiter.turn.release()
