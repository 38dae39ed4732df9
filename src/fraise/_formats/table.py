"""CSV and TSV, whatever the separator and however far down the header is."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from . import csv_export, limits, records
from .document import Document, Entry, Feed, Unreadable, Unrecognised

_SEPARATORS = "\t,;|"
# A table of one column has no separator, so its commas need no quotes.
_NO_SEPARATOR = "\x1f"
_NEVER_TITLES = ("text", "fact", "value")
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?totals?(?: général| general)?|totale|totaal|sum|suma|somme"
    r"|(?:gesamt|zwischen)?summe|gesamt|insgesamt|итого|合计|总计|合計",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"(?:[A-Z]{3} ?)?[\W\d]*+(?:(?<=[\d ])[^\W\d]{1,7})?|=.*")

Row = tuple[int, list[str] | None]


class _Layout(NamedTuple):
    separator: str
    header_line: int
    names: list[str]
    fields: dict[str, list[int]]


def recognises(document: Document) -> bool:
    """Whether text that is not called CSV has a table's header."""
    if (layout := _headed(document, _head(document))) is None:
        return False
    if len(layout.names) == 1:
        return layout.header_line == 1 and layout.names[0].lower() in _NEVER_TITLES
    return len(layout.fields) > 1 or (
        layout.header_line == 1 and all(len(name.split()) <= 2 for name in layout.names)
    )


def read(document: Document) -> Iterator[Entry]:
    head = _head(document)
    if not any(line.strip(_SEPARATORS + ' \n"') for line in head):
        return
    layout = _headed(document, head) or _headless(document, head)
    _check_chosen(document, layout)
    width = len(layout.names)
    ours = set(csv_export.COLUMNS) <= set(map(records.plain_name, layout.names))
    names = ["" if ours and records.plain_name(name) == "id" else name for name in layout.names]
    rows = records.Records(document)
    rows.use(names, layout.fields)
    for line, cells in _rows(document.lines(), layout.separator, width):
        if line <= layout.header_line:
            if line < layout.header_line and any(cells or ()):
                document.leave_out("above a table's header")
        elif cells is None:
            document.bad(line, 'a quote is not closed; close it, and double those inside ("")')
        elif any(cells[width:]):
            document.bad(
                line,
                f"has {len(cells)} cells and the header {width}; put double quotes around text "
                f"that holds {layout.separator!r}",
            )
        elif not ours and _is_total(cells, layout):
            document.leave_out("with a table's totals")
        elif any(cells) and cells not in (layout.names, ["```"]):
            cells += [""] * (width - len(cells))
            yield from rows.entries(line, list(map(csv_export.unguarded, cells)) if ours else cells)


def _is_total(cells: list[str], layout: _Layout) -> bool:
    """Whether a row is the word for a total and then only amounts. A dated one is an entry."""
    label = next(filter(None, cells), "")
    if not _TOTAL.fullmatch(label.strip("*: ")):
        return False
    rest = {at: cell for at, cell in enumerate(cells) if cell and cell != label}
    own = (at for field in ("said", "thread") for at in layout.fields.get(field, ()))
    return rest.keys().isdisjoint(own) and all(map(_AMOUNT.fullmatch, rest.values()))


def _head(document: Document) -> list[str]:
    return list(islice(document.lines(), limits.TITLE_ROWS + 1))


def _rows(lines: Iterable[str], separator: str, width: int | None = None) -> Iterator[Row]:
    """Each row with its first line's number. The cells are None where the quotes make no sense."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    feed = Feed(lines)
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        feed.begin_record()
        try:
            cells = next(reader, None)
        except csv.Error:
            if (cells := _typed_by_hand(feed, separator, width)) is None:
                yield feed.first, None
                continue
        if cells is None:
            return
        yield feed.first, [cell.strip() for cell in cells]


def _typed_by_hand(feed: Feed, separator: str, width: int | None) -> list[str] | None:
    """A row with spaces after a closing quote, or with a quotation that was never escaped."""
    tight = re.sub(f'" +(?={re.escape(separator)}|$)', '"', "".join(feed.taken))
    try:
        return next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        feed.give_back()
    cells = feed.taken[0].split(separator)
    paired = all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if paired and len(cells) == width else None


def _headed(document: Document, head: list[str]) -> _Layout | None:
    """The likeliest header. A title may well be "Notes", and a cell of data may be "note"."""
    chosen = document.options.columns
    by_number = all(name.isdigit() for name in chosen.get("text", ["text"]))
    layouts = []
    for separator in _NO_SEPARATOR + _SEPARATORS:
        above: list[int] = []
        for line, cells in _rows(head, separator):
            filled = sum(map(bool, cells or ()))
            if cells and (len(cells) == 1) == (separator == _NO_SEPARATOR):
                fields, usual = records.assign(cells, chosen), records.assign(cells, {})
                named = len(usual) > 1 or ("text" in chosen and not by_number)
                stands_out = _stands_out(filled, above) and (usual or not by_number)
                if "text" in fields and (named or stands_out):
                    layouts.append(_Layout(separator, line, cells, fields))
            above.append(filled)
    return max(layouts, key=_likelihood, default=None)


def _stands_out(filled: int, above: list[int]) -> bool:
    """Whether the rows above, by how many cells each has filled, are a title and not a table."""
    if filled == 1:
        return sum(above) <= 2
    return not any(above) or max(above) < filled or (max(above) == 2 and not above[-1])


def _likelihood(layout: _Layout) -> tuple[int, ...]:
    name = records.plain_name(layout.names[layout.fields["text"][0]])
    filled = sum(map(bool, layout.names))
    return len(layout.fields), name in _NEVER_TITLES, filled, -layout.header_line, len(layout.names)


def _headless(document: Document, head: list[str]) -> _Layout:
    """Columns chosen by number, or a single column of sentences."""
    tables = {mark: [row for _, row in _rows(head, mark) if row] for mark in _SEPARATORS}
    separator = max(tables, key=lambda mark: sum(len(row) > 1 for row in tables[mark]))
    table = [row for row in tables[separator] if any(row)] or [[""]]
    widest = max(table, key=lambda row: sum(map(bool, row)))
    names = [f"column {number + 1}" for number in range(max(map(len, table)))]
    if "text" in (fields := records.assign(names, document.options.columns)):
        return _Layout(separator if len(names) > 1 else _NO_SEPARATOR, 0, names, fields)
    if len(table[0]) == 1 and len(table[0][0].split()) >= 3 and len(table[-1]) * len(widest) == 1:
        return _Layout(_NO_SEPARATOR, 0, ["text"], {"text": [0]})
    raise Unrecognised(
        f"has no column for the text among {', '.join(widest)[:200]}; name it with --column "
        "text=NAME or, if there is no header, by number with --column text=1"
    )


def _check_chosen(document: Document, layout: _Layout) -> None:
    for field, wanted in document.options.columns.items():
        if len(layout.fields.get(field, ())) < len(wanted):
            raise Unreadable(
                f"--column {field}={wanted[-1]} names no column; there are "
                + ", ".join(layout.names)[:200],
                layout.header_line or None,
            )
