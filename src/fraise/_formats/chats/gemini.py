"""Read Gemini CLI's transcripts: a header, and then a line for each new or changed message.

Earlier releases wrote one object, which has the header's keys and a list of `messages`.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from .. import json_values
from ..document import Document, Entry, Where
from . import sessions, turns
from .sessions import ASSISTANT, USER

_EDITING_TOOLS = ("write_file", "replace")


class _GeminiCall(msgspec.Struct):
    name: str = ""
    args: dict[str, Any] = {}
    status: str = ""


class _GeminiMessage(msgspec.Struct, rename="camel"):
    id: str
    type: str
    timestamp: str | None = None
    content: Any = None
    # What the user typed, if the model was sent something else.
    display_content: Any = None
    tool_calls: list[_GeminiCall] | None = None


def recognises(value: dict[str, Any]) -> bool:
    return "sessionId" in value and "projectHash" in value


def read(document: Document) -> Iterator[Entry]:
    header: dict[str, Any] = {}
    messages: dict[str, tuple[Where, _GeminiMessage]] = {}
    for where, value, _ in json_values.values(document, growing=True):
        with document.reporting_faults(where):
            line = msgspec.convert(value, dict[str, Any])
            if recognises(line):
                header = header or line
            # Lines such as `$set` and `$patch` only repeat or trim what was said.
            listed = [line] if "id" in line else line.get("messages", [])
            for message in msgspec.convert(listed, list[_GeminiMessage]):
                messages[message.id] = where, message
    name = str(header.get("sessionId") or document.file.source)
    session = sessions.Session(document, name, "gemini", _folder_of(document))
    session.is_subagent = header.get("kind") == "subagent"
    if session.is_wanted:
        for where, message in messages.values():
            with document.reporting_faults(where):
                _take(session, where, message)
        yield from session.entries()


def _take(session: sessions.Session, where: Where, message: _GeminiMessage) -> None:
    if message.type not in (USER, "gemini"):
        session.document.leave_out(sessions.ADDED)
        return
    content = message.display_content or message.content
    parts = content if isinstance(content, list) else [content]
    said = [part for part in parts if not (isinstance(part, dict) and part.get("thought"))]
    text = turns.text_of(said, session.document)
    session.add(where, USER if message.type == USER else ASSISTANT, text, message.timestamp)
    for call in message.tool_calls or ():
        session.note_tool_call()
        session.document.leave_out(turns.TOOLS)
        if call.name in _EDITING_TOOLS and call.status == "success":
            session.note_edits(call.args.get("file_path"))


def _folder_of(document: Document) -> str | None:
    """Read the project's path, which Gemini CLI keeps in a file beside the folder of chats."""
    if document.file.source:
        with suppress(OSError, ValueError):
            chats = Path(document.file.name).expanduser().absolute().parent
            return (chats.parent / ".project_root").read_text(encoding="utf-8").strip()
    return None
