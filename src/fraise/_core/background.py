"""Run work in the background, on a thread that exists only while there is work to do."""

import atexit
import logging
import sys
import threading
import time
import weakref
from collections.abc import Callable

from ..errors import FraiseAPIError
from . import forks

THREAD = "fraise-background"
# Stopping waits this long, which is enough for a step or for loading the model, but not a download.
_STOP_SECONDS = 3

# A command that answers once has ended within this time, so it never pays for `start_later`.
_DELAY_SECONDS = 1

log = logging.getLogger("fraise")


class Background:
    """A piece of work that runs on request. `doing` names it in the log, if it fails."""

    def __init__(self, doing: str, work: Callable[[], object]) -> None:
        self._doing, self._work = doing, work
        self.stopping = False
        self._wanted = False
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        _all.add(self)
        forks.in_child(self, Background._forget_thread)

    def wake(self) -> None:
        """Start the work. If it is running already, it runs once more afterwards."""
        with self._lock:
            self._wanted = True
            if not self.stopping and not (self._thread and self._thread.is_alive()):
                self._thread = start(self._run)

    def stop(self, after_seconds: float = 0) -> None:
        self._join(after_seconds)
        self.stopping = True
        self._join(_STOP_SECONDS)

    def _join(self, seconds: float) -> None:
        if (thread := self._thread) is not None and thread.is_alive():
            thread.join(seconds)

    def _forget_thread(self) -> None:
        self._lock, self._thread = threading.Lock(), None

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._wanted or self.stopping:
                    self._thread = None
                    return
                self._wanted = False
            try:
                self._work()
            except Exception as error:
                cause = error.message if isinstance(error, FraiseAPIError) else type(error).__name__
                if not self.stopping:
                    log.warning("%s is put off: %s", self._doing, cause)


_all: weakref.WeakSet[Background] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    """Stop all work at exit. The model's runtime aborts if Python exits while a thread uses it."""
    for background in list(_all):
        background.stop()
    # On a busy machine one step can outlast that wait. The model runs only in `unforked` blocks.
    while any(one.name == THREAD and one.ident in forks._inside for one in threading.enumerate()):
        time.sleep(0.01)


def start(work: Callable[[], None]) -> threading.Thread:
    """Start a daemon thread, for which Python does not wait at exit."""
    thread = threading.Thread(target=work, name=THREAD, daemon=True)
    thread.start()
    return thread


def start_later(work: Callable[[], None]) -> threading.Thread:
    """Like `start`, but the thread first waits a moment, in case the process is about to exit."""

    def delayed() -> None:
        time.sleep(_DELAY_SECONDS)
        work()

    return start(delayed)


def trim_heap() -> None:
    """Return freed memory to the system. After a large index is built, glibc would keep it."""
    if sys.platform == "linux":
        import ctypes

        if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            malloc_trim(0)
