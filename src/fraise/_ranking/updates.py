"""Mark the hits that a later fact may outdate, and rank a likely update first.

A question is usually worded like the old fact, so the old fact outranks its update. Nothing tells
an update for certain from a similar fact that is also true. So this step only sets a hit's `newer`
and changes the order, and never hides a hit.
"""

import math
import re
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from .._index.arrays import Array, best, values_of
from .._index.blocks import LENGTH_BY_SHAPE
from .._index.postings import CODE_BITS
from .._language import changes, excerpts, questions
from .._language.changes import Wording, dice
from ..models import Contribution, Hit
from .query import Columns, Ranking, Search

# Only this many hits are compared, whatever `top` is, so that their order does not depend on it.
RERANK_DEPTH = 10

# The weights of a logistic regression on `Reranker.signals`: one set for when both facts have an
# embedding, and one for when they do not. `python -m benchmarks.recall.changes --fit` prints them.
BY_MEANING = {
    "bias": -13.3,
    "small graph": -4.7,
    "query coverage": 7.8,
    "relative score": 3.4,
    "rare word": 5.6,
    "mentions change": 0.6,
    "changes a shared value": 2.0,
    "restated": 2.1,
    "contrast": -11.5,
    "similarity": 2.2,
    "similarity margin": 4.6,
}
BY_WORDS = {
    "bias": -14.4,
    "small graph": -2.9,
    "query coverage": 3.5,
    "relative score": 2.4,
    "rare word": 12.0,
    "mentions change": 1.1,
    "changes a shared value": 0.5,
    "restated": 2.6,
    "contrast": -9.6,
    "similarity": 6.9,
}
# The log-odds from which the later fact is marked as `newer`, and from which it ranks first.
MARK_THRESHOLD, PROMOTE_THRESHOLD = -2.5, 0.5
# Words alone mislead more often, so this is subtracted from their log-odds.
_WORDS_PENALTY = 0.5

# An update is sought only for a hit that answers the question. Such a hit covers this share of the
# query's words or tokens, and has this share of the best score.
_MIN_COVERAGE, _MIN_RELATIVE_SCORE = 0.45, 0.7
# How many such hits are checked, and against how many later ones each.
_MAX_OLD, _MAX_NEW = 3, 3
# Below the first cosine, two facts are unrelated. From the second on, they say similar things.
_UNLIKE, _ALIKE = 0.3, 0.6
# A follow-up is a later fact that shares a rare word with the best hit. These are how many are
# read, the most facts that a rare word may have, and the longest hit for which any are sought.
_MAX_FOLLOW_UPS, _RARE_WORD_FACTS, _SHORT_WORDS = 3, 20, 24
# A word that at most this many facts have is taken for a name or a value. The second limit applies
# to a word that a fact says was given up.
_VALUE_FACTS, _GIVEN_UP_FACTS = 3, 6
# A query of at most this many words is a keyword look-up rather than a question.
_FEW_WORDS = 3
# A fact longer than this is compared by the passage that best matches the query.
_PASSAGE_CHARACTERS = 240
# A later turn with a different number must have this share of the earlier turn's score.
_TURN_SCORE_SHARE = 0.68
# An accepted decision may be worded quite unlike the one that it replaced, so it needs only this
# share of that one's score.
_IN_FORCE_SHARE, _ASKS_WHY_NOT = 0.15, r"\b(?:reject|supersed|deprecat|consider|why not)"
_JUST_ABOVE = 1 + 1e-6

Signals = dict[str, float]


