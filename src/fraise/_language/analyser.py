"""Text to terms. A term is a stable hash, so processes need no shared dictionary.

Facts and queries go through the same steps, one whitespace-delimited chunk at a time:
width, case and accents are folded, words are stemmed, identifiers are kept whole and in parts,
and unspaced scripts become characters and pairs of characters. Words of other languages get
further terms for their stems, beside those.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, pairwise
from operator import attrgetter
from typing import NamedTuple

import regex

from .._facts import digest
from . import inflection
from .inflection import BASE_FORMS, STOP_WORDS, TIME_WORDS

# Stored with the terms. Change it with any change to them, and stores re-analyse their text.
VERSION = "2"

# Occurrences are counted in halves, so that a whole word outranks a part of an identifier.
WHOLE, PART = 2, 1
MOST_COUNT = 30
# The count that marks a turn's topic. A whole conversation shares it, so it matches faintly.
FAINT = 31

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}"
_UNSPACED_LETTER = rf"[[{_UNSPACED}\p{{Myanmar}}]&&[\p{{L}}\p{{Nl}}]]"
_ALNUM = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED_LETTER}]"
_RUN = rf"(?:{_ALNUM}\p{{M}}*+)++"
_PIECES = regex.compile(
    rf"(?P<word>{_RUN}(?:(?:[-./\\:@'=]|_++|::){_RUN})*+(?:\+\+|#)?)"
    rf"|(?P<unspaced>(?:{_UNSPACED_LETTER}\p{{M}}*+)++)"
    r"|(?P<emoji>\p{Regional_Indicator}{2}|\p{Extended_Pictographic})",
    regex.V1,
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
_ATOM = regex.compile(r"\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{Lu}|\p{N}+")
_SEPARATORS = [regex.compile(pattern) for pattern in (r"[/\\:@=]+", r"\.", r"[-_'+#]+")]
_VERSION_NUMBER = regex.compile(r"(?<!\d)\d++(?:\.\d++)++")
_GROUPED_NUMBER = regex.compile(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?!,?\d)")
_INITIALS = regex.compile(r"\p{Lu}(?:\.\p{Lu})+")
_CONTRACTION = regex.compile(r"(?i)'(?:s|re|ve|ll|d|m)$")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_ACCENTS = regex.compile(
    r"[\u0300-\u036f"  # Latin, Greek and Cyrillic
    r"[\p{Mn}&&[\u0591-\u06ff]]\u0640"  # Hebrew and Arabic vowels, which most writers leave out
    r"\u00ad\u200c\u200d\u2060\ufe0e\ufe0f\ufeff]",  # invisible, and left inside words by editors
    regex.V1,
)
# No language piles up more marks than this, and normalising them takes quadratic time.
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++")
_PLAIN_LETTERS = str.maketrans("đĐøØłŁıħĦ’ʼ‐‑", "dDoOlLihH''--") | str.maketrans(
    {"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae"}
)
# Particles, pronouns and hiragana: a lone Han character between these is a word of its own.
_GRAMMAR = regex.compile(r"[的了在是吗呢吧哪什么谁我你他她有和里\p{Hiragana}]+")
_HAN = regex.compile(r"\p{Han}")
# A Korean noun of one syllable, with the particle that is written onto it.
_KOREAN_NOUN = regex.compile(
    r"(\p{Hangul})(?:[은는이가을를에의도와과로만]|에서|에는|으로|까지|부터|이다)"
)
_SPACED_WORD = regex.compile(rf"(?:{_ALNUM}\p{{M}}*+)++", regex.V1)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_CJK_TIME = regex.compile(
    r"[今昨明前后][天年晚日]|[上下本这]个?[周月]|周[一二三四五六日末]|星期|\d[年月日号]"
)

_CACHED_CHUNKS, _CACHED_CHUNK_CHARACTERS = 16_384, 64


class Analysis(NamedTuple):
    """A fact's terms with their counts, its length in telling words, and some of its traits."""

    counts: dict[int, int]
    length: int
    asks: bool
    tells_time: bool
    first_person: bool


class Terms(NamedTuple):
    """What a query searches for."""

    words: list[int]
    # Other forms of the words. That no fact has one of these says nothing about the query.
    variants: list[int]
    # Single Chinese characters from within its words, and pairs that may be mere grammar. They add
    # to a match, but a few of them alone are none.
    fragments: list[int]


class _Chunk(NamedTuple):
    stored: tuple[tuple[int, int], ...]
    length: int
    sought: tuple[int, ...]
    # Stop words are stored like any other, but sought only as names or for want of anything else.
    names: tuple[int, ...]
    stops: tuple[int, ...]
    fragments: tuple[int, ...] = ()


