"""Turn text into search terms. A term is a stable hash, so processes need no shared dictionary.

Facts and queries go through the same steps, one whitespace-delimited chunk at a time. Width, case
and accents are folded, and words are stemmed. Identifiers are indexed both whole and in parts.
Scripts without spaces become single characters and bigrams. Words in languages other than English
get extra terms for their stems.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from .._core.facts import digest
from . import inflection
from .inflection import BASE_FORMS, STOP_WORDS, TIME_WORDS

# The store records this version. Change it whenever the terms of any text change, and stores will
# analyse their facts again.
VERSION = "2"

# Term frequencies are counted in halves, so that a whole word outranks a part of an identifier.
WHOLE, PART = 2, 1
MAX_COUNT = 30
# This special count marks a term from a topic that a chat's turn is filed under. It gets little
# weight, because every turn of the conversation has it.
TOPIC_COUNT = 31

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
# No language stacks more combining marks than this, and normalising more takes quadratic time.
_STACKED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++")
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
    """A fact's terms with their counts, its length without stop words, and three traits."""

    counts: dict[int, int]
    length: int
    asks: bool
    tells_time: bool
    first_person: bool


class Terms(NamedTuple):
    """The terms that a query searches for."""

    words: list[int]
    # Stems of the words in other languages. A score is not lowered if no fact has one of these.
    variants: list[int]
    # Single Chinese characters from within words, and bigrams that may be only grammar. They add to
    # a match, but a few of them alone do not make one.
    fragments: list[int]


class _Chunk(NamedTuple):
    """The analysis of one whitespace-delimited piece of text."""

    # The (term, count) pairs that a fact is indexed under, and the terms that a query uses.
    stored: tuple[tuple[int, int], ...]
    sought: tuple[int, ...]
    length: int
    # Stop words are indexed like other words. A query uses one only if it may be a name, as "US"
    # may, or if the query has no other words.
    names: tuple[int, ...]
    stops: tuple[int, ...]
    fragments: tuple[int, ...] = ()


def analyse(text: str) -> Analysis:
    """Return the terms and traits under which a fact's text is indexed."""
    counts: dict[int, int] = {}
    length = 0
    for word in text.split():
        chunk = _chunk(word)
        length += chunk.length
        for term, count in chunk.stored:
            counts[term] = min(counts[term] + count, MAX_COUNT) if term in counts else count
    languages = inflection.languages_of(text.lower())
    for term in (*_variants(text, languages), *map(_language_term, languages)):
        counts[term] = min(counts.get(term, 0) + WHOLE, MAX_COUNT)
    if languages:
        counts[_language_term("any")] = WHOLE
    tells_time = not _time_terms().isdisjoint(counts) or bool(_CJK_TIME.search(text))
    asks, first_person = "?" in text or "？" in text, not _first_person().isdisjoint(counts)
    return Analysis(counts, length, asks, tells_time, first_person)


@lru_cache(maxsize=4096)
def label_terms(label: str) -> tuple[int, ...]:
    """Return the terms of a topic's or an entity's name.

    Words are not split into letters and digits, or a name that holds a hash would match any digit.
    """
    terms: list[int] = []
    for piece in _PIECES.finditer(_fold(label)):
        if piece.lastgroup == "word":
            words = [piece[0], *_SPACED_WORD.findall(piece[0])]
            terms += [term for word in words for term, _ in _chunk(word).stored[:1]]
        else:
            terms += [term for term, _ in _chunk(piece[0]).stored]
    return tuple(dict.fromkeys([*terms, *_variants(label, ())]))


def languages_held(is_held: Callable[[int], bool]) -> tuple[str, ...]:
    """Return a graph's Latin-script languages other than English.

    `is_held` tells whether any of the graph's facts has a term.
    """
    if not is_held(_language_term("any")):
        return ()
    return tuple(name for name in inflection.LANGUAGES if is_held(_language_term(name)))


def query_terms(texts: Iterable[tuple[str, bool]], languages: tuple[str, ...] = ()) -> Terms:
    """Return the distinct terms to search for, given (text, whether it is quoted) pairs."""
    sought: list[int] = []
    fallback: list[int] = []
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
            # A capital at the start of a sentence does not make a stop word into a name.
            if chunk.names and (word.isupper() or not opens_sentence):
                sought += chunk.names
            elif quoted:
                fallback += chunk.stops
            opens_sentence = word[-1] in ".?!:"
    found = dict.fromkeys(sought or fallback)
    variants = [term for term in dict.fromkeys(variants) if term not in found]
    fragments = [term for term in dict.fromkeys(fragments) if term not in found]
    return Terms(list(found), variants, fragments)


