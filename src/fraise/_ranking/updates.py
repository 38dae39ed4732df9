"""Tell which hits a later one may outdate, and put a likely update first.

A question is worded like the old fact and an update like news, so the old one usually wins. No
signal tells an update for sure from a like fact that is also true, so this only names and reorders.
"""

import math
import re
from dataclasses import replace
from functools import cached_property
from operator import mul

import numpy as np

from .._index.arrays import Array, best, values_of
from .._index.blocks import LENGTH_BY_SHAPE
from .._index.postings import CODE_BITS
from .._language import changes, excerpts, questions
from .._language.changes import Wording, dice
from ..models import Contribution, Hit
from .query import Columns, Ranking, Search

# Only the first hits are compared, however many are asked for, so that they do not depend on that.
RERANK_DEPTH = 10

# The log-odds of an update, where the model has read both facts and where it has not.
# `python -m benchmarks.recall.changes --fit` prints them.
BY_MEANING = {
    "bias": -13.3,
    "small graph": -4.7,
    "asked": 7.8,
    "standing": 3.4,
    "rare word": 5.6,
    "news": 0.6,
    "news of its value": 2.0,
    "restated": 2.1,
    "contrast": -11.5,
    "likeness": 2.2,
    "lead": 4.6,
}
BY_WORDS = {
    "bias": -14.4,
    "small graph": -2.9,
    "asked": 3.5,
    "standing": 2.4,
    "rare word": 12.0,
    "news": 1.1,
    "news of its value": 0.5,
    "restated": 2.6,
    "contrast": -9.6,
    "likeness": 6.9,
}
# From these log-odds on, the later fact is named, and it ranks first.
NAMED, LIKELY = -2.5, 0.5
# Words alone mislead more often, so what they say counts for this much less.
_WORDS_DOUBT = 0.5

# Only a hit that answers the question is worth an update: it has this much of the question's
# words or tokens, and of the best hit's score.
_LEAST_ASKED, _LEAST_STANDING = 0.45, 0.7
# How many such hits are judged, each against how many later ones: the nearest, or else the best.
_OLDS, _NEWS = 3, 3
# The cosines of two facts that have little to do with each other, and more than a subject.
_UNLIKE, _ALIKE = 0.3, 0.6
# How many later facts are read because they share a word, of at most so many facts, with the best
# hit. A long hit has too many such words to tell its value by.
_SEQUELS, _SEQUEL_WORD_FACTS, _SHORT_WORDS = 3, 20, 24
# A word of at most so many facts is a name or a value. One that was given up may have more.
_VALUE_FACTS, _GIVEN_UP_FACTS = 3, 6
# A query of at most so many words is a look-up.
_FEW_WORDS = 3
# A longer fact is judged by its passage that matched.
_PASSAGE_CHARACTERS = 240
# A later turn that gives another figure must match at least this nearly as well.
_TURN_SCORE_SHARE = 0.68
# A decision in force may be worded quite unlike the one that it beat, and so match weakly.
_IN_FORCE_SHARE, _ASKS_WHY_NOT = 0.15, r"\b(?:reject|supersed|deprecat|consider|why not)"
_JUST_ABOVE = 1 + 1e-6

Signals = dict[str, float]


