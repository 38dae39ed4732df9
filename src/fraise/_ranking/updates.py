"""Tell which hits a later fact may outdate."""

from .._index.arrays import Array
from .._index.index import Index
from .._index.scope import Scope
from .search import Columns, Disk, Ranking, Search

HEAD = 10


def reorder(
    search: Search, ranking: Ranking, pool: Array, measured: Columns
) -> tuple[Ranking, dict[int, int]]:
    return ranking, {}


def in_listing(index: Index, scope: Scope, disk: Disk, rows: Array) -> dict[int, int]:
    return {}
