"""A recall with nothing to search for lists facts: those with most of its anchors, newest first."""

from dataclasses import replace

import numpy as np

from .._facts import Filter, anchor_digests
from .._index.arrays import Array, best
from .._index.index import Index
from .._index.scope import Scope
from .._language.changes import Wording, filed_apart
from .._times import read_stamp
from ..models import Hit
from .query import Link, Query, Ranking

_COMPARED, _COMPARED_CHARACTERS = 40, 240


def rank(
    query: Query, index: Index, scope: Scope, wanted: Filter, count: int, after: int | None
) -> Ranking:
    """A fact scores 1 for each named anchor that it carries, less a little for its age.

    Any one anchor is enough, so `scope` must not apply them. `after` is the row to go on from.
    """
    rows = scope.rows()
    anchors = anchor_digests(wanted.topics, wanted.entities)
    carried: Array = np.ones(index.size, np.int8)
    if anchors:
        carried = np.bincount(index.members(anchors), minlength=index.size)
        rows = rows[carried[rows] > 0]
    # Versions go by when each became current: remembering one again may make it look newer.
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
    """The named anchors that a listed fact carries."""
    own = index.anchors_of(np.array([row]))[0]
    own = own[np.isin(own, anchor_digests(wanted.topics, wanted.entities))]
    pairs = zip(own.tolist(), index.degrees(own).tolist(), strict=True)
    return [Link(anchor, 1.0, 1, degree) for anchor, degree in pairs]


def mark_outdated(hits: list[Hit]) -> list[Hit]:
    """With no question to go by, a fact names only a later one that plainly outdates it."""
    plain = [at for at, hit in enumerate(hits) if not (hit.thread or hit.replaced_by)][:_COMPARED]
    said = {at: read_stamp(hits[at].timestamp) for at in plain}
    wordings = {at: Wording(hits[at].value[:_COMPARED_CHARACTERS]) for at in plain}
    # The later facts so far, the latest first: by their first words, and those that tell of change.
    by_opening: dict[tuple[str, ...], list[int]] = {}
    news, named = list[int](), hits[:]
    for old in sorted(plain, key=said.__getitem__, reverse=True):
        alike = by_opening.setdefault(tuple(wordings[old].words[:3]), [])
        for new in (*alike, *news):
            if said[new] <= said[old] or filed_apart(hits[old].entities, hits[new].entities):
                continue
            if wordings[new].plainly_outdates(wordings[old]):
                named[old] = replace(hits[old], newer=hits[new].id)
                break
        alike.append(old)
        news += [old] * bool(wordings[old].left_behind)
    return named
