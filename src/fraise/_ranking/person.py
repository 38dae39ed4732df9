"""Choose the turns in which a person tells of themselves, for a brief that has no question.

A logistic regression ranks their turns. Most of its cues come from the index, so every turn is
scored without being read. Only the best are read, for the cues that need the text. Then each gives
way to any later turn that changes it. The built-in model plays no part.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import regex
from msgspec.structs import replace

from .._core.facts import ASSISTANT, USER
from .._index.arrays import Array, best, mask_of
from .._index.blocks import ASKS, LENGTH_BY_SHAPE, TELLS_TIME
from .._index.index import Index
from .._index.postings import CODE_BITS
from .._language import analyser, changes
from .._language.excerpts import tokens
from ..models import Hit

# `make person ARGS="--data PATH --fit"` prints these.
WEIGHTS = {
    "I": 0.5,
    "my": 0.3,
    "you": -1.0,
    "taste": 2.6,
    "change": 0.2,
    "courtesy": -1.0,
    "asks": -3.2,
    "tells time": 0.7,
    "length": 2.3,
    "digit": 2.4,
    "used to": 3.6,
    "name": 0.3,
    "first person again": 1.4,
    "bias": -8.9,
}
# The log-odds that a turn loses each time that the number of later turns grows by a factor of e,
# counted in units of this many turns.
_AGE_WEIGHT, _AGE_TURNS = 0.5, 200
# The log-odds that a turn loses if it means little alone, as "I love his style" does.
_DEPENDENT_WEIGHT = 2.5
# A short history is told whole. Past this many turns, one must be likelier than not to count.
_FEW_TURNS = 30

_WORDS = {
    "I": "I ich je yo eu io ik jag jeg я 我 私 僕 저는 나는 أنا मैं tôi saya",
    "my": "my mein meine mon ma mes mi mis meu minha mio mia mijn мой моя мои меня 我的",
    "you": "you your du dein vous votre usted você ты вы 你 您",
    "taste": "love prefer enjoy favourite favorite fan hate dislike liebe bevorzuge préfère adore "
    "prefiero gusta encanta gosto prefiro preferisco люблю предпочитаю 喜欢 讨厌 好き 좋아",
    "change": "used anymore lately recently switched moved jetzt maintenant ahora теперь 现在",
    "courtesy": "thanks thank hello hi hey bye goodbye great good okay ok yes yeah sure "
    "appreciate helpful perfect awesome interesting morning danke hallo merci bonjour gracias hola "
    "obrigado obrigada grazie ciao спасибо привет 谢谢 你好 再见",
}
# With the courtesies and stop words, these are all that a greeting or a goodbye is made of.
_SMALL_TALK = (
    "a lot much really very well nice day evening afternoon night today help think need see know "
    "got get understand sense make sound look try let wonder hope check later soon everything "
    "question quick sorry please cheers no nope not fine go take care talk right guess work "
    "actually anyway alright true wow cool oh chat"
)
# A turn with one of these is taken for a goodbye, unless it has more words than this besides.
_PARTING, _PARTING_WORDS = "thanks bye goodbye danke tschüss merci gracias спасибо 谢谢 再见", 4
# The last clause of a question is what it asks. What comes before that may tell something.
_ASKED = re.compile(r"(?:[^.!?,;。！？，；؟\n]|[.,](?=\w))*+([?？؟]?)")
# One turn may tell several things, and a later one change only one of them.
_NEXT_CLAIM = re.compile(r" (?:and|but) (?=I\b|my\b|we\b)")
_NAME = regex.compile(r"(?<=[\p{L},] [\p{Pi}\"'*]?)\p{Lu}\p{L}[\p{L}\p{M}]*")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
# The index has only stems, in which "used to" is no different from "uses".
_USED_TO = re.compile(r"\b(?:used to|any ?more|lately|no longer)\b")
# This captures what is over, such as "opera" in "I used to really enjoy opera, but".
_ENDED = re.compile(r"\bused to (?:really )?(?:be )?(?:really )?\w+ ((?:(?!but )[^,;.!?])+)")
_REFERS_BACK = re.compile(r"(?i)^it\b[^!]*$|\b(?:he|his|him|she|her|they|their)\b")
_REVISES = re.compile(
    r"n['’]t\b|\b(?:not|never|no longer|used to|any ?more|instead|now|lately|these days|rather"
    r"|more than|gone off|g[ai]ven? up|lost|mov(?:ed|ing)|switch\w+|chang\w+|updat\w+|remov\w+"
    r"|(?:up|down)grad\w+|cancel\w*|stop\w*|quit|left|sold|finished|new"
    r"|jetzt|nicht|kein\w*|früher|désormais|maintenant|pas|plus|ahora|ya no|antes|agora|não|non"
    r"|adesso|niet|теперь|раньше|не)\b|现在|以前|不|改|换|搬|今は|もう|やめ|이제",
    re.IGNORECASE,
)
# Only the start of a turn is judged.
_CHARACTERS = 600
# A brief may cut a longer turn down to this.
_MOST_TOKENS = 32
# The turns that are read: this many, and one more for every so many tokens of the budget.
_LEAST_POOL, _TOKENS_A_CANDIDATE = 30, 10
# How many later turns are read in search of one that changes a turn.
_LATER_TURNS = 6
# A word that more facts than this have is no subject.
_COMMON = 1000
# A later turn is on the same subject if it shares a name, or this much of the words by their idf.
# With the second share it says the same again, and needs no word of change.
_SAME_SUBJECT, _RESTATED = 0.2, 0.55
# A turn that may say "I used to …" is read even if it shares this many times less.
_ENDING_FACTOR = 3
# A turn gains nothing by having more words than this.
_LONG_WORDS = 20

# Gives the hits for some rows, by row and in their order.
Read = Callable[[Array], dict[int, Hit]]


class Statements(NamedTuple):
    """A person's turns, the most telling first."""

    current: list[Hit]
    # Those that a later turn may have changed. Each names that turn as `newer`.
    displaced: list[Hit]


