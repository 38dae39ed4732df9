"""Read GitHub Copilot CLI's transcripts, which have a line for each event of a session."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .. import json_values
from ..document import Document, Entry, Where
from . import sessions, turns
from .sessions import ASSISTANT, USER

_ANSWERED = re.compile(r"(?s)User (?:selected|responded): (.*)")


class _CopilotEvent(msgspec.Struct, rename="camel"):
    type: str
    data: dict[str, Any] = {}
    timestamp: str | float | None = None
    # This is set on a subagent's events.
    agent_id: str | None = None


def recognises(value: dict[str, Any]) -> bool:
    return value.get("type") == "session.start" and isinstance(value.get("data"), dict)


def read(document: Document) -> Iterator[Entry]:
    # The hook reads from the middle of a file, where no event names the session.
    session = _CopilotSession(document, str(document.file.source), None)
    for where, value, _ in json_values.values(document, growing=True):
        with document.reporting_faults(where):
            event = msgspec.convert(value, _CopilotEvent)
            context = msgspec.convert(event.data.get("context") or {}, dict[str, Any] | str)
            context = context if isinstance(context, dict) else {}
            if event.type == "session.start":
                yield from session.entries()  # Files may have been joined end to end.
                folder = msgspec.convert(context.get("cwd"), str | None)
                session = _CopilotSession(document, str(event.data.get("sessionId")), folder)
            if event.type.startswith("session."):
                branch = context.get("branch") or event.data.get("branch")
                session.branch = str(branch) if branch else session.branch
            if session.is_wanted:
                session.take(where, event)
    yield from session.entries()


class _CopilotSession(sessions.Session):
    def __init__(self, document: Document, name: str, folder: str | None) -> None:
        super().__init__(document, name, "copilot", folder)
        # The name and the arguments of each tool call that has not ended, by its id.
        self._calls: dict[str, tuple[object, Any]] = {}

    def take(self, where: Where, event: _CopilotEvent) -> None:
        data, call = event.data, str(event.data.get("toolCallId"))
        if event.type == "tool.execution_start":
            self._calls[call] = data.get("toolName"), data.get("arguments")
        if event.type == "tool.execution_complete":
            self._end_call(where, event, *self._calls.pop(call, (None, None)))
        elif event.agent_id or data.get("parentToolCallId"):
            self.document.leave_out(sessions.SUBAGENT_LINES)
        elif event.type == "user.message" and data.get("source") not in (None, USER):
            self.document.leave_out(sessions.ADDED)
        elif event.type == "user.message":
            self.add(where, USER, turns.text_of(data.get("content")), event.timestamp)
        elif event.type == "assistant.message":
            self.add(where, ASSISTANT, turns.text_of(data.get("content")), event.timestamp)
            if data.get("toolRequests"):
                self.note_tool_call()
        elif event.type == "session.compaction_complete":
            self.add_summary(where, turns.text_of(data.get("summaryContent")), event.timestamp)

    def _end_call(self, where: Where, event: _CopilotEvent, tool: object, arguments: Any) -> None:
        self.document.leave_out(turns.TOOLS)
        if not event.data.get("success"):
            return
        given = arguments if isinstance(arguments, dict) else {}
        for edit in msgspec.convert(event.data.get("fileEdits") or [], list[dict[str, Any]]):
            self.note_edits(edit.get("path"))
        # Earlier releases do not list a call's edits.
        if tool in ("create", "edit"):
            self.note_edits(given.get("path"))
        elif tool == "apply_patch":
            self.note_edits(*sessions.patched_files(str(arguments)))
        elif tool == "ask_user" and isinstance(result := event.data.get("result"), dict):
            answered = _ANSWERED.fullmatch(str(result.get("content")))
            question = given.get("question") or given.get("message")
            choice = sessions.choice(question, answered and answered[1])
            self.add(where, USER, choice, event.timestamp)
