"""Say how to install an optional dependency that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{error}; install it with: pip install 'fraisedb[{extra}]'", name=error.name
        ) from error
