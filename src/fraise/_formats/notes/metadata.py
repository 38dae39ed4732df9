"""Find what a note says about itself: its subject, settings, status and date.

These come from three places: the file's name, the front matter, and lines such as `Status:` and
`Date:` in the note or one of its sections, as decision records have.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from markdown_it.token import Token

from ..._language.changes import INACTIVE_STATUSES
from ..dates import Dates
from ..document import File

# A file with such a name says nothing about its subject.
_GENERIC_NAME = re.compile(
    r"(?:(?:my|project|general|new|daily) )?(?:notes?|facts?|memory|memories|overview|misc|index"
    r"|introduction|readme|claude|agents?|gemini|skill|rules|(?:copilot )?instructions|untitled"
    r"|inbox|journal|diary|scratch|te?mp|text|data|input|export|download|(?:text )?document|file)"
    r"(?:[ .](?:local|copy|\(?\d+\)?|[a-z]{2}))*|[a-z]{0,2}|\d{1,3}",
    re.IGNORECASE,
)
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)(?:\d{4}|\d{6})?(?!\d)")
_DAY_BY_FOLDERS = re.compile(r"(\d{4})[/\\-](\d\d)[/\\](\d\d)\.\w+$")
# This matches a decision record's number, or the id that Notion adds.
_SERIAL = re.compile(r"^0\d+[-_ .]+(?=[^\W\d])| [0-9a-f]{32}$")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")

# The patterns of front matter.
_SETTING = re.compile(r"""["']?([^\s:=#"'-][^:="]{0,59}?)["']?\s*[:=]:?\s*(.*)""")
_PROPERTY = re.compile(r"[\w.-]+::(?: .*)?")
# A comment follows a quoted value or a list, or has a space after its sign, unlike "Flat #12".
_COMMENTED = re.compile(r"""("[^"]*"|'[^']*'|\[.*?\])\s+#.*|(.*?)(?:^|\s)#(?:\s.*)?""")
_CLOSING_FENCES = {"---": ("---", "..."), "+++": ("+++",)}
# These tell a program how to show or load the note, and say nothing about its subject.
_FOR_PROGRAMS = re.compile(
    r"layout|template|slug|permalink|draft|publish(?:ed)?|public|weight|order|toc|math|lang|id|uid"
    r"|uuid|css ?class(?:es)?|globs|paths|always ?apply|apply ?to|trigger|(?:allowed )?tools|model"
    r"|argument hint|colou?r|icon|image|banner|cover|comments|hide|parent|has children|metadata"
    r"|(?:sidebar|nav|dg|kanban|excalidraw|redirect) .*|latitude|longitude|altitude|filters"
    r"|(?:date |last )?(?:updated|modified)|lastmod"
)

# `INACTIVE_STATUSES` has the statuses that end a decision, such as "rejected", and these are the
# others. No other word counts, since "Status: 404" and a README's "## Status" are about something
# else.
_STANDING = (
    "accepted|approved|adopted|decided|implemented|proposed|draft|pending|deferred|postponed"
    "|on hold|(?:in|under) review|akzeptiert|angenommen|vorgeschlagen|acceptée?|proposée?"
    "|aceptad[oa]|propuest[oa]"
)
_STATUS = re.compile(
    # A status starts the line or a clause.
    r"(?:^\W*+(?:[\d-]{10}\W++|(?:this|the decision)(?: \w+)? (?:is|was|has been) )?"
    r"|[,;.(→>–—-] ?|\b(?:now|then|later|but) )"
    rf"(?P<word>(?:part(?:ial)?ly )?(?:(?P<over>{INACTIVE_STATUSES})|{_STANDING}))\b"
    # It may name a successor, and is not followed by a noun, as in "draft beer".
    r"(?::? by:? (?P<by>[^,;()]{1,60}?)(?=[,;()]|\.?$| on \d| [-–—] )"
    r"|(?!\s+(?!(?:by|on|in|at|as|for|with|and|after|since|because|due|durch|par|por)\b)[^\W\d]))",
    re.IGNORECASE,
)
_STATUS_NAMES = ("status", "state", "decision status", "adr status", "statut", "estado")
_DATE_NAMES = ("date", "decision date", "decided", "decided on", "datum", "fecha")
# Notion writes one of these lines under a page's title.
_CREATED_NAME = re.compile(r"(?:date )?created(?: time| at| on| date)?|erstellt(?: am)?|créé le")
# A section with one of these names describes its parent section.
_METADATA_NAMES = (*_STATUS_NAMES, *_DATE_NAMES, "metadata", "meta", "links", "more information")
_SUCCESSOR = re.compile(r"\W*+(?:super[sc]eded|replaced|obsoleted) by\b", re.IGNORECASE)
# What follows these is about another record.
_ABOUT_ANOTHER = re.compile(
    r"\b(?:super[sc]edes|replaces|amends|see|relate[ds] to)\b.*", re.IGNORECASE
)
_INVISIBLE = re.compile(r"~~[^~]*+~~|(?<=\])\([^()]*+\)|[*_`\[\]]")
_LONGEST_LINE = 400
# Paragraphs at this depth or more are in nested lists, and describe an item, not the section.
_LIST_LEVEL = 3


