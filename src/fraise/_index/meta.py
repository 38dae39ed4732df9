"""Columns for filtering by meta. Each is read from the store when a filter first asks for it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._facts import NO_META, meta_digest
from .arrays import Array

# Takes keys, and gives the key and meta of those facts that have any.
ReadMetas = Callable[[Sequence[int]], Iterable[tuple[int, Mapping[str, Any]]]]

_KEPT = 8
_UNREAD = 0


class MetaColumns:
    """By the name of a meta's key, each row's `meta_digest`."""

    def __init__(self) -> None:
        self._columns: dict[str, Array] = {}

    def changed(self, row: int) -> None:
        for column in self._columns.values():
            column[row : row + 1] = _UNREAD

    def narrowed(
        self, mask: Array, wanted: Mapping[str, Any], keys: Array, read: ReadMetas
    ) -> Array:
        """The mask, less the rows whose meta lacks one of the wanted values."""
        for name in wanted:
            column = self._column(name, len(mask))
            unread = (mask & (column == _UNREAD)).nonzero()[0]
            found = {key: meta_digest(meta, name) for key, meta in read(keys[unread].tolist())}
            column[unread] = [found.get(key, NO_META) for key in keys[unread].tolist()]
            mask = mask & (column == meta_digest(wanted, name))
            if not mask.any():
                break
        return mask

    def _column(self, name: str, size: int) -> Array:
        column = self._columns.pop(name, np.zeros(0, np.int64))
        if len(column) < size:
            column = np.append(column, np.full(size + size // 4 - len(column), _UNREAD))
        self._columns[name] = column
        if len(self._columns) > _KEPT:
            del self._columns[next(iter(self._columns))]
        return column[:size]
