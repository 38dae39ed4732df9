"""Find the status and date that a note or one of its sections states, as decision records do."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token

from ..._language.changes import OVER
from . import naming

# `OVER` has the statuses that end a decision, such as "rejected", and these are the others. No
# other word counts, since "Status: 404" and a README's "## Status" are about something else.
_STANDING = (
    "accepted|approved|adopted|decided|implemented|proposed|draft|pending|deferred|postponed"
    "|on hold|(?:in|under) review|akzeptiert|angenommen|vorgeschlagen|acceptée?|proposée?"
    "|aceptad[oa]|propuest[oa]"
)
_STATUS = re.compile(
    # A status starts the line or a clause.
    r"(?:^\W*+(?:[\d-]{10}\W++|(?:this|the decision)(?: \w+)? (?:is|was|has been) )?"
    r"|[,;.(→>–—-] ?|\b(?:now|then|later|but) )"
    rf"(?P<word>(?:part(?:ial)?ly )?(?:(?P<over>{OVER})|{_STANDING}))\b"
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
# A paragraph's text lies this deep in an item of a list. Any deeper is about that item.
_LIST_LEVEL = 3


@dataclass(eq=False)
class Section:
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
        """A subsection's date counts only beside a status. Otherwise it may be that of an event."""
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
                for line in _pairs(tokens, at):
                    self._read_line(visible(line))

    def around(self, line: int) -> list[Section]:
        """Return the sections that a line is in, the innermost first."""
        return self._paths[bisect_right(self._starts, line) - 1][::-1]

    def _read_line(self, line: str) -> None:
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
            elif name in _DATE_NAMES and (said := self._date(naming.iso_day_in(value))):
                section.dates.append(said)
            elif (name in _STATUS_NAMES or _SUCCESSOR.match(pair)) and (found := status(value)):
                section.statuses.append(found)
                if is_labelled and path[-1].name not in _STATUS_NAMES:
                    section.labelled.add(found)
                if len(pairs) == 1 and found.lower() == value.lower().rstrip("."):
                    section.bare_lines[line] = found


def prevailing(statuses: list[str]) -> str | None:
    """Prefer a status that ends a decision, since "Accepted" is often left standing beside it."""
    over = (status for status in statuses if re.match(OVER, status))
    return max(over, key=len, default=statuses[0] if statuses else None)


def status(text: str) -> str | None:
    """Return the status that a line names, such as `accepted` or `superseded by 7`."""
    if not (found := list(_STATUS.finditer(_ABOUT_ANOTHER.sub("", visible(text)).strip()))):
        return None
    last = next((one for one in reversed(found) if one["over"]), found[0])
    return last["word"].lower() + (f" by {last['by']}" if last["by"] and last["over"] else "")


def visible(text: str) -> str:
    """Return a line's start without its emphasis, its links' targets and what is struck out."""
    return _INVISIBLE.sub("", text[:_LONGEST_LINE]).strip()


def _pairs(tokens: Sequence[Token], at: int) -> Iterator[str]:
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
