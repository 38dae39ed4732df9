"""Find groups of facts that say the same, each with the statement that would merge it.

One pass fingerprints the content words of every fact, and only facts that share a fingerprint are
compared. Each page is read in a snapshot of its own, which is closed before the page is compared.
"""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core import limits, times
from .._core.batching import batched
from .._core.facts import Body, Fact, GraphName
from .._core.strings import plain
from .._fql import Statement, render
from .._index import blocks
from .._index.arrays import Array
from .._language import sameness
from .._language.sameness import Likeness
from .._store import Graph, Reader, Store
from .._store.decisions import Dismissals

_PAGE_KEYS = 2048
_READ_AT_ONCE = 256
# A fact is compared with at most this many others.
_RIVALS = 16
_CLOSE_MEANING = 0.9


class _Candidate(NamedTuple):
    fact: Fact
    reading: sameness.Reading
    # The built-in model's vector for each passage.
    codes: list[bytes]


def duplicates(store: Store, name: GraphName, shown_name: GraphName, dismissed: bool) -> Body:
    """List the groups, roughly the largest first. Each group starts with the fact to keep.

    With `dismissed`, the groups that a person chose to keep apart are listed too, and marked.
    """
    with store.reading_graph(name) as reader:
        if reader is None:
            return {"groups": []}
        known = Dismissals(reader)
    groups: list[Body] = []
    room, truncated = limits.DUPLICATES_BYTES, False
    for candidates, is_cut in _candidates(store, reader.graph):
        for facts in _grouped(candidates):
            if len(groups) == limits.DUPLICATE_GROUPS or room <= 0:
                return {"groups": groups, "truncated": True}
            group = _described(shown_name, facts)
            is_dismissed = known.has("duplicate", [fact["id"] for fact in group["facts"]])
            if is_dismissed and not dismissed:
                continue
            groups.append(group | ({"dismissed": True} if is_dismissed else {}))
            room -= sum(len(fact.text.encode()) for fact in facts)
            truncated |= is_cut
    return {"groups": groups} | ({"truncated": True} if truncated else {})


def _candidates(store: Store, graph: Graph) -> Iterator[tuple[list[_Candidate], bool]]:
    """Yield the facts that share each fingerprint, newest first, and whether any are left out."""
    for buckets in batched(_buckets(_fingerprints(store, graph)), max_size=_READ_AT_ONCE, size=len):
        wanted = [key for keys in buckets for key in keys[: limits.DUPLICATE_FACTS]]
        with store.reading() as sql:
            reader = Reader(sql, graph)
            facts, codes = reader.lasting_facts(wanted), reader.passage_codes(wanted)
        for keys in buckets:
            yield (
                [
                    _Candidate(facts[key], sameness.read(facts[key].text), codes.get(key, []))
                    for key in keys[: limits.DUPLICATE_FACTS]
                    if key in facts
                ],
                len(keys) > limits.DUPLICATE_FACTS,
            )


def _fingerprints(store: Store, graph: Graph) -> Array:
    """Return a table with each fact's key, the time it was said, and its two fingerprints."""
    table = array("q")
    for start in range(0, graph.next_key, _PAGE_KEYS):
        with store.reading() as sql:
            texts = Reader(sql, graph).lasting_texts(
                start, start + _PAGE_KEYS, limits.DUPLICATE_TEXT_BYTES
            )
        for key, said, text in texts:
            table.extend((key, said, *sameness.fingerprints(text)))
    return np.array(table, np.int64).reshape(-1, 4)


def _buckets(table: Array) -> Iterator[list[int]]:
    table = table[np.lexsort((table[:, 0], table[:, 1]))[::-1]]
    for rows in _sharing(table, 2):
        # With so many orders of the same words, only those in the same order are compared.
        is_crowded = len(rows) > _RIVALS and len(np.unique(rows[:, 3])) > _RIVALS
        for some in _sharing(rows, 3) if is_crowded else [rows]:
            yield some[: limits.DUPLICATE_FACTS + 1, 0].tolist()


def _sharing(table: Array, column: int) -> Iterator[Array]:
    """Yield each set of two or more rows that agree in a column, the largest first."""
    order = np.argsort(table[:, column], kind="stable")
    _, starts, sizes = np.unique(table[order, column], return_index=True, return_counts=True)
    for at in np.lexsort((order[starts], -sizes))[: np.count_nonzero(sizes > 1)]:
        yield table[order[starts[at] : starts[at] + sizes[at]]]


def _grouped(candidates: list[_Candidate]) -> list[list[Fact]]:
    """Group each fact with the first that it is like, so that small differences cannot add up."""
    groups: list[tuple[_Candidate, list[Fact]]] = []
    for candidate in candidates:
        for first, facts in groups[-_RIVALS:]:
            if _alike(first, candidate) and _anchors_fit([*facts, candidate.fact]):
                facts.append(candidate.fact)
                break
        else:
            groups.append((candidate, [candidate.fact]))
    return [facts for _, facts in groups if len(facts) > 1]


def _alike(one: _Candidate, other: _Candidate) -> bool:
    # A merge keeps one meta, and a filter on the other would then find nothing.
    if one.fact.meta != other.fact.meta:
        return False
    likeness = sameness.compare(one.reading, other.reading)
    if likeness is Likeness.REWORDED:
        return _cosine(one.codes, other.codes) >= _CLOSE_MEANING
    return likeness is Likeness.SAME


def _cosine(ours: list[bytes], theirs: list[bytes]) -> float:
    """Return the lowest cosine between matching passages, or 0 if a fact is not embedded."""
    if not ours or len(ours) != len(theirs) or not all((*ours, *theirs)):
        return 0
    a, b = (blocks.passage_codes(codes).decode() for codes in (ours, theirs))
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return float(((a * b).sum(axis=1) / lengths).min())


def _anchors_fit(facts: list[Fact]) -> bool:
    topics = {name for fact in facts for name in fact.topics}
    entities = {name for fact in facts for name in fact.entities}
    return max(len(topics), len(entities)) <= limits.ANCHORS


def _described(graph: GraphName, facts: list[Fact]) -> Body:
    # FQL has no escapes, so a text with a line break or a control character cannot be printed.
    kept = next((fact for fact in facts if plain(fact.text) == fact.text), facts[0])
    others = [fact for fact in facts if fact is not kept]
    merge = Statement(
        "remember",
        graph=graph,
        text=kept.text,
        replaces=tuple(fact.id or "" for fact in others),
        # The merged fact would inherit a pin anyway. The clause shows that to the reader.
        pin=any(fact.pinned for fact in facts) or None,
    )
    if kept is not facts[0]:
        # Without `said:`, an older fact that takes over would be dated today.
        latest = max(max(fact.said or 0, fact.valid_from or 0) for fact in facts)
        merge.said = times.moment(latest)
    shown = [
        {"id": fact.id, "value": fact.text, "timestamp": times.stamp(fact.said or 0)}
        for fact in (kept, *others)
    ]
    return {"facts": shown, "merge": render(merge)}
