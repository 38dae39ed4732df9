"""Read OpenCode's sessions, from its SQLite database or from what `opencode export` prints."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from .. import json_values
from ..document import Document, Entry, File, Unreadable, Where
from . import sessions, turns
from .sessions import ADDED, ASSISTANT, USER

if TYPE_CHECKING:
    import apsw

_BUSY_MILLISECONDS = 5000
_TABLES = "SELECT count(*) FROM sqlite_master WHERE name IN ('session', 'message', 'part')"
_SESSIONS = "SELECT id, directory, parent_id FROM session ORDER BY time_created, id"
_PARTS = """
SELECT message.id, message.data, part.data FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_REFUSED = "rejected permission to use this specific tool call with the following feedback: "


class _SessionInfo(msgspec.Struct, rename={"parent": "parentID"}):
    id: str
    directory: str | None = None
    parent: str | None = None


class _Time(msgspec.Struct):
    created: float | None = None
    completed: float | None = None


class _MessageInfo(msgspec.Struct):
    role: str
    time: _Time = msgspec.field(default_factory=_Time)
    # This is True for a compaction's summary. A user's message has an object here.
    summary: Any = None


class _Part(msgspec.Struct):
    type: str
    text: str | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str | None = None
    state: dict[str, Any] | None = None


class _Message(msgspec.Struct):
    info: _MessageInfo
    parts: list[_Part]


class _Export(msgspec.Struct):
    info: _SessionInfo
    messages: list[_Message]


def recognises(value: dict[str, Any]) -> bool:
    info, messages = value.get("info"), value.get("messages")
    if not (isinstance(info, dict) and "id" in info and isinstance(messages, list)):
        return False
    return all(isinstance(first, dict) and "info" in first for first in messages[:1])


def is_database(file: File) -> bool:
    if (path := _database_path(file)) is None:
        return False
    import apsw

    with suppress(apsw.Error), closing(_connect(path)) as connection:
        return connection.execute(_TABLES).fetchall() == [(3,)]
    # If it is OpenCode's by its name, reading it will say what is wrong.
    return path.name.startswith("opencode")


def read(document: Document) -> Iterator[Entry]:
    if path := _database_path(document.file):
        yield from _read_database(document, path)
        return
    for where, value, _ in json_values.values(document):
        with document.reporting_faults(where):
            export = msgspec.convert(value, _Export)
            session = _session(document, export.info)
            if session.is_wanted:
                yield from _entries(session, where, export.messages)


def _database_path(file: File) -> Path | None:
    """Return a file's path if it is an SQLite database on the disk."""
    with file.open() as stream:
        # SQLite needs a path, which a zip's member lacks.
        is_on_disk = isinstance(getattr(stream, "raw", None), io.FileIO)
        return Path(stream.name) if is_on_disk and stream.read(15) == b"SQLite format 3" else None


def _connect(path: Path) -> "apsw.Connection":
    import apsw

    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    address = path.resolve().as_uri()
    # SQLite needs a write-ahead log even to read. If there is none and the folder is read-only,
    # nothing is writing to the database, so it can be opened as immutable.
    if not (Path(f"{path.resolve()}-wal").exists() or os.access(path.resolve().parent, os.W_OK)):
        address += "?immutable=1"
    connection = apsw.Connection(address, flags)
    connection.set_busy_timeout(_BUSY_MILLISECONDS)
    return connection


def _read_database(document: Document, path: Path) -> Iterator[Entry]:
    import apsw

    try:
        with closing(_connect(path)) as connection:
            for row in connection.execute(_SESSIONS).fetchall():
                where = f"session {row[0]!s}"
                try:
                    info = _SessionInfo(*msgspec.convert(row, tuple[str, str | None, str | None]))
                    session = _session(document, info)
                    session.is_chosen = False  # The one file holds the sessions of all projects.
                    if session.is_wanted:
                        yield from _entries(session, where, _messages(connection, info.id))
                except (ValueError, TypeError) as problem:
                    document.bad(where, problem)
    except apsw.Error as error:
        raise Unreadable(
            f"cannot be read as OpenCode's database ({error}); try again, or import what "
            "`opencode export SESSION` prints"
        ) from None


def _messages(connection: "apsw.Connection", session: str) -> list[_Message]:
    """Read a session's messages in one query, so that no long transaction holds up OpenCode."""
    rows: Iterator[Any] = connection.execute(_PARTS, (session,))
    return [
        msgspec.convert(
            {"info": json.loads(info), "parts": [json.loads(row[2]) for row in parts]}, _Message
        )
        for (_, info), parts in groupby(rows, lambda row: row[:2])
    ]


def _session(document: Document, info: _SessionInfo) -> sessions.Session:
    session = sessions.Session(document, info.id, "opencode", info.directory)
    session.is_subagent = bool(info.parent)
    return session


def _entries(session: sessions.Session, where: Where, messages: list[_Message]) -> Iterator[Entry]:
    document = session.document
    latest = next((one for one in reversed(messages) if one.info.role == ASSISTANT), None)
    for message in messages:
        info = message.info
        if info.summary is True:
            document.leave_out(sessions.SUMMARIES)
        elif info.role not in (USER, ASSISTANT):
            document.leave_out(sessions.UNKNOWN)
        elif message is latest and _is_being_written(message):
            # Its text will grow, and would then be stored a second time.
            document.leave_out("answers that were still being written")
        else:
            _take(session, where, message)
    if not session.said:
        document.leave_out("sessions with no turn that import can read")
    return session.entries()


def _is_being_written(message: _Message) -> bool:
    has_begun = any(part.type == "step-start" for part in message.parts)
    return has_begun and message.info.time.completed is None


def _take(session: sessions.Session, where: Where, message: _Message) -> None:
    info, texts = message.info, []
    for part in message.parts:
        if part.type == "text" and not (part.synthetic or part.ignored):
            texts.append(part.text or "")
        elif part.type in ("text", "reasoning", "file"):
            names = {"text": ADDED, "reasoning": turns.THOUGHTS, "file": turns.ATTACHMENTS}
            session.document.leave_out(names[part.type])
        elif part.text:
            session.document.leave_out(sessions.UNKNOWN)
    # An answer is dated by its end, as it is by the other agents and the hook.
    time = info.time.completed or info.time.created
    session.add(where, info.role, "\n\n".join(texts), time)
    for part in message.parts:
        if part.type == "tool":
            session.note_tool_call()
            session.note_edits(*_edited(part))
            if not session.add(where, USER, _users_words(part), time):
                session.document.leave_out(turns.TOOLS)


def _edited(call: _Part) -> list[object]:
    state = call.state or {}
    if state.get("status") != "completed" or not isinstance(given := state.get("input"), dict):
        return []
    if call.tool in ("edit", "multiedit", "write"):
        return [given.get("filePath")]
    return [*sessions.patched_files(str(given.get("patchText")))]


def _users_words(call: _Part) -> str:
    """Return the user's answers to the agent's questions, or their reason for refusing a tool."""
    state = call.state or {}
    if call.tool == "question":
        with suppress(LookupError, TypeError):
            pairs = zip(state["input"]["questions"], state["metadata"]["answers"], strict=False)
            chosen = (sessions.choice(asked["question"], answer) for asked, answer in pairs)
            return "\n".join(filter(None, chosen))
    before, _, reason = str(state.get("error")).partition(_REFUSED)
    return reason if before in ("The user ", "Error: The user ") else ""
