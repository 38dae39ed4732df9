"""Finish a large index behind its searches, and tidy up after it."""

import sys
import threading
from collections.abc import Callable

THREAD = "fraise-index"


def run(work: Callable[[], None]) -> None:
    """The work only saves time later, so a process that is ending does not wait for it."""
    threading.Thread(target=work, name=THREAD, daemon=True).start()


def trim_heap() -> None:
    """Building a large index frees as much as it keeps, and glibc would hold on to all of that."""
    if sys.platform == "linux":
        import ctypes

        if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            malloc_trim(0)
