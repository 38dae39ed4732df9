"""Survive Ctrl-C, or a signal handler's exception, at any moment.

Python may raise one on entering any function, so it can cut short a `finally` block, or a context
manager that is written in Python. Only `with` on a built-in lock is safe by itself. Whatever else
must be given back goes through `surely`, which is why transactions take a function, not a block.
"""

import signal
import sys
from collections.abc import Callable
from traceback import walk_stack, walk_tb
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
    """Raise the interrupt that this is, or that it hides: a caller's timeout is no failure of ours.

    A library's clean-up may fail after an interrupt, and then raises its own error in its place.
    """
    handlers = [getattr(signal.getsignal(s), "__code__", None) for s in signal.valid_signals()]
    running = {frame for frame, _ in walk_stack(sys._getframe())}
    while True:
        if isinstance(error, KeyboardInterrupt) or any(
            frame.f_code in handlers for frame, _ in walk_tb(error.__traceback__)
        ):
            raise error
        hidden = error.__context__
        # One that a caller has caught came before this call, and is not ours to raise.
        if not (hidden and hidden.__traceback__) or hidden.__traceback__.tb_frame in running:
            return
        error = hidden