class Reranker:
    """The first hits of a search, to compare with one another. Use it under the graph's lock."""

    def __init__(
        self, search: Search, ranking: Ranking, top: int, pool: Array, measured: Columns
    ) -> None:
        self._search, rows, scores = (
            search,
            ranking.rows[:RERANK_DEPTH],
            ranking.scores[:RERANK_DEPTH],
        )
        self._matched = len(rows)
        self._asked: list[float] = self._asked_of(rows, pool, measured).tolist()
        self._scores: list[float] = scores.tolist()
        self._olds = [
            at
            for at, score in enumerate(self._scores)
            if score >= _LEAST_STANDING * self._scores[0] and self._asked[at] >= _LEAST_ASKED
        ][:_OLDS]
        if self._olds and questions.asks_what_happened(search.query.wording):
            # What a turn says happened stays so.
            self._olds = [old for old in self._olds if not search.index.thread[rows[old]]]
        sequels = _sequels(search, rows.item(0)) if 0 in self._olds else []
        self._rows: list[int] = list(dict.fromkeys([*rows.tolist(), *sequels]))
        self._sequels = list(map(self._rows.index, sequels))
        count = max(top, RERANK_DEPTH) if self._olds else top
        # What to fetch: `top` hits, and any that may yet rise. Those that matched nothing score 0.
        self.ranking = Ranking(ranking.rows[:count], ranking.scores[:count], ranking.parts)
        if further := [row for row in sequels if row not in self.ranking.rows]:
            scores = np.append(self.ranking.scores, np.zeros(len(further)))
            self.ranking = Ranking(np.append(self.ranking.rows, further), scores, ranking.parts)

    @property
    def is_weak(self) -> bool:
        """Whether no hit has much of the question."""
        return max(self._asked, default=0) < _LEAST_ASKED

    def reorder(self, hits: dict[int, Hit]) -> list[Hit]:
        """`hits` are by their places in `ranking`."""
        if not self._olds:
            return list(hits.values())
        query, places = self._search.query, self.ranking.rows.tolist()
        place_of = list(map(places.index, self._rows))
        self._hits = {at: hits[place] for at, place in enumerate(place_of) if place in hits}
        self._wordings: dict[int, Wording] = {}
        lifts = []
        for old in filter(self._hits.__contains__, self._olds):
            lifts += [(place_of[old], place_of[new], _JUST_ABOVE) for new in self._in_force(old)]
            judged = sorted(((self._odds(old, new), new) for new in self._later(old)), reverse=True)
            if not judged or judged[0][0] < NAMED:
                continue
            hits[place_of[old]] = replace(self._hits[old], newer=self._hits[judged[0][1]].id)
            # Which of several figures is the latest is not known, so each goes before the older.
            for odds, new in judged if self._hits[old].thread else judged[:1]:
                if odds >= LIKELY and not self._looks_back:
                    lifts.append((place_of[old], place_of[new], _JUST_ABOVE))
                elif new == judged[0][1] and new >= self._matched:
                    # It is no match by itself, but must be in the answer that names it.
                    lifts.append((place_of[old], place_of[new], 1 / _JUST_ABOVE))
        return _lifted(hits, lifts, query.explain)

    def signals(self, old: int, new: int) -> Signals:
        """Measure the features of the logistic regression that tells if `new` updates `old`."""
        earlier, later = self._wording(old), self._wording(new)
        asked = self._asking.terms
        shared = {term: self._facts_with(term) for term in earlier.terms & later.terms}
        shares_value = any(shared[term] <= _VALUE_FACTS for term in shared.keys() - asked)
        restated = dice(earlier.word_pairs, later.word_pairs)
        found = {
            "bias": 1.0,
            # In a small graph, every word is rare and every fact stands out.
            "small graph": self._search.scope.facts**-0.5,
            "asked": self._asked[old],
            "standing": self._hits[old].score / self._scores[0],
            "rare word": 1 / min(shared.values(), default=math.inf),
            "news": later.tells_of_change,
            "news of its value": later.tells_of_change and shares_value,
            "restated": restated,
            # "The Android app is in Kotlin" restates "the iOS app is in Swift", but of another app.
            "contrast": 0 if later.terms >= earlier.terms & asked else restated,
        }
        if math.isnan(cosine := self._cosines[old][new]):
            return found | {"likeness": dice(earlier.terms, later.terms)}
        others = self._cosines[old].copy()
        others[old] = others[new] = _UNLIKE
        # With a number first, max passes over any NaN.
        return found | {"likeness": cosine, "lead": cosine - max(_UNLIKE, *others)}

    def _in_force(self, old: int) -> list[int]:
        """For a decision that was rejected or superseded, the best match among those accepted."""
        if changes.is_in_force(self._hits[old].value) is not False or self._looks_back:
            return []
        if re.search(_ASKS_WHY_NOT, self._asking.text.lower()):
            return []
        least = _IN_FORCE_SHARE * self._hits[old].score
        rivals = (at for at, hit in self._hits.items() if hit.score >= least)
        return [at for at in rivals if changes.is_in_force(self._hits[at].value)][:1]

    def _odds(self, old: int, new: int) -> float:
        earlier, later = self._hits[old], self._hits[new]
        if changes.is_in_force(later.value) is False:
            return -math.inf
        if self._cosines[old][new] < _UNLIKE and not self._gives_up_value(old, new):
            return -math.inf
        if (
            changes.filed_apart(earlier.entities, later.entities)
            and not self._wording(new).tells_of_change
        ):
            return -math.inf
        if not (earlier.thread or later.thread):
            return self._fitted_odds(old, new)
        # A conversation repeats itself all the time, so a turn must also bring something new. An
        # echo by the other side is no update.
        speakers = {changes.speaker(hit.value) for hit in (earlier, later) if hit.thread}
        if len(speakers) > 1:
            return -math.inf
        figures, told = self._wording(old).numbers - self._asking.numbers, self._wording(new)
        other_figure = figures and told.numbers - figures - self._asking.numbers
        odds = self._fitted_odds(old, new) if other_figure or told.tells_of_change else -math.inf
        is_close = (
            old == 0 and new < self._matched and later.score >= _TURN_SCORE_SHARE * earlier.score
        )
        if other_figure and is_close and questions.asks_figure(self._asking.text):
            return max(odds, LIKELY)
        return odds

    def _fitted_odds(self, old: int, new: int) -> float:
        earlier, later = self._wording(old), self._wording(new)
        is_alike = self._cosines[old][new] >= _ALIKE or len(earlier.terms & later.terms) > 1
        # Or else it is just another thing about the same subject.
        if not (is_alike or later.tells_of_change):
            return -math.inf
        odds = _log_odds(self.signals(old, new))
        odds = max(odds, LIKELY) if self._gives_up_value(old, new) else odds
        # A name or a few keywords do not say which of a subject's facts is wanted.
        is_look_up = len(self._asking.text.split()) <= _FEW_WORDS and self._asking.text.isascii()
        return min(odds, 0) if is_look_up and not later.plainly_outdates(earlier) else odds

    def _gives_up_value(self, old: int, new: int) -> bool:
        given_up = self._wording(new).gives_up(self._wording(old)) - self._asking.terms
        return any(self._facts_with(term) <= _GIVEN_UP_FACTS for term in given_up)

    def _asked_of(self, rows: Array, pool: Array, measured: Columns) -> Array:
        """How much of the question each row has."""
        search = self._search
        if search.bm25 is None or not len(rows):
            return np.zeros(len(rows))
        if "tokens" in measured and search.index.model.counts(rows).all():
            return values_of(pool, measured["tokens"], rows)
        words, statistics = search.terms.words, search.statistics
        idfs = np.array([statistics.idf(statistics.frequencies.get(term, 0)) for term in words])
        asked = (search.bm25.has(search.by_word(pool), words) * idfs).sum(axis=1)
        return values_of(pool, asked / idfs.sum(), rows)

    def _later(self, old: int) -> list[int]:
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
        del nearest[_NEWS:]
        return nearest + [
            at for at in self._sequels * (old == 0) if at in later and at not in nearest
        ]

    def _wording(self, at: int) -> Wording:
        if at not in self._wordings:
            text = self._hits[at].value
            if len(text) > _PASSAGE_CHARACTERS:
                text = excerpts.excerpt(text, _PASSAGE_CHARACTERS, self._stems)
            self._wordings[at] = Wording(text)
        return self._wordings[at]

    def _facts_with(self, term: int) -> int:
        """At least the two that are being compared."""
        return max(self._search.frequency(term), 2)

    @cached_property
    def _times(self) -> dict[int, tuple[int, int, int]]:
        """When each current hit was said, and its thread and place."""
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
        return list(search.index.model.cosines(np.array(self._rows), search.probe).tolist())

    @cached_property
    def _asking(self) -> Wording:
        return Wording(self._search.query.wording)

    @cached_property
    def _stems(self) -> list[str]:
        return excerpts.stems(self._search.query.subject)

    @cached_property
    def _looks_back(self) -> bool:
        return self._search.query.is_dated_back or questions.looks_back(self._asking.text)


