"""Make facts of named values: the rows of a table, or JSON objects of no known system."""

import json
import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._core.checks import checked_vector
from .._core.facts import Fact, GraphName
from .._store import table_rows
from . import json_values
from .chats import turns
from .document import Document, Entry, Report, Unreadable, Unrecognised, Where

# The usual names of each field's column, the likeliest first.
NAMES = {
    "text": "text fact value facts memory memories content note notes message body statement "
    "observation description answer details",
    "title": "title summary subject headline question name task",
    "topics": "topics topic tags tag categories category labels",
    "entities": "entities entity people person",
    "said": "said date timestamp datetime createdat created createdtime datecreated when time",
    "thread": "thread threadid conversation conversationid sessionid",
    "speaker": "speaker sender role author",
    "source": "source",
    "expires": "expires expiresat",
    "meta": "meta metadata",
    "vector": "vector",
    "graph": "",
}

# A column with one of these names holds the whole text. Others, such as notes and a description,
# are joined.
_WHOLE_TEXT = {"text", "fact", "value", "facts", "memory", "memories"}
# If a table has no column for the text, that is made of the unknown columns and of these fields.
_PROSE_FIELDS = {"entities", "speaker"}

_LETTER = re.compile(r"[^\W\d_]")
_CLOCK = re.compile(r"\d\d?:\d\d")
# A comma separates two names, except the one in "Acme, Inc."
_COMMA = re.compile(r"[,，、](?!\s*(?:inc|ltd|llc|jr|sr|co)\b)", re.IGNORECASE)
_HASHTAGS = re.compile(r"#[^\s#,]+(?:\s+#[^\s#,]+)*")

_JSON_LISTS = ("facts", "memories", "notes", "items", "results", "records", "data")
# In a folder only these keys show that a file holds facts: package.json has a `description` too.
_FACT_KEYS = {"text", "fact", "memory"}
_NO_TEXT_REPAIR = "rename one to text, or choose one with --column text=KEY"


