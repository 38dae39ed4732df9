"""Tell apart the rows of one file that have the same text and are not the same thing."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from .._store import table_rows
from .document import Document, Entry, Report, Unreadable


def told_apart(document: Document, read: Callable[[Document], Iterator[Entry]]) -> Iterator[Entry]:
    """Each such row says whose it is and when, the first too, so that their order is no matter."""
    shared = _shared(replace(document, report=Report()), read)
    for entry in read(document):
        if shared and entry.fact.row_length and _key(entry) in shared:
            entry.fact.text = table_rows.with_details(entry.fact)
        yield entry


def _shared(scout: Document, read: Callable[[Document], Iterator[Entry]]) -> set[int]:
    """The keys of rows that differ from others only in their details. It takes 16 bytes a row."""
    import numpy as np

    keys, details = array("q"), array("q")
    with suppress(Unreadable):  # The reading that follows will say so.
        for entry in read(scout):
            keys.append(_key(entry))
            details.append(hash(str(table_rows.details(entry.fact)).lower()))
    order = np.argsort(keys)
    key, detail = np.asarray(keys)[order], np.asarray(details)[order]
    return set(key[1:][(key[1:] == key[:-1]) & (detail[1:] != detail[:-1])].tolist())


def _key(entry: Entry) -> int:
    return hash((entry.graph, entry.fact.text))
