"""Read CSV and TSV with any separator, and write CSV that is safe to open in a spreadsheet.

The separator and header are found here, since `csv.Sniffer` fails on titles above a table.
"""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from .._core import limits
from . import records
from .document import Document, Entry, Feed, Unreadable, Unrecognised, cleaned
from .export import Record

_SEPARATORS = "\t,;|"
# A table of one column is read with this separator, which no text has, so its commas are kept.
_NO_SEPARATOR = "\x1f"
# A line of just one of these words is a header, whereas "Notes" may be a title above one.
_CERTAIN_NAMES = ("text", "fact", "value")
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?totals?(?: général| general)?|totale|totaal|sum|suma|somme"
    r"|(?:gesamt|zwischen)?summe|gesamt|insgesamt|итого|合计|总计|合計",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"(?:[A-Z]{3} ?)?[\W\d]*+(?:(?<=[\d ])[^\W\d]{1,7})?|=.*")
# Notion ends the name of an exported database with its id.
_NOTION_DATABASE = re.compile(r" [0-9a-f]{32}(?:_all)?\.csv$")

_EXPORT_HEADER = "id,text,topics,entities,said,thread,source,expires,meta"
# A spreadsheet would run such a cell as a formula, so export puts an apostrophe in front. A cell
# that has apostrophes there already gets one too, so that import can always take one off.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_PLAIN_LABEL = re.compile(r"[^\[{#;；|,，、\n]+")

_Row = tuple[int, list[str] | None]


class _TableLayout(NamedTuple):
    separator: str
    # This is 0 for a table with no header.
    header_line: int
    names: list[str]
    fields: dict[str, list[int]]


def recognises(document: Document) -> bool:
    """Whether a file whose name does not end in .csv starts with a table's header."""
    if not (layout := _with_header(document, _head(document))) or "text" not in layout.fields:
        return False
    if len(layout.names) == 1:
        return layout.header_line == 1 and layout.names[0].lower() in _CERTAIN_NAMES
    return len(layout.fields) > 1 or (
        layout.header_line == 1 and all(len(name.split()) <= 2 for name in layout.names)
    )


def read(document: Document) -> Iterator[Entry]:
    head = _head(document)
    if not any(line.strip(_SEPARATORS + ' \n"') for line in head):
        return
    layout = _with_header(document, head) or _without_known_header(document, head)
    _check_chosen(document, layout)
    width = len(layout.names)
    is_our_export = set(_EXPORT_HEADER.split(",")) <= set(map(records.plain_name, layout.names))
    names = [
        "" if is_our_export and records.plain_name(name) == "id" else name for name in layout.names
    ]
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
        elif not is_our_export and _is_total(cells, layout):
            document.leave_out("with a table's totals")
        elif any(cells) and cells not in (layout.names, ["```"]):
            cells += [""] * (width - len(cells))
            tidied = map(_unguarded if is_our_export else cleaned, cells)
            yield from rows.entries(line, list(tidied))


def _is_total(cells: list[str], layout: _TableLayout) -> bool:
    """Whether a row has the word for a total and then only amounts, with no date or thread."""
    label = next(filter(None, cells), "")
    if not _TOTAL.fullmatch(label.strip("*: ")):
        return False
    rest = {at: cell for at, cell in enumerate(cells) if cell and cell != label}
    own = (at for field in ("said", "thread") for at in layout.fields.get(field, ()))
    return rest.keys().isdisjoint(own) and all(map(_AMOUNT.fullmatch, rest.values()))


def _head(document: Document) -> list[str]:
    return list(islice(document.lines(), limits.ROWS_ABOVE_HEADER + 1))


