"""Facets: counts of what a set of facts is filed under."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .index import Index


class Facet(NamedTuple):
    """A topic, entity or thread, with its count of facts and one row that can tell its name."""

    digest: int
    facts: int
    row: int


def anchors(index: Index, rows: Array, kind: int, top: int) -> list[Facet]:
    digests, counts = index.anchors_of(rows)
    of_kind = digests & 1 == kind
    return _most_used(digests[of_kind], np.repeat(rows, counts)[of_kind], top)


def threads(index: Index, rows: Array, top: int) -> list[Facet]:
    turns = rows[index.thread[rows] != 0]
    return _most_used(index.thread[turns], turns, top)


def _most_used(digests: Array, rows: Array, top: int) -> list[Facet]:
    """Most used first, and of equals the one in use longest."""
    values, first, counts = np.unique(digests, return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))[:top]
    columns = values[order].tolist(), counts[order].tolist(), rows[first[order]].tolist()
    return [Facet(*fields) for fields in zip(*columns, strict=True)]
