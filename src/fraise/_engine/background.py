"""Work that is done behind the calls that cause it, on a thread that lives only while it lasts."""

import atexit
import logging
import os
import threading
import weakref
from collections.abc import Callable

from ..errors import FraiseAPIError

# Long enough for a step or for loading the model, and not for a download.
_STOP_SECONDS = 3

log = logging.getLogger("fraise")


class Background:
    def __init__(self, doing: str, work: Callable[[], object]) -> None:
        self._doing, self._work = doing, work
        # Held during each step of the work. A fork waits for it, so no step is copied half done.
        self.step = threading.RLock()
        self.stopping = False
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._wanted = False
        _all.add(self)

    def wake(self) -> None:
        """Have the work run, again if it is running now."""
        with self._lock:
            self._wanted = True
            if not self.stopping and not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="fraise", daemon=True)
                self._thread.start()

    def stop(self, after_seconds: float = 0) -> None:
        if (thread := self._thread) is not None:
            thread.join(after_seconds)
        self.stopping = True
        if thread is not None:
            thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._wanted or self.stopping:
                    self._thread = None
                    return
                self._wanted = False
            try:
                self._work()
            except FraiseAPIError as error:
                log.warning("%s is put off: %s", self._doing, error.message)
            except Exception as error:
                log.warning("%s is put off: %s", self._doing, type(error).__name__)


_all: weakref.WeakSet[Background] = weakref.WeakSet()
_paused: list[Background] = []


@atexit.register
def _stop_all() -> None:
    """The model's runtime aborts the process if Python exits while a thread is inside it."""
    for background in list(_all):
        background.stop()


def _pause_all() -> None:
    for background in list(_all):
        background.step.acquire()
        _paused.append(background)


def _resume_all() -> None:
    while _paused:
        _paused.pop().step.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_resume_all)
