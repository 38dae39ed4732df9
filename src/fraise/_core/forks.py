"""Make a fork safe while other threads are using Fraise.

A child process has only the thread that forked, and a copy of whatever the other threads had half
done. So a fork waits until no other thread is inside an `unforked` block, and the child then
replaces the locks, threads and connections that it inherited.
"""

# Fork hooks run in reverse order of registration, and the hook of `logging` takes its lock. This
# import makes our hook run first, while the threads that it waits for can still log.
import logging  # noqa: F401
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from .interrupts import contextmanager

T = TypeVar("T")

# A fork holds this lock, which keeps new blocks from starting.
_gate = threading.RLock()
# The ids of the threads that are inside a block.
_inside: set[int] = set()
_before: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
_in_child: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()


@contextmanager
def unforked() -> Iterator[None]:
    """Keep other threads from forking during this block. Blocks may nest."""
    if (thread := threading.get_ident()) in _inside:
        yield
        return
    try:
        with _gate:
            _inside.add(thread)
        yield
    finally:
        _inside.discard(thread)


def before_fork(owner: T, method: Callable[[T], None]) -> None:
    """Call `method(owner)` before each fork, once every block has ended, while `owner` lives."""
    with unforked():
        _before[owner] = method


def in_child(owner: T, method: Callable[[T], None]) -> None:
    """Call `method(owner)` in the child of each fork, while `owner` lives."""
    with unforked():
        _in_child[owner] = method


def _prepare() -> None:
    # A signal handler has forked from inside a block. Other blocks may be waiting for that one.
    if threading.get_ident() in _inside:
        return
    _gate.acquire()
    # During a long wait, the gate is open half of the time, so that other threads can go on.
    patience = 0.1
    while not _blocks_end_within(patience):
        _gate.release()
        _blocks_end_within(patience)
        _gate.acquire()
        patience *= 2
    for owner, method in list(_before.items()):
        method(owner)


def _blocks_end_within(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while _inside and time.monotonic() < deadline:
        time.sleep(0.001)
    return not _inside


def _resume_parent() -> None:
    with suppress(RuntimeError):  # `_prepare` returned early, or was interrupted.
        _gate.release()


def _start_child() -> None:
    global _gate
    _gate = threading.RLock()
    _inside.intersection_update([threading.get_ident()])
    for owner, method in list(_in_child.items()):
        method(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_prepare, after_in_parent=_resume_parent, after_in_child=_start_child
    )
