"""Reduce the Markdown of note-taking programs to what a reader of the note sees."""

import re
from collections.abc import Callable, Iterator
from html.parser import HTMLParser

from ..document import cleaned

_CODE = (
    r"(?P<code>^[ \t>]*+(?:[-*+] |\d+\. )?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r".*?(?:^[ \t>]*+(?P=fence)|\Z)|``[^\n]{1,500}?``|`[^`\n]*+`)"
)
# Logseq's block properties, time logs, queries and macros.
_LOGSEQ_SYNTAX = (
    r"(?:^[ \t]*+|(?<=- ))(?:id(?=:: [0-9a-f-]{36})|collapsed|heading|background-color|ls-type"
    r"|(?:created|updated)-at|(?:logseq\.|query-|card-|hl-)[\w.-]++)::[^\n]*+"
    r"|^[ \t]*+:(?:logbook|properties):"
    r"(?:\n[ \t]*+(?:clock:|[*-] state|:(?!end:|logbook:|properties:))[^\n]*+)*+"
    r"\n[ \t]*+:end:|#\+begin_query(?:(?!#\+).)*+#\+end_query"
    r"|\{\{(?:query|embed|renderer|cards|function) [^\n]{0,500}?\}\}"
)
# Obsidian's plugins replace this code with its results.
_PLUGIN_CODE = re.compile(
    r"`(?:\$=|= ?this\.)|[^`~]*+(?:`{3,}|~{3,}) ?(?:tasks|dataview(?:js)?|datacore\w*|query|base"
    r"|button|meta-bind[\w-]*|todoist|tracker|toc|table-of-contents|compressed-json) *\n"
)
_TEMPLATE_CODE = r"<%[*_+-]* ?tp\.[^\n]{0,500}?%>"
# An HTML comment may span lines only if it starts one. Obsidian puts its comments between %% signs.
_COMMENT = (
    r"^[ \t]*+<!--(?:(?!\n[ \t]*+<!--).)*?-->[ \t]*+"
    r"| ?<!--[^\n]{0,500}?-->| ?(?<![\d%])%%.*?%%"
)
# Obsidian makes ids of six letters and digits, and people choose ones such as ^my-quote.
_BLOCK_ID = r"(?:^| )\^(?:(?=[a-z]*+\d)[a-z0-9]{6}|[a-z][a-z0-9]++(?:-[a-z0-9]++)++)$"
_FLAGS = re.MULTILINE | re.DOTALL | re.IGNORECASE
# Code comes first, so that nothing inside it is changed.
_INLINE = re.compile(
    _CODE + rf"|(?P<comment>{_COMMENT})"
    r"| ?(?P<embed>!\[\[[^\[\]\n]++\]\]|\(\([0-9a-f-]{36}\)\))"
    rf"|(?P<syntax>{_LOGSEQ_SYNTAX}|{_TEMPLATE_CODE})"
    r"|(?<![a-z0-9_])\[\[(?P<link>[^\s\[\]][^\[\]\n]*+)\]\](?!\()"
    rf"|{_BLOCK_ID}",
    _FLAGS,
)
_TABLE = re.compile(_CODE + r"|<table\b.*?(?:(?P<closed></table>)|\Z)", _FLAGS)
_WIDEST_SPAN = 50


def tidied(lines: list[str], leave_out: Callable[[str], None]) -> list[tuple[int, str]]:
    """Return lines of plain Markdown, each with the index of the line that it came from."""

    def replacement(found: re.Match[str]) -> str:
        if found["link"]:
            return _link_text(found["link"])
        if found["syntax"] or _PLUGIN_CODE.match(found["code"] or ""):
            leave_out("as a program's queries and bookkeeping")
            # A rule takes a query's place, or the heading above would be empty and become a fact.
            rule = "***" if found[0].startswith(("```", "~~~")) else ""
            return rule + "\n" * found[0].count("\n")
        if found["comment"] or found["embed"]:
            leave_out("in comments" if found["comment"] else "embedded from other files")
        return found["code"] or "\n" * found[0].count("\n")

    text = _INLINE.sub(replacement, cleaned("\n".join(lines)))
    # A list item that is now a bare "-" would make a heading of the line above it. An empty
    # checkbox prevents that, and gives no fact.
    return [
        (at, f"{line} [ ]" if line.strip() == "-" and lines[at].strip() != "-" else line)
        for at, line in _with_plain_tables(text)
    ]


