"""Cut Markdown into parts: paragraphs, list items, table rows and code, each under its headings."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from ..._core import limits
from ..._fql.lexer import OR_STOP
from ..dates import AmbiguousDate
from ..document import Document, Unreadable
from . import metadata, plain

_LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")
# An item stays with the items under it unless together they are longer than this.
_LONGEST_ITEM = 600
_LONGEST_LEAD = 200
_GENERIC_HEADING = re.compile(
    r"(?:my |project |general )?(?:notes?|facts?|memory|memories|overview|introduction|misc)"
    r"|(?:claude|agents|gemini|readme|memory)(?:\.local)?\.md|(?:table of )?contents",
    re.IGNORECASE,
)
# A line of only HTML tags, images, badges, links to headings, checkboxes or callout types holds
# no fact.
_DECORATION = re.compile(
    r"(?:</?[a-zA-Z][\w-]*(?:\s[^<>]*)?/?>|\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?"
    rf"|\[[^\[\]]*\]\(#[^()]*\)|\[[ xX!A-Z]+\]|\[![a-z]+\][+-]?|\s{OR_STOP})*+"
)
_INCLUDE = re.compile(r"@[\w~-]*+[/.][\w./-]++")
_BOLD = re.compile(r"(\*\*|__)[^*_]+(?<![.!?])\1")
# These headings date their sections. One such as "Plans for 2024-05-01" does not.
_DATED_HEADING = re.compile(
    r"""
    .* \( ([^()]+) \)                                # v2 (May 1, 2024)
    | .* \[ (\d{4}-\d\d-\d\d) \]                     # v2 [2024-05-01]
    | .*? \ [-–—/|·]\ ([^\[]+) (?:\[\w+\])?          # 2.0.0 - 2024-05-01 [YANKED]
    | ([\d./-]{8,10}) [ :,] .*                       # 2024-05-01 Standup
    | \D* \d+\.\d\S*\ (?:released\ )? (?:on\ )? (.+)  # Version 1.1, released 3 March 2024
    | ([^-–—:|]+) (?:\ [-–—|]|:)\ .*                 # May 1, 2024: Standup
    """,
    re.VERBOSE,
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")


class _Heading(NamedTuple):
    level: int
    text: str
    said: int | None = None


class TopHeading(NamedTuple):
    line: int
    text: str


class NotePart(NamedTuple):
    """The text of one fact, with the headings (`titles`) and lead-ins that it stood under."""

    line: int
    text: str
    titles: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    # The date of the nearest heading above it that has one.
    said: int | None = None


@cache
def _parser() -> MarkdownIt:
    # The parser counts each list as two levels, and silently drops what nests deeper than this.
    settings = {"maxNesting": 2 * limits.MARKDOWN_DEPTH + 4, "html": False}
    return MarkdownIt("commonmark", settings).enable("table").disable(["inline", "reference"])


class Outline:
    """A parsed note. Each of its `lines` comes with the index that it has in the file."""

    def __init__(self, document: Document, lines: list[tuple[int, str]], title: str) -> None:
        self._document = document
        self._origins, self._lines = [at for at, _ in lines], [line for _, line in lines]
        self._headings = [_Heading(0, title)]
        self.tokens = _parser().parse("\n".join(self._lines) + "\n")
        for token in self.tokens:
            if token.level > 2 * limits.MARKDOWN_DEPTH + 1:
                raise Unreadable(
                    f"lists or quotes nest over {limits.MARKDOWN_DEPTH} deep; flatten them",
                    self._origins[token.map[0]] + 1 if token.map else None,
                )

    def parts(self) -> Iterator[NotePart]:
        return self._blocks(Node(self.tokens).children, ())

    def top_heading(self) -> TopHeading | None:
        """Return the first-level heading, if there is exactly one."""
        tops = [
            TopHeading(token.map[0], _undecorated(self.tokens[at + 1].content))
            for at, token in enumerate(self.tokens)
            if token.type == "heading_open" and token.tag == "h1" and token.map
        ]
        return tops[0] if len(tops) == 1 and is_title(tops[0].text) else None

    def _blocks(self, nodes: Sequence[Node], leads: tuple[str, ...]) -> Iterator[NotePart]:
        # A lead-in is a line such as "Never:" that introduces the next block. It is a fact itself
        # only if that block gives none.
        waiting: tuple[int, str] | None = None
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            lead, waiting = waiting, None
            under = (*leads, lead[1]) if lead else leads
            if node.type == "paragraph":
                texts = self._paragraph(node)
                if texts and following and _leads_into(texts[-1][1], following):
                    waiting = texts.pop()
                made: Iterable[NotePart] = [self._part(line, text, under) for line, text in texts]
            else:
                made = self._block(node, following, under)
            for part in made:
                lead = None
                yield part
            if lead:
                yield self._part(*lead, leads)

    def _block(
        self, node: Node, following: Node | None, leads: tuple[str, ...]
    ) -> Iterator[NotePart]:
        if node.type == "heading":
            yield from self._heading(node, following)
        elif node.type in _LISTS:
            for item in node.children:
                yield from self._item(item, leads)
        elif node.type == "table":
            yield from self._table(node, leads)
        elif node.type in _CODE and node.content.strip():
            code = textwrap.dedent(node.content).strip("\n")
            fence = node.markup or "```"
            yield self._part(_line(node), f"{fence}{node.info}\n{code}\n{fence}", leads)
        elif node.type == "blockquote":
            yield from self._blocks(node.children, leads)

    def _heading(self, node: Node, following: Node | None) -> Iterator[NotePart]:
        level, written = int(node.tag[1]), node.children[0].content
        if "\n" in written:  # A paragraph just above a horizontal rule parses as a heading.
            yield from (self._part(at, text, ()) for at, text in self._paragraph(node))
            return
        self._headings = [heading for heading in self._headings if heading.level < level]
        text = _undecorated(written)
        has_no_body = following is None or (
            following.type == "heading" and following.tag <= node.tag
        )
        if len(text) > _LONGEST_LEAD or (has_no_body and len(text.split()) >= 3):
            yield self._part(_line(node), written, ())
        elif said := self._date(text, _line(node)):
            self._headings.append(_Heading(level, "", said))
        else:
            dated = _DATED_HEADING.fullmatch(text)
            said = self._date(dated[dated.lastindex or 0], None) if dated else None
            self._headings.append(_Heading(level, text, said))

    def _paragraph(self, node: Node) -> list[tuple[int, str]]:
        lines, places = [], []
        for at, line in enumerate(node.children[0].content.split("\n"), _line(node)):
            if _INCLUDE.fullmatch(line.strip()):
                self._document.note(f"includes {line.strip()[1:]}, which is not followed")
            elif not _DECORATION.fullmatch(line):
                lines.append(line.strip())
                places.append(at)
            elif "![" in line:
                self._document.leave_out("with only an image")
        texts = plain.unwrapped(lines, is_markdown=True) if lines else ()
        return [(places[offset], text) for offset, text in texts]

    def _item(self, item: Node, leads: tuple[str, ...]) -> Iterator[NotePart]:
        """Yield a list item as one part or, if it is long, as the lead-in of the items under it."""
        first, *rest = item.children or [item]
        if first.type != "paragraph":
            yield from self._blocks(item.children, leads)
            return
        text = " ".join(text for _, text in self._paragraph(first))
        # Under a lead-in, a number is a step's place in a procedure.
        text = f"{item.info}. {text}" if item.info and leads and text else text
        below = self._lines[_line(rest[0]) : (item.map or (0, 0))[1]] if rest else []
        detail = textwrap.dedent("\n".join(below)).strip("\n")
        if text and len(detail) <= _LONGEST_ITEM:
            yield self._part(_line(item), f"{text}\n{detail}".strip(), leads)
            return
        if len(text) > _LONGEST_LEAD:
            yield self._part(_line(item), text, leads)
            text = textwrap.shorten(text[: 2 * _LONGEST_LEAD], _LONGEST_LEAD, placeholder="…")
        yield from self._blocks(rest, (*leads, text))

    def _table(self, table: Node, leads: tuple[str, ...]) -> Iterator[NotePart]:
        header, *rows = (row for part in table.children for row in part.children)
        names = [_undecorated(cell.children[0].content) for cell in header.children]
        for row in rows:
            cells = zip(names, (cell.children[0].content for cell in row.children), strict=False)
            labelled = [f"{name}: {cell}" if name else cell for name, cell in cells if cell]
            if labelled:
                yield self._part(_line(row), "; ".join(labelled), leads)

    def _part(self, index: int, text: str, leads: tuple[str, ...]) -> NotePart:
        titles = tuple(heading.text for heading in self._headings if is_title(heading.text))
        said = next((h.said for h in reversed(self._headings) if h.said), None)
        return NotePart(index, text, titles, tuple(map(_undecorated, leads)), said)

    def _date(self, text: str, index: int | None) -> int | None:
        """Read a heading's date. `index` is the heading's line if it has nothing but the date.

        An ambiguous date is a fault in that case, and otherwise only a notice.
        """
        try:
            return self._document.dates.read(text) if metadata.is_day(text) else None
        except AmbiguousDate as problem:
            if index is None:
                self._document.note(f"not dated, since {problem}")
            else:
                self._document.bad(self._origins[index] + 1, problem)
        except ValueError:
            pass
        return None


def is_title(heading: str) -> bool:
    """Whether a heading names a subject, unlike "Notes" or "Contents"."""
    return bool(heading) and not _GENERIC_HEADING.fullmatch(heading)


def _line(node: Node) -> int:
    return node.map[0] if node.map else 0


def _undecorated(text: str) -> str:
    """Strip a heading or lead-in of its emphasis, links, leading emoji and closing colon."""
    text = _LINK.sub(r"\1", text).replace("**", "").strip(" *:：")
    return re.sub("^[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d]+ ", "", text)


def _leads_into(text: str, following: Node) -> bool:
    """Whether a paragraph is a lead-in: it ends with a colon or is bold, and a block follows."""
    introduces = text.rstrip("*_").endswith((":", "：")) or bool(_BOLD.fullmatch(text))
    if following.type in _CODE:
        return introduces
    return introduces and following.type not in ("heading", "hr") and len(text) <= _LONGEST_LEAD