class FileName(NamedTuple):
    subject: str = ""
    said: int | None = None


def from_file_name(file: File, order: str | None) -> FileName:
    stem = PurePosixPath(file.source or "").stem
    if folders := _DAY_BY_FOLDERS.search(file.name):
        stem = "-".join(folders.groups())
    said = None
    with suppress(ValueError):
        if is_day(stem):
            return FileName("", Dates(order).read(stem))
    with suppress(ValueError):
        if day := _DAY.search(stem):
            said = Dates(order).read("-".join(day.group(1, 3, 4)))
            stem = f"{stem[: day.start()]} {stem[day.end() :]}"
    words = _SERIAL.sub("", stem).replace("_", " ").strip(" -–.")
    # A hyphen stands for a space in `tide-tables`, and for itself in `Jean-Luc`.
    words = " ".join((words.replace("-", " ") if words.islower() else words).split())
    return FileName("" if _GENERIC_NAME.fullmatch(words) else words, said)


def is_day(text: str) -> bool:
    """Whether a name or heading could be a whole date, and not just a year or a month."""
    parts = re.findall(r"\d+|[^\W\d_]+", text)
    return bool(_YEAR.search(text)) and len(parts) >= 3 and sum(map(str.isdigit, parts)) >= 2


def iso_day_in(text: str) -> str:
    found = re.search(r"\d{4}-\d\d-\d\d", text)
    return found[0] if found else ""


def with_context(
    text: str, path: list[str], status: str | None = None, day: str | None = None
) -> str:
    """Put the headings that a text stood under before it, with its status and date.

    A graph holds each text once, so whatever distinguishes two facts has to be in their text.
    """
    context = " > ".join(
        part for part in dict.fromkeys(path) if part and not text.startswith(f"{part} ")
    )
    if remark := ", ".join(filter(None, [status, None if day and day in context else day])):
        context = f"{context} ({remark})" if context else remark
    if not context:
        return text
    return context + (":\n" if text.startswith(("```", "~~~")) else ": ") + text


def front_matter(lines: list[str]) -> tuple[dict[str, list[str]], int]:
    """Return each setting's values by its name in lower case, and the number of lines taken.

    Settings lie between `---` lines, or are Logseq's `name:: value`. Any other line among them is
    returned under an empty name. No YAML library is used, since what people type is often not
    valid YAML (`title: Bees: a guide`).
    """
    block, taken = _front_matter_block(lines)
    settings: dict[str, list[str]] = {}
    name, is_literal = None, False
    for line in block:
        if not line.strip() or line.startswith(("#", "[")):  # A comment, or a TOML table's name.
            continue
        if setting := _SETTING.fullmatch(line):
            name, value = setting[1].lower(), setting[2]
            is_literal = value.startswith(("|", ">"))
        elif name is None:
            return {}, 0  # This is prose between two horizontal rules.
        elif line[0] in " \t-]":
            value = line.strip().removeprefix("- ")
        else:
            name, value, is_literal = "", line, True
        if not is_literal and (commented := _COMMENTED.fullmatch(value)):
            value = (commented[1] or commented[2]).rstrip()
        if value.strip("|>-[],"):
            unquoted = value[1:-1] if value[0] == value[-1] and value[0] in "'\"" else value
            settings.setdefault(name, []).append(unquoted)
    is_prose = name is None or len(settings.get("", ())) >= max(len(settings), 1)
    return ({}, 0) if is_prose else (settings, taken)


def is_for_programs(name: str) -> bool:
    return bool(_FOR_PROGRAMS.fullmatch(re.sub("[-_]", " ", name)))


def _front_matter_block(lines: list[str]) -> tuple[list[str], int]:
    """Return the lines that hold the settings, and the index of the first line after them."""
    start = next((at for at, line in enumerate(lines) if line), 0)
    if closing := _CLOSING_FENCES.get(lines[start].strip()):
        ends = (at for at in range(start + 1, len(lines)) if lines[at].strip() in closing)
        end = next(ends, start)
        return lines[start + 1 : end], end + 1
    properties = list(takewhile(_PROPERTY.fullmatch, lines[start:]))
    return properties, start + len(properties)