class _Told:
    """What one turn tells, without its speaker and its questions."""

    def __init__(self, hit: Hit) -> None:
        self.hit, self.is_theirs = hit, not hit.value.startswith(ASSISTANT)
        self.text = hit.value[len(changes.speaker(hit.value)) :][:_CHARACTERS]
        self.claim = _ASKED.sub(lambda clause: "" if clause[1] else clause[0], self.text)

    @cached_property
    def terms(self) -> set[int]:
        return _subject_terms(self.claim)

    @cached_property
    def names(self) -> set[int]:
        return set(analyser.word_terms(" ".join(_NAME.findall(self.claim))))

    def ends(self, earlier: "_Told") -> bool:
        """Return whether it says "I used to …" of something that the earlier turn has."""
        ended = _subject_terms(" ".join(_ENDED.findall(self.claim)))
        return bool(ended) and 2 * len(ended & earlier.terms) >= len(ended)

    @property
    def tells(self) -> bool:
        """Whether the person states something. Enough words make up for a dropped pronoun."""
        return self.is_theirs and len(self.terms) >= (1 if _FIRST_PERSON.search(self.claim) else 3)


def turns_of(index: Index, is_turn: Array) -> Array:
    """Return the rows of the turns that are not an assistant's, as far as the index can tell."""
    is_theirs = ~_has(index, ASSISTANT) | _has(index, USER)
    return (is_turn & is_theirs).nonzero()[0]


def last_exchange(index: Index, rows: Array, is_turn: Array, read: Read) -> list[Hit]:
    """Return the person's last turn that is more than small talk, and the answer to it."""
    said = index.said.take(rows)
    for row, hit in read(best(rows, said, index.said, _LATER_TURNS)).items():
        told = _Told(hit)
        is_parting = not _terms(_PARTING).isdisjoint(analyser.word_terms(told.text))
        if told.is_theirs and len(_subject_terms(told.text)) > _PARTING_WORDS * is_parting:
            slot = index.thread.item(row) + index.place.item(row)
            answers = index.postings.of(slot + 1) >> CODE_BITS
            return [hit, *read(answers[is_turn.take(answers)]).values()]
    return []


