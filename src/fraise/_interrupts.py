"""Survive Ctrl-C, or a signal handler's exception, at any moment.

Python may raise one on entering any function, so it can cut short a `finally` block, or a context
manager that is written in Python. Only `with` on a built-in lock is safe by itself. Whatever else
must be given back goes through `surely`, which is why transactions take a function, not a block.
"""

import signal
from collections.abc import Callable
from traceback import walk_tb
from typing import TypeVar

T = TypeVar("T")


def surely(work: Callable[[], T], clean_up: Callable[[], object]) -> T:
    """Do the work, then clean up. That is run again if anything is raised, so it must bear it."""
    try:
        try:
            return work()
        finally:
            clean_up()
    except BaseException:
        clean_up()
        raise


def pass_on(error: BaseException) -> None:
    """Raise it again if a signal handler raised it: a caller's timeout is no failure of ours."""
    handlers = [getattr(signal.getsignal(s), "__code__", None) for s in signal.valid_signals()]
    if any(frame.f_code in handlers for frame, _ in walk_tb(error.__traceback__)):
        raise error
