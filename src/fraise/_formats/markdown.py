"""Markdown notes, such as a CLAUDE.md: a fact for each paragraph, list item and table row.

A hit is read alone, so a fact starts with the headings and lead-ins that it stood under. "- nuts"
means nothing without them, and under two people's names it would be stored only once.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from .._facts import Fact
from .._fql.lexer import OR_STOP
from . import front_matter, limits, plain, records
from .document import Document, Entry, Unreadable

_LISTS = ("bullet_list", "ordered_list")
_FENCES = ("```", "~~~")
_CODE = ("fence", "code_block")
# An item stays with the items under it unless together they are longer than this.
_LONGEST_ITEM = 600
_LONGEST_LEAD = 200
_EMPTY_HEADING = re.compile(
    r"(?:my |project |general )?(?:notes?|facts?|memory|memories|overview|introduction|misc)"
    r"|(?:claude|agents|gemini|readme|memory)(?:\.local)?\.md|(?:table of )?contents",
    re.IGNORECASE,
)
# Lines that say nothing: a tag, an image or badge, a link to a heading.
_DECORATION = re.compile(
    r"(?:</?[a-zA-Z][\w-]*(?:\s[^<>]*)?/?>|\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?"
    rf"|\[[^\[\]]*\]\(#[^()]*\)|\[[ xX!A-Z]+\]|\s{OR_STOP})*+"
)
_INCLUDE = re.compile(r"@[\w~-]*+[/.][\w./-]++")
_BOLD = re.compile(r"(\*\*|__)[^*_]+(?<![.!?])\1")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


class _Heading(NamedTuple):
    level: int
    text: str
    said: int | None = None


def recognises(head: str) -> bool:
    """Whether text that is not called Markdown has headings, code, or a list with a lead-in."""
    return bool(re.search(r"^#{1,6} \S|^```|\A---\n|:\s*\n *[-*] |^ +[-*] \S", head, re.MULTILINE))


def read(document: Document) -> Iterator[Entry]:
    parts = (1 + line.count("|") for line in document.lines())
    if document.file.size > limits.MARKDOWN_BYTES or sum(parts) > limits.MARKDOWN_PARTS:
        raise Unreadable(
            f"is over {limits.MARKDOWN_BYTES >> 20} MiB of Markdown, or {limits.MARKDOWN_PARTS} "
            "lines and cells; split it, or read it a fact to a line with --format text"
        )
    return _Note(document).entries()


@cache
def _parser() -> MarkdownIt:
    # A list is two levels to the parser, which silently drops what lies past its limit.
    settings = {"maxNesting": 2 * limits.MARKDOWN_DEPTH + 4, "html": False}
    return MarkdownIt("commonmark", settings).enable("table").disable(["inline", "reference"])


class _Note:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._lines = [line.rstrip() for line in document.lines()]
        self._settings, taken = front_matter.split(self._lines)
        self._lines[:taken] = [""] * taken
        _blank_comments(self._lines)
        self._tags = records.labels(self._settings.get("tags", []))
        self._headings = [_Heading(0, title) for title in self._settings.get("title", [])[:1]]
        dated = [*self._settings.get("date", []), *self._settings.get("created", [])]
        dated.append(PurePosixPath(document.file.source or "").stem)
        self._said = next(filter(None, map(self._date, dated)), None)

    def entries(self) -> Iterator[Entry]:
        tokens = _parser().parse("\n".join(self._lines) + "\n")
        for token in tokens:
            if token.level > 2 * limits.MARKDOWN_DEPTH + 1:
                raise Unreadable(
                    f"lists or quotes nest over {limits.MARKDOWN_DEPTH} deep; flatten them",
                    token.map[0] + 1 if token.map else None,
                )
        if description := " ".join(self._settings.get("description", [])):
            yield self._entry(0, description, ())
        yield from self._blocks(Node(tokens).children, ())

    def _blocks(self, nodes: Sequence[Node], leads: tuple[str, ...]) -> Iterator[Entry]:
        # A lead-in waits for the next block, and is a fact itself if that block gives none.
        waiting: tuple[int, str] | None = None
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            lead, waiting = waiting, None
            under = (*leads, lead[1]) if lead else leads
            if node.type == "paragraph":
                texts = self._paragraph(node)
                if texts and following and _leads_into(texts[-1][1], following):
                    waiting = texts.pop()
                made: Iterable[Entry] = [self._entry(line, text, under) for line, text in texts]
            else:
                made = self._block(node, following, under)
            for entry in made:
                lead = None
                yield entry
            if lead:
                yield self._entry(*lead, leads)

    def _block(self, node: Node, following: Node | None, leads: tuple[str, ...]) -> Iterator[Entry]:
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
            yield self._entry(_line(node), f"{fence}{node.info}\n{code}\n{fence}", leads)
        elif node.type == "blockquote":
            yield from self._blocks(node.children, leads)

    def _heading(self, node: Node, following: Node | None) -> Iterator[Entry]:
        level, written = int(node.tag[1]), node.children[0].content
        if "\n" in written:  # Lines above a rule, which only by accident make a heading.
            yield from (self._entry(at, text, ()) for at, text in self._paragraph(node))
            return
        self._headings = [heading for heading in self._headings if heading.level < level]
        text = _bare(written)
        bare = following is None or (following.type == "heading" and following.tag <= node.tag)
        if len(text) > _LONGEST_LEAD or (bare and len(text.split()) >= 3):
            yield self._entry(_line(node), written, ())
        else:
            said = self._date(text, _line(node) + 1)
            self._headings.append(_Heading(level, "" if said else text, said))

    def _paragraph(self, node: Node) -> list[tuple[int, str]]:
        lines = []
        for line in node.children[0].content.split("\n"):
            if _INCLUDE.fullmatch(line.strip()):
                self._document.note(f"includes {line.strip()[1:]}, which is not followed")
            elif not _DECORATION.fullmatch(line):
                lines.append(line.strip())
        texts = plain.unwrapped(lines, any) if lines else ()
        return [(_line(node) + offset, text) for offset, text in texts]

    def _item(self, item: Node, leads: tuple[str, ...]) -> Iterator[Entry]:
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
            yield self._entry(_line(item), f"{text}\n{detail}".strip(), leads)
            return
        if len(text) > _LONGEST_LEAD:
            yield self._entry(_line(item), text, leads)
            text = textwrap.shorten(text[: 2 * _LONGEST_LEAD], _LONGEST_LEAD, placeholder="…")
        yield from self._blocks(rest, (*leads, text))

    def _table(self, table: Node, leads: tuple[str, ...]) -> Iterator[Entry]:
        header, *rows = (row for part in table.children for row in part.children)
        names = [_bare(cell.children[0].content) for cell in header.children]
        for row in rows:
            cells = zip(names, (cell.children[0].content for cell in row.children), strict=False)
            if text := "; ".join(
                f"{name}: {cell}" if name else cell for name, cell in cells if cell
            ):
                yield self._entry(_line(row), text, leads)

    def _entry(self, index: int, text: str, leads: tuple[str, ...]) -> Entry:
        titles = [h.text for h in self._headings if h.text and not _EMPTY_HEADING.fullmatch(h.text)]
        path = dict.fromkeys(filter(None, [*titles, *(_bare(lead) for lead in leads)]))
        if context := " > ".join(part for part in path if not text.startswith(f"{part} ")):
            text = context + (":\n" if text.startswith(_FENCES) else ": ") + text
        said = next((h.said for h in reversed(self._headings) if h.said), self._said)
        source = self._document.file.source
        return Entry(index + 1, Fact(text, (*self._tags, *titles), said=said, source=source))

    def _date(self, text: str, line: int | None = None) -> int | None:
        """The day that a journal's heading or file name is, if it is one."""
        if not _YEAR.search(text) or len(re.findall(r"\d+|[^\W\d]+", text)) < 3:
            return None
        try:
            return self._document.dates.read(text)
        except ValueError as problem:
            if line and "--date-order" in str(problem):
                self._document.bad(line, problem)
            return None


def _line(node: Node) -> int:
    return node.map[0] if node.map else 0


def _bare(text: str) -> str:
    """A heading or lead-in without its emphasis, links, leading emoji or closing colon."""
    text = _LINK.sub(r"\1", text).replace("**", "").strip(" *:：")
    return re.sub("^[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d]+ ", "", text)


def _leads_into(text: str, following: Node) -> bool:
    introduces = text.rstrip("*_").endswith((":", "：")) or bool(_BOLD.fullmatch(text))
    if following.type in _CODE:
        return introduces
    return introduces and following.type not in ("heading", "hr") and len(text) <= _LONGEST_LEAD


def _blank_comments(lines: list[str]) -> None:
    """Blank the HTML comments that start a line, outside code."""
    fenced = False
    opened: int | None = None
    for at, line in enumerate(lines):
        if opened is None and line.lstrip().startswith(_FENCES):
            fenced = not fenced
        elif opened is None and not fenced and line.lstrip().startswith("<!--"):
            opened = at
        if opened is not None and "-->" in line:
            lines[opened : at + 1] = [""] * (at - opened) + [line.partition("-->")[2].strip()]
            opened = None
