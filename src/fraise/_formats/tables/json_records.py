"""Read JSON of no known system: a list of strings, or objects whose keys are like columns."""

from collections.abc import Iterator, Mapping
from typing import Any

from .. import json_values
from ..document import Document, Entry, Unrecognised
from . import records

_LISTS = ("facts", "memories", "notes", "items", "results", "records", "data")
# In a folder only these keys show that a file holds facts: package.json has a `description` too.
_FACT_KEYS = {"text", "fact", "memory"}
_REPAIR = "rename one to text, or choose one with --column text=KEY"


def recognises(value: Any, document: Document) -> bool:
    first = (_listed(value) or [value])[0]
    if not isinstance(first, dict):
        return document.file.named and isinstance(first, str)
    if document.file.named or "text" in document.options.columns:
        return _has_text(records.assign(list(first), document.options.columns))
    return bool(_FACT_KEYS & set(map(records.plain_name, first)))


def unrecognised(value: Any) -> Unrecognised:
    first = (_listed(value) or [value])[0]
    keys = f" among {', '.join(list(first)[:12])[:200]}" if isinstance(first, dict) else ""
    return Unrecognised(f"is JSON of no known shape, with no key for text{keys}; {_REPAIR}")


def read(document: Document) -> Iterator[Entry]:
    rows = records.Records(document)
    names: list[str] | None = None
    for where, value, _ in json_values.values(document):
        listed = _listed(value)
        for number, item in enumerate([value] if listed is None else listed, 1):
            place = where if listed is None else f"item {number}"
            record: Mapping[str, Any] = item if isinstance(item, dict) else {"text": item}
            if list(record) != names:
                names = list(record)
                fields = records.assign(names, document.options.columns)
                rows.use(names, fields)
            if _has_text(fields):
                yield from rows.entries(place, list(record.values()))
            else:
                document.bad(place, f"has no key for the text; {_REPAIR}")


def _has_text(fields: dict[str, list[int]]) -> bool:
    return "text" in fields or "title" in fields


def _listed(value: Any) -> list[Any] | None:
    """Return the records in a wrapper such as `{"facts": [...]}`."""
    is_record = isinstance(value, dict) and bool(_FACT_KEYS & set(value))
    return None if is_record else json_values.wrapped(value, _LISTS)
