"""Find a note's subject and day in its file's name, and put such context before a fact."""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from ..dates import Dates
from ..document import File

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
