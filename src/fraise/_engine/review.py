"""Find the facts that a person should look at, and record what they decide.

A graph is reviewed a page at a time, newest fact first. No read transaction stays open while a
fact is checked.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from .._core import limits, secrets, times
from .._core.facts import Body, Fact, GraphName
from .._language import excerpts
from .._language.changes import Wording, have_different_entities
from .._store import Graph, Reader, Store, Writer
from .._store.decisions import Dismissals, set_dismissed
from ..errors import FraiseAPIError
from ..models import Hit
from .call import Call

_SHOWN_CHARACTERS = 500
# Only the start of a long fact is compared.
_COMPARED_CHARACTERS = 240
_FEWEST_WORDS = 3
# How many of a forget's entities are looked for in other facts, and how many of those are shown.
_MENTIONED_ENTITIES, _SHOWN_MENTIONS = 8, 5
# A letter or digit of a script that has spaces between its words.
_IN_WORD = r"[^\W_\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"

Search = Callable[[str], list[Hit]]
Guess = Literal["secret", "outdated", "duplicate"]


def review(
    store: Store, name: GraphName, start: int | None, now: int, search: Search, dismissed: bool
) -> Body:
    """Return one page. `start` is the `next` of the page before, and `search` recalls in the graph.

    With `dismissed`, the guesses that were dismissed are listed too, and marked.
    """
    page: Body = {"outdated": [], "secrets": []}
    with store.reading_graph(name) as reader:
        if reader is None:
            return page
        graph, expired, known = reader.graph, set(reader.expired(now)), Dismissals(reader)

    def add(to: str, guess: Body, is_dismissed: bool) -> None:
        if is_dismissed:
            guess["dismissed"] = True
        if (dismissed or not is_dismissed) and guess not in page[to]:
            page[to].append(guess)

    high = graph.next_key if start is None else min(start, graph.next_key)
    low = max(high - limits.REVIEW_FACTS, 0)
    judged, room = 0, limits.REVIEW_BYTES
    for key, fact in _latest_first(store, graph, low, high):
        if key in expired:
            continue
        if kinds := secrets.kinds_in_fact(fact):
            add("secrets", _of_fact(fact) | {"kinds": kinds}, is_no_secret(known, fact, kinds))
        for old, new in () if fact.thread else _outdated(store, graph, fact, search):
            pair = {"fact": old, "newer": new}
            add("outdated", pair, known.has("outdated", [old["id"], new["id"]]))
        judged += not fact.thread or bool(kinds)
        room -= len(fact.text.encode())
        if judged == limits.REVIEW_JUDGED or room <= 0:
            low = key
            break
    return page | ({"next": low} if low else {})


def dismiss(writer: Writer, guess: Guess, ids: Sequence[str], dismissed: bool) -> None:
    """Record that a guess about these facts is wrong, or with `dismissed` false take that back."""
    held = writer.held_ids(ids)
    for id_ in ids:
        if id_ not in held:
            raise FraiseAPIError(400, f"this graph has no fact {id_}; it may have been forgotten")
    if guess != "secret":
        set_dismissed(writer, guess, [held[id_] for id_ in ids], dismissed)
        return
    for key, fact in writer.facts_by_id(ids).items():
        set_dismissed(writer, _secret_kind(secrets.kinds_in_fact(fact)), [key], dismissed)


def is_no_secret(known: Dismissals, fact: Fact, kinds: list[str]) -> bool:
    """Return whether a person has said that what was found in the fact is not a secret."""
    return known.has(_secret_kind(kinds), [fact.id])


def _secret_kind(kinds: list[str]) -> str:
    """Key a dismissal by the kinds found, so that a new kind of secret is still listed."""
    return f"secret: {', '.join(sorted(kinds))}"


def mentions(store: Store, call: Call) -> list[Body]:
    """List the versions that a forget leaves because they name its entity only in their text."""
    wanted = call.filter()
    with store.reading_graph(call.graph) as reader:
        if reader is None or not wanted.entities:
            return []
        graph, gone = reader.graph, {*reader.select(wanted), *reader.expired(call.now)}
    patterns = {name: _whole_words(name) for name in wanted.entities[:_MENTIONED_ENTITIES]}
    found: dict[str, Body] = {name: {"entity": name, "count": 0, "facts": []} for name in patterns}
    for key, fact in _latest_first(store, graph, 0, graph.next_key):
        for name, pattern in patterns.items():
            if key not in gone and name not in fact.entities and pattern.search(fact.text):
                found[name]["count"] += 1
                if found[name]["count"] <= _SHOWN_MENTIONS:
                    found[name]["facts"].append(_of_fact(fact, name))
    return [one for one in found.values() if one["count"]]


def _whole_words(name: str) -> re.Pattern[str]:
    """Match a name, but not inside a word, as "Ann" is in "annual"."""
    words = r"\s+".join(map(re.escape, name.split()))
    return re.compile(f"(?<!{_IN_WORD}){words}(?!{_IN_WORD})", re.IGNORECASE)


def _latest_first(store: Store, graph: Graph, low: int, high: int) -> Iterator[tuple[int, Fact]]:
    while True:
        with store.reading() as sql:
            reader = Reader(sql, graph)
            if not (keys := next(reader.pieces(range(high - 1, low - 1, -1)), None)):
                return
            facts = reader.facts_by_key(keys)
        yield from sorted(facts.items(), reverse=True)
        high = min(facts)


def _outdated(store: Store, graph: Graph, fact: Fact, search: Search) -> list[tuple[Body, Body]]:
    """Search with a plain fact, and return the (older, newer) pairs that this finds."""
    text = fact.text.strip()[:_COMPARED_CHARACTERS]
    hits = [
        hit
        for hit in search(_subject(text))
        if not (hit.thread or (hit.key and fact.key and hit.id != fact.id))
    ]
    wording, said = Wording(text), times.moment(fact.said or 0)
    named = next((hit.newer for hit in hits if hit.id == fact.id), None)
    rivals = [
        (hit, Wording(hit.value[:_COMPARED_CHARACTERS]), times.read_stamp(hit.timestamp))
        for hit in sorted(hits, key=lambda hit: hit.id != named)
        if hit.id == named or not have_different_entities(list(fact.entities), hit.entities)
    ]
    if fact.replaced_by:
        # What a superseded fact outdated is outdated by that fact's current version too.
        olds = [hit for hit, theirs, when in rivals if when < said and _outdates(wording, theirs)]
        heir = _current_version(store, graph, fact) if olds else fact
        return [(_of_hit(old), _of_fact(heir)) for old in olds if old.id != heir.id]
    for hit, theirs, when in rivals:
        if hit.id == named and not _change_different_things(theirs, wording):
            return [(_of_fact(fact), _of_hit(hit))]
        if when > said and _outdates(theirs, wording):
            return [(_of_fact(fact), _of_hit(hit))]
    return []


def _outdates(later: Wording, earlier: Wording) -> bool:
    return later.clearly_outdates(earlier) and not _change_different_things(later, earlier)


def _change_different_things(later: Wording, earlier: Wording) -> bool:
    """Return whether each text gives something up, and the later gives up nothing of the earlier.

    "We left Sentry for Rollbar" is worded like "we left Jenkins for Buildkite", and both hold.
    """
    return bool(later.given_up_terms and earlier.given_up_terms and not later.gives_up(earlier))


def _current_version(store: Store, graph: Graph, fact: Fact) -> Fact:
    with store.reading() as sql:
        reader = Reader(sql, graph)
        while fact.replaced_by and (heirs := reader.facts_by_id([fact.replaced_by])):
            (fact,) = heirs.values()
    return fact


def _subject(text: str) -> str:
    """Return a text's first half to search by, since the part that changes tends to be last."""
    words = text.split()
    if len(words) < _FEWEST_WORDS and not text.isascii():  # A script without spaces.
        return text[: (len(text) + 1) // 2]
    return " ".join(words[: max((len(words) + 1) // 2, _FEWEST_WORDS)])


def _of_fact(fact: Fact, sought: str = secrets.MARKER.strip()) -> Body:
    superseded = {"replaced_by": fact.replaced_by} if fact.replaced_by else {}
    return _shown(fact.id, fact.text, fact.key, times.stamp(fact.said or 0), sought) | superseded


def _of_hit(hit: Hit) -> Body:
    return _shown(hit.id, hit.value, hit.key, hit.timestamp, secrets.MARKER.strip())


def _shown(id_: str | None, text: str, key: str | None, timestamp: str | None, sought: str) -> Body:
    """Mask the secrets, and cut a long text to where it has `sought`, or else to its start."""
    text = secrets.masked(text, key)
    if len(text) > _SHOWN_CHARACTERS:
        text = excerpts.excerpt(text, _SHOWN_CHARACTERS, [sought])
    return {"id": id_, "value": text, "timestamp": timestamp}
