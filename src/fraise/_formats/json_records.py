"""JSON of no known system: a list of strings, or objects whose keys are like a table's columns."""

from collections.abc import Iterator, Mapping
from typing import Any

from . import json_values, records
from .document import Document, Entry, Unrecognised

_LISTS = ("facts", "memories", "notes", "items", "results", "records", "data")
# Among a folder's files `description` or `value` is no sign of facts: package.json has one.
_TELLING = {"text", "fact", "memory"}


def recognises(value: Any, document: Document) -> bool:
    first = (_listed(value) or [value])[0]
    if not isinstance(first, dict):
        return document.file.named and isinstance(first, str)
    if document.file.named or "text" in document.options.columns:
        return "text" in records.assign(list(first), document.options.columns)
    return bool(_TELLING & set(map(records.plain_name, first)))


def unrecognised(value: Any) -> Unrecognised:
    first = (_listed(value) or [value])[0]
    keys = f" among {', '.join(list(first)[:12])[:200]}" if isinstance(first, dict) else ""
    return Unrecognised(
        f"is JSON of no known shape, with no key for text{keys}; name one with --column text=KEY"
    )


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
            if "text" in fields:
                yield from rows.entries(place, list(record.values()))
            else:
                document.bad(place, "has no key for the text; add one, or use --column text=KEY")


def _listed(value: Any) -> list[Any] | None:
    """The records in a wrapper such as `{"facts": [...]}`."""
    is_record = isinstance(value, dict) and bool(_TELLING & set(value))
    return None if is_record else json_values.wrapped(value, _LISTS)
