"""Find the current facts that a new one may have made stale.

A recall always has a best hit, however poor, and its score moves with the ranking's weights and
the graph's size. So a recall only nominates, and closeness is judged on two scales of its own.
"""

import logging

from .._facts import Body, GraphName, Request
from .._fql import Statement, Term, render
from .._search import analyser
from ..client._transport import Transport

_SHOWN = 3
_SHOWN_CHARACTERS = 300
# A long fact is known by its opening, which keeps this cheap beside the write.
_COMPARED_CHARACTERS = 1000
_TIMEOUT_SECONDS = 5
# "The choir meets on Mondays" and "... on Fridays" share two thirds of their words.
_CLOSE_WORDS = 0.5
_CLOSE_MEANING = 0.6

log = logging.getLogger("fraise")


def facts(transport: Transport, graph: GraphName | None, stored: Statement, id: str) -> list[Body]:
    """Closest first. Never raises: the fact is stored, and the caller must be told so."""
    try:
        text = (stored.text or "").strip()[:_COMPARED_CHARACTERS]
        query = render(Statement("recall", explain=True, terms=(Term(text, True),)))
        body = transport.run(Request(query), graph=graph, timeout=_TIMEOUT_SECONDS)
        return _closest(text, id, body["results"]["hits"] if body else [])
    except Exception as error:
        log.warning("similar facts were not looked up: %s", type(error).__name__)
        return []


def _closest(text: str, id: str, hits: list[Body]) -> list[Body]:
    words = _words(text)
    itself = next((hit for hit in hits if hit["id"] == id), {})

    def closeness(hit: Body) -> float:
        shared = _shared(words, _words(hit["value"][:_COMPARED_CHARACTERS]))
        return max(shared / _CLOSE_WORDS, _cosine(hit, itself) / _CLOSE_MEANING)

    judged = [(closeness(hit), hit) for hit in hits if hit is not itself]
    judged.sort(key=lambda pair: -pair[0])
    return [_brief(hit) for close, hit in judged[:_SHOWN] if close >= 1]


def _words(text: str) -> set[int]:
    return set(analyser.query_terms([(text, True)]))


def _shared(ours: set[int], theirs: set[int]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def _cosine(hit: Body, itself: Body) -> float:
    """The new fact matches its own text fully, so dividing by its part cancels the weight.

    It is 0 while the model is off or loading, and between a turn and a fact, whose weights differ.
    """
    whole = _meaning(itself)
    return _meaning(hit) / whole if whole and ("thread" in hit) == ("thread" in itself) else 0


def _meaning(hit: Body) -> float:
    parts = hit.get("contributions", ())
    return float(sum(part["score"] for part in parts if part["source"] == "meaning"))


def _brief(hit: Body) -> Body:
    text = hit["value"]
    cut = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
    return {"id": hit["id"], "value": cut, "timestamp": hit["timestamp"]}
