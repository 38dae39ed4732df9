"""Markdown notes, such as a CLAUDE.md: a fact for each paragraph, list item and table row.

A hit is read alone, so a fact starts with its note's subject, the headings and lead-ins that it
stood under, and its status and date. "- nuts" means nothing without them, and under two people's
names it would be stored only once.
"""

import re
from collections.abc import Iterator

from .. import _times
from .._facts import Fact
from .._times import DAY
from . import front_matter, limits, markup, naming, plain, records, standing
from .document import Document, Entry, Unreadable
from .outline import Outline, Part, is_title

_FULL_LINE = 70
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def recognises(head: str) -> bool:
    """Whether text that is not called Markdown has headings, code, or a list with a lead-in."""
    return bool(re.search(r"^#{1,6} \S|^```|\A---\n|:\s*\n *[-*] |^ +[-*] \S", head, re.MULTILINE))


def read(document: Document) -> Iterator[Entry]:
    parts = (1 + line.count("|") + line.count("<t") for line in document.lines())
    if document.file.size > limits.MARKDOWN_BYTES or sum(parts) > limits.MARKDOWN_PARTS:
        raise Unreadable(
            f"is over {limits.MARKDOWN_BYTES >> 20} MiB of Markdown, or {limits.MARKDOWN_PARTS} "
            "lines and cells; split it, or read it a fact to a line with --format text"
        )
    written = [line.rstrip() for line in document.lines()]
    lines = markup.without_comments(written, document.leave_out)
    return _Note(document, markup.tidied(lines, document.leave_out)).entries()


class _Text:
    """A note's front matter and its parts."""

    def __init__(self, document: Document, lines: list[tuple[int, str]]) -> None:
        self.lines = lines
        self.settings, taken = front_matter.split([line for _, line in lines])
        title = next(iter(self.settings.pop("title", ())), "")
        self.titles = (title,) if is_title(title) else ()
        self.outline = Outline(
            document, [(at, "") for at, _ in lines[:taken]] + lines[taken:], title
        )
        self.parts = list(self.outline.parts())
        self.first_line = self.parts[0].line if self.parts else len(lines)
        if description := " ".join(self.settings.pop("description", ())):
            self.parts.insert(0, Part(taken - 1, description, self.titles))


class _Note:
    def __init__(self, document: Document, lines: list[tuple[int, str]]) -> None:
        self._document = document
        self._text = text = _Text(document, lines)
        self._settings = dict(text.settings)
        self._standing = standing.Standing(text.outline.tokens, self._date)
        top = text.outline.top_heading()
        self._top = top if top and top[0] <= text.first_line else None
        name = naming.of(document.file, document.options.date_order)
        self._titles, self._subject = self._named(name.subject)
        self._tags = records.labels(self._take("tags", "tag"))
        # A site's aliases are addresses that lead to the page.
        aliases = records.labels(self._take("aliases", "alias"))
        self._aliases = [alias for alias in aliases if not alias.startswith("/")]
        stated = self._take_date("date")
        created = self._take_date("created")
        self._said = stated or created or name.said or self._take_date("date created", "created_at")
        # When a note was begun is worth saying only if nothing else tells it from others.
        day = name.said or stated or (None if self._titles else self._said)
        self._day = day and day - day % DAY
        successors = self._take("superseded_by", "superseded-by", "superseded by", "supersededby")
        statuses = [f"superseded by {name}" for name in records.labels(successors)]
        for value in self._take("status"):
            statuses.append(value)
            if (standing.status(value) or "").lower() != value.lower():
                self._settings["status"] = [value]
        self._standing.whole.statuses += filter(None, map(standing.status, statuses))

    def entries(self) -> Iterator[Entry]:
        for part in self._parts():
            yield Entry(self._text.lines[part.line][0] + 1, self._fact(part), line=part.text)

    def _named(self, by_file: str) -> tuple[tuple[str, ...], str]:
        """What the note is called, and that again if its headings do not say so."""
        text = self._text
        if text.titles:
            return text.titles, ""
        if self._top and not naming.is_day(self._top[1]):
            return (self._top[1],), ""
        name = next(iter(self._take("name")), by_file)
        return ((name,) if name else ()), name

    def _parts(self) -> list[Part]:
        """Without lines that only give a status or date, if another part is there to carry it."""
        parts = [*self._properties(), *self._rejoined()]
        spent = {
            part: section
            for part in parts
            for section in self._standing.around(part.line)
            if section.spent
            and (told := section.spent.get(standing.seen(part.text))) is not None
            and told in (section.status, self._fact(part).said)
        }
        kept = [part for part in parts if part not in spent]
        carried = {section for part in kept for section in self._standing.around(part.line)}
        return [part for part in parts if part not in spent or spent[part] not in carried]

    def _rejoined(self) -> Iterator[Part]:
        """A sentence that was wrapped just before a name looks like two lines of a list."""
        run: list[Part] = []
        for part in self._text.parts:
            # Only a paragraph's line is a part word for word.
            is_line = self._text.lines[part.line][1].strip() == part.text
            if run and not (is_line and part.line == run[-1].line + 1):
                yield from run
                run = []
            run.append(part)
            if is_line and plain.ends_sentence(part.text):
                yield run[0]._replace(text=" ".join(one.text for one in run))
                run = []
            elif not (is_line and len(part.text) >= _FULL_LINE):
                yield from run
                run = []
        yield from run

    def _properties(self) -> Iterator[Part]:
        if self._aliases:
            yield Part(1, f"also called {', '.join(self._aliases)}", self._titles)
        for name, values in self._settings.items():
            if front_matter.is_for_programs(name):
                self._document.leave_out("as settings in front matter")
                continue
            if len(values) == 1 and values[0].startswith("[") and values[0].endswith("]"):
                values = list(records.labels(values))
            if (value := ", ".join(values)) not in ("", "null", "~", "{}"):
                yield Part(1, value, self._titles, (name.replace("_", " "),))

    def _fact(self, part: Part) -> Fact:
        # What comes before the top heading, as front matter does, is still the whole note's.
        sections = self._standing.around(max(part.line, self._top[0] if self._top else 0))
        status = standing.prevailing([s.status for s in sections if s.status])
        stated = next(filter(None, (s.said for s in sections if s.level > 1)), None)
        whole = next(filter(None, (section.said for section in sections)), None)
        # A heading with nothing under it is a part, and needs no title that only repeats it.
        titles = list(part.titles or [t for t in self._titles if t not in part.text])
        if (
            self._subject
            and titles
            and f" {self._subject} ".lower() not in f" {titles[0]} ".lower()
        ):
            titles.insert(0, self._subject)
        day = _times.readable(part.said or stated or self._day or whole)
        return Fact(
            naming.worded(part.text, [*titles, *part.leads], status, day),
            (*self._tags, *titles, *self._aliases),
            said=part.said or self._said or stated or whole,
            source=self._document.file.source,
        )

    def _take(self, *names: str) -> list[str]:
        return [value for name in names for value in self._settings.pop(name, ())]

    def _take_date(self, *names: str) -> int | None:
        """One that cannot be read stays, to be a fact like any other setting."""
        for name in names:
            if said := self._date(" ".join(self._settings.get(name, ()))):
                del self._settings[name]
                return said
        return None

    def _date(self, text: str) -> int | None:
        for written in filter(naming.is_day, [text, *_ISO_DAY.findall(text)[:1]]):
            try:
                return self._document.dates.read(written)
            except ValueError as problem:
                if "--date-order" in str(problem):
                    self._document.note(f"not dated, since {problem}")
        return None
