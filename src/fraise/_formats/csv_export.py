"""Write the current facts as CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from .export import Record

COLUMNS = ("id", "text", "topics", "entities", "said", "thread", "source", "expires", "meta")

# What a spreadsheet would run. Apostrophes before it count too, so that guarding can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_PLAIN_LABEL = re.compile(r"[^\[{#;；|,，、\n]+")


def lines(records: Iterable[Record]) -> Iterator[bytes]:
    # Without the mark, Excel reads UTF-8 as the local code page.
    yield codecs.BOM_UTF8 + ",".join(COLUMNS).encode() + b"\r\n"
    for record in records:
        meta = json.dumps(record.meta, ensure_ascii=False) if record.meta else None
        cells = (record.id, record.text, _listed(record.topics), _listed(record.entities))
        rest = (record.said, record.thread, record.source, record.expires, meta)
        row = io.StringIO()
        csv.writer(row, quoting=csv.QUOTE_ALL).writerow(map(_guarded, cells + rest))
        yield row.getvalue().encode()


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str | None) -> str:
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell or ""


def _listed(labels: tuple[str, ...]) -> str:
    if all(map(_PLAIN_LABEL.fullmatch, labels)):
        return "; ".join(labels)
    return json.dumps(labels, ensure_ascii=False)
