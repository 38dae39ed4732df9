"""Find the current facts that a new one may have made stale.

A search always has a best hit, however poor, and its score moves with the ranking's weights and
the graph's size. So a search only nominates, and closeness is judged on two scales of its own.
"""

import logging

import numpy as np
from msgspec.structs import replace

from .._fql import Statement, Term
from .._index.scope import select
from .._language import analyser
from .._ranking.search import search
from .._store import Reader
from ..models import Hit, Similar
from .cache import Cache, Cached
from .call import Call
from .embeddings import Embeddings
from .recall import read_question

_NOMINATED, _SHOWN = 10, 3
_SHOWN_CHARACTERS = 300
# A long fact is known by its opening, which keeps this cheap beside the write.
_COMPARED_CHARACTERS = 1000
# "The choir meets on Mondays" and "... on Fridays" share two thirds of their words.
_CLOSE_WORDS = 0.5
_CLOSE_MEANING = 0.6

log = logging.getLogger("fraise")


def similar(call: Call, id_: str, cache: Cache, embeddings: Embeddings) -> list[Similar]:
    """Closest first. Never raises: the fact is stored, and the caller must be told so."""
    text = (call.statement.text or "").strip()[:_COMPARED_CHARACTERS]
    asking = replace(
        call, statement=Statement("recall", terms=(Term(text, True),)), vector=None, meta=None
    )

    def nominate(reader: Reader, cached: Cached) -> list[Hit]:
        """Each with its cosine for a score."""
        query = asked.query
        query = query._replace(embedding=None) if embeddings.mismatch(cached.model) else query
        scope = select(cached.index, asked.wanted, reader)
        results = search(query, cached.index, scope, reader, _NOMINATED)
        rows = results.ranking.rows[:_NOMINATED]
        cosines = results.features(rows).get("meaning", np.zeros(len(rows)))
        by_key = dict(zip(cached.index.key[rows].tolist(), cosines.tolist(), strict=True))
        return [hit for hit, _ in reader.hits(by_key) if hit.id != id_]

    try:
        asked = read_question(asking, embeddings)
        with cache.reading(call.graph, call.now) as view:
            nominated = nominate(*view) if view else []
        return _closest(text, nominated)
    except Exception as error:
        log.warning("similar facts were not looked up: %s", type(error).__name__)
        return []


def _closest(text: str, hits: list[Hit]) -> list[Similar]:
    words = analyser.phrase_terms(text)

    def closeness(hit: Hit) -> float:
        theirs = analyser.phrase_terms(hit.value[:_COMPARED_CHARACTERS])
        shared = 2 * len(words & theirs) / (len(words) + len(theirs) or 1)
        return max(shared / _CLOSE_WORDS, hit.score / _CLOSE_MEANING)

    judged = sorted([(closeness(hit), hit) for hit in hits], key=lambda pair: -pair[0])
    return [_shortened(hit) for close, hit in judged[:_SHOWN] if close >= 1]


def _shortened(hit: Hit) -> Similar:
    cut = hit.value[:_SHOWN_CHARACTERS] + "…" * (len(hit.value) > _SHOWN_CHARACTERS)
    return Similar(hit.id, cut, hit.timestamp or "")
