"""Estimate a text's size in tokens, and cut a long text down to the passage that best matches.

For budgets, a token is four characters or one CJK character. Query words are found as plain
substrings, because analysing every long hit would take longer than the recall itself.
"""

import math
import re
from bisect import bisect_left

import regex

from . import analyser, changes, inflection

CHARACTERS_A_TOKEN = 4
CUT = "…"

# The standard library takes milliseconds to compile such wide ranges.
_CJK = regex.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)
_WORD = re.compile(r"\w+")
_UNSPACED = regex.compile("[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_SENTENCE_END = re.compile(r"[.!?:;]\s+|\n\s*|[。！？；]")
_MAX_STEMS, _MAX_OCCURRENCES = 32, 24


def width(text: str) -> int:
    """Return the size in quarter tokens, which can be added up without rounding errors."""
    return len(text) + (0 if text.isascii() else (CHARACTERS_A_TOKEN - 1) * len(_CJK.findall(text)))


def tokens(text: str) -> int:
    return math.ceil(width(text) / CHARACTERS_A_TOKEN)


def stems(query: str) -> list[str]:
    """Return the substrings to look for: stems of content words, and bigrams of unspaced text."""
    found: list[str] = []
    for word in _WORD.findall(query.lower())[: 8 * _MAX_STEMS]:
        if _UNSPACED.search(word):
            found += [word[at : at + 2] for at in range(max(len(word) - 1, 1))]
        elif len(word) > 1 and analyser.word_terms(word):
            stem = inflection.stem(word[:64], "english")
            # A stemmer may change the last letter, as from "city" to "citi".
            found.append(stem if word.startswith(stem) else stem[:-1] or word)
    return list(dict.fromkeys(found))[:_MAX_STEMS]


def excerpt(text: str, room: int, sought: list[str], from_end: bool = False) -> str:
    """Return a passage of about `room` quarter tokens that holds the most stems from `sought`.

    If the text has none of them, the passage is its start, or with `from_end` its end.
    """
    size = max(room * len(text) // width(text), 1)
    speaker = changes.speaker(text)
    body, size = text[len(speaker) :], max(size - len(speaker), size // 2)
    edge = len(body) if from_end else 0
    first, last = _densest(body.lower(), size, sought) or (edge, edge)
    # A third of the spare room goes before the matches, and the rest after them.
    start = max(min(first - (size - (last - first)) // 3, len(body) - size), 0)
    if start:  # Move on to the start of a sentence, or failing that, of a word.
        if boundary := _SENTENCE_END.search(body, start, min(first, start + size // 2) + 1):
            start = boundary.end()
        elif (space := body.find(" ", start, first)) >= 0:
            start = space + 1
    end = start + size
    if end < len(body):
        # End early at a sentence boundary if there is one after the last matching word.
        least = min(max(last + 1, start + 2 * size // 3), end)
        if boundaries := list(_SENTENCE_END.finditer(body, least, end)):
            end = boundaries[-1].end()
        elif (space := body.rfind(" ", least, end)) > 0:
            end = space
    opening, closing = f"{CUT} " if start else "", f" {CUT}" if end < len(body) else ""
    return speaker + opening + body[start:end].strip() + closing


def _densest(text: str, size: int, sought: list[str]) -> tuple[int, int] | None:
    """Return the span of the matches in the best passage. Frequent stems count for less."""
    places: list[tuple[int, str]] = []
    weights = {}
    for stem in sought:
        at, count = text.find(stem), 0
        while at >= 0 and count < _MAX_OCCURRENCES:
            if not (at and stem.isascii() and text[at - 1].isalpha()):
                places.append((at, stem))
                count += 1
            at = text.find(stem, at + len(stem))
        weights[stem] = (count or 1) ** -0.5
    places.sort()
    best, span = 0.0, None
    for first, (start, _) in enumerate(places):
        within = places[first : bisect_left(places, (start + 3 * size // 4 + 1, ""))]
        score = sum([weights[stem] for stem in {stem for _, stem in within}])
        if score > best + 1e-9:
            best, span = score, (start, within[-1][0] + len(within[-1][1]))
    return span
