"""Make a fork safe at any moment.

A child has only the thread that forked, and a copy of whatever the others were in the middle of.
So a fork first waits for every thread to leave its `unforked` block, and the child then replaces
what the lost threads owned. A write's wait for another process's lock stays outside a block.
"""

# Its own hook takes its lock. Hooks run last registered first, so this makes ours run before it,
# while the threads that we wait for can still log.
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

T = TypeVar("T")

_LONG_SECONDS = 0.1

_one_fork = threading.RLock()
# Held while blocks are kept from starting, by the thread `_forker`.
_forking = threading.RLock()
_forker: int | None = None
_own = threading.local()
# One for each thread, which holds it inside a block.
_locks: WeakSet[Any] = WeakSet()
# Those that the fork holds. It keeps the ones that it had to wait long for while it waits for more.
_taken: list[Any] = []
_slow: list[Any] = []
_before: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()
_in_child: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()


def unforked() -> AbstractContextManager[object]:
    """No other thread forks during this block. It nests, and an interrupt cannot leave it held."""
    if (lock := getattr(_own, "lock", None)) is None:
        with _forking:
            _locks.add(lock := threading.RLock())
            _own.lock = lock
    elif _forker is not None and not lock._is_owned():
        with _forking:  # Let it go first, or a busy thread could keep it waiting for ever.
            pass
    return lock


def before_fork(owner: T, method: Callable[[T], None]) -> None:
    """For as long as `owner` lives, call this before a fork, with every block ended."""
    with unforked():
        _before[owner] = method


def in_child(owner: T, method: Callable[[T], None]) -> None:
    """For as long as `owner` lives, call this in the child of a fork."""
    with unforked():
        _in_child[owner] = method


def _prepare() -> None:
    # A signal handler has forked from inside a block. Other threads may be waiting for this one.
    if (lock := getattr(_own, "lock", None)) is not None and lock._is_owned():
        return
    _one_fork.acquire()
    while (slow := _take_all()) is not None:
        slow.acquire()
        _slow.append(slow)
    for owner, method in list(_before.items()):
        method(owner)


def _take_all() -> Any:
    """Returns the lock of a thread whose block is long, having let the other threads go on."""
    global _forker
    _forking.acquire()
    _forker = threading.get_ident()
    for lock in list(_locks):
        _taken.append(lock)
        if not lock.acquire(timeout=_LONG_SECONDS):
            _taken.pop()
            _let_go()
            return lock
    return None


def _let_go() -> None:
    global _forker
    _forker = None
    _release([*_taken, _forking])
    _taken.clear()


def _resume() -> None:
    if _one_fork._is_owned():  # type: ignore[attr-defined]
        _let_go()
        held, _slow[:] = _slow[:], []
        _release([*held, _one_fork])


def _release(locks: list[Any]) -> None:
    for lock in locks:
        if lock._is_owned():
            lock.release()


def _start_child() -> None:
    global _one_fork, _forking, _forker, _own, _locks
    _one_fork = threading.RLock()
    _slow.clear()
    _forking, _forker, _own, _locks = threading.RLock(), None, threading.local(), WeakSet()
    _taken.clear()
    for owner, method in list(_in_child.items()):
        method(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_start_child)