def analyse(text: str) -> Analysis:
    counts: dict[int, int] = {}
    length = 0
    for word in text.split():
        chunk = _chunk(word)
        length += chunk.length
        for term, count in chunk.stored:
            counts[term] = min(counts[term] + count, MOST_COUNT) if term in counts else count
    languages = inflection.languages_of(text.lower())
    for term in (*_variants(text, languages), *map(_language_term, languages)):
        counts[term] = min(counts.get(term, 0) + WHOLE, MOST_COUNT)
    if languages:
        counts[_language_term("any")] = WHOLE
    tells_time = not _time_terms().isdisjoint(counts) or bool(_CJK_TIME.search(text))
    asks, first_person = "?" in text or "？" in text, not _first_person().isdisjoint(counts)
    return Analysis(counts, length, asks, tells_time, first_person)


@lru_cache(maxsize=4096)
def label_terms(label: str) -> tuple[int, ...]:
    """Those of a topic or entity. A word is not taken apart, or a hash would match any digit."""
    terms: list[int] = []
    for piece in _PIECES.finditer(_fold(label)):
        if piece.lastgroup == "word":
            words = [piece[0], *_SPACED_WORD.findall(piece[0])]
            terms += [term for word in words for term, _ in _chunk(word).stored[:1]]
        else:
            terms += [term for term, _ in _chunk(piece[0]).stored]
    return tuple(dict.fromkeys([*terms, *_variants(label, ())]))


def languages_held(is_held: Callable[[int], bool]) -> tuple[str, ...]:
    """The languages in Latin script, other than English, of the facts that hold these terms."""
    if not is_held(_language_term("any")):
        return ()
    return tuple(name for name in inflection.LANGUAGES if is_held(_language_term(name)))


def query_terms(texts: Iterable[tuple[str, bool]], languages: tuple[str, ...] = ()) -> Terms:
    """The distinct terms to search for, from (text, whether it is a quoted phrase) pairs."""
    sought: list[int] = []
    last_resort: list[int] = []
    variants: list[int] = []
    fragments: list[int] = []
    for text, quoted in texts:
        variants += _variants(text, languages)
        words = text.split()
        opens_sentence = quoted and len(words) > 1
        for word in words:
            chunk = _chunk(word)
            sought += chunk.sought
            fragments += chunk.fragments
            if chunk.names and (word.isupper() or not opens_sentence):
                sought += chunk.names
            elif quoted:
                last_resort += chunk.stops
            opens_sentence = word[-1] in ".?!:"
    found = dict.fromkeys(sought or last_resort)
    extras = [
        [term for term in dict.fromkeys(some) if term not in found]
        for some in (variants, fragments)
    ]
    return Terms(list(found), *extras)


def phrase_terms(text: str) -> set[int]:
    """The words that this text would search for, as one quoted phrase."""
    return set(query_terms([(text, True)]).words)


def word_terms(text: str) -> list[int]:
    """The terms that its words stand for: none for a stop word or punctuation."""
    return list(chain.from_iterable(map(attrgetter("sought"), map(_chunk, text.split()))))


def is_stop_word(word: str) -> bool:
    chunk = _chunk(word)
    return bool(chunk.stops) and not (chunk.sought or chunk.names)


@cache
def _time_terms() -> frozenset[int]:
    return frozenset(_term(word) for word in (*TIME_WORDS, *map(str, range(1900, 2100))))


@cache
def _first_person() -> frozenset[int]:
    return frozenset(term for word in ("I", "my", "me", "我") for term, _ in _chunk(word).stored)


@cache
def _language_term(name: str) -> int:
    """A fact in that language has this term, which is how a graph knows its languages."""
    return digest(f"language:\n{name}")


def _variants(text: str, languages: tuple[str, ...]) -> list[int]:
    if text.isascii() and not languages:
        return []
    words = _SPACED_WORD.findall(
        unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", text)).lower()
    )
    usual = (word for word in words if len(word) <= _CACHED_CHUNK_CHARACTERS)
    return [term for word in usual for term in _word_variants(word, languages)]


@lru_cache(maxsize=16_384)
def _word_variants(word: str, languages: tuple[str, ...]) -> list[int]:
    stems = inflection.stems(word, _fold(word), languages) if word not in STOP_WORDS else ()
    terms = {digest(f"{language}:\n{_fold(stem)}") for language, stem in stems}
    if (spelt_out := word.translate(_UMLAUTS)) != word:  # Müller is also written Mueller.
        terms.add(_term(_fold(spelt_out)))
    return sorted(terms)


class _Chunks(dict[str, _Chunk]):
    """Unlike lru_cache, it can pass over long chunks with no Python call for the usual ones."""

    def __missing__(self, text: str) -> _Chunk:
        chunk = _read_chunk(text)
        if len(text) <= _CACHED_CHUNK_CHARACTERS:
            if len(self) >= _CACHED_CHUNKS:
                self.clear()
            self[text] = chunk
        return chunk


_chunk = _Chunks().__getitem__


def _is_plain(word: str) -> bool:
    """Whether it is one term and needs only stemming, as most words are."""
    return word.isalpha() and word.islower() and word.isascii() and word not in STOP_WORDS