def phrase_terms(text: str) -> set[int]:
    """Return the terms that this text would search for as one quoted phrase."""
    return set(query_terms([(text, True)]).words)


def word_terms(text: str) -> list[int]:
    """Return the terms of the text's words, leaving out stop words and punctuation."""
    return [term for word in text.split() for term in _chunk(word).sought]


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
    """Return the marker term under which every fact in this language is indexed."""
    return digest(f"language:\n{name}")


def _variants(text: str, languages: tuple[str, ...]) -> list[int]:
    """Return the terms for the stems of the text's words in languages other than English."""
    if text.isascii() and not languages:
        return []
    words = _SPACED_WORD.findall(
        unicodedata.normalize("NFKC", _STACKED_MARKS.sub(r"\1", text)).lower()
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


def _chunk(text: str) -> _Chunk:
    return _cached_chunk(text) if len(text) <= _CACHED_CHUNK_CHARACTERS else _analyse_chunk(text)


def _analyse_chunk(text: str) -> _Chunk:
    if text.isascii() and text.isalpha() and text.islower() and text not in STOP_WORDS:
        term = _stemmed(text)  # Most words need only this.
        return _Chunk(((term, WHOLE),), (term,), 1, (), ())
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
            content = [not _GRAMMAR.fullmatch(a + b) for a, b in pairwise(characters)]
            for term, is_content in zip(pairs, content, strict=True):
                (sought if is_content or not any(content) else fragments).append(term)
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
        whole, *parts = _whole_and_part_terms(word)
        stored += [(whole, WHOLE), *[(term, PART) for term in parts]]
        sought += [whole, *parts]
        length += 1
    return _Chunk(
        tuple(stored), tuple(sought), length, tuple(names), tuple(stops), tuple(fragments)
    )


_cached_chunk = lru_cache(maxsize=_CACHED_CHUNKS)(_analyse_chunk)


def _fold(text: str) -> str:
    """Fold width and accents. Case is kept, because it marks the parts of an identifier."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _STACKED_MARKS.sub(r"\1", text)))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _ungrouped(number: "regex.Match[str]") -> str:
    """Keep both readings of a number with commas: 1,000 is one number, but 100,200 may be two."""
    return f"{number[0].replace(',', '')} {number[0]}"


def _term(word: str) -> int:
    word = word.casefold()
    return _stemmed(word) if word.isascii() and word.isalpha() else digest(word)


def _stemmed(word: str) -> int:
    if len(word) <= _CACHED_CHUNK_CHARACTERS:
        word = inflection.stem(BASE_FORMS.get(word, word), "english")
    return digest(word)


def _stop_word_terms(word: str) -> list[int]:
    """Return a stop word's term, and another for a spelling that may be a name, like "US"."""
    plain = digest("~" + word.lower())
    may_be_name = word[0].isupper() and word not in ("I", "A", "The")
    return [plain, digest("^" + word)] if may_be_name else [plain]


def _whole_and_part_terms(word: str) -> list[int]:
    """Return the term of the whole word, then those of its parts: path, file name, symbol, word."""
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
    # Letters are also indexed without digits, so that "iphone" finds "iPhone15".
    parts += [run for piece in pieces if not piece.isalpha() for run in _LETTERS.findall(piece)]
    if word.count(".") == 1 and (undotted := word.replace(".", "")).isalpha():
        parts.append(undotted)  # "nodejs" finds "Node.js".
    # Hyphens and underscores are dropped, so "e-mail" finds "email" and "moon_phase" "MoonPhase".
    joined = [part.replace("-", "").replace("_", "") for part in (word, *parts)]
    whole, *rest = [j if j.isalpha() else p for j, p in zip(joined, (word, *parts), strict=True)]
    content = [part for part in rest if part.lower() not in STOP_WORDS]
    return list(dict.fromkeys(map(_term, dict.fromkeys([whole, *content]))))


def _lone_characters(run: str, characters: list[str]) -> Iterator[str]:
    """Yield the characters of an unspaced run that are probably words by themselves."""
    if len(characters) == 1:
        yield run
    elif noun := _KOREAN_NOUN.fullmatch(run):
        yield noun[1]
    elif len(characters) > 2:
        yield from (word for word in _GRAMMAR.split(run) if _HAN.fullmatch(word))
