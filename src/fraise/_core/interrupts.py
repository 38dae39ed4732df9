"""A `contextmanager` whose clean-up runs wherever Ctrl-C lands.

Python can raise KeyboardInterrupt on entry to any function, including `__exit__`. The generator of
`contextlib.contextmanager` then stays suspended, with its locks, for as long as the traceback is
kept. A notebook or a REPL keeps the last traceback indefinitely.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


def contextmanager(
    function: Callable[P, Iterator[T]],
) -> Callable[P, contextlib.AbstractContextManager[T, None]]:
    """Like `contextlib.contextmanager`, but only for `with` statements and not for ExitStack."""
    standard = contextlib.contextmanager(function)

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
        return _Guarded(standard(*args, **kwargs))

    return guarded


class _Guarded:
    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        return self._manager.__enter__()

    @property
    def __exit__(self) -> Callable[..., Any]:
        # The `with` statement holds the only reference to this callable, and drops it however the
        # block ends. If the generator has not finished by then, the weak reference closes it.
        leave, generator = partial(self._leave), self._manager.gen
        self._watch: object = weakref.ref(leave, lambda _: generator.close())
        return leave

    def _leave(self, *error: Any) -> Any:
        is_handled = self._manager.__exit__(*error)
        self._watch = None
        return is_handled
