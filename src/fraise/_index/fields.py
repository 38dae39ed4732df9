"""Columns for the conditions on meta and labels, read from the store when first needed.

Each kind of column holds a fixed-size stand-in for a value, so that numpy can test every row at
once. Where the stand-in cannot decide, the stored value is read and tested exactly.
"""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .._core.conditions import ORDERINGS, Condition, Field, is_number, json_digest
from .arrays import NO_ROWS, Array, mask_of

# Given fact keys, this yields (key, value) for each of those facts that has the field.
ReadValues = Callable[[Field, Sequence[int]], Iterable[tuple[int, Any]]]

_MAX_COLUMNS = 10
# This holds an RFC 3339 time with microseconds and an offset.
_PREFIX_BYTES = 36
# numpy ignores trailing zero bytes, so every byte is raised by one. UTF-8 never uses 255.
_RAISED = bytes([*range(1, 256), 255])
# A float holds every whole number below this exactly.
_EXACT = 2**53


class _Column(ABC):
    dtype: Any

    def __init__(self) -> None:
        self.is_read: Array = np.zeros(0, bool)
        # Whether the row has a value of the type that this column holds.
        self.has_value: Array = np.zeros(0, bool)
        self.cells: Array = np.zeros(0, self.dtype)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    def grow(self, size: int) -> None:
        if (more := size - len(self.is_read)) > 0:
            self.is_read, self.has_value, self.cells = (
                np.append(array, np.zeros(more + size // 4, array.dtype))
                for array in (self.is_read, self.has_value, self.cells)
            )

    def fill(self, rows: Array, values: Iterable[tuple[int, Any]]) -> None:
        """Store what was read for these rows. `values` has a pair for each that has a value."""
        cells = {row: cell for row, value in values if (cell := self.cell(value)) is not None}
        self.is_read[rows], self.has_value[rows] = True, False
        self.has_value[list(cells)] = True
        self.cells[list(cells)] = list(cells.values())

    @abstractmethod
    def cell(self, value: Any) -> Any:
        """Return a value's stand-in, or None for a value of another type."""

    @abstractmethod
    def test(self, condition: Condition) -> tuple[Array, Array | None]:
        """Return a mask of the cells that pass, and one of any that it cannot decide."""


class _Digests(_Column):
    dtype = np.int64

    def cell(self, value: Any) -> int:
        return json_digest(value)

    def test(self, condition: Condition) -> tuple[Array, None]:
        return np.isin(self.cells, [*condition.operand], invert=condition.operator == "$ne"), None


class _Numbers(_Column):
    dtype = np.float64

    def cell(self, value: Any) -> float | None:
        if not is_number(value):
            return None
        if abs(value) > sys.float_info.max:
            return math.inf if value > 0 else -math.inf
        return float(value)

    def test(self, condition: Condition) -> tuple[Array, Array | None]:
        bound = self.cell(condition.operand)
        ties = self.cells == bound if abs(condition.operand) >= _EXACT else None
        return ORDERINGS[condition.operator](self.cells, bound), ties


class _Prefixes(_Column):
    dtype = f"S{_PREFIX_BYTES}"

    def cell(self, value: Any) -> bytes | None:
        if not isinstance(value, str):
            return None
        return value[:_PREFIX_BYTES].encode()[:_PREFIX_BYTES].translate(_RAISED)

    def test(self, condition: Condition) -> tuple[Array, Array | None]:
        bound = self.cell(condition.operand) or b""
        ties = self.cells == bound if len(bound) == _PREFIX_BYTES else None
        return ORDERINGS[condition.operator](self.cells, bound), ties


class _Items(_Column):
    """The digest of every item of every list, with the row that it belongs to."""

    dtype = bool

    def __init__(self) -> None:
        super().__init__()
        self.digests: Array = np.zeros(0, np.int64)
        self.owners: Array = NO_ROWS

    def fill(self, rows: Array, values: Iterable[tuple[int, Any]]) -> None:
        items = [(row, json_digest(i)) for row, value in values if self.cell(value) for i in value]
        owners, digests = np.array(items, np.int64).reshape(-1, 2).T
        kept = ~mask_of(len(self.is_read), rows).take(self.owners)
        self.owners = np.append(self.owners[kept], owners)
        self.digests = np.append(self.digests[kept], digests)
        self.is_read[rows] = self.has_value[rows] = True

    def cell(self, value: Any) -> bool:
        return isinstance(value, list)

    def test(self, condition: Condition) -> tuple[Array, None]:
        holders = self.owners[np.isin(self.digests, [*condition.operand])]
        return mask_of(len(self.is_read), holders), None


class FieldColumns:
    """One index's columns. Those used least recently are dropped."""

    def __init__(self) -> None:
        self._columns: dict[tuple[Field, type[_Column]], _Column] = {}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._columns.values())

    def invalidate(self, row: int) -> None:
        for column in self._columns.values():
            column.is_read[row : row + 1] = False

    def filter(self, mask: Array, condition: Condition, keys: Array, read: ReadValues) -> Array:
        """Return the mask without the rows that fail the condition. `keys` has each row's key."""

        def values_of(rows: Array) -> Iterable[tuple[int, Any]]:
            row_of = dict(zip(keys[rows].tolist(), rows.tolist(), strict=True))
            return ((row_of[key], value) for key, value in read(condition.field, list(row_of)))

        size = len(mask)
        column = self._column(condition, size)
        if len(unread := (mask & ~column.is_read[:size]).nonzero()[0]):
            column.fill(unread, values_of(unread))
        mask = mask & column.has_value[:size]
        passes, undecided = column.test(condition)
        if undecided is not None:
            for row, value in values_of((mask & undecided[:size]).nonzero()[0]):
                passes[row] = condition.holds(value)
        passing: Array = mask & passes[:size]
        return passing

    def _column(self, condition: Condition, size: int) -> _Column:
        kind: type[_Column] = _Items if condition.operator == "$contains" else _Digests
        if condition.operator in ORDERINGS:
            kind = _Prefixes if isinstance(condition.operand, str) else _Numbers
        name = condition.field, kind
        # Inserting the column again makes it the most recently used.
        column = self._columns[name] = self._columns.pop(name, kind())
        column.grow(size)
        if len(self._columns) > _MAX_COLUMNS:
            del self._columns[next(iter(self._columns))]
        return column
