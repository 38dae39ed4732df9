"""Keep table rows apart when they have the same text but describe different things.

A graph identifies a fact by its text, so such a row gets its other columns appended, as in
"Fed the bees (Ilse, 2025-03-01)". These are the row's details.
"""

import re
from collections.abc import Sequence

from .._core import limits, times
from .._core.facts import Fact
from . import rows
from .reader import Reader

# These columns also differ between two copies of the same row. Sync adds `file`.
_BOOKKEEPING = re.compile(
    r"_?id|uuid|guid|hash|#|no\.?|nr\.?|row|index|file|unnamed.*", re.IGNORECASE
)
_LONGEST_VALUE = 80


def details(row: Fact) -> dict[str, str]:
    """Return the row's entities, date and other columns, each as it would read in the text."""
    found = {
        " entities": ", ".join(sorted(row.entities, key=str.lower)),
        # The store dates an undated fact by when it was written.
        " said": times.readable(None if row.said == row.written else row.said),
    }
    for name, value in sorted((row.meta or {}).items()):
        if not _BOOKKEEPING.fullmatch(name):
            found[name] = f"{name}: {str(value)[:_LONGEST_VALUE]}"
    return {name: text for name, text in found.items() if text}


def with_details(row: Fact) -> str:
    """Return the row's own text, followed by the details that it does not hold already."""
    own = row.text[: row.row_length]
    added = ", ".join(text for text in details(row).values() if text not in own)
    text = f"{own} ({added})" if added else own
    return text if len(text.encode(errors="replace")) <= limits.FACT_BYTES else own


def settle_wording(reader: Reader | None, facts: Sequence[Fact]) -> list[int]:
    """Add or drop rows' details to suit what the graph holds. Return the changed rows' indexes.

    A row gains its details if another file's row has taken its text. It drops them if it was
    itself stored without them, before its file gained a second row with that text.
    """
    texts = {at: fact.text[: fact.row_length] for at, fact in enumerate(facts) if fact.row_length}
    digests = sorted({rows.text_digest(text, False) for text in texts.values()})
    stored = reader.facts_by_digest(digests).values() if reader and reader.graph.facts else ()
    holders = {fact.text: fact for fact in stored}
    changed = []
    for at, own in texts.items():
        row = facts[at]
        holder = holders.setdefault(own, row) if row.text == own else holders.get(own)
        if holder is None or holder is row:
            continue
        ours, theirs = _comparable(row), _comparable(holder)
        if row.text == own:
            differs = any(theirs.get(name, text) != text for name, text in ours.items())
            text = with_details(row) if differs else own
        else:
            text = own if ours == theirs else row.text
        if text != row.text:
            row.text = text
            changed.append(at)
    return changed


def _comparable(row: Fact) -> dict[str, str]:
    return {name: text.lower() for name, text in details(row).items()}
