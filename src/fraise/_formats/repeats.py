"""Tell apart the rows of one file that have the same text and are not the same thing."""

import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from .._facts import Fact
from . import dates
from .document import Document, Entry, Report, Unreadable

# These differ between copies of one thing too.
_BOOKKEEPING = re.compile(r"_?id|uuid|guid|hash|#|no\.?|nr\.?|row|index|unnamed.*", re.IGNORECASE)
_LONGEST_VALUE = 80


def told_apart(document: Document, read: Callable[[Document], Iterator[Entry]]) -> Iterator[Entry]:
    """Each such row says whose it is and when, the first too, so that their order is no matter."""
    shared = _shared(replace(document, report=Report()), read)
    for entry in read(document):
        fact = entry.fact
        if shared and _key(entry) in shared and (details := _details(fact)):
            fact.formerly, fact.text = fact.text, f"{fact.text} ({details})"
        yield entry


def _shared(scout: Document, read: Callable[[Document], Iterator[Entry]]) -> set[int]:
    """The keys of rows that differ from others only in their details. It takes 16 bytes a row."""
    import numpy as np

    keys, details = array("q"), array("q")
    with suppress(Unreadable):  # The reading that follows will say so.
        for entry in read(scout):
            keys.append(_key(entry))
            details.append(hash(_details(entry.fact).lower()))
    order = np.argsort(keys)
    key, detail = np.asarray(keys)[order], np.asarray(details)[order]
    return set(key[1:][(key[1:] == key[:-1]) & (detail[1:] != detail[:-1])].tolist())


def _key(entry: Entry) -> int:
    return hash((entry.graph, entry.fact.text))


def _details(fact: Fact) -> str:
    if fact.thread:  # A turn is known by its time or place already.
        return ""
    parts = [*sorted(fact.entities), dates.shown(fact.said)]
    for name, value in sorted((fact.meta or {}).items()):
        if not _BOOKKEEPING.fullmatch(name):
            parts.append(f"{name}: {str(value)[:_LONGEST_VALUE]}")
    return ", ".join(filter(None, parts))
