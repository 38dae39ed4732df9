"""Read plain text: a fact to a line, except that a paragraph wrapped over several lines is one."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, pairwise

from ..._core import times
from ..._core.facts import Fact
from ..document import Document, Entry, cleaned
from . import metadata

_BULLET = re.compile(r"(?:[-*+–]|\d{1,3}[.)])\s+|[•◦▪‣●·]\s*")

_SENTENCE_END = re.compile(r"[.!?:。！？：…][\"'”’»)\]*_`]*$")
_UNFINISHED = re.compile(
    r"(?:[,;，、]|\b(?:the|an?|and|or|of|to|in|on|at|by|for|with|from|is|are|that|as))$"
)
_RULE = re.compile(r"[-=_*~#\s]+")
# Editors wrap at 60 columns or more, so a line that ends well before was ended on purpose.
_NARROWEST_WRAP = 55
_LONG_LINE = 70
_LONGEST_PARAGRAPH_LINES = 200


def read(document: Document) -> Iterator[Entry]:
    subject, said = metadata.from_file_name(document.file, document.options.date_order)
    # Only a capitalised name such as `Ilse.txt` is a subject. Most text files are lists of facts.
    path = [subject] if subject[:1].isupper() and not subject.isupper() else []
    day = times.readable(said)
    # Old DOS programs end a file with Ctrl-Z.
    lines = enumerate((cleaned(line).strip().strip("\x1a") for line in document.lines()), 1)
    for blank, run in groupby(lines, lambda line: not line[1] or bool(_RULE.fullmatch(line[1]))):
        while not blank and (block := list(islice(run, _LONGEST_PARAGRAPH_LINES))):
            for offset, text in unwrapped([line for _, line in block]):
                whole = metadata.with_context(text, path, day=day) if path or day else text
                fact = Fact(whole, tuple(path), said=said, source=document.file.source)
                yield Entry(block[0][0] + offset, fact, line=text)


def unwrapped(lines: list[str], *, is_markdown: bool = False) -> Iterator[tuple[int, str]]:
    """Yield the facts in a block of lines, each with the index of its first line."""
    starts = [0] + [at for at, line in enumerate(lines) if at and _BULLET.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        first = _BULLET.sub("", lines[start], 1) if _BULLET.match(lines[start]) else lines[start]
        run = [first, *lines[start + 1 : end]]
        if first and _is_wrapped(run, is_markdown):
            yield start, " ".join(run)
        else:
            yield from ((at, line) for at, line in enumerate(run, start) if line)


def _ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-8:]))


def _is_wrapped(lines: list[str], is_markdown: bool) -> bool:
    """Whether some lines are one paragraph that an editor wrapped, and not a fact each."""
    breaks = [(a, b) for a, b in pairwise(lines) if not _ends_sentence(a)]
    # In a list of unpunctuated facts, every line ends in mid-sentence without being wrapped.
    is_prose = _ends_sentence(lines[-1]) or (
        lines[0][0].isupper() and all(b[0].islower() for _, b in breaks)
    )
    continues = any(_is_unfinished(a) or not b.lstrip("*_")[:1].isupper() for a, b in breaks)
    wraps = [_is_unfinished(a) or _is_full(a, b) for a, b in breaks]
    if not is_markdown:
        return is_prose and continues and all(wraps)
    # Markdown shows a paragraph's lines joined, so less evidence is needed. If each line is long,
    # a capital letter after a break is taken for a name.
    are_long = bool(breaks) and all(len(a) >= _LONG_LINE for a, _ in breaks)
    return is_prose and (continues or are_long) and any(wraps)


def _is_unfinished(line: str) -> bool:
    return bool(_UNFINISHED.search(line[-8:]))


def _is_full(line: str, following: str) -> bool:
    """Whether an editor may have broken this line because the next word did not fit."""
    return len(line) + len(following.split(maxsplit=1)[0]) >= _NARROWEST_WRAP
