"""Order the facts for a recall that has nothing to search for: by anchors, then newest first."""

import numpy as np
from msgspec.structs import replace

from .._core.facts import Filter, anchor_digests
from .._core.times import read_stamp
from .._index.arrays import Array, best
from .._index.index import Index
from .._index.scope import Scope
from .._language.changes import Wording, have_different_entities
from ..models import Hit
from .query import Link, Query, Ranking

_MAX_COMPARED, _COMPARED_CHARACTERS = 40, 240


def rank(
    query: Query, index: Index, scope: Scope, wanted: Filter, count: int, after: int | None
) -> Ranking:
    """Score a fact 1 for each wanted anchor that it has, less a little for its age.

    Any one anchor is enough, so `scope` must not filter by anchors. `after` is the last row of the
    previous page.
    """
    rows = scope.rows()
    anchors = anchor_digests(wanted.topics, wanted.entities)
    carried: Array = np.ones(index.size, np.int8)
    if anchors:
        carried = np.bincount(index.members(anchors), minlength=index.size)
        rows = rows[carried[rows] > 0]
    # The versions of a fact are ordered by when each became current, because remembering one again
    # moves its `said`.
    said = index.valid_from if wanted.ids else index.said
    if after is not None:
        older = (said[rows] < said[after]) | ((said[rows] == said[after]) & (rows < after))
        rows = rows[(carried[rows] < carried[after]) | ((carried[rows] == carried[after]) & older)]
    rows = best(rows, carried[rows], said, count)
    parts = {
        "anchor" if anchors else "scope": carried[rows],
        "recency": query.age_factor(said[rows]) - 1,
    }
    return Ranking(rows, carried[rows] + parts["recency"], parts)


def links(index: Index, wanted: Filter, row: int) -> list[Link]:
    """Return the wanted anchors that a listed fact has, for `explain`."""
    own = index.anchors_of(np.array([row]))[0]
    own = own[np.isin(own, anchor_digests(wanted.topics, wanted.entities))]
    pairs = zip(own.tolist(), index.degrees(own).tolist(), strict=True)
    return [Link(anchor, 1.0, 1, degree) for anchor, degree in pairs]


def mark_outdated(hits: list[Hit]) -> list[Hit]:
    """Return the hits, with `newer` set on each that a later one clearly outdates.

    A listing has no question to judge by, so this is stricter than `updates.Reranker`.
    """
    plain = [at for at, hit in enumerate(hits) if not (hit.thread or hit.replaced_by)]
    del plain[_MAX_COMPARED:]
    said = {at: read_stamp(hits[at].timestamp) for at in plain}
    wordings = {at: Wording(hits[at].value[:_COMPARED_CHARACTERS]) for at in plain}
    # The facts seen so far, latest first: grouped by their first three words, and separately those
    # that announce that something was given up.
    by_opening: dict[tuple[str, ...], list[int]] = {}
    announcing, marked = list[int](), hits[:]
    for old in sorted(plain, key=said.__getitem__, reverse=True):
        alike = by_opening.setdefault(tuple(wordings[old].words[:3]), [])
        for new in (*alike, *announcing):
            if hits[old].key and hits[new].key:  # Each key has a current value of its own.
                continue
            if have_different_entities(hits[old].entities, hits[new].entities):
                continue
            if said[new] > said[old] and wordings[new].clearly_outdates(wordings[old]):
                marked[old] = replace(hits[old], newer=hits[new].id)
                break
        alike.append(old)
        if wordings[old].given_up_terms:
            announcing.append(old)
    return marked
