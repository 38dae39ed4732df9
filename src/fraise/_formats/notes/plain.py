"""Plain text: a fact to a line, except that a paragraph wrapped over several lines is one."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, pairwise

from ..._core import times
from ..._core.facts import Fact
from ..document import Document, Entry, cleaned
from . import naming

BULLET = re.compile(r"(?:[-*+–]|\d{1,3}[.)])\s+|[•◦▪‣●·]\s*")

_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’»)\]*_`]*$")
_UNFINISHED = re.compile(
    r"(?:[,;，、]|\b(?:the|an?|and|or|of|to|in|on|at|by|for|with|from|is|are|that|as))$"
)
_RULE = re.compile(r"[-=_*~#\s]+")
# Editors wrap at 60 columns or more, so a line that ends well before was ended on purpose.
_NARROWEST_WRAP = 55
_LONGEST_PARAGRAPH_LINES = 200


def read(document: Document) -> Iterator[Entry]:
    subject, said = naming.of(document.file, document.options.date_order)
    # Most text files are lists of whole facts, named as data is. A note is named like `Ilse.txt`.
    path = [subject] if subject[:1].isupper() and not subject.isupper() else []
    day = times.readable(said)
    # Old DOS programs end a file with Ctrl-Z.
    lines = enumerate((cleaned(line).strip().strip("\x1a") for line in document.lines()), 1)
    for blank, run in groupby(lines, lambda line: not line[1] or bool(_RULE.fullmatch(line[1]))):
        while not blank and (block := list(islice(run, _LONGEST_PARAGRAPH_LINES))):
            for offset, text in unwrapped([line for _, line in block], all):
                worded = naming.worded(text, path, day=day) if path or day else text
                fact = Fact(worded, tuple(path), said=said, source=document.file.source)
                yield Entry(block[0][0] + offset, fact, line=text)


def unwrapped(
    lines: list[str], enough: Callable[[Iterable[bool]], bool]
) -> Iterator[tuple[int, str]]:
    """Yield the facts in a block of lines, each with the index of its first line.

    `enough` is `all` or `any`: how many breaks inside a sentence must look like wrapping.
    """
    starts = [0] + [at for at, line in enumerate(lines) if at and BULLET.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        first = BULLET.sub("", lines[start], 1) if BULLET.match(lines[start]) else lines[start]
        run = [first, *lines[start + 1 : end]]
        if first and _is_wrapped(run, enough):
            yield start, " ".join(run)
        else:
            yield from ((at, line) for at, line in enumerate(run, start) if line)


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-8:]))


def _is_wrapped(lines: list[str], enough: Callable[[Iterable[bool]], bool]) -> bool:
    breaks = [(a, b) for a, b in pairwise(lines) if not ends_sentence(a)]
    # A list of unpunctuated facts has breaks everywhere, and is no prose.
    is_prose = ends_sentence(lines[-1]) or (
        lines[0][0].isupper() and all(b[0].islower() for _, b in breaks)
    )
    return (
        is_prose
        and any(_is_unfinished(a) or not b.lstrip("*_")[:1].isupper() for a, b in breaks)
        and enough(_is_unfinished(a) or _is_full(a, b) for a, b in breaks)
    )


def _is_unfinished(line: str) -> bool:
    return bool(_UNFINISHED.search(line[-8:]))


def _is_full(line: str, following: str) -> bool:
    return len(line) + len(following.split(maxsplit=1)[0]) >= _NARROWEST_WRAP