def plain_name(name: str) -> str:
    """Return a column's name without its case, spacing, punctuation or a remark in brackets."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"\([^(]*\)|[\W_]", "", name) or name.strip()


def assign(names: Sequence[str], chosen: Mapping[str, list[str]]) -> dict[str, list[int]]:
    """Return the columns that hold each field: those `chosen` by name or number, or the usual."""
    plain = list(map(plain_name, names))
    # Each column's index, by its number and by its name. Of two with one name, the first wins.
    at = {str(index + 1): index for index in range(len(names))}
    at |= {name: index for index, name in reversed(list(enumerate(plain)))}
    fields = {
        field: [at[name] for name in map(plain_name, wanted) if name in at]
        for field, wanted in chosen.items()
    }
    taken = {index for columns in fields.values() for index in columns}
    for field, usual in NAMES.items():
        free = [at[name] for name in usual.split() if name in at and at[name] not in taken]
        if field in fields or not free or (field == "speaker" and not fields.get("thread")):
            continue
        if field == "text" and plain[free[0]] not in _WHOLE_TEXT:
            fields[field] = sorted(free)
        elif field in ("topics", "entities"):  # Jira repeats a column for each label.
            fields[field] = [index for index, name in enumerate(plain) if name == plain[free[0]]]
        else:
            fields[field] = free[:1]
    # A title is not added to a text that the user chose, or to each turn of a conversation.
    if "title" not in chosen and ("text" in chosen or fields.get("thread")):
        fields.pop("title", None)
    return {field: columns for field, columns in fields.items() if columns}


class Records:
    """Turns the records of one file into facts. The title and unknown columns are kept in meta."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._threads: dict[tuple[GraphName | None, str], turns.Thread] = {}

    def use(self, names: Sequence[str], fields: dict[str, list[int]]) -> None:
        """Set the columns of the records that follow. A column with no name is dropped."""
        self._columns = [(field, index) for field, columns in fields.items() for index in columns]
        self._has_graph_column = "graph" in self._document.options.columns
        names = _numbered(names)
        used = {index: field for field, index in self._columns if field != "title"}
        self._others = [(i, name) for i, name in enumerate(names) if name and i not in used]
        # With no column for the text, a row reads like "Name: Mill; Town: Ely".
        self._labelled: list[tuple[int, str]] = []
        if "text" not in fields:
            excluded = {i for i, field in used.items() if field not in _PROSE_FIELDS}
            excluded.update(fields.get("title", ()))
            self._labelled = [(i, n) for i, n in enumerate(names) if n and i not in excluded]
        # A column of times of day completes the column of dates.
        self._clock = next((i for i, name in self._others if plain_name(name) == "time"), None)

    def entries(self, where: Where, values: Sequence[Any]) -> Iterator[Entry]:
        try:
            if entry := self._entry(where, values):
                yield entry
            else:
                self._document.leave_out("with no text")
        except ValueError as problem:
            self._document.bad(where, problem)

    def _entry(self, where: Where, values: Sequence[Any]) -> Entry | None:
        given: dict[str, list[Any]] = {}
        for field, index in self._columns:
            if not _is_empty(values[index]):
                given.setdefault(field, []).append(values[index])
        if not (text := self._fact_text(given, values)):
            return None
        fact = Fact(
            text,
            topics=labels(given.get("topics", ())),
            entities=labels(given.get("entities", ())),
            said=self._said(given.get("said"), values),
            source=_text(given.get("source")),
        )
        if self._others or "meta" in given:
            fact.meta = self._meta(given.get("meta", ()), values)
        if expires := given.get("expires"):
            fact.expires = self._document.dates.read(expires[0])
        if vector := given.get("vector"):
            fact.vector = checked_vector(_parsed(vector[0]), self._document.options.longest_vector)
        graph = graph_name(_text(given.get("graph"))) if self._has_graph_column else None
        if speaker := _text(given.get("speaker")):
            turns.attribute(fact, speaker)
        if name := _text(given.get("thread")):
            thread = self._threads.setdefault((graph, name), turns.Thread(name, None))
            thread.placed(fact, fact.said)
        else:
            fact.source = fact.source or self._document.file.source
            fact.row_length = len(fact.text)
        return Entry(where, fact, graph)

    def _fact_text(self, given: dict[str, list[Any]], values: Sequence[Any]) -> str | None:
        title, text = None, _text(given.get("text"))
        if "title" in given:
            title = _text([one for one in given["title"] if not isinstance(one, dict | list)])
        if self._labelled:
            cells = [(name, values[i]) for i, name in self._labelled if not _is_empty(values[i])]
            if not (title or any(_LETTER.search(str(value)) for _, value in cells)):
                return None
            return "; ".join(filter(None, [title, *(f"{name}: {value}" for name, value in cells)]))
        if title and text and not f"{text} ".startswith(f"{title} "):
            return f"{title}: {text}"
        return text or title

    def _said(self, parts: list[Any] | None, values: Sequence[Any]) -> int | None:
        if not parts:
            return None
        written = " ".join(map(str, parts))
        clock = "" if self._clock is None else str(values[self._clock])
        if _CLOCK.match(clock) and not _CLOCK.search(written):
            written = f"{written} {clock}"
        return self._document.dates.read(written)

    def _meta(self, given: Iterable[Any], values: Sequence[Any]) -> dict[str, Any] | None:
        meta = {name: values[i] for i, name in self._others if not _is_empty(values[i])}
        for value in map(_parsed, given):
            meta |= value if isinstance(value, dict) else {"meta": value}
        return meta or None


def disambiguated(
    document: Document, read: Callable[[Document], Iterator[Entry]]
) -> Iterator[Entry]:
    """Read a table, and append their other columns to rows that would have the same text.

    The table is read twice, so that the first such row gets its details too.
    """
    shared = _shared_texts(replace(document, report=Report()), read)
    for entry in read(document):
        if shared and entry.fact.row_length and _key(entry) in shared:
            entry.fact.text = table_rows.with_details(entry.fact)
        yield entry


def _shared_texts(document: Document, read: Callable[[Document], Iterator[Entry]]) -> set[int]:
    """Return the keys of the texts that rows with different details share, in 16 bytes a row."""
    import numpy as np

    keys, details = array("q"), array("q")
    with suppress(Unreadable):  # The second reading will report it.
        for entry in read(document):
            keys.append(_key(entry))
            details.append(hash(str(table_rows.details(entry.fact)).lower()))
    order = np.argsort(keys)
    key, detail = np.asarray(keys)[order], np.asarray(details)[order]
    return set(key[1:][(key[1:] == key[:-1]) & (detail[1:] != detail[:-1])].tolist())


