"""Split a stream of items into batches."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(
    items: Iterable[T],
    count: float = math.inf,
    *,
    max_size: float = math.inf,
    size: Callable[[T], int] = lambda item: 0,
) -> Iterator[list[T]]:
    """Yield lists of up to `count` items whose sizes add up to no more than `max_size`.

    An item that is larger than that is yielded alone. `itertools.batched` cannot limit a size.
    """
    batch: list[T] = []
    total = 0
    for item in items:
        own = size(item)
        if batch and total + own > max_size:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += own
        if len(batch) >= count:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
