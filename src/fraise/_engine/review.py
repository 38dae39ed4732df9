"""Find the facts that a person should look at: those that may be outdated, or hold a secret.

A graph is gone through a page at a time, from the fact stored last. No snapshot is open while a
fact is judged.
"""

from collections.abc import Callable, Iterator

from .._core import limits, secrets, times
from .._core.facts import Body, Fact, GraphName
from .._language import excerpts
from .._language.changes import Wording, have_different_entities
from .._store import Graph, Reader, Store
from ..models import Hit

_SHOWN_CHARACTERS = 500
# A long fact is known by its opening.
_COMPARED_CHARACTERS = 240
_FEWEST_WORDS = 3

Search = Callable[[str], list[Hit]]


def review(store: Store, name: GraphName, start: int | None, now: int, search: Search) -> Body:
    """One page. `start` is the `next` of the page before, and `search` recalls in this graph."""
    page: Body = {"outdated": [], "secrets": []}
    with store.reading_graph(name) as reader:
        if reader is None:
            return page
        graph, expired = reader.graph, set(reader.expired(now))
    high = graph.next_key if start is None else min(start, graph.next_key)
    low = max(high - limits.REVIEW_FACTS, 0)
    judged, room = 0, limits.REVIEW_BYTES
    for key, fact in _latest_first(store, graph, low, high):
        if key in expired:
            continue
        if kinds := secrets.kinds_in_fact(fact):
            page["secrets"].append(_secret(fact, kinds))
        is_current_and_plain = not (fact.thread or fact.replaced_by)
        if is_current_and_plain and (later := _newer(fact, search)):
            newer = _shown(later.id, later.value, later.timestamp)
            page["outdated"].append({"fact": _of_fact(fact), "newer": newer})
        judged += is_current_and_plain or bool(kinds)
        room -= len(fact.text.encode())
        if judged == limits.REVIEW_JUDGED or room <= 0:
            low = key
            break
    return page | ({"next": low} if low else {})


def _latest_first(store: Store, graph: Graph, low: int, high: int) -> Iterator[tuple[int, Fact]]:
    while True:
        with store.reading() as sql:
            reader = Reader(sql, graph)
            if not (keys := next(reader.pieces(range(high - 1, low - 1, -1)), None)):
                return
            facts = reader.facts_by_key(keys)
        yield from sorted(facts.items(), reverse=True)
        high = min(facts)


def _newer(fact: Fact, search: Search) -> Hit | None:
    """A later plain fact that may outdate this one."""
    text = fact.text.strip()[:_COMPARED_CHARACTERS]
    hits = [
        hit
        for hit in search(_subject(text))
        if not (hit.thread or (hit.key and fact.key and hit.id != fact.id))
    ]
    named = next((hit.newer for hit in hits if hit.id == fact.id), None)
    wording, said = Wording(text), times.moment(fact.said or 0)
    restating = (
        hit
        for hit in hits
        if times.read_stamp(hit.timestamp) > said
        and not have_different_entities(list(fact.entities), hit.entities)
        and Wording(hit.value[:_COMPARED_CHARACTERS]).clearly_outdates(wording)
    )
    return next((hit for hit in hits if hit.id == named), None) or next(restating, None)


def _subject(text: str) -> str:
    """Its first half, which stands in for a question: the value that changes tends to come last."""
    words = text.split()
    if len(words) < _FEWEST_WORDS and not text.isascii():  # A script without spaces.
        return text[: (len(text) + 1) // 2]
    return " ".join(words[: max((len(words) + 1) // 2, _FEWEST_WORDS)])


def _secret(fact: Fact, kinds: list[str]) -> Body:
    superseded = {"replaced_by": fact.replaced_by} if fact.replaced_by else {}
    return _of_fact(fact) | {"kinds": kinds} | superseded


def _of_fact(fact: Fact) -> Body:
    return _shown(fact.id, fact.text, times.stamp(fact.said or 0))


def _shown(id_: str | None, text: str, timestamp: str | None) -> Body:
    """With its secrets masked. A long text is cut to where they are, or else to its start."""
    text = secrets.masked(text)
    if len(text) > _SHOWN_CHARACTERS:
        text = excerpts.excerpt(text, _SHOWN_CHARACTERS, [secrets.MARKER.strip()])
    return {"id": id_, "value": text, "timestamp": timestamp}
