"""Facts and scores as the API shows them."""

import re

import msgspec
import numpy as np

from .._facts import Body, anchor_digests
from .._search.ranking import Ranking
from .._store.rows import Shown
from .._times import stamp

_CJK = re.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)
_CHARACTERS_A_TOKEN = 4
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


def results(hits: list[Body], budget: int | None, *, listing: bool, more: bool = False) -> Body:
    kept = hits if budget is None else _within(hits, budget, listing)
    shown: Body = {"count": len(kept), "hits": kept}
    if more or len(kept) < len(hits):
        shown["truncated"] = True
    return shown


def contribution(source: str, score: float, rank: int, count: int = 1, **extra: object) -> Body:
    return {"source": source, "score": score, "rank": rank, "count": count, **extra}


def anchor_names(hit: Body) -> dict[int, str]:
    """The hit's anchors, by digest."""
    topics, entities = hit.get("topics", []), hit.get("entities", [])
    return dict(zip(anchor_digests(topics, entities), topics + entities, strict=True))


def contributions(ranking: Ranking, facts: list[Body]) -> list[list[Body]]:
    """The parts of each hit's score. A part's rank is the hit's place by that part alone."""
    lines: list[list[Body]] = [[] for _ in facts]
    for source, part in ranking.parts.items():
        shown = part[: len(facts)]
        ranks = (len(part) - np.sort(part).searchsorted(shown, "right")).tolist()
        for at in shown.nonzero()[0].tolist():
            if source == "graph":
                lines[at] += _gifts(ranking, ranking.rows[at], facts[at], ranks[at])
            else:
                lines[at].append(contribution(source, float(part[at]), ranks[at]))
    return lines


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


def _within(hits: list[Body], budget: int, listing: bool) -> list[Body]:
    kept, left = [], budget
    for shown in hits:
        cost = _tokens(shown["value"])
        # One hit too long for any answer must not hide the rest. A listing stops at it instead,
        # or paging on with after: would pass it over unseen.
        if cost > budget and not listing:
            continue
        if (left := left - cost) < 0:
            break
        kept.append(shown)
    return kept