def _log_odds(signals: Signals) -> float:
    table, doubt = (BY_MEANING, 0) if "lead" in signals else (BY_WORDS, _WORDS_DOUBT)
    odds: float = sum(map(mul, map(table.__getitem__, signals), signals.values()))
    return odds - doubt


def _sequels(search: Search, row: int) -> list[int]:
    """Later facts that may name its value: "we left Jenkins" has no word of "what runs our CI?"."""
    index, scope = search.index, search.scope
    if LENGTH_BY_SHAPE[index.shape[row]] > _SHORT_WORDS:
        return []
    rarity: dict[int, float] = {}
    for term in sorted(set(search.disk.terms(index.key.item(row))).difference(search.terms.words)):
        entries = index.postings.of(term)
        if len(entries) > 1 and (facts := scope.frequency(entries)) <= _SEQUEL_WORD_FACTS:
            for other in (entries >> CODE_BITS).tolist():
                rarity[other] = rarity.get(other, 0) + 1 / max(facts, 1)
    if not rarity:
        return []
    rows = np.array(list(rarity), np.int64)
    is_later = (index.said[rows] > index.said[row]) & index.current[rows]
    is_later &= True if scope.allowed is None else scope.allowed[rows]
    rarities = np.array(list(rarity.values()))
    return list(best(rows[is_later], rarities[is_later], index.said, _SEQUELS).tolist())


def _lifted(hits: dict[int, Hit], lifts: list[tuple[int, int, float]], explain: bool) -> list[Hit]:
    """In each lift, the later hit gets at least the older one's score times a factor."""
    scores = {place: hit.score for place, hit in hits.items()}
    # Once for each, so that the last of several versions comes first.
    for _ in lifts:
        for old, new, factor in lifts:
            scores[new] = max(scores[new], scores[old] * factor)
    for place, hit in hits.items():
        if lift := scores[place] - hit.score:
            line = [Contribution("update", lift, 0, 1)] * explain
            hits[place] = replace(hit, score=scores[place], contributions=hit.contributions + line)
    return sorted((hit for hit in hits.values() if hit.score), key=lambda hit: -hit.score)