def _rows(lines: Iterable[str], separator: str, width: int | None = None) -> Iterator[_Row]:
    """Yield each row with its first line's number. The cells are None if the quotes are wrong."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    feed = Feed(lines)
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        feed.begin_record()
        try:
            cells = next(reader, None)
        except csv.Error:
            if (cells := _lenient_row(feed, separator, width)) is None:
                yield feed.first, None
                continue
        if cells is None:
            return
        yield feed.first, [cell.strip() for cell in cells]


def _lenient_row(feed: Feed, separator: str, width: int | None) -> list[str] | None:
    """Read a row that has spaces after a closing quote, or quotes that were never escaped."""
    tight = re.sub(f'" +(?={re.escape(separator)}|$)', '"', "".join(feed.taken))
    try:
        return next(csv.reader([tight], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        feed.give_back()
    cells = feed.taken[0].split(separator)
    paired = all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if paired and len(cells) == width else None


def _with_header(document: Document, head: list[str]) -> _TableLayout | None:
    """Try each of the first rows, with each separator, and return the likeliest header.

    The first row with a known name will not do: a title may be "Notes", and a cell of data "note".
    """
    chosen = document.options.columns
    by_number = all(name.isdigit() for name in chosen.get("text", ["text"]))
    layouts = []
    for separator in _NO_SEPARATOR + _SEPARATORS:
        # The number of filled cells in each earlier row.
        above: list[int] = []
        for line, cells in _rows(head, separator):
            filled = sum(map(bool, cells or ()))
            if cells and (len(cells) == 1) == (separator == _NO_SEPARATOR):
                fields, usual = records.assign(cells, chosen), records.assign(cells, {})
                is_named = len(usual) > 1 or ("text" in chosen and not by_number)
                is_on_top = _is_below_titles(filled, above) and (usual or not by_number)
                # A lone "Summary" is a title above the table, not its header.
                has_text = "text" in fields or ("title" in fields and filled > 1)
                if has_text and (is_named or is_on_top):
                    layouts.append(_TableLayout(separator, line, cells, fields))
            above.append(filled)
    return max(layouts, key=_likelihood, default=None)


def _is_below_titles(filled: int, above: list[int]) -> bool:
    """Whether the rows above a row are titles and not a table. The numbers count filled cells."""
    if filled == 1:
        return sum(above) <= 2
    return not any(above) or max(above) < filled or (max(above) == 2 and not above[-1])


def _likelihood(layout: _TableLayout) -> tuple[int, ...]:
    """Rank a possible header: first by how many fields it names, and last by being early."""
    texts = [records.plain_name(layout.names[at]) for at in layout.fields.get("text", ())]
    is_certain = any(name in _CERTAIN_NAMES for name in texts)
    filled = sum(map(bool, layout.names))
    return (
        len(layout.fields),
        is_certain,
        bool(texts),
        filled,
        -layout.header_line,
        len(layout.names),
    )


def _without_known_header(document: Document, head: list[str]) -> _TableLayout:
    """Accept columns chosen by number, one column of sentences, or a header of unknown names."""
    tables = {mark: {at: row for at, row in _rows(head, mark) if row} for mark in _SEPARATORS}
    separator = max(tables, key=lambda mark: sum(len(row) > 1 for row in tables[mark].values()))
    rows = {line: row for line, row in tables[separator].items() if any(row)} or {0: [""]}
    table = list(rows.values())
    line, widest = max(rows.items(), key=lambda item: sum(map(bool, item[1])))
    names = [f"column {number + 1}" for number in range(max(map(len, table)))]
    if "text" in (fields := records.assign(names, document.options.columns)):
        return _TableLayout(separator if len(names) > 1 else _NO_SEPARATOR, 0, names, fields)
    is_one_column = len(table[0]) == len(table[-1]) == len(widest) == 1
    if is_one_column and len(table[0][0].split()) >= 3:
        return _TableLayout(_NO_SEPARATOR, 0, ["text"], {"text": [0]})
    # In a folder, such a table may well be a data set and not notes.
    is_wanted = document.file.named or _NOTION_DATABASE.search(document.file.name)
    columns = ", ".join(widest)[:200]
    if is_wanted and _is_header(widest) and "text" not in document.options.columns:
        document.note(
            f"line {line} is taken for the header ({columns}), and each whole row for a fact; "
            "--column text=NAME takes one column instead"
        )
        return _TableLayout(
            separator, line, widest, records.assign(widest, document.options.columns)
        )
    if not is_wanted:
        document.note(
            "has no text or title column; name the file itself, or use --column text=NAME"
        )
    raise Unrecognised(
        f"has no column for the text among {columns}; give it a header row that calls one `text`, "
        "or choose one by name or number with --column text=1"
    )


def _is_header(cells: list[str]) -> bool:
    """Whether a row looks like the names of columns: no numbers, and mostly short or known."""
    names = [cell for cell in cells if cell]
    if len(names) < 2 or any(re.fullmatch(r"[\W\d]+", name) for name in names):
        return False
    is_short = 2 * sum(len(name.split()) <= 2 for name in names) > len(names)
    return is_short or bool(records.assign(names, {}))


def _check_chosen(document: Document, layout: _TableLayout) -> None:
    for field, wanted in document.options.columns.items():
        if len(layout.fields.get(field, ())) < len(wanted):
            raise Unreadable(
                f"--column {field}={wanted[-1]} names no column; there are "
                + ", ".join(layout.names)[:200],
                layout.header_line or None,
            )


def export_lines(exported: Iterable[Record]) -> Iterator[bytes]:
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    yield codecs.BOM_UTF8 + _EXPORT_HEADER.encode() + b"\r\n"
    for record in exported:
        meta = json.dumps(record.meta, ensure_ascii=False) if record.meta else None
        cells = (record.id, record.text, _listed(record.topics), _listed(record.entities))
        rest = (record.said, record.thread, record.source, record.expires, meta)
        row = io.StringIO()
        csv.writer(row, quoting=csv.QUOTE_ALL).writerow(map(_guarded, cells + rest))
        yield row.getvalue().encode()


def _unguarded(cell: str) -> str:
    """Take off the apostrophe that `_guarded` put before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str | None) -> str:
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell or ""


def _listed(labels: tuple[str, ...]) -> str:
    if all(map(_PLAIN_LABEL.fullmatch, labels)):
        return "; ".join(labels)
    return json.dumps(labels, ensure_ascii=False)
