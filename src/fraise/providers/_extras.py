"""Say how to install an optional dependency that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._installing import extra_repair


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; {extra_repair(extra)}", name=error.name) from error
