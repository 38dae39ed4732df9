"""Turn ranked rows into hits: fetch them with their neighbours, explain them and trim them."""

from collections.abc import Iterable, Iterator
from itertools import product

from msgspec.structs import replace

from .._core import limits
from .._core.facts import GraphName, anchor_digests
from .._fql import Statement
from .._index.arrays import Array
from .._index.index import Index
from .._language.excerpts import tokens
from .._ranking import conversation
from .._ranking.query import Link, Ranking
from .._store import Reader
from ..models import Contribution, Hit, Turn
from .call import Call

_TOO_LARGE = (
    f"the hits stop short of the limit of {limits.ANSWER_BYTES >> 20} MiB for one answer; narrow "
    "the query, go on with a listing by after:, or export the graph"
)


class Fetcher:
    """Reads facts from one graph, up to that graph's share of the limit on an answer's bytes."""

    def __init__(self, reader: Reader, call: Call) -> None:
        self._reader, self._statement = reader, call.statement
        self._room = limits.ANSWER_BYTES // len(call.graphs)

    @property
    def warnings(self) -> list[str]:
        return [_TOO_LARGE] if self._room < 0 else []

    def hits(self, keys: Array, scores: Array) -> dict[int, Hit]:
        """Return the hits by their places in `keys`, without any that alone exceeds the budget."""
        hits: dict[int, Hit] = {}
        budget = self._statement.budget
        scores_by_key = dict(zip(keys.tolist(), scores.tolist(), strict=False))
        for place, hit in enumerate(self.read(scores_by_key)):
            if budget is None or tokens(hit.value) <= budget:
                hits[place] = hit
            # A search skips such a fact, so that it cannot hide the other matches. A listing stops
            # at it, or else the next page would start beyond it.
            elif not self._statement.searches:
                break
            else:
                self._room += len(hit.value)
        return hits

    def with_neighbours(
        self, hits: dict[int, Hit], rows: Array, index: Index, visible: Array | None, count: int
    ) -> dict[int, Hit]:
        """Add up to `count` turns on each side of each hit. `hits` are by place in `rows`."""
        threads = conversation.threads_of(index, visible, rows)
        sides = {
            place: [
                index.key.take(side).tolist()
                for side in conversation.around(index, threads[index.thread[row]], row, count)
            ]
            for place, row in enumerate(rows.tolist())
            if place in hits and hits[place].thread
        }
        sent = [key for both in sides.values() for side in both for key in side]
        wanted = dict.fromkeys(sent, 0.0)
        turns = dict(zip(wanted, map(_as_turn, self.read(wanted)), strict=False))
        # Hits may share a neighbour, which is read once but sent with each.
        self._room += sum(len(turn.value) for turn in turns.values())
        self._room -= sum(len(turns[key].value) for key in sent if key in turns)
        if self._room < 0:
            return hits
        for place, both in sides.items():
            before, after = ([turns[key] for key in side] for side in both)
            hits[place] = replace(hits[place], before=before, after=after)
        return hits

    def read(self, scores: dict[int, float]) -> Iterator[Hit]:
        """Yield a hit for each key, until the limit on bytes is reached."""
        for hit, size in self._reader.hits(scores):
            self._room -= size
            if self._room < 0:
                return
            yield hit


def in_graph(hit: Hit, graph: GraphName | None) -> Hit:
    """Label a hit and its neighbours with their graph."""
    before, after = (
        side and [replace(turn, graph=graph) for turn in side] for side in (hit.before, hit.after)
    )
    return replace(hit, graph=graph, before=before, after=after)


def within_budget(hits: Iterable[Hit], budget: int) -> tuple[list[Hit], bool]:
    """Return the first hits that fit, with their nearest neighbours, and whether all fitted."""
    kept, is_whole = list[Hit](), True
    for hit in hits:
        if (budget := budget - tokens(hit.value)) < 0:
            return kept, False
        sides, counts = (hit.before[::-1], hit.after), [0, 0]
        # A side ends at a turn that is too long, since the next one would not follow on.
        for distance, side in product(range(max(map(len, sides))), (0, 1)):
            is_next = counts[side] == distance < len(sides[side])
            if is_next and (size := tokens(sides[side][distance].value)) <= budget:
                budget, counts[side] = budget - size, distance + 1
        if counts != list(map(len, sides)):
            is_whole = False
            hit = replace(hit, before=sides[0][: counts[0]][::-1], after=sides[1][: counts[1]])
        kept.append(hit)
    return kept, is_whole


def _as_turn(hit: Hit) -> Turn:
    return Turn(*[getattr(hit, name) for name in Turn.__struct_fields__])


def explained(
    hit: Hit, place: int, ranking: Ranking, links: list[Link], statement: Statement
) -> list[Contribution]:
    """Return a line for each part of a hit's score, or for each anchor that a part came through."""
    names = dict(
        zip(anchor_digests(hit.topics, hit.entities), hit.topics + hit.entities, strict=True)
    )
    lines = []
    for source, part in ranking.parts.items():
        # In a search, a line's rank is the hit's place by that part alone.
        rank = int((part > part[place]).sum()) if statement.searches else place
        if source in ("graph", "anchor"):
            lines += [
                Contribution(
                    source, link.score, rank, link.matches, names[link.anchor], link.degree
                )
                for link in links
            ]
        elif part[place]:
            lines.append(Contribution(source, float(part[place]), rank, 1))
    return lines
