"""Decide whether two texts make the same statement. When in doubt, they do not.

Search terms are too coarse for this, since they drop pronouns, signs and word order. A model's
cosine is too, since it is as high for "enabled" and "disabled" as for a rewording. So every word
that could carry a value must be in both texts. Only the words listed here may be added, dropped or
exchanged.
"""

import unicodedata
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

import regex

from .._core.facts import digest
from . import inflection
from .inflection import BASE_FORMS, TIME_WORDS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_IGNORED = _set("a an the that do does also just very please 的 了 呢 吧 啊 呀 也 很")
_BE = _set("am is are be being 是")
# "At Acme" may be "for Acme", but "to Rome" is never "from Rome".
_LOCATIVE = _set("at in on")
_INTERCHANGEABLE = _LOCATIVE | _set("for of")
_PREPOSITIONS = _INTERCHANGEABLE | _set("to from by with about into onto")
_PUNCTUATION = frozenset(",.;:!?。、")
_NEGATIONS = _set("no not never 不")
# This marks punctuation after a negation: "No, deploy on Friday" is not "No deploy on Friday".
_DETACHED_NEGATION = "no,"
_SIGNIFICANT_LINKS = _PREPOSITIONS | {"A", _DETACHED_NEGATION}
_LINKS = _BE | _PREPOSITIONS | _PUNCTUATION | _set("and 和")
# The words that a rewording may add or drop.
_FILLERS = _set(
    """
    actually basically currently definitely certainly really quite simply truly indeed
    located situated which there
    目前 现在 其实 非常 真的
    """
)
# The words that a rewording may exchange. Each maps to the first of its family.
_SYNONYMS = {
    word: family.split()[0]
    for family in (
        *("like enjoy", "buy purchase", "begin start", "big large", "small little"),
        *("live reside", "use utilize utilise", "need require", "choose pick select"),
        *("fast quick", "every each", "help assist", "store keep", "child kid", "film movie"),
        *("photo picture", "favorite favourite", "color colour", "hello hi hey", "talk chat"),
        *("喜欢 喜爱", "用 使用 采用", "住 居住", "买 购买"),
    )
    for word in family.split()
}
_SPELT_OUT = {
    **{"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "&": "and"},
    **{"ca": "can", "wo": "will", "has": "have", "were": "was"},
}
_ENDINGS = regex.compile(r"[ey]?|i?e?s|.?(?:ed|ing)|d")
_CHINESE_TIME = r"[今昨明每][天年晚]|[上下本每]?(?:周|星期)[一二三四五六日末]|[早晚]上|[上中下]午"
_CHINESE_WORDS = "|".join(
    word for word in (*_FILLERS, *_SYNONYMS) if len(word) > 1 and not word.isascii()
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_TOKEN = regex.compile(
    rf"(?P<time>{_CHINESE_TIME})|{_CHINESE_WORDS}|{_UNSPACED}"
    r"|(?i:n't|(?<=\w)'(?:s|m|re|ve|ll|d))\b|(?i:[a-z]+(?=n't\b))"
    rf"|(?P<option>^--?[A-Za-z]{_LETTER}*)|!=|(?:(?<!{_LETTER})-)?\.?\d+(?:[-.,:/]\d+)*"
    rf"|{_LETTER}+(?:[._@]{_LETTER}+)*|[[\p{{S}}%#&@/\\,.;:!?。、]--`]|(?<=[\d\p{{Lu}}])[-*'\"]$|^\*$",
    regex.V1,
)
_THOUSANDS = regex.compile(r"\d{1,3}(?:,\d{3})+")
_LONGEST_CACHED = 64


class Likeness(Enum):
    DIFFERENT = 0
    # The texts count as the same only if a model also finds them close.
    REWORDED = 1
    SAME = 2


class _Token(NamedTuple):
    written: str
    lower: str
    # A hash that the word shares with its inflections and synonyms. It is 0 for a function word.
    sense: int
    is_time: bool


class Word(NamedTuple):
    """A content word, with the function words that link it to the previous one."""

    token: _Token
    # The prepositions, punctuation and forms of "be" since the previous content word.
    links: frozenset[str]


class Reading(NamedTuple):
    """A text parsed for `compare`."""

    words: list[Word]
    senses: list[int]
    fillers: list[str]
    # The links after the last content word, such as the "in" of "logged in" or a question mark.
    ending: frozenset[str]


def fingerprints(text: str) -> tuple[int, int]:
    """Return two hashes of the content words: one ignores their order, and the other does not."""
    senses = [token.sense for token in _tokenise(text) if token.sense]
    return hash(sum(senses)), hash(tuple(senses))


def read(text: str) -> Reading:
    words: list[Word] = []
    fillers: list[str] = []
    links: list[str] = []
    for token in _tokenise(text):
        if token.sense:
            words.append(Word(token, frozenset(links)))
            links.clear()
        elif token.lower in _FILLERS:
            fillers.append(token.lower)
        elif token.lower in _PUNCTUATION and words and words[-1].token.lower in _NEGATIONS:
            links += [token.lower, _DETACHED_NEGATION]
        elif token.lower in _LINKS:
            links.append(token.lower)
        elif token.written == "A" and words and _PUNCTUATION.isdisjoint(links):
            links.append("A")  # This is a name, as in "vitamin A".
    ending = frozenset(links) - (_PUNCTUATION - {"?"}) - {_DETACHED_NEGATION}
    return Reading(words, [word.token.sense for word in words], fillers, ending)


def compare(one: Reading, other: Reading) -> Likeness:
    if not one.words or one.ending != other.ending or len(one.words) != len(other.words):
        return Likeness.DIFFERENT
    pairs = _align(one, other) or _align(other, one)
    if pairs is None:
        return Likeness.DIFFERENT
    verdicts = {_compare_words(a, b) for a, b in pairs if a != b}
    if Likeness.DIFFERENT in verdicts:
        return Likeness.DIFFERENT
    reworded = Likeness.REWORDED in verdicts or one.fillers != other.fillers
    return Likeness.REWORDED if reworded else Likeness.SAME


def _align(one: Reading, other: Reading) -> list[tuple[Word, Word]] | None:
    """Pair up the texts' words, allowing one harmless swap of adjacent phrases, or return None."""
    ours, theirs = one.senses, other.senses
    if ours == theirs:
        return list(zip(one.words, other.words, strict=True))
    differing = [at for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b]
    start, end = differing[0], differing[-1] + 1
    for cut in range(start + 1, end):
        if ours[cut] == theirs[start] and ours[cut:end] + ours[start:cut] == theirs[start:end]:
            their_cut = start + end - cut
            if _may_move(one.words, start, cut, end, other.words[their_cut].links):
                a, b = one.words, other.words
                moved = [*b[:start], *b[their_cut:end], *b[start:their_cut], *b[end:]]
                return list(zip(a, moved, strict=True))
    return None


def _may_move(
    words: list[Word], start: int, cut: int, end: int, other_links: frozenset[str]
) -> bool:
    """Return whether swapping words[start:cut] with words[cut:end] keeps the meaning.

    `other_links` are the links between the two phrases in the other text.
    """
    first, second = words[start].links, words[cut].links
    at_end = end == len(words)
    is_whole = start == 0 and at_end
    inner = {link for at in range(start + 1, end) if at != cut for link in words[at].links}
    # A leading phrase may move, as in "For orders, we use X", and so may the two sides of "is".
    if is_whole and (first & _PREPOSITIONS or (second & _BE and other_links & _BE)):
        return True
    # Two clauses may be swapped, but the items of a list may be steps in order.
    if is_whole and second & _PUNCTUATION and other_links & _PUNCTUATION:
        return min(cut, end - cut) > 1 and inner.isdisjoint(_PUNCTUATION)
    if end - start == 2 and (start == 0 or at_end) and second & other_links & {"and"}:
        return True
    if first & _PREPOSITIONS and second & _PREPOSITIONS:
        # Phrases of different kinds may belong together, as in "from Monday at 5 to Friday".
        both = (first | second) & _PREPOSITIONS
        is_one_kind = both <= {"from", "to"} or both <= _INTERCHANGEABLE - {"of"}
        return is_one_kind and not inner and (at_end or bool(words[end].links))
    # A statement with only one time in it means the same if that time comes first.
    return start == 0 and all(word.token.is_time == (at < cut) for at, word in enumerate(words))


def _compare_words(one: Word, other: Word) -> Likeness:
    a, b = one.token, other.token
    if _is_passive(one) != _is_passive(other):  # "Ana is owed" is not "Ana owes".
        return Likeness.DIFFERENT
    verdict = Likeness.SAME
    if a.lower != b.lower:
        # "Roberts" is not the plural of "Robert".
        are_names = a.written[0].isupper() and b.written[0].isupper() and not a.is_time
        if are_names and not (a.lower in _SYNONYMS and b.lower in _SYNONYMS):
            return Likeness.DIFFERENT
        if _stem(a.lower) != _stem(b.lower):
            verdict = Likeness.REWORDED
        elif not _are_inflections(a.lower, b.lower):
            return Likeness.DIFFERENT
    ours, theirs = (word.links & _SIGNIFICANT_LINKS for word in (one, other))
    if ours == theirs or (a.is_time and ours | theirs <= _LOCATIVE):
        return verdict
    # "In 5 minutes" is not "for 5 minutes".
    exchanged = ours and theirs and ours | theirs <= _INTERCHANGEABLE and a.lower.isalpha()
    return Likeness.REWORDED if exchanged and not a.is_time else Likeness.DIFFERENT


def _is_passive(word: Word) -> bool:
    lower = word.token.lower
    return bool(word.links & _BE) and (lower.endswith("ed") or lower in BASE_FORMS)


def _are_inflections(one: str, other: str) -> bool:
    """Return whether two words differ only by an inflectional ending.

    Equal stems are not enough, since "universe" and "university" have the same stem.
    """
    one, other = BASE_FORMS.get(one, one), BASE_FORMS.get(other, other)
    shared = max(size for size in range(len(one) + 1) if one[:size] == other[:size])
    return all(_ENDINGS.fullmatch(word[shared:]) for word in (one, other))


def _stem(word: str) -> str:
    if not (word.isascii() and word.isalpha() and len(word) <= _LONGEST_CACHED):
        return word
    return inflection.stem(BASE_FORMS.get(word, word), "english")


_SENSES = {_stem(word): _stem(first) for word, first in _SYNONYMS.items()}


def _chunk_tokens(chunk: str) -> tuple[_Token, ...]:
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFKC", chunk).replace("’", "'")
    tokens = []
    for found in _TOKEN.finditer(chunk):
        written = found[0]
        # A command-line option keeps its case, because -r is not -R.
        lower = written if found["option"] else written.casefold()
        # "ca" and "wo" are spelt out only as the first half of "can't" and "won't".
        if lower not in ("ca", "wo") or chunk[found.end() :].lower().startswith("n't"):
            lower = _SPELT_OUT.get(lower, lower)
        if lower == "'s" and chunk.lower().startswith(("it'", "that'", "he'", "she'", "there'")):
            lower = "is"
        if _THOUSANDS.fullmatch(lower):
            lower = lower.replace(",", "")
        stem = _stem(lower)
        is_content = not (lower in _IGNORED or lower in _LINKS or lower in _FILLERS)
        sense = digest(_SENSES.get(stem, stem)) if is_content else 0
        is_time = bool(found["time"]) or lower.removesuffix("s") in TIME_WORDS
        tokens.append(_Token(written, lower, sense, is_time))
    return tuple(tokens)


_cached_chunk_tokens = lru_cache(maxsize=32_768)(_chunk_tokens)


def _tokenise(text: str) -> Iterator[_Token]:
    for chunk in text.split():
        yield from (
            _cached_chunk_tokens(chunk) if len(chunk) <= _LONGEST_CACHED else _chunk_tokens(chunk)
        )