def _read_chunk(text: str) -> _Chunk:
    if _is_plain(text):
        term = _stemmed(text)
        return _Chunk(((term, WHOLE),), 1, (term,), (), ())
    stored: list[tuple[int, int]] = []
    sought: list[int] = []
    names: list[int] = []
    stops: list[int] = []
    fragments: list[int] = []
    length = 0
    text = _GROUPED_NUMBER.sub(_ungrouped, text if text.isascii() else _fold(text))
    for piece in _PIECES.finditer(text):
        if piece.lastgroup == "unspaced":
            characters = _CHARACTER.findall(piece[0])
            pairs = [digest(a + b) for a, b in pairwise(characters)]
            stored += [(term, WHOLE) for term in (*map(digest, characters), *pairs)]
            telling = [not _GRAMMAR.fullmatch(a + b) for a, b in pairwise(characters)]
            for term, tells in zip(pairs, telling, strict=True):
                (sought if tells or not any(telling) else fragments).append(term)
            sought += map(digest, _lone_characters(piece[0], characters))
            if len(characters) > 2:  # Two characters are most likely one word.
                fragments += map(digest, _HAN.findall(_GRAMMAR.sub("", piece[0])))
            length += (len(characters) + 1) // 2
            continue
        word = _CONTRACTION.sub("", piece[0])
        word = word.replace(".", "") if _INITIALS.fullmatch(word) else word
        if word.lower() in STOP_WORDS:
            spellings = _stop_word_terms(word)
            stored += [(term, WHOLE) for term in spellings]
            stops.append(spellings[0])
            names += spellings if len(spellings) > 1 else ()
            continue
        whole, *parts = _word_terms(word)
        stored += [(whole, WHOLE), *[(term, PART) for term in parts]]
        sought += [whole, *parts]
        length += 1
    return _Chunk(
        tuple(stored), length, tuple(sought), tuple(names), tuple(stops), tuple(fragments)
    )


def _fold(text: str) -> str:
    """Fold width and accents. Case stays for now, since it marks the parts of an identifier."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _PILED_MARKS.sub(r"\1", text)))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _ungrouped(number: "regex.Match[str]") -> str:
    """1,000 is a thousand, though 100,200 may be a list: both readings are kept."""
    return f"{number[0].replace(',', '')} {number[0]}"


def _term(word: str) -> int:
    word = word.casefold()
    return _stemmed(word) if word.isascii() and word.isalpha() else digest(word)


def _stemmed(word: str) -> int:
    if len(word) <= _CACHED_CHUNK_CHARACTERS:
        word = inflection.stem(BASE_FORMS.get(word, word), "english")
    return digest(word)


def _stop_word_terms(word: str) -> list[int]:
    """`us` is one term; `US` and `Will` may be names, and add one for that very spelling."""
    plain = digest("~" + word.lower())
    may_be_name = word[0].isupper() and word not in ("I", "A", "The")
    return [plain, digest("^" + word)] if may_be_name else [plain]


def _word_terms(word: str) -> list[int]:
    """The whole word first, then every level of its parts: path, file name, symbol, word."""
    if word.isascii() and word.isalpha() and word[1:].islower():  # It has no parts.
        return [_term(word)]
    if word.lower().endswith("n't"):
        return [_term("not"), *([_term("cannot")] if word.lower() == "can't" else [])]
    pieces = [word]
    parts: list[str] = _VERSION_NUMBER.findall(word)
    for separator in _SEPARATORS:
        pieces = [part for piece in pieces for part in separator.split(piece) if part]
        parts += pieces
    parts += [atom for piece in pieces for atom in _ATOM.findall(piece)]
    # Letters apart from digits, so that "iphone" finds "iPhone15".
    parts += [run for piece in pieces if not piece.isalpha() for run in _LETTERS.findall(piece)]
    if word.count(".") == 1 and (undotted := word.replace(".", "")).isalpha():
        parts.append(undotted)  # "nodejs" finds "Node.js".
    # Joined, "e-mail" meets "email" and "moon_phase" meets "MoonPhase".
    joined = [part.replace("-", "").replace("_", "") for part in (word, *parts)]
    whole, *rest = [j if j.isalpha() else p for j, p in zip(joined, (word, *parts), strict=True)]
    telling = [part for part in rest if part.lower() not in STOP_WORDS]
    return list(dict.fromkeys(map(_term, dict.fromkeys([whole, *telling]))))


def _lone_characters(run: str, characters: list[str]) -> Iterator[str]:
    """The single characters worth seeking. Inside a longer word, one would match by accident."""
    if len(characters) == 1:
        yield run
    elif noun := _KOREAN_NOUN.fullmatch(run):
        yield noun[1]
    elif len(characters) > 2:
        yield from (word for word in _GRAMMAR.split(run) if _HAN.fullmatch(word))
