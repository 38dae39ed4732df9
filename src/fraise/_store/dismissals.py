"""The review's guesses that a person has dismissed. A dismissal is erased with its facts.

A guess is a kind and the ids of the facts that it is about. It is stored as a row that pairs its
first fact with each of its facts, so a group of duplicates comes back when another copy joins it.
"""

from collections.abc import Sequence

from .reader import Reader
from .writer import Writer

_PUT = "INSERT INTO dismissals VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_DELETE = "DELETE FROM dismissals WHERE address = ? AND other = ? AND kind = ?"
_OF_GRAPH = """SELECT kind, one.id, two.id FROM dismissals
    JOIN facts AS one ON one.address = dismissals.address JOIN facts AS two ON two.address = other
    WHERE dismissals.address >= ? AND dismissals.address < ?"""


class Dismissals:
    """All of one graph's dismissals."""

    def __init__(self, reader: Reader | None) -> None:
        self._rows = set(map(tuple, reader.sql.rows(_OF_GRAPH, reader.whole()))) if reader else ()

    def has(self, kind: str, ids: Sequence[str | None]) -> bool:
        return all((kind, ids[0], id_) in self._rows for id_ in ids[1:] or ids)


def put(writer: Writer, kind: str, keys: Sequence[int], dismissed: bool) -> None:
    """Dismiss a guess, or bring it back."""
    pairs = [(writer.base + keys[0], writer.base + key, kind) for key in keys[1:] or keys]
    writer.sql.many(_PUT if dismissed else _DELETE, pairs)
