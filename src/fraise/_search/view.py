"""The facts that a query sees, which are also those that its term statistics count."""

from array import array

import msgspec
import numpy as np

from .arrays import Array
from .runs import ROW_SHIFT, at_or_after

# Looking one row up in a list takes about as long as reading through this many of its entries.
_LOOK_UP = 16
_COUNTED_FROM = 256


class Hidden:
    """The rows that a view leaves out. More may be added, but none taken away."""

    def __init__(self, mask: Array) -> None:
        self.rows = array("q", (~mask).nonzero()[0].tobytes())
        # For the terms with long lists: of how many of `rows`, how many have the term.
        self._counted: dict[int, tuple[int, int]] = {}

    def having(self, term: int, entries: Array, mask: Array) -> int:
        """How many of them are among the term's entries."""
        done, count = self._counted.get(term, (0, 0))
        if done == len(self.rows):
            return count
        if len(entries) <= _LOOK_UP * (len(self.rows) - done):
            count = len(entries) - int(np.count_nonzero(mask.take(entries >> ROW_SHIFT)))
        else:
            rows = np.frombuffer(self.rows[done:], np.int64)
            found = at_or_after(entries, rows << ROW_SHIFT) >> ROW_SHIFT
            count += int(np.count_nonzero(found == rows))
        if len(entries) >= _COUNTED_FROM:
            self._counted[term] = len(self.rows), count
        return count


class View(msgspec.Struct, gc=False):
    size: int
    length: int
    # None stands for every row, and spares the common case its masking.
    mask: Array | None = None
    hidden: Hidden | None = None

    def frequencies(self, terms: list[int], lists: list[Array]) -> list[int]:
        """How many of its facts have each term, given the terms' entries."""
        mask, hidden = self.mask, self.hidden
        if mask is None or hidden is None:
            return list(map(len, lists))
        pairs = zip(terms, lists, strict=True)
        return [len(entries) - hidden.having(term, entries, mask) for term, entries in pairs]
