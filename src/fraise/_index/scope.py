"""Apply a statement's filter to an index, giving masks of the visible and the allowed rows."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core.conditions import Field
from .._core.facts import Filter, anchor_digests, digest, thread_digest
from .arrays import Array, mask_of
from .blocks import LENGTH_BY_SHAPE, PINNED
from .index import Index
from .postings import CODE_BITS, seek

# Looking up one row in a posting list costs about as much as reading this many entries.
_SEEK_COST = 16


class FilterStore(Protocol):
    """The data that a filter needs from the store, because the index does not hold it."""

    def versions(self, ids: Sequence[str]) -> list[int]: ...

    def values(self, field: Field, keys: Sequence[int]) -> Iterable[tuple[int, Any]]: ...


class Scope(NamedTuple):
    """The rows that one statement works on.

    A mask has a flag for each row. A mask of None means every row.
    """

    # The facts that were current at the time asked about. Term statistics count all of these.
    visible: Array | None
    # The rows that are not visible.
    hidden: Array
    # The number of visible facts, and the sum of their lengths in words.
    facts: int
    total_length: int
    # The visible facts that pass the filter. Only these can be hits.
    allowed: Array | None

    @property
    def is_filtered(self) -> bool:
        return self.allowed is not self.visible

    def rows(self) -> Array:
        """Return the allowed rows."""
        return np.arange(self.facts) if self.allowed is None else self.allowed.nonzero()[0]

    def frequency(self, entries: Array) -> int:
        """Return a term's document frequency: the number of visible facts in its posting list."""
        if self.visible is None:
            return len(entries)
        if len(entries) <= _SEEK_COST * len(self.hidden):
            return int(np.count_nonzero(self.visible.take(entries >> CODE_BITS)))
        found = seek(entries, self.hidden << CODE_BITS) >> CODE_BITS
        return len(entries) - int(np.count_nonzero(found == self.hidden))


def select(index: Index, wanted: Filter, stored: FilterStore, superseded: bool = False) -> Scope:
    """Return the scope of a filter. With `superseded`, earlier versions are visible too."""
    size = index.size
    masks = [
        mask_of(size, index.members(anchors))
        for anchors in (anchor_digests(wanted.topics, ()), anchor_digests((), wanted.entities))
        if anchors
    ]
    if wanted.ids:
        masks.append(by_id := mask_of(size, index.rows_of(stored.versions(wanted.ids))))
    if wanted.thread is not None:
        masks.append(index.thread[:size] == thread_digest(wanted.thread))
    if wanted.source is not None:
        masks.append(index.source[:size] == digest(wanted.source))
    if wanted.since is not None:
        masks.append(index.said[:size] >= wanted.since)
    if wanted.until is not None:
        masks.append(index.said[:size] < wanted.until)
    if wanted.pin:
        masks.append((index.shape[:size] & PINNED) != 0)
    if wanted.during:
        said = index.said[:size]
        masks.append(reduce(np.logical_or, [(a <= said) & (said < b) for a, b in wanted.during]))

    if wanted.asof is not None:
        scope = _scope_of(index, index.current_at(wanted.asof))
    elif superseded:
        scope = _scope_of(index, index.present[:size])
    elif wanted.ids:  # A version that is asked for by its id is visible even if superseded.
        scope = _scope_of(index, index.current[:size] | (by_id & index.present[:size]))
    else:
        visible = None if index.current_count == size else index.current[:size]
        scope = Scope(
            visible, index.not_current(), index.current_count, index.current_length, visible
        )
    if not (masks or wanted.conditions):
        return scope
    masks.append(index.current[:size] if scope.visible is None else scope.visible)
    allowed = reduce(np.logical_and, masks)
    for condition in wanted.conditions:
        if allowed.any():
            allowed = index.fields.filter(allowed, condition, index.key, stored.values)
    return scope._replace(allowed=allowed)


def _scope_of(index: Index, visible: Array) -> Scope:
    length = int(LENGTH_BY_SHAPE.take(index.shape[: index.size][visible]).sum())
    return Scope(visible, (~visible).nonzero()[0], int(visible.sum()), length, visible)
