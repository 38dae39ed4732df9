"""Find the current facts that a new one may have made stale.

A recall always has a best hit, however poor, and its score moves with the ranking's weights and
the graph's size. So a recall only nominates, and closeness is judged on two scales of its own.
"""

import logging
from dataclasses import dataclass, field

from .._answers import Recalled, Remembered
from .._facts import GraphName
from .._fql import Built, Statement, Term
from .._language import analyser
from ..client._transport import Transport
from ..models import Hit

_SHOWN = 3
_SHOWN_CHARACTERS = 300
# A long fact is known by its opening, which keeps this cheap beside the write.
_COMPARED_CHARACTERS = 1000
_TIMEOUT_SECONDS = 5
# "The choir meets on Mondays" and "... on Fridays" share two thirds of their words.
_CLOSE_WORDS = 0.5
_CLOSE_MEANING = 0.6

log = logging.getLogger("fraise")


@dataclass
class Similar:
    id: str
    value: str
    timestamp: str


@dataclass
class Stored(Remembered):
    similar: list[Similar] = field(default_factory=list)


def facts(transport: Transport, graph: GraphName | None, new: Statement, id: str) -> list[Similar]:
    """Closest first. Never raises: the fact is stored, and the caller must be told so."""
    try:
        text = (new.text or "").strip()[:_COMPARED_CHARACTERS]
        query = Built(Statement("recall", explain=True, terms=(Term(text, True),)))
        answer = transport.run(query, graph=graph, timeout=_TIMEOUT_SECONDS)
        return _closest(text, id, answer.results.hits if isinstance(answer, Recalled) else [])
    except Exception as error:
        log.warning("similar facts were not looked up: %s", type(error).__name__)
        return []


def _closest(text: str, id: str, hits: list[Hit]) -> list[Similar]:
    words = analyser.phrase_terms(text)
    itself = next((hit for hit in hits if hit.id == id), Hit(text, 0))

    def closeness(hit: Hit) -> float:
        shared = _shared(words, analyser.phrase_terms(hit.value[:_COMPARED_CHARACTERS]))
        return max(shared / _CLOSE_WORDS, _cosine(hit, itself) / _CLOSE_MEANING)

    judged = [(closeness(hit), hit) for hit in hits if hit is not itself]
    judged.sort(key=lambda pair: -pair[0])
    return [_brief(hit) for close, hit in judged[:_SHOWN] if close >= 1]


def _shared(ours: set[int], theirs: set[int]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def _cosine(hit: Hit, itself: Hit) -> float:
    """The new fact matches its own text fully, so dividing by its part cancels the weight.

    It is 0 while the model is off or loading, and between a turn and a fact, whose weights differ.
    """
    whole = _meaning(itself)
    return _meaning(hit) / whole if whole and bool(hit.thread) == bool(itself.thread) else 0


def _meaning(hit: Hit) -> float:
    return sum(part.score for part in hit.contributions if part.source == "meaning")


def _brief(hit: Hit) -> Similar:
    cut = hit.value[:_SHOWN_CHARACTERS] + "…" * (len(hit.value) > _SHOWN_CHARACTERS)
    return Similar(hit.id, cut, hit.timestamp or "")