class Reranker:
    """Compares the first hits of a search with each other. Use it only under the graph's lock.

    Its methods take `old` and `new` as indices into `_rows`: the first hits, then the follow-ups.
    """

    def __init__(
        self, search: Search, ranking: Ranking, top: int, pool: Array, measured: Columns
    ) -> None:
        self._search = search
        rows, scores = ranking.rows[:RERANK_DEPTH], ranking.scores[:RERANK_DEPTH]
        self._matched = len(rows)
        self._coverage: list[float] = self._query_coverage(rows, pool, measured).tolist()
        self._scores: list[float] = scores.tolist()
        self._olds = [
            at
            for at, score in enumerate(self._scores)
            if score >= _MIN_RELATIVE_SCORE * self._scores[0]
            and self._coverage[at] >= _MIN_COVERAGE
        ][:_MAX_OLD]
        if self._olds and questions.asks_what_happened(search.query.wording):
            # A question about a past event is not affected by later turns.
            self._olds = [old for old in self._olds if not search.index.thread[rows[old]]]
        follow_ups = _follow_ups(search, rows.item(0)) if 0 in self._olds else []
        self._rows: list[int] = list(dict.fromkeys([*rows.tolist(), *follow_ups]))
        self._follow_ups = list(map(self._rows.index, follow_ups))
        count = max(top, RERANK_DEPTH) if self._olds else top
        # The rows to fetch: `top` hits, and any others that may be promoted. A follow-up that did
        # not match the query has a score of 0.
        self.ranking = Ranking(ranking.rows[:count], ranking.scores[:count], ranking.parts)
        if further := [row for row in follow_ups if row not in self.ranking.rows]:
            scores = np.append(self.ranking.scores, np.zeros(len(further)))
            self.ranking = Ranking(np.append(self.ranking.rows, further), scores, ranking.parts)

    @property
    def is_weak(self) -> bool:
        """Whether no hit covers much of the query."""
        return max(self._coverage, default=0) < _MIN_COVERAGE

    def reorder(self, hits: dict[int, Hit]) -> list[Hit]:
        """Return the hits in their final order. `hits` maps an index in `ranking` to its hit."""
        if not self._olds:
            return list(hits.values())
        query, places = self._search.query, self.ranking.rows.tolist()
        place_of = list(map(places.index, self._rows))
        self._hits = {at: hits[place] for at, place in enumerate(place_of) if place in hits}
        self._wordings: dict[int, Wording] = {}
        lifts = []
        for old in [old for old in self._olds if old in self._hits]:
            if (accepted := self._accepted_decision(old)) is not None:
                lifts.append((place_of[old], place_of[accepted], _JUST_ABOVE))
            judged = [(self._update_odds(old, new), new) for new in self._later_hits(old)]
            judged.sort(reverse=True)
            if not judged or judged[0][0] < MARK_THRESHOLD:
                continue
            hits[place_of[old]] = replace(self._hits[old], newer=self._hits[judged[0][1]].id)
            # Among turns, it is unknown which later number is current, so all of them are promoted.
            for odds, new in judged if self._hits[old].thread else judged[:1]:
                if odds >= PROMOTE_THRESHOLD and not self._looks_back:
                    lifts.append((place_of[old], place_of[new], _JUST_ABOVE))
                elif new == judged[0][1] and new >= self._matched:
                    # The update did not match the query, so it goes just below the old hit.
                    lifts.append((place_of[old], place_of[new], 1 / _JUST_ABOVE))
        return _apply_lifts(hits, lifts, query.explain)

    def signals(self, old: int, new: int) -> Signals:
        """Measure the features of the logistic regression that tells if `new` updates `old`."""
        earlier, later = self._wording(old), self._wording(new)
        asked = self._question.terms
        shared = {term: self._facts_with(term) for term in earlier.terms & later.terms}
        shares_value = any(shared[term] <= _VALUE_FACTS for term in shared.keys() - asked)
        restated = dice(earlier.word_pairs, later.word_pairs)
        found = {
            "bias": 1.0,
            # In a small graph, every word is rare and every fact stands out.
            "small graph": self._search.scope.facts**-0.5,
            "query coverage": self._coverage[old],
            "relative score": self._hits[old].score / self._scores[0],
            "rare word": 1 / min(shared.values(), default=math.inf),
            "mentions change": later.mentions_change,
            "changes a shared value": later.mentions_change and shares_value,
            "restated": restated,
            # "The Android app is in Kotlin" restates "the iOS app is in Swift", but of another app.
            "contrast": 0 if later.terms >= earlier.terms & asked else restated,
        }
        if math.isnan(cosine := self._cosines[old][new]):
            return found | {"similarity": dice(earlier.terms, later.terms)}
        others = self._cosines[old].copy()
        others[old] = others[new] = _UNLIKE
        # `max` skips NaNs if its first argument is a number.
        return found | {"similarity": cosine, "similarity margin": cosine - max(_UNLIKE, *others)}

    def _accepted_decision(self, old: int) -> int | None:
        """If the hit is a rejected or superseded decision, return the best accepted one."""
        if changes.is_in_force(self._hits[old].value) is not False or self._looks_back:
            return None
        if re.search(_ASKS_WHY_NOT, self._question.text.lower()):
            return None
        least = _IN_FORCE_SHARE * self._hits[old].score
        rivals = (at for at, hit in self._hits.items() if hit.score >= least)
        return next((at for at in rivals if changes.is_in_force(self._hits[at].value)), None)

    def _update_odds(self, old: int, new: int) -> float:
        """Return the log-odds that `new` updates `old`, or -inf if a rule excludes it."""
        earlier, later = self._hits[old], self._hits[new]
        if changes.is_in_force(later.value) is False or (earlier.key and later.key):
            return -math.inf
        if self._cosines[old][new] < _UNLIKE and not self._gives_up_value(old, new):
            return -math.inf
        is_other_subject = changes.have_different_entities(earlier.entities, later.entities)
        if is_other_subject and not self._wording(new).mentions_change:
            return -math.inf
        if not (earlier.thread or later.thread):
            return self._fitted_odds(old, new)
        # Conversations repeat themselves, so a later turn must have the same speaker, and must give
        # a different number or mention a change.
        speakers = {changes.speaker(hit.value) for hit in (earlier, later) if hit.thread}
        if len(speakers) > 1:
            return -math.inf
        figures, told = self._wording(old).numbers - self._question.numbers, self._wording(new)
        other_figure = figures and told.numbers - figures - self._question.numbers
        odds = self._fitted_odds(old, new) if other_figure or told.mentions_change else -math.inf
        is_close = (
            old == 0 and new < self._matched and later.score >= _TURN_SCORE_SHARE * earlier.score
        )
        if other_figure and is_close and questions.asks_figure(self._question.text):
            return max(odds, PROMOTE_THRESHOLD)
        return odds

    def _fitted_odds(self, old: int, new: int) -> float:
        """Return the regression's log-odds, adjusted where the wording leaves no doubt."""
        earlier, later = self._wording(old), self._wording(new)
        is_alike = self._cosines[old][new] >= _ALIKE or len(earlier.terms & later.terms) > 1
        # Otherwise the later fact only says something else about the same subject.
        if not (is_alike or later.mentions_change):
            return -math.inf
        odds = _log_odds(self.signals(old, new))
        odds = max(odds, PROMOTE_THRESHOLD) if self._gives_up_value(old, new) else odds
        # A name or a few keywords do not say which of a subject's facts is wanted.
        is_look_up = (
            len(self._question.text.split()) <= _FEW_WORDS and self._question.text.isascii()
        )
        return min(odds, 0) if is_look_up and not later.clearly_outdates(earlier) else odds

    def _gives_up_value(self, old: int, new: int) -> bool:
        """Return whether `new` says that a rare word of `old` was given up."""
        given_up = self._wording(new).gives_up(self._wording(old)) - self._question.terms
        return any(self._facts_with(term) <= _GIVEN_UP_FACTS for term in given_up)

    def _query_coverage(self, rows: Array, pool: Array, measured: Columns) -> Array:
        """Return the share of the query's tokens, or else of its words, that each row matches."""
        search = self._search
        if search.bm25 is None or not len(rows):
            return np.zeros(len(rows))
        if "tokens" in measured and search.index.model.counts(rows).all():
            return values_of(pool, measured["tokens"], rows)
        words, statistics = search.terms.words, search.statistics
        idfs = np.array([statistics.idf(statistics.frequencies.get(term, 0)) for term in words])
        asked = (search.bm25.has(search.by_word(pool), words) * idfs).sum(axis=1)
        return values_of(pool, asked / idfs.sum(), rows)

    def _later_hits(self, old: int) -> list[int]:
        """Return the later hits to compare with `old`: the most similar, and any follow-ups."""
        if old not in self._times:
            return []
        said, thread, place = self._times[old]
        later = [
            at
            for at, then in self._times.items()
            if then[0] > said or (then[:2] == (said, thread) and then[2] > place)
        ]
        cosines = self._cosines[old] if later else []
        nearest = sorted(later, key=lambda at: 0 if math.isnan(cosines[at]) else -cosines[at])
        del nearest[_MAX_NEW:]
        follow_ups = self._follow_ups if old == 0 else []
        return nearest + [at for at in follow_ups if at in later and at not in nearest]

    def _wording(self, at: int) -> Wording:
        if at not in self._wordings:
            text = self._hits[at].value
            if len(text) > _PASSAGE_CHARACTERS:
                text = excerpts.excerpt(text, _PASSAGE_CHARACTERS, self._stems)
            self._wordings[at] = Wording(text)
        return self._wordings[at]

    def _facts_with(self, term: int) -> int:
        """Return the term's document frequency, counting at least the two facts being compared."""
        return max(self._search.frequency(term), 2)

    @cached_property
    def _times(self) -> dict[int, tuple[int, int, int]]:
        """The time, thread and position of each hit that is a current fact."""
        index = self._search.index
        return {
            at: (index.said.item(row), index.thread.item(row), index.place.item(row))
            for at, row in enumerate(self._rows)
            if at in self._hits and index.current.item(row)
        }

    @cached_property
    def _cosines(self) -> list[list[float]]:
        search, count = self._search, len(self._rows)
        if search.query.embedding is None:
            return [[math.nan] * count] * count
        return list(search.index.model.cosines(np.array(self._rows), search.query_vector).tolist())

    @cached_property
    def _question(self) -> Wording:
        return Wording(self._search.query.wording)

    @cached_property
    def _stems(self) -> list[str]:
        return excerpts.stems(self._search.query.subject)

    @cached_property
    def _looks_back(self) -> bool:
        return self._search.query.is_dated_back or questions.looks_back(self._question.text)


