"""Read Cursor's transcripts, which have a line for each message, with no id and no exact time.

The file's name is the session's id, and its path names the project:
`projects/home-ana-shop/agent-transcripts/ID/ID.jsonl`.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from .. import json_values
from ..document import Document, Entry, File
from . import sessions, turns
from .sessions import ASSISTANT, USER

_FOLDER = "agent-transcripts"
_EDITING_TOOLS = ("Write", "StrReplace", "Edit", "MultiEdit", "Delete")
_QUERY = re.compile(r"(?s)<user_query>(.*)</user_query>")
_TIME = re.compile(r"<timestamp>\w+, ([^(<]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
# The last answer is looked for in this much of the end of a transcript.
_TAIL_BYTES = 8 << 20


class _CursorLine(msgspec.Struct):
    role: str | None = None
    message: dict[str, Any] = {}

    def text(self) -> str:
        # Cursor writes this word in the place of the model's thinking.
        return turns.text_of(self.message.get("content")).removesuffix("[REDACTED]").strip()

    def calls(self) -> list[dict[str, Any]]:
        content = self.message.get("content")
        blocks = content if isinstance(content, list) else []
        return [one for one in blocks if isinstance(one, dict) and one.get("type") == "tool_use"]

    def edited(self) -> Iterator[str]:
        for call in self.calls():
            given = call.get("input")
            if call.get("name") == "ApplyPatch":
                yield from sessions.patched_files(str(given))
            elif call.get("name") in _EDITING_TOOLS and isinstance(given, dict):
                path = given.get("path") or given.get("file_path")
                if path:
                    yield str(path)


def is_transcript(file: File) -> bool:
    path = Path(file.name)
    return path.suffix == ".jsonl" and _FOLDER in path.parts[-3:]


def read(document: Document) -> Iterator[Entry]:
    path = Path(document.file.name).expanduser().absolute()
    project = next((one.parent for one in path.parents if one.name == _FOLDER), None)
    folder = _folder_of(project) if project else None
    session = sessions.Session(document, path.stem, "cursor", folder)
    if not session.is_wanted:
        return
    latest = None
    for where, value, _ in json_values.values(document, growing=True):
        with document.reporting_faults(where):
            line = msgspec.convert(value, _CursorLine)
            if line.role == ASSISTANT:
                session.add(where, ASSISTANT, line.text(), None)
            elif line.role == USER:
                text = line.text()
                time = _time_in(text)
                typed = query[1] if (query := _QUERY.search(text)) else text
                # Times are in whole minutes. A repeated one is dropped, so the turns stay in order.
                session.add(where, USER, typed, None if time == latest else time)
                latest = time or latest
            for _ in line.calls():
                session.note_tool_call()
                document.leave_out(turns.TOOLS)
            session.note_edits(*line.edited())
    yield from session.entries()


def last_answer(path: str) -> tuple[str, list[str]]:
    """Return the answer to a transcript's last prompt, and the paths that were edited for it."""
    answer, edited = "", list[str]()
    with suppress(OSError, ValueError), Path(path).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        for data in reversed(file.readlines()):
            line = msgspec.convert(json.loads(data), _CursorLine)
            if line.role == USER:
                break
            answer, edited = answer or line.text(), [*line.edited(), *edited]
    return answer, edited


def _time_in(prompt: str) -> str | None:
    """Read a time such as `Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)`."""
    if found := _TIME.search(prompt):
        local, sign, hours, minutes = found.groups()
        offset = f"{sign or '+'}{hours or 0:0>2}{minutes or '00'}"
        with suppress(ValueError):
            return datetime.strptime(f"{local} {offset}", "%b %d, %Y, %I:%M %p %z").isoformat()
    return None


def _folder_of(project: Path) -> str | None:
    """Find a project's real folder. Cursor names it by its path, with dashes for punctuation."""
    wanted = _slug(project.name)
    drive, _, rest = wanted.partition("-")
    top, wanted = (Path(f"{drive.upper()}:/"), rest) if os.name == "nt" else (Path("/"), wanted)
    found = list(_folders_named(top, wanted))
    return str(found[0]) if len(found) == 1 else None


def _folders_named(parent: Path, slug: str) -> Iterator[Path]:
    with suppress(OSError):
        for child in parent.iterdir():
            if (name := _slug(child.name)) == slug and child.is_dir():
                yield child
            elif name and slug.startswith(f"{name}-"):
                yield from _folders_named(child, slug[len(name) + 1 :])


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
