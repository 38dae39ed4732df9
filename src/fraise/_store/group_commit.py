"""Let concurrent writes share one commit, since waiting for the disk is most of a write."""

import threading
from collections.abc import Callable

from .database import unavailable
from .transaction import Write


class _Group:
    def __init__(self) -> None:
        self.writes: list[Write] = []
        # Its leader holds this until the group has been committed, or given up.
        self.led = threading.Lock()
        self.begun = False
        self.error: Exception | None = None


class GroupCommit:
    """While one group commits, the next thread to come leads a new one, and later ones join it.

    Every wait is for a lock held in a `with` block, so no interrupt leaves a thread waiting.
    """

    def __init__(self, commit: Callable[[list[Write]], None]) -> None:
        self._commit = commit
        self._lock = threading.Lock()
        self._turn = threading.Lock()
        self._gathering: _Group | None = None

    def run(self, write: Write) -> None:
        """Returns once the write is durable, or has its own error. Raises the whole group's."""
        group = _Group()
        while not group.begun:  # Its leader was interrupted first.
            own = _Group()
            with own.led:
                if (group := self._join(write, own)) is own:
                    self._lead(group)
            with group.led:
                pass
        if group.error is not None:
            raise write.error or group.error

    def _join(self, write: Write, own: _Group) -> _Group:
        with self._lock:
            group = self._gathering
            if write.alone or group is None or not group.led.locked():
                group = own
                # Ctrl-C lands in the main thread, and should cost no other thread its write.
                if not write.alone and threading.current_thread() is not threading.main_thread():
                    self._gathering = own
            group.writes.append(write)
            return group

    def _lead(self, group: _Group) -> None:
        with self._turn:
            with self._lock:
                if self._gathering is group:
                    self._gathering = None
            group.error = unavailable("the write was interrupted, and may be stored; try again")
            group.begun = True
            try:
                self._commit(group.writes)
                group.error = None
            except Exception as error:
                group.error = error