def _log_odds(signals: Signals) -> float:
    if "similarity margin" in signals:
        return sum(BY_MEANING[name] * value for name, value in signals.items())
    return sum(BY_WORDS[name] * value for name, value in signals.items()) - _WORDS_PENALTY


def _follow_ups(search: Search, row: int) -> list[int]:
    """Return later facts that share a rare word with this row.

    An update may not match the query at all: "we left Jenkins" has no word of "what runs our CI?".
    """
    index, scope = search.index, search.scope
    if LENGTH_BY_SHAPE[index.shape[row]] > _SHORT_WORDS:
        return []
    rarity: dict[int, float] = {}
    [terms] = search.disk.terms([index.key.item(row)]).values()
    for term in sorted(set(terms).difference(search.terms.words)):
        entries = index.postings.of(term)
        if len(entries) > 1 and (facts := scope.frequency(entries)) <= _RARE_WORD_FACTS:
            for other in (entries >> CODE_BITS).tolist():
                rarity[other] = rarity.get(other, 0) + 1 / max(facts, 1)
    if not rarity:
        return []
    rows = np.array(list(rarity), np.int64)
    is_later = (index.said[rows] > index.said[row]) & index.current[rows]
    is_later &= True if scope.allowed is None else scope.allowed[rows]
    rarities = np.array(list(rarity.values()))
    return list(best(rows[is_later], rarities[is_later], index.said, _MAX_FOLLOW_UPS).tolist())


def _apply_lifts(
    hits: dict[int, Hit], lifts: list[tuple[int, int, float]], explain: bool
) -> list[Hit]:
    """For each (old, new, factor), raise the new hit's score to the old one's times the factor."""
    scores = {place: hit.score for place, hit in hits.items()}
    # The lifts are repeated so that they carry along a chain of versions.
    for _ in lifts:
        for old, new, factor in lifts:
            scores[new] = max(scores[new], scores[old] * factor)
    for place, hit in hits.items():
        if lift := scores[place] - hit.score:
            line = [Contribution("update", lift, 0, 1)] if explain else []
            hits[place] = replace(hit, score=scores[place], contributions=hit.contributions + line)
    return sorted((hit for hit in hits.values() if hit.score), key=lambda hit: -hit.score)
