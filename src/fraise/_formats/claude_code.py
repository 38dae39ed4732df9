"""Claude Code's transcripts: a line for each event of a session, a few of them conversation."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from .._facts import Fact
from . import json_values, spoken, turns
from .document import Document, Entry

_SOURCE = "claude-code"
_NOT_SPOKEN = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_NOTICES = ("[Request interrupted by user", "Caveat: The messages below were generated")


class _Message(msgspec.Struct):
    content: Any = None
    model: str | None = None


class _Line(msgspec.Struct, rename="camel"):
    type: str
    message: _Message
    session_id: str
    timestamp: str | float | None = None
    cwd: str | None = None


def recognises(value: dict[str, Any]) -> bool:
    return "type" in value and (
        "parentUuid" in value
        or "leafUuid" in value
        or value["type"] in ("file-history-snapshot", "queue-operation")
        or ("sessionId" in value and isinstance(value.get("message"), dict))
    )


def read(document: Document) -> Iterator[Entry]:
    # A session's project is the folder that it began in, wherever it wandered afterwards.
    sessions: dict[str, tuple[turns.Thread, str | None]] = {}

    def facts(value: object) -> Iterator[Fact]:
        event = msgspec.convert(value, dict[str, Any])
        if event.get("type") not in ("user", "assistant") or any(map(event.get, _NOT_SPOKEN)):
            return
        line = msgspec.convert(event, _Line)
        thread, folder = sessions.setdefault(
            line.session_id, (turns.Thread(line.session_id, _SOURCE), line.cwd)
        )
        text = turns.text_of(line.message.content)
        text = spoken.own_words(text) if line.type == "user" else spoken.answer_words(text)
        if line.message.model == "<synthetic>" or text.startswith(_NOTICES):
            return
        message = turns.Message(line.type, text, document.dates.read(line.timestamp))
        # A Windows path takes either slash, so this reads a transcript from any system.
        for turn in thread.turns(message, turns.label(PureWindowsPath(folder or "").name)):
            turn.meta = {"cwd": folder} if folder else None
            yield turn

    return json_values.each(document, facts)
