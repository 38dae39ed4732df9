"""Find the facts that a new one may have made stale, and the turns that repeat an erased one.

A search always has a best hit, however poor, and scores vary with the graph. So the search only
supplies candidates, which are then judged by their shared words and their cosine.
"""

import logging
from contextlib import suppress

import numpy as np

from .._language import analyser, questions
from ..errors import FraiseAPIError
from ..models import Hit, Similar, Turn
from .cache import Cache
from .call import Call
from .embeddings import Embeddings
from .recall import read_question, recall, search_view

_CANDIDATES, _SHOWN = 10, 3
_SHOWN_CHARACTERS = 300
# A long fact is known by its opening, which keeps this cheap beside the write.
_COMPARED_CHARACTERS = 1000
# "The choir meets on Mondays" and "... on Fridays" share two thirds of their words.
_CLOSE_WORDS = 0.5
_CLOSE_MEANING = 0.6
# How many matches are checked for repeating a fact, and the share of its words that they need.
_ECHOES, _ECHO_SHARE = 50, 0.8

log = logging.getLogger("fraise")


def similar(call: Call, id_: str, cache: Cache, embeddings: Embeddings) -> list[Similar]:
    """Return the facts closest to a new one. This never raises, since the write is done."""
    text = (call.statement.text or "").strip()[:_COMPARED_CHARACTERS]
    try:
        question = read_question(call.searching(text), embeddings)
        with cache.reading(call.graph, call.now) as view:
            if view is None:
                return []
            results = search_view(question, view, embeddings, _CANDIDATES)
            rows = results.ranking.rows[:_CANDIDATES]
            cosines = results.features(rows).get("meaning", np.zeros(len(rows)))
            keys = view.cached.index.key[rows].tolist()
            hits = [
                hit for hit, _ in view.reader.hits(dict(zip(keys, cosines.tolist(), strict=True)))
            ]
        return _closest(text, [hit for hit in hits if hit.id != id_])
    except Exception as error:
        log.warning("similar facts were not looked up: %s", type(error).__name__)
        return []


def echoes(call: Call, texts: list[str], cache: Cache, embeddings: Embeddings) -> list[str]:
    """Return the ids of the turns that say one of these texts, alone or as the reply to a turn."""
    ids: list[str] = []
    for text in (text[:_COMPARED_CHARACTERS] for text in texts):
        if len(words := questions.subject_terms(text)) < 2:
            continue
        # The erasure is done, so a failure here must not make it look undone.
        with suppress(FraiseAPIError):
            found = recall(call.searching(text, top=_ECHOES, around=1), cache, embeddings, False)
            for hit in found.hits if found else ():
                turns: list[Hit | Turn] = [*hit.before, hit, *hit.after] if hit.thread else []
                said = [words & analyser.phrase_terms(turn.value) for turn in turns]
                for turn, own, before in zip(turns, said, [set(), *said], strict=False):
                    has_all = len(own) >= _ECHO_SHARE * len(words)
                    completes = len(before) < _ECHO_SHARE * len(words) <= len(own | before)
                    if has_all or completes:
                        ids.append(turn.id)
    return list(dict.fromkeys(ids))


def _closest(text: str, hits: list[Hit]) -> list[Similar]:
    """Keep the hits that are close in words or in meaning. A hit's score is its cosine."""
    words = analyser.phrase_terms(text)

    def closeness(hit: Hit) -> float:
        theirs = analyser.phrase_terms(hit.value[:_COMPARED_CHARACTERS])
        shared = 2 * len(words & theirs) / (len(words) + len(theirs) or 1)
        return max(shared / _CLOSE_WORDS, hit.score / _CLOSE_MEANING)

    judged = sorted([(closeness(hit), hit) for hit in hits], key=lambda pair: -pair[0])
    return [_shortened(hit) for close, hit in judged[:_SHOWN] if close >= 1]


def _shortened(hit: Hit) -> Similar:
    cut = hit.value[:_SHOWN_CHARACTERS] + ("…" if len(hit.value) > _SHOWN_CHARACTERS else "")
    return Similar(hit.id, cut, hit.timestamp or "")
