"""From ranked keys to hits: fetch them, fit them to the budget, and explain their scores."""

import re
from typing import NamedTuple

from .. import _limits
from .._facts import anchor_digests
from .._fql import Statement
from .._ranking.search import Link, Ranking
from .._store import Reader
from ..models import Contribution, Hit
from .call import Call

_CJK = re.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)
_CHARACTERS_A_TOKEN = 4
_TOO_LARGE = (
    f"the hits stop short of the limit of {_limits.ANSWER_BYTES >> 20} MiB for one answer; narrow "
    "the query, go on with a listing by after:, or export the graph"
)


class Fetched(NamedTuple):
    # Each by its place in the ranking.
    hits: dict[int, Hit]
    # Whether the limit on an answer's bytes stopped it.
    overflowed: bool = False


def fetch(reader: Reader, scores: dict[int, float], statement: Statement) -> Fetched:
    """`scores` is by key. It reads one answer's worth at most, and keeps no hit over the budget."""
    hits: dict[int, Hit] = {}
    room = _limits.ANSWER_BYTES
    for place, (hit, size) in enumerate(reader.hits(scores)):
        if statement.budget is not None and _tokens(hit.value) > statement.budget:
            # Such a fact must not hide the other matches. A listing stops at it instead, or
            # paging on with after: would pass it over unseen.
            if statement.searches:
                continue
            break
        if (room := room - size) < 0:
            return Fetched(hits, overflowed=True)
        hits[place] = hit
    return Fetched(hits)


def within_budget(fetched: Fetched, call: Call) -> dict[int, Hit]:
    kept: dict[int, Hit] = {}
    left = call.statement.budget
    for place, hit in fetched.hits.items():
        if left is not None and (left := left - _tokens(hit.value)) < 0:
            return kept
        kept[place] = hit
    if fetched.overflowed:
        call.warnings.append(_TOO_LARGE)
    return kept


def explained(
    hit: Hit, place: int, ranking: Ranking, links: list[Link], statement: Statement
) -> list[Contribution]:
    """A line for each part of its score, or for each anchor that the part came through."""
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


def _tokens(text: str) -> int:
    wide = 0 if text.isascii() else len(_CJK.findall(text))
    return wide + -((wide - len(text)) // _CHARACTERS_A_TOKEN)
