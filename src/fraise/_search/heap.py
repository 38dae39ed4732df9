"""Give freed memory back to the system."""

import sys


def trim() -> None:
    """Building a large index frees as much as it keeps, and glibc would hold on to all of that."""
    if sys.platform == "linux":
        import ctypes

        if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            malloc_trim(0)