def _with_plain_tables(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its index, and rewrite HTML tables as Markdown on the way."""
    at = done = 0
    # Few notes have a table, and this test is much faster than the pattern.
    tables = _TABLE.finditer(text) if "<table" in text.lower() else ()
    for table in tables:
        # A table that holds code is only there for layout.
        if table["closed"] and "```" not in table[0]:
            before = text[done : table.start()]
            yield from enumerate(map(str.rstrip, before.split("\n")), at)
            at += before.count("\n")
            # Rows become a one-column table, so that no cell is taken for a list or a heading.
            yield from [(at, ""), (at, "| |"), (at, "|-|")]
            for offset, row in _Table(table[0]).facts():
                yield at + offset, "| " + row.replace("|", "\\|") + " |"
            at, done = at + table[0].count("\n"), table.end()
            yield at, ""
    yield from enumerate(map(str.rstrip, text[done:].split("\n")), at)


def _link_text(link: str) -> str:
    """Return what a wiki link such as `[[people/Ilse#Bees|her bees]]` shows."""
    target, _, shown = link.replace("\\|", "|").partition("|")
    note, *headings = target.split("#")
    # `people/Ilse` is a path, and `03/04/2025` is not.
    note = note.rpartition("/")[2] if re.search(r"[^\W\d]", note) else note
    parts = [note.removesuffix(".md"), *(part for part in headings if not part.startswith("^"))]
    return shown.strip() or " > ".join(filter(None, parts))


class _Cell:
    def __init__(self, is_heading: bool, line: int) -> None:
        self.is_heading, self.line = is_heading, line
        self.parts: list[str] = []

    def __str__(self) -> str:
        return " ".join("".join(self.parts).split())


class _Table(HTMLParser):
    """An HTML table's cells by row and column. A merged cell appears in each of its places."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._rows: dict[int, dict[int, _Cell]] = {}
        self._row = self._column = 0
        self._in_head = False
        self._caption = self._cell = _Cell(False, 0)
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self._row, self._column = self._row + 1, 0
        elif tag in ("thead", "tbody", "tfoot"):
            self._in_head = tag == "thead"
        elif tag in ("td", "th"):
            self._cell = _Cell(tag == "th" or self._in_head, self.getpos()[0] - 1)
            while self._column in self._rows.get(self._row, ()):
                self._column += 1
            spans = (dict(attrs).get(name) or "" for name in ("rowspan", "colspan"))
            down, across = (min(int(n[:4]), _WIDEST_SPAN) if n.isdecimal() else 1 for n in spans)
            for row in range(self._row, self._row + max(down, 1)):
                columns = range(self._column, self._column + max(across, 1))
                self._rows.setdefault(row, {}).update(dict.fromkeys(columns, self._cell))
        elif tag in ("br", "p", "li", "div"):
            self._cell.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == "thead":
            self._in_head = False

    def handle_data(self, data: str) -> None:
        if data.strip() and not str(self._cell):
            self._cell.line = self.getpos()[0] - 1 + data[: -len(data.lstrip())].count("\n")
        self._cell.parts.append(data)

    def facts(self) -> list[tuple[int, str]]:
        """Return each row's text, with the line on which it starts."""
        names: dict[int, str] = {}
        facts: list[tuple[int, str]] = []
        caption = f"{self._caption}: " if str(self._caption) else ""
        for number, row in self._rows.items():
            cells = {at: cell for at, cell in sorted(row.items()) if str(cell)}
            if not facts and number < self._row and all(c.is_heading for c in cells.values()):
                for at, cell in cells.items():
                    if names.get(at) != str(cell):
                        names[at] = f"{names.get(at, '')} {cell}".strip()
            elif cells:
                # A cell that spans several columns of one name is given once.
                (first, label), *rest = dict.fromkeys(
                    (cell, f"{names[at]}: {cell}" if at in names else str(cell))
                    for at, cell in cells.items()
                )
                joint = ": " if first.is_heading and label == str(first) else "; "
                text = joint.join(filter(None, [label, "; ".join(text for _, text in rest)]))
                facts.append((max(cell.line for cell in cells.values()), caption + text))
        return facts