def _key(entry: Entry) -> int:
    return hash((entry.graph, entry.fact.text))


def _numbered(names: Sequence[str]) -> list[str]:
    """Rename a second column called Comment to "Comment 2", so that meta keeps both."""
    counts = Counter[str]()
    numbered = []
    for name in names:
        counts[name] += 1
        numbered.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return numbered


def graph_name(value: object) -> str:
    """Read a column's graph. It is always a name, since customer 1042 is not graph 1042."""
    if _is_empty(value):
        raise ValueError("the column that names its graph is empty; fill it in")
    return str(value).strip()


def labels(cells: Iterable[Any]) -> tuple[str, ...]:
    """Return the topics or entities in cells such as `a; b`, `a, b`, `#a #b` or `["a", "b"]`."""
    found: list[str | None] = []
    for cell in cells:
        if isinstance(cell, str) and cell.isalnum():
            found.append(cell)
            continue
        parsed = _parsed(cell)
        parts = parsed if isinstance(parsed, list) else _split(_text([parsed]) or "")
        # GitHub and Notion give each label as an object with a name.
        parts = [part.get("name", part) if isinstance(part, dict) else part for part in parts]
        found += [_text([part]) for part in parts if not _is_empty(part)]
    return tuple(filter(None, found))


def _split(cell: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):
        return [label.strip("'\"[] ") for label in cell.split(",")]
    if _HASHTAGS.fullmatch(cell):
        return [tag[1:] for tag in cell.split()]
    parts = re.split(r"[;；|\n]", cell)
    return parts if len(parts) > 1 else _COMMA.split(cell)


def _parsed(cell: Any) -> Any:
    """Return the list or object that a cell spells in JSON, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _text(parts: list[Any] | None) -> str | None:
    if not parts:
        return None
    if len(parts) == 1 and isinstance(parts[0], str):
        return parts[0].strip() or None
    if any(isinstance(part, dict | list) for part in parts):
        raise ValueError("a list or object stands where text should; pick another with --column")
    return ": ".join([str(part).strip() for part in parts]) or None


def _is_empty(value: object) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def recognises_json(value: Any, document: Document) -> bool:
    first = (_json_records(value) or [value])[0]
    if not isinstance(first, dict):
        return document.file.named and isinstance(first, str)
    if document.file.named or "text" in document.options.columns:
        return _has_text(assign(list(first), document.options.columns))
    return bool(_FACT_KEYS & set(map(plain_name, first)))


def unrecognised_json(value: Any) -> Unrecognised:
    """Make the error for JSON that has no key for a fact's text."""
    first = (_json_records(value) or [value])[0]
    keys = f" among {', '.join(list(first)[:12])[:200]}" if isinstance(first, dict) else ""
    return Unrecognised(f"is JSON of no known shape, with no key for text{keys}; {_NO_TEXT_REPAIR}")


def read_json(document: Document) -> Iterator[Entry]:
    """Read a list of strings, or objects whose keys are like a table's columns."""
    rows = Records(document)
    names: list[str] | None = None
    for where, item in json_values.items(document, _json_records):
        record: Mapping[str, Any] = item if isinstance(item, dict) else {"text": item}
        if list(record) != names:
            names = list(record)
            fields = assign(names, document.options.columns)
            rows.use(names, fields)
        if _has_text(fields):
            yield from rows.entries(where, list(record.values()))
        else:
            document.bad(where, f"has no key for the text; {_NO_TEXT_REPAIR}")


def _has_text(fields: dict[str, list[int]]) -> bool:
    return "text" in fields or "title" in fields


def _json_records(value: Any) -> list[Any] | None:
    """Return the records in a wrapper such as `{"facts": [...]}`."""
    is_record = isinstance(value, dict) and bool(_FACT_KEYS & set(value))
    return None if is_record else json_values.wrapped(value, _JSON_LISTS)
