"""Facts and scores as the API shows them."""

import re
from collections.abc import Iterable

import msgspec
import numpy as np

from .. import _limits
from .._facts import Body, anchor_digests
from .._search.ranking import Ranking
from .._store import Reader
from .._store.rows import Shown
from .._times import stamp
from .call import Call

_CJK = re.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)
_CHARACTERS_A_TOKEN = 4
_TOO_LARGE = (
    f"the hits stop short of the limit of {_limits.ANSWER_BYTES >> 20} MiB for one answer; narrow "
    "the query, go on with a listing by after:, or export the graph"
)
_decode_names = msgspec.msgpack.Decoder().decode


def hit(row: Shown, score: float) -> Body:
    fact_id, said, replaced_by, names, thread, source, meta, text = row
    shown: Body = {"id": fact_id, "value": text.decode(), "timestamp": stamp(said), "score": score}
    topics, entities = _decode_names(names)
    if topics:
        shown["topics"] = topics
    if entities:
        shown["entities"] = entities
    if thread:
        shown["thread"] = thread.decode()
    if source:
        shown["source"] = source.decode()
    if meta:
        shown["meta"] = msgspec.json.decode(meta)
    if replaced_by:
        shown["replaced_by"] = replaced_by
    return shown


def results(hits: list[Body], more: bool) -> Body:
    return {"count": len(hits), "hits": hits} | ({"truncated": True} if more else {})


def fetch(
    call: Call, reader: Reader, keys: list[int], scores: Iterable[float], *, listing: bool
) -> dict[int, Body]:
    """The hits that fit the budget and the limit on an answer, each by its place in `keys`."""
    kept, budget = {}, call.statement.budget
    tokens_left, bytes_left = budget or 0, _limits.ANSWER_BYTES
    for place, (row, score) in enumerate(zip(reader.shown(keys), scores, strict=False)):
        shown = hit(row, score)
        if budget is not None:
            cost = _tokens(shown["value"])
            # One hit too long for any answer must not hide the rest. A listing stops at it instead,
            # or paging on with after: would pass it over unseen.
            if cost > budget and not listing:
                continue
            if (tokens_left := tokens_left - cost) < 0:
                break
        *_, names, _, _, meta, text = row
        if (bytes_left := bytes_left - len(text) - len(names) - len(meta or b"")) < 0:
            call.warnings.append(_TOO_LARGE)
            break
        kept[place] = shown
    return kept


def contribution(source: str, score: float, rank: int, count: int = 1, **extra: object) -> Body:
    return {"source": source, "score": score, "rank": rank, "count": count, **extra}


def anchor_names(hit: Body) -> dict[int, str]:
    """The hit's anchors, by digest."""
    topics, entities = hit.get("topics", []), hit.get("entities", [])
    return dict(zip(anchor_digests(topics, entities), topics + entities, strict=True))


def contributions(ranking: Ranking, facts: dict[int, Body]) -> None:
    """Give each hit the parts of its score. A part's rank is the hit's place by that part alone."""
    for fact in facts.values():
        fact["contributions"] = []
    for source, part in ranking.parts.items():
        ranks = (len(part) - np.sort(part).searchsorted(part, "right")).tolist()
        for at, fact in facts.items():
            if part[at] and source == "graph":
                fact["contributions"] += _gifts(ranking, ranking.rows[at], fact, ranks[at])
            elif part[at]:
                fact["contributions"].append(contribution(source, float(part[at]), ranks[at]))


def _gifts(ranking: Ranking, row: int, fact: Body, rank: int) -> list[Body]:
    """A line for each anchor that lent to the fact, counting the matches that it gathered."""
    sent, names = ranking.transmission, anchor_names(fact)
    assert sent is not None
    own = sent.rows == row
    return [
        contribution(
            "graph",
            gain,
            rank,
            int(sent.seed_counts[anchor]),
            via=names[int(sent.anchors[anchor])],
            degree=int(sent.degrees[anchor]),
        )
        for gain, anchor in zip(sent.gains[own].tolist(), sent.through[own].tolist(), strict=True)
    ]


def _tokens(text: str) -> int:
    wide = 0 if text.isascii() else len(_CJK.findall(text))
    return wide + -((wide - len(text)) // _CHARACTERS_A_TOKEN)
