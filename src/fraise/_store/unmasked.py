"""Know a turn again that was imported in other words, as before its secrets were masked."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from .. import _secrets
from .._facts import REWORDED, Fact, Filter
from .reader import Reader


def twins(reader: Reader, facts: Sequence[Fact]) -> Iterator[Fact]:
    """The stored turns that stand where such a one would go, as they would be read today."""
    threads: dict[str, set[int | None]] = {}
    reworded = {_moment(fact): fact.text for fact in facts if fact.formerly == REWORDED}
    for fact in facts:
        # An export's facts have ids, and are known by those.
        if (
            fact.thread
            and not fact.id
            and (_secrets.MARKER in fact.text or fact.formerly == REWORDED)
        ):
            where = fact.said if fact.place is None else fact.place
            threads.setdefault(fact.thread, set()).add(where)
    for thread, wanted in threads.items():
        for keys in reader.pieces(sorted(reader.select(Filter(thread=thread)))):
            for stored in reader.facts_by_key(keys).values():
                if stored.said in wanted or stored.place in wanted:
                    yield replace(stored, text=_secrets.masked(stored.text))
                    if text := reworded.get(_moment(stored)):
                        yield replace(stored, text=text)


def _moment(turn: Fact) -> tuple[object, ...]:
    return turn.thread, turn.said, turn.text.partition(":")[0]
