"""Store what a person decides in a review: a guess that is wrong, or a fact that is current.

A guess is a kind and the facts that it is about. Dismissing it stores a row that pairs its first
fact with each of the others, so a group of duplicates is listed again when another copy joins it.
The rows are erased with their facts.

A stored fact that takes over from others gains their topics, entities, key and pin. The `inherited`
table records what came from each of them, so that restoring one can take that back.
"""

from collections.abc import Mapping, Sequence

import msgspec

from .._core.facts import Fact
from ..errors import FraiseAPIError
from .reader import Reader
from .rows import HIDDEN, draft
from .writer import Writer

_DISMISS = "INSERT INTO dismissals VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_UNDISMISS = "DELETE FROM dismissals WHERE address = ? AND other = ? AND kind = ?"
_DISMISSALS = """SELECT kind, one.id, two.id FROM dismissals
    JOIN facts AS one ON one.address = dismissals.address JOIN facts AS two ON two.address = other
    WHERE dismissals.address >= ? AND dismissals.address < ?"""

_PUT_INHERITED = """INSERT INTO inherited VALUES (?, ?)
    ON CONFLICT (address) DO UPDATE SET labels = excluded.labels"""
_PIN = ("pin", "")

_Labels = set[tuple[str, str]]


class Dismissals:
    """All of one graph's dismissals."""

    def __init__(self, reader: Reader | None) -> None:
        self._rows = set(map(tuple, reader.sql.rows(_DISMISSALS, reader.whole()))) if reader else ()

    def has(self, kind: str, ids: Sequence[str | None]) -> bool:
        return all((kind, ids[0], id_) in self._rows for id_ in ids[1:] or ids)


def set_dismissed(writer: Writer, kind: str, keys: Sequence[int], dismissed: bool) -> None:
    """Dismiss a guess, or bring it back."""
    pairs = [(writer.base + keys[0], writer.base + key, kind) for key in keys[1:] or keys]
    writer.sql.many(_DISMISS if dismissed else _UNDISMISS, pairs)


def note_inherited(writer: Writer, heir: Fact, olds: Mapping[int, Fact]) -> None:
    """Record the labels of the superseded facts that `heir` did not have before it took over."""
    own = _labels(heir)
    gains = {key: sorted(_labels(old) - own) for key, old in olds.items()}
    rows = [(writer.base + key, msgspec.msgpack.encode(gain)) for key, gain in gains.items()]
    writer.sql.many(_PUT_INHERITED, rows)


def restore(writer: Writer, ids: Sequence[str]) -> None:
    """Restore each fact with its own history. One that is current already is left as it is."""
    for id_ in ids:
        key, fact = next(iter(writer.facts_by_id([id_]).items()), (0, None))
        if fact is None or fact.expires == HIDDEN:
            raise FraiseAPIError(400, f"this graph has no fact {id_}; it may have been forgotten")
        if fact.replaced_by:
            _restore(writer, key, fact, fact.replaced_by)


def _restore(writer: Writer, key: int, fact: Fact, heir_id: str) -> None:
    heirs = writer.facts_by_id([heir_id])
    takes_its_place = fact.thread and any(heir.thread == fact.thread for heir in heirs.values())
    if takes_its_place or writer.current_twin(fact):
        raise _conflict(fact)
    query = "DELETE FROM inherited WHERE address = ? RETURNING labels"
    found = writer.sql.rows(query, (writer.base + key,))
    gains = msgspec.msgpack.decode(found[0][0], type=_Labels) if found else set()
    fact.valid_to = fact.replaced_by = None
    writer.rewrite(key, draft(fact))
    for heir_key, heir in heirs.items():
        # The heir keeps a label that one of the facts still in its history has too.
        gains = gains.difference(*map(_labels, writer.predecessors(heir_id).values()))
        heir.topics = tuple(name for name in heir.topics if ("topic", name) not in gains)
        heir.entities = tuple(name for name in heir.entities if ("entity", name) not in gains)
        heir.pinned = heir.pinned and _PIN not in gains
        heir.key = None if ("key", heir.key) in gains else heir.key
        heir.replaces = None if heir.replaces == fact.id else heir.replaces
        writer.rewrite(heir_key, draft(heir))
    if fact.key and len(writer.holders(fact.key)) > 1:
        raise _conflict(fact)


def _conflict(fact: Fact) -> FraiseAPIError:
    return FraiseAPIError(
        400,
        f"{fact.id} cannot be current beside its later version. To go back to it, remember its "
        "text with replaces:",
    )


def _labels(fact: Fact) -> _Labels:
    names = [("topic", name) for name in fact.topics] + [("entity", name) for name in fact.entities]
    return {*names, *([("key", fact.key)] if fact.key else []), *([_PIN] if fact.pinned else [])}
