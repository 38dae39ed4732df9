"""Read Markdown notes, such as a CLAUDE.md: a fact for each paragraph, list item and table row.

A search result is read without its note, so a fact starts with the note's subject, the headings
and lead-ins (lines such as "Never:") above it, and its status and date. "- nuts" means nothing
without them, and under two people's names it would be stored only once.

`markup` reduces the note to plain Markdown, `outline` cuts that into parts, and `metadata` finds
the statuses and dates. This module puts them together.
"""

import re
from collections.abc import Iterator

from ..._core import limits, times
from ..._core.facts import Fact
from .. import records
from ..dates import AmbiguousDate
from ..document import Document, Entry, Unreadable
from . import markup, metadata
from .outline import NotePart, Outline, is_title


def recognises(head: str) -> bool:
    """Whether a file that is not named .md has headings, code, or a list with a lead-in."""
    return bool(re.search(r"^#{1,6} \S|^```|\A---\n|:\s*\n *[-*] |^ +[-*] \S", head, re.MULTILINE))


def read(document: Document) -> Iterator[Entry]:
    # This counts lines, and the cells of Markdown and HTML tables.
    parts = (1 + line.count("|") + line.count("<t") for line in document.lines())
    if document.file.size > limits.MARKDOWN_BYTES or sum(parts) > limits.MARKDOWN_PARTS:
        raise Unreadable(
            f"is over {limits.MARKDOWN_BYTES >> 20} MiB of Markdown, or {limits.MARKDOWN_PARTS} "
            "lines and cells; split it, or read it a fact to a line with --format text"
        )
    written = [line.rstrip() for line in document.lines()]
    return _Note(document, markup.tidied(written, document.leave_out)).entries()


class _Note:
    """One note. Each of its `lines` comes with the index that it has in the file."""

    def __init__(self, document: Document, lines: list[tuple[int, str]]) -> None:
        self._document, self._lines = document, lines
        self._settings, taken = metadata.front_matter([line for _, line in lines])
        title = next(iter(self._take("title")), "")
        body = [(at, "") for at, _ in lines[:taken]] + lines[taken:]
        outline = Outline(document, body, title)
        self._body = list(outline.parts())
        self._sections = metadata.Sections(outline.tokens, self._date)
        # The top heading names the note only if no text comes before it.
        top = outline.top_heading()
        self._top = None if top and self._body and self._body[0].line < top.line else top
        name = metadata.from_file_name(document.file, document.options.date_order)
        self._titles, self._subject = self._names(title, name.subject)
        if description := " ".join(self._take("description")):
            titles = (title,) if is_title(title) else ()
            self._body.insert(0, NotePart(taken - 1, description, titles))
        self._tags = records.labels(self._take("tags", "tag"))
        # A site's aliases are addresses that lead to the page.
        aliases = records.labels(self._take("aliases", "alias"))
        self._aliases = [alias for alias in aliases if not alias.startswith("/")]
        stated = self._take_date("date")
        created = self._take_date("created")
        self._said = stated or created or name.said or self._take_date("date created", "created_at")
        # The day of creation goes into the text only if the note has no name to identify it.
        day = name.said or stated or (None if self._titles else self._said)
        self._day = day and day - day % times.DAY
        self._sections.whole.statuses += self._take_statuses()

    def entries(self) -> Iterator[Entry]:
        for part in self._parts():
            yield Entry(self._lines[part.line][0] + 1, self._fact(part), line=part.text)

    def _names(self, title: str, by_file: str) -> tuple[tuple[str, ...], str]:
        """Return the note's name, and the subject to put before headings that do not include it."""
        if is_title(title):
            return (title,), ""
        if self._top and not metadata.is_day(self._top.text):
            return (self._top.text,), ""
        name = next(iter(self._take("name")), by_file)
        return ((name,) if name else ()), name

    def _parts(self) -> list[NotePart]:
        """Return the parts, except a line such as `Status: Rejected` that other facts show."""
        parts = [*self._properties(), *self._body]
        redundant = {
            part: section
            for part in parts
            for section in self._sections.around(part.line)
            if section.bare_lines
            and (value := section.bare_lines.get(metadata.visible(part.text))) is not None
            and value in (section.status, self._fact(part).said)
        }
        kept = [part for part in parts if part not in redundant]
        shown = {section for part in kept for section in self._sections.around(part.line)}
        return [part for part in parts if part not in redundant or redundant[part] not in shown]

    def _properties(self) -> Iterator[NotePart]:
        """Make a part of each setting in the front matter that has no other use."""
        if self._aliases:
            yield NotePart(0, f"also called {', '.join(self._aliases)}", self._titles)
        for name, values in self._settings.items():
            if metadata.is_for_programs(name):
                self._document.leave_out("as settings in front matter")
                continue
            if len(values) == 1 and values[0].startswith("[") and values[0].endswith("]"):
                values = list(records.labels(values))
            if (value := ", ".join(values)) not in ("", "null", "~", "{}"):
                yield NotePart(0, value, self._titles, (name.replace("_", " "),))

    def _fact(self, part: NotePart) -> Fact:
        # Front matter comes before the top heading, but has that heading's status and date.
        around = self._sections.around(max(part.line, self._top.line if self._top else 0))
        status = metadata.prevailing([section.status for section in around if section.status])
        of_section = next(filter(None, (s.said for s in around if s.level > 1)), None)
        of_note = next(filter(None, (section.said for section in around)), None)
        created = next(filter(None, (section.created for section in around)), None)
        # A heading with nothing under it is a part, and needs no title that only repeats it.
        titles = list(part.titles or [t for t in self._titles if t not in part.text])
        subject = f" {self._subject} ".lower()
        if self._subject and titles and subject not in f" {titles[0]} ".lower():
            titles.insert(0, self._subject)
        day = times.readable(part.said or of_section or self._day or of_note)
        return Fact(
            metadata.with_context(part.text, [*titles, *part.leads], status, day),
            (*self._tags, *titles, *self._aliases),
            said=part.said or self._said or of_section or of_note or created,
            source=self._document.file.source,
        )

    def _take(self, *names: str) -> list[str]:
        """Remove these settings and return their values. Those that remain become facts."""
        return [value for name in names for value in self._settings.pop(name, ())]

    def _take_statuses(self) -> list[str]:
        """Take the statuses. One with more words, as in "rejected on cost", is also a fact."""
        successors = self._take("superseded_by", "superseded-by", "superseded by", "supersededby")
        statuses = [f"superseded by {name}" for name in records.labels(successors)]
        for value in self._take("status"):
            statuses.append(value)
            if (metadata.status_in(value) or "").lower() != value.lower():
                self._settings["status"] = [value]
        return list(filter(None, map(metadata.status_in, statuses)))

    def _take_date(self, *names: str) -> int | None:
        """Take the first of these settings that is a date. Any other stays, and becomes a fact."""
        for name in names:
            value = " ".join(self._settings.get(name, ()))
            if said := self._date(value) or self._date(metadata.iso_day_in(value)):
                del self._settings[name]
                return said
        return None

    def _date(self, text: str) -> int | None:
        try:
            return self._document.dates.read(text) if metadata.is_day(text) else None
        except ValueError as problem:
            if isinstance(problem, AmbiguousDate):
                self._document.note(f"not dated, since {problem}")
            return None