def statements(index: Index, rows: Array, budget: int, read: Read) -> Statements:
    """Choose a person's turns, until they take a little more than `budget` tokens."""
    told: dict[int, _Told] = {}
    successors: dict[int, int | None] = {}

    def telling(some: Array) -> Iterator[int]:
        if unread := [row for row in some.tolist() if row not in told]:
            told.update({row: _Told(hit) for row, hit in read(np.array(unread)).items()})
        return (row for row in some.tolist() if row in told and told[row].tells)

    def successor(row: int) -> int | None:
        if row not in successors:
            successors[row] = next(changes_to(row), None)
        return successors[row]

    def changes_to(row: int) -> Iterator[int]:
        earlier = told[row]
        later, shares = _on_subject(index, is_theirs, may_end, row, earlier)
        for other in telling(later):
            if told[other].ends(earlier):
                yield other
            elif (share := shares[other]) >= _SAME_SUBJECT:
                shared = len(earlier.terms & told[other].terms)
                is_restated = share >= _RESTATED and shared > 1
                if is_restated or (shared and _REVISES.search(told[other].claim)):
                    yield other

    is_theirs, may_end = mask_of(index.size, rows), _has(index, "used")
    odds, scores = np.zeros(index.size), np.zeros(index.size)
    later_turns = len(rows) - 1 - index.said.take(rows).argsort(kind="stable").argsort()
    odds[rows] = WEIGHTS["bias"] + _log_odds(index_cues(index, rows))
    scores[rows] = odds[rows] - _AGE_WEIGHT * np.log1p(later_turns / _AGE_TURNS)
    size = _LEAST_POOL + budget // _TOKENS_A_CANDIDATE
    pool = list(telling(best(rows, scores.take(rows), index.said, size)))
    for row in pool:
        is_dependent = not told[row].names and bool(_REFERS_BACK.search(told[row].claim))
        more = _log_odds(text_cues(told[row].text))
        odds[row] += more
        scores[row] += more - _DEPENDENT_WEIGHT * is_dependent
    pool.sort(key=lambda row: -scores[row])

    chosen: dict[int, Hit] = {}
    for row in pool:
        if budget < 0:
            break
        if odds[row] < 0 and len(chosen) >= _FEW_TURNS:
            continue
        # A change takes the rank of what it changed. A longer chain would drift off the subject.
        latest = row if (later := successor(row)) is None else later
        if successor(latest) is None and latest not in chosen:
            budget -= min(tokens(told[latest].text), _MOST_TOKENS)
            chosen[latest] = told[latest].hit
    current, displaced = [*chosen.values()], []
    for row in sorted(successors, key=lambda row: (index.said[row], row), reverse=True):
        if (later := successors[row]) is not None and later in chosen:
            chosen[row] = replace(told[row].hit, newer=chosen[later].id)
            displaced.append(chosen[row])
    return Statements(current, displaced)


def index_cues(index: Index, rows: Array) -> dict[str, Array]:
    """Measure the cues that need no text."""
    shapes = index.shape.take(rows)
    lengths = LENGTH_BY_SHAPE.take(shapes)
    return {name: _has(index, words).take(rows) for name, words in _WORDS.items()} | {
        "asks": shapes & ASKS != 0,
        "tells time": shapes & TELLS_TIME != 0,
        "length": np.log1p(np.minimum(lengths, _LONG_WORDS)),
    }


def text_cues(text: str) -> dict[str, float]:
    """Measure the other cues, in a turn without its speaker."""
    return {
        "digit": any(map(str.isdigit, text)),
        "used to": bool(_USED_TO.search(text)),
        "name": bool(_NAME.search(text)),
        "first person again": len(_FIRST_PERSON.findall(text)) > 1,
    }


def _log_odds(cues: "dict[str, Array] | dict[str, float]") -> Array:
    return np.asarray(sum(WEIGHTS[name] * value for name, value in cues.items()))


def _on_subject(
    index: Index, is_theirs: Array, may_end: Array, row: int, told: _Told
) -> tuple[Array, dict[int, float]]:
    """Return the later turns most like this one, and the most that each shares of a claim."""
    terms = np.array(sorted(told.terms), np.int64)
    counts = np.maximum(index.postings.count(terms), 2)
    weights = np.log1p(index.size / counts) ** 2
    is_rare = counts <= _COMMON
    entries, owners = index.postings.gather(terms[is_rare])
    others = entries >> CODE_BITS
    said = index.said.take(others)
    is_later = (said > index.said[row]) | ((said == index.said[row]) & (others > row))
    kept = is_later & is_theirs.take(others)
    later, groups = np.unique(others[kept], return_inverse=True)
    shares = np.zeros(len(later))
    for claim in {told.claim, *_NEXT_CLAIM.split(told.claim)}:
        if (own := weights * np.isin(terms, [*_subject_terms(claim)])).any():
            shared = np.bincount(groups, own[is_rare].take(owners[kept]))
            shares = np.maximum(shares, shared / own.sum())
    is_name = np.array([term in told.names for term in terms[is_rare].tolist()], bool)
    names = np.bincount(groups, is_name.take(owners[kept]))
    shares = np.where(names > 0, np.maximum(shares, _SAME_SUBJECT), shares)
    closeness = shares * np.where(may_end.take(later), _ENDING_FACTOR, 1) + names
    is_close = closeness >= _SAME_SUBJECT
    closest = best(later[is_close], closeness[is_close], index.said, _LATER_TURNS)
    return closest, dict(
        zip(closest.tolist(), shares[later.searchsorted(closest)].tolist(), strict=True)
    )


def _subject_terms(text: str) -> set[int]:
    return set(analyser.word_terms(text)) - _terms(_WORDS["courtesy"]) - _terms(_SMALL_TALK)


def _has(index: Index, words: str) -> Array:
    """Return a mask of the rows that have any of these words."""
    entries, _ = index.postings.gather(np.fromiter(_terms(words), np.int64))
    return mask_of(index.size, entries >> CODE_BITS)


@cache
def _terms(words: str) -> set[int]:
    return {term for word in words.split() for term in analyser.phrase_terms(word)}
