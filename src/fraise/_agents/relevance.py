"""Choose the few hits that clearly bear on a prompt, which are often none.

A search has a best hit for almost any prompt, and its score says little across graphs and lengths.
The model's cosine says more, so that is what decides. benchmarks/recall/hooks.py measures it.
"""

from collections.abc import Callable

from .._language import questions
from .._ranking import weights
from ..models import Hit

MOST = 8
# "Yes, go ahead" and "try again" ask nothing of a memory.
_LEAST_TERMS = 2
# One hit must be this near to the prompt in meaning, or have this much of its tokens, as with a
# name or an identifier. Then others need only be near enough, and score near the best.
_ON_TOPIC, _NAMED, _NEAR, _SCORE_SHARE = 0.39, 0.62, 0.25, 0.6
# For a fact that the model has not read: its score by words, and how many it must share.
_BY_WORDS, _SHARED_TERMS = 0.4, 2


def is_worth_asking(prompt: str) -> bool:
    return len(questions.subject_terms(prompt)) >= _LEAST_TERMS


def bearing(prompt: str, hits: list[Hit], is_new: Callable[[Hit], bool]) -> list[Hit]:
    """`hits` are explained, and best first. Those that are not new still set the standard."""
    terms = questions.subject_terms(prompt)

    def is_near(hit: Hit, cosine: float) -> bool:
        if meaning := _feature(hit, "meaning"):
            return meaning >= cosine or _feature(hit, "tokens") >= _NAMED
        if hit.score < _BY_WORDS:
            return False
        return len(terms & questions.subject_terms(hit.value[:4000])) >= _SHARED_TERMS

    strong = [hit for hit in hits if hit.score >= _SCORE_SHARE * hits[0].score]
    if not any(is_near(hit, _ON_TOPIC) for hit in strong):
        return []
    chosen = [hit for hit in strong if is_near(hit, _NEAR)]
    chosen = [hit for hit in chosen if is_new(hit)][:MOST]
    # A fact that may be outdated never goes alone.
    wanted = {hit.id for hit in chosen} | {hit.newer for hit in chosen}
    return [hit for hit in hits if hit.id in wanted]


def _feature(hit: Hit, name: str) -> float:
    weight = (weights.TURN if hit.thread else weights.PLAIN)[name]
    return sum(part.score for part in hit.contributions if part.source == name) / weight
