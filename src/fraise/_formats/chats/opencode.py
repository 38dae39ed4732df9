"""OpenCode's sessions: what `opencode export` prints, or the SQLite database that holds them."""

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
from . import codex, sessions, turns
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


class _Info(msgspec.Struct, rename={"parent": "parentID"}):
    id: str
    directory: str | None = None
    parent: str | None = None


class _Time(msgspec.Struct):
    created: float | None = None
    completed: float | None = None


class _About(msgspec.Struct):
    role: str
    time: _Time = msgspec.field(default_factory=_Time)
    # True of the summary that a compaction writes. A user's message has an object here.
    summary: Any = None


class _Part(msgspec.Struct):
    type: str
    text: str | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str | None = None
    state: dict[str, Any] | None = None


class _Message(msgspec.Struct):
    info: _About
    parts: list[_Part]


class _Export(msgspec.Struct):
    info: _Info
    messages: list[_Message]


def recognises(value: dict[str, Any]) -> bool:
    info, messages = value.get("info"), value.get("messages")
    if not (isinstance(info, dict) and "id" in info and isinstance(messages, list)):
        return False
    return all(isinstance(first, dict) and "info" in first for first in messages[:1])


def is_database(file: File) -> bool:
    if (path := _database(file)) is None:
        return False
    import apsw

    with suppress(apsw.Error), closing(_connect(path)) as connection:
        return connection.execute(_TABLES).fetchall() == [(3,)]
    # If it is OpenCode's by its name, reading it will say what is wrong.
    return path.name.startswith("opencode")


def read(document: Document) -> Iterator[Entry]:
    if path := _database(document.file):
        yield from _read_database(document, path)
        return
    for where, value, _ in json_values.values(document):
        try:
            export = msgspec.convert(value, _Export)
            if _is_wanted(document, export.info, among_many=False):
                yield from _entries(document, where, export.info, export.messages)
        except ValueError as problem:
            document.bad(where, problem)


def _database(file: File) -> Path | None:
    with file.open() as stream:
        # SQLite needs a path, which a zip's member lacks.
        is_on_disk = isinstance(getattr(stream, "raw", None), io.FileIO)
        return Path(stream.name) if is_on_disk and stream.read(15) == b"SQLite format 3" else None


def _connect(path: Path) -> "apsw.Connection":
    import apsw

    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    address = path.resolve().as_uri()
    # A reader needs a log beside the database. Where none is and none can be made, nobody writes.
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
                    info = _Info(*msgspec.convert(row, tuple[str, str | None, str | None]))
                    if _is_wanted(document, info, among_many=True):
                        yield from _entries(document, where, info, _messages(connection, info.id))
                except (ValueError, TypeError) as problem:
                    document.bad(where, problem)
    except apsw.Error as error:
        raise Unreadable(
            f"cannot be read as OpenCode's database ({error}); try again, or import what "
            "`opencode export SESSION` prints"
        ) from None


def _messages(connection: "apsw.Connection", session: str) -> list[_Message]:
    """One statement sees one moment, and ends before OpenCode's log can grow for its sake."""
    rows: Iterator[Any] = connection.execute(_PARTS, (session,))
    return [
        msgspec.convert(
            {"info": json.loads(about), "parts": [json.loads(row[2]) for row in parts]}, _Message
        )
        for (_, about), parts in groupby(rows, lambda row: row[:2])
    ]


def _is_wanted(document: Document, info: _Info, *, among_many: bool) -> bool:
    # In a subagent's session the "user" is the model.
    if info.parent:
        document.leave_out(sessions.SUBAGENTS)
    return not info.parent and sessions.is_wanted(document, info.directory, among_many=among_many)


def _entries(
    document: Document, where: Where, info: _Info, messages: list[_Message]
) -> Iterator[Entry]:
    session = sessions.Session(document, info.id, "opencode", info.directory)
    latest = next((one for one in reversed(messages) if one.info.role == ASSISTANT), None)
    for message in messages:
        about = message.info
        if about.summary is True:
            document.leave_out("summaries of earlier turns")
        elif about.role not in (USER, ASSISTANT):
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
    about, texts = message.info, []
    for part in message.parts:
        if part.type == "text" and not (part.synthetic or part.ignored):
            texts.append(part.text or "")
        elif part.type in ("text", "reasoning", "file"):
            names = {"text": ADDED, "reasoning": turns.THOUGHTS, "file": turns.ATTACHMENTS}
            session.document.leave_out(names[part.type])
        elif part.text:
            session.document.leave_out(sessions.UNKNOWN)
    # An answer is dated by its end, as it is by the other agents and the hook.
    time = about.time.completed or about.time.created
    session.add(where, about.role, "\n\n".join(texts), time)
    for part in message.parts:
        if part.type == "tool":
            session.acts()
            for path in _edited(part):
                session.edits(path)
            if not session.add(where, USER, _users_words(part), time):
                session.document.leave_out(turns.TOOLS)


def _edited(call: _Part) -> list[object]:
    state = call.state or {}
    if state.get("status") != "completed" or not isinstance(given := state.get("input"), dict):
        return []
    if call.tool in ("edit", "multiedit", "write"):
        return [given.get("filePath")]
    return [*codex.patched_files(str(given.get("patchText")))]


def _users_words(call: _Part) -> str:
    """The answers to the agent's questions, or the reason given for refusing it a tool."""
    state = call.state or {}
    if call.tool == "question":
        with suppress(LookupError, TypeError):
            pairs = zip(state["input"]["questions"], state["metadata"]["answers"], strict=False)
            chosen = (sessions.choice(asked["question"], answer) for asked, answer in pairs)
            return "\n".join(filter(None, chosen))
    before, _, reason = str(state.get("error")).partition(_REFUSED)
    return reason if before in ("The user ", "Error: The user ") else ""