@dataclass(eq=False)
class Section:
    """What the lines under one heading state. Level 0 is the whole note."""

    level: int
    name: str = ""
    statuses: list[str] = field(default_factory=list)
    dates: list[int] = field(default_factory=list)
    created: int | None = None
    # The values of its `Status:` lines. If they differ, none applies to the whole section.
    labelled: set[str] = field(default_factory=set)
    # The lines that hold nothing but a status or date, each with its value.
    bare_lines: dict[str, str | int] = field(default_factory=dict)

    @property
    def status(self) -> str | None:
        return prevailing(self.statuses[::-1]) if len(self.labelled) < 2 else None

    @property
    def said(self) -> int | None:
        """Return the section's date, if it states just one.

        A subsection's date counts only beside a status, since otherwise it may be an event's.
        """
        is_own = len(set(self.dates)) == 1 and (self.level <= 1 or self.statuses)
        return self.dates[0] if is_own else None


class Sections:
    """A note's sections. `date` reads a text that is a date, and returns None for any other."""

    def __init__(self, tokens: Sequence[Token], date: Callable[[str], int | None]) -> None:
        self.whole, self._date = Section(0), date
        self._starts, self._paths = [0], [[self.whole]]
        for at, token in enumerate(tokens):
            if token.type == "heading_open" and token.map:
                level, title = int(token.tag[1]), visible(tokens[at + 1].content)
                name = title.partition(":")[0].strip("0123456789. ").lower()
                path = [section for section in self._paths[-1] if section.level < level]
                self._starts.append(token.map[0])
                self._paths.append([*path, Section(level, name)])
                if ":" in title and name in _METADATA_NAMES:
                    self._read_line(title)
                    self._paths[-1][-1].name = "meta"
            elif token.type == "paragraph_open" and token.level < _LIST_LEVEL:
                # A name may stand alone, with its value on the next line.
                text = re.sub(r":(\**) *\n", r":\1 ", tokens[at + 1].content)
                for line in text.split("\n"):
                    self._read_line(visible(line))
            elif token.type == "table_open":
                for line in _table_pairs(tokens, at):
                    self._read_line(visible(line))

    def around(self, line: int) -> list[Section]:
        """Return the sections that a line is in, the innermost first."""
        return self._paths[bisect_right(self._starts, line) - 1][::-1]

    def _read_line(self, line: str) -> None:
        """Record the status and dates that a line such as `Status: Accepted | Date: …` gives."""
        path = self._paths[-1]
        section = next(one for one in reversed(path) if one.name not in _METADATA_NAMES)
        pairs = re.split(r" [|·•] ", line)
        for pair in pairs:
            name, colon, value = (part.strip() for part in pair.partition(":"))
            name = re.sub(r"^\W+", "", name.lower())
            if section.level <= 1 and _CREATED_NAME.fullmatch(name) and (said := self._date(value)):
                section.created = said
                if len(pairs) == 1:
                    section.bare_lines[line] = said
            if not (is_labelled := bool(colon) and name in _METADATA_NAMES):
                name, value = path[-1].name, pair
            if name in _DATE_NAMES and (said := self._date(value)):
                section.dates.append(said)
                if len(pairs) == 1:
                    section.bare_lines[line] = said
            elif name in _DATE_NAMES and (said := self._date(iso_day_in(value))):
                section.dates.append(said)
            elif (name in _STATUS_NAMES or _SUCCESSOR.match(pair)) and (found := status_in(value)):
                section.statuses.append(found)
                if is_labelled and path[-1].name not in _STATUS_NAMES:
                    section.labelled.add(found)
                if len(pairs) == 1 and found.lower() == value.lower().rstrip("."):
                    section.bare_lines[line] = found


def prevailing(statuses: list[str]) -> str | None:
    """Choose among statuses. One that ends a decision wins, as "Accepted" is often left behind."""
    over = (status for status in statuses if re.match(INACTIVE_STATUSES, status))
    return max(over, key=len, default=statuses[0] if statuses else None)


def status_in(text: str) -> str | None:
    """Return the status that a line names, such as `accepted` or `superseded by 7`."""
    if not (found := list(_STATUS.finditer(_ABOUT_ANOTHER.sub("", visible(text)).strip()))):
        return None
    last = next((one for one in reversed(found) if one["over"]), found[0])
    return last["word"].lower() + (f" by {last['by']}" if last["by"] and last["over"] else "")


def visible(text: str) -> str:
    """Return a line's start without its emphasis, its links' targets and what is struck out."""
    return _INVISIBLE.sub("", text[:_LONGEST_LINE]).strip()


def _table_pairs(tokens: Sequence[Token], at: int) -> Iterator[str]:
    """Yield `name: value` from a table of one record, whether it runs down or across."""
    rows: list[list[str]] = []
    while (token := tokens[at]).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(token.content.replace(":**", "**").rstrip(":"))
        at += 1
    if len(rows) == 2:
        yield from map(": ".join, zip(*rows, strict=False))
    if len(rows[0]) == 2:
        yield from map(": ".join, rows)
    elif len(rows[0]) == 1:  # `markup` rewrites an HTML table as one column.
        yield from (row[0] for row in rows if "; " not in row[0])
