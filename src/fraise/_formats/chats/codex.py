"""Codex's rollouts: a line for each event of a session, and for each item sent to the model.

Turns are read from the events. The items repeat them among injected instructions, and a
compaction repeats them again.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from .. import json_values
from ..document import Document, Entry, Where
from . import sessions, turns
from .sessions import ASSISTANT, USER

_KINDS = ("session_meta", "event_msg", "response_item", "turn_context", "compacted")
# Until 0.147 a turn was an event of its own, and since then it is an item that was completed.
_EVENTS = {"user_message": USER, "agent_message": ASSISTANT}
_ITEMS = {"UserMessage": USER, "AgentMessage": ASSISTANT, "Plan": ASSISTANT}
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
_TIMED_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f-]{21}")


class _Line(msgspec.Struct):
    type: str
    payload: dict[str, Any]
    timestamp: str | float | None = None


class _Meta(msgspec.Struct):
    id: str
    cwd: str | None = None
    forked_from_id: str | None = None
    source: Any = None
    git: dict[str, Any] | None = None


def recognises(value: dict[str, Any]) -> bool:
    return value.get("type") in _KINDS and isinstance(value.get("payload"), dict)


def read(document: Document) -> Iterator[Entry]:
    session: _Session | None = None
    for where, value, _ in json_values.values(document, growing=True):
        try:
            if msgspec.convert(value, dict[str, Any]).get("type") not in _KINDS:
                continue
            line = msgspec.convert(value, _Line)
            if line.type == "session_meta":
                meta = msgspec.convert(line.payload, _Meta)
                if session and session.continues_with(meta):
                    continue
                # Files may have been joined end to end.
                yield from session.entries() if session else ()
                session = _Session(document, meta)
            elif session is None:
                document.bad(where, "no `session_meta` line comes first; import the whole rollout")
                return
            elif session.is_wanted:
                session.take(where, line)
        except ValueError as problem:
            document.bad(where, problem)
    yield from session.entries() if session else ()


class _Session(sessions.Session):
    def __init__(self, document: Document, meta: _Meta) -> None:
        super().__init__(document, meta.id, "codex", meta.cwd)
        self.branch = str((meta.git or {}).get("branch") or "") or None
        # In a subagent's session the "user" is the model.
        is_subagents = isinstance(meta.source, dict) and "subagent" in meta.source
        if is_subagents:
            document.leave_out(sessions.SUBAGENTS)
        self.is_wanted = not is_subagents and sessions.is_wanted(document, meta.cwd, self.branch)
        self._line_of_descent = [meta.id, *filter(None, [meta.forked_from_id])]
        self._turn: str | None = None
        self._repeats: Counter[tuple[object, ...]] = Counter()
        # The last turn, and the form that it came in, until it has come in the other.
        self._unpaired: tuple[str, str, bool] | None = None
        self._questions: dict[str, dict[str, object]] = {}

    def continues_with(self, meta: _Meta) -> bool:
        """A fork begins with a copy of its parent's rollout, first line and all."""
        if meta.id not in self._line_of_descent:
            return False
        if meta.forked_from_id and meta.forked_from_id not in self._line_of_descent:
            self._line_of_descent.append(meta.forked_from_id)
        return True

    def take(self, where: Where, line: _Line) -> None:
        payload, kind = line.payload, str(line.payload.get("type"))
        if line.type == "response_item":
            self._item(where, line, kind)
        elif line.type == "compacted":
            self.document.leave_out("summaries of earlier turns")
        elif line.type == "event_msg":
            if kind in ("task_started", "turn_started", "item_completed"):
                self._turn = str(payload.get("turn_id") or "") or self._turn
            item = payload.get("item") if kind == "item_completed" else None
            if changes := _changes(item if isinstance(item, dict) else payload):
                for path in changes:
                    self.edits(path)
            elif kind in _EVENTS:
                self._say(where, line, _EVENTS[kind], turns.text_of(payload.get("message")), False)
            elif isinstance(item, dict) and (speaker := _ITEMS.get(str(item.get("type")))):
                text = turns.text_of(item.get("content") or item.get("text"), self.document)
                text = f"Proposed plan: {text}" if text and item["type"] == "Plan" else text
                self._say(where, line, speaker, text, True)

    def _item(self, where: Where, line: _Line, kind: str) -> None:
        payload, call = line.payload, str(line.payload.get("call_id"))
        if kind == "reasoning":
            self.document.leave_out(turns.THOUGHTS)
        elif kind == "message" and payload.get("role") != ASSISTANT:
            text = turns.text_of(payload.get("content"))
            if payload.get("role") != USER or text.startswith(_INJECTED):
                self.document.leave_out(sessions.ADDED)
        elif kind.endswith("_call"):
            self.acts()
            self._unpaired = None
            if payload.get("name") == "apply_patch":  # Older rollouts have no event for a change.
                for path in patched_files(str(payload.get("input") or payload.get("arguments"))):
                    self.edits(path)
            self.document.leave_out(turns.TOOLS)
            if payload.get("name") == "request_user_input":
                # The model wrote these, and they may be of any shape.
                with suppress(ValueError, LookupError, TypeError):
                    asked = json.loads(payload["arguments"])["questions"]
                    self._questions[call] = {one["id"]: one["question"] for one in asked}
        elif kind.endswith("_output"):
            chosen: list[str] = []
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                asked, answers = self._questions[call], json.loads(payload["output"])["answers"]
                chosen = [sessions.choice(asked[n], one["answers"]) for n, one in answers.items()]
            if any(chosen):
                self._say(where, line, USER, "\n".join(filter(None, chosen)), True)
            else:
                self.document.leave_out(turns.TOOLS)

    def _say(self, where: Where, line: _Line, speaker: str, text: str, is_item: bool) -> None:
        if self._unpaired == (speaker, text, not is_item):
            self._unpaired = None
            return
        self._unpaired = speaker, text, is_item
        if not (said := self.add(where, speaker, text, line.timestamp)):
            return
        # A fork's copies bear the time of the fork, so they are known by their turn's id or, in
        # rollouts that have none, by how far into the first ancestor's session they come.
        within = self._turn or f"{self._line_of_descent[-1]}/{len(self.said)}"
        self._repeats[within, speaker, text] += 1
        said.key = f"{within}/{self._repeats[within, speaker, text]}"
        if began := _made(self._turn):
            elder = (name for name in self._line_of_descent if (_made(name) or 0) <= began)
            said.thread = next(elder, self._line_of_descent[-1])
            if said.thread != self.name:
                said.time = self.document.dates.read(line.payload.get("completed_at_ms") or began)


def patched_files(patch: str) -> list[str]:
    return re.findall(r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\n|\\n)", patch)


def _changes(event: dict[str, Any]) -> list[str]:
    """Return the paths that an event or an item says were changed."""
    is_done = event.get("success") or event.get("status") == "completed"
    is_change = event.get("type") in ("FileChange", "patch_apply_end")
    changes = event.get("changes")
    return list(changes) if is_done and is_change and isinstance(changes, dict) else []


def _made(name: str | None) -> int | None:
    """The ids of sessions and turns begin with the millisecond in which they were made."""
    timed = _TIMED_ID.fullmatch(name or "")
    return int(timed[1] + timed[2], 16) if timed else None
