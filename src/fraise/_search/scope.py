"""Which rows a query's scope lets through, and listings of them."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .arrays import Array, best, mask_of
from .index import Index
from .view import View


class Scope(NamedTuple):
    """A query's filters in the index's terms: digests, rows and instants."""

    topics: list[int]
    entities: list[int]
    rows: list[int] | None = None
    thread: int | None = None
    source: int | None = None
    since: int | None = None
    until: int | None = None


def allowed(index: Index, view: View, scope: Scope) -> Array | None:
    """A mask of the rows in scope, or None for all. Anchors are OR within a kind, AND across."""
    size = index.size
    masks = [index.filed_under(kind) for kind in (scope.topics, scope.entities) if kind]
    if scope.rows is not None:
        masks.append(mask_of(size, scope.rows))
    if scope.thread is not None:
        masks.append(index.thread[:size] == scope.thread)
    if scope.source is not None:
        masks.append(index.source[:size] == scope.source)
    if scope.since is not None:
        masks.append(index.said[:size] >= scope.since)
    if scope.until is not None:
        masks.append(index.said[:size] < scope.until)
    if view.mask is not None:
        masks.append(view.mask)
    return reduce(np.logical_and, masks) if masks else None


def within(index: Index, scope: Scope) -> Array | None:
    """Distinct rows that include all those in scope, if one anchor's list gives them for free."""
    for kind in (scope.entities, scope.topics):
        if len(kind) == 1:
            return index.members(kind)
    return None


def rows_in(index: Index, mask: Array | None) -> Array:
    return np.arange(index.size) if mask is None else mask.nonzero()[0]


def listing(index: Index, view: View, scope: Scope, count: int, after: int | None) -> Array:
    """The rows with the most of the named anchors first, then the newest.

    Unlike a filter, a listing takes the union of its anchors. `after` is the row to continue from.
    """
    mask = allowed(index, view, scope._replace(topics=[], entities=[]))
    if anchors := scope.topics + scope.entities:
        carried = np.bincount(index.members(anchors), minlength=index.size)
        rows = (carried > 0 if mask is None else mask & (carried > 0)).nonzero()[0]
    else:
        carried, rows = np.zeros(index.size, np.int8), rows_in(index, mask)
    said = listed_by(index, scope)
    if after is not None:
        older = (said[rows] < said[after]) | ((said[rows] == said[after]) & (rows < after))
        rows = rows[(carried[rows] < carried[after]) | ((carried[rows] == carried[after]) & older)]
    return best(rows, carried[rows], said, count)


def listed_by(index: Index, scope: Scope) -> Array:
    """Versions go by when each became current: remembering one again may make it look newer."""
    return index.said if scope.rows is None else index.valid_from
