"""Read Codex's transcripts ("rollouts"): a line for each event, and each item sent to the model.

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
        with document.reporting_faults(where):
            if msgspec.convert(value, dict[str, Any]).get("type") not in _KINDS:
                continue
            line = msgspec.convert(value, _Line)
            if line.type == "session_meta":
                meta = msgspec.convert(line.payload, _Meta)
                if session and session.continues_with(meta):
                    continue
                if session:  # Files may have been joined end to end.
                    yield from session.entries()
                session = _Session(document, meta)
            elif session is None:
                document.bad(where, "no `session_meta` line comes first; import the whole rollout")
                return
            elif session.is_wanted:
                session.take(where, line)
    if session:
        yield from session.entries()


class _Session(sessions.Session):
    def __init__(self, document: Document, meta: _Meta) -> None:
        super().__init__(document, meta.id, "codex", meta.cwd)
        self.branch = str((meta.git or {}).get("branch") or "") or None
        self.is_subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        # The ids of this session, of the one that it was forked from, and so on back.
        self._lineage = [meta.id, meta.forked_from_id] if meta.forked_from_id else [meta.id]
        self._turn: str | None = None
        self._repeats: Counter[tuple[object, ...]] = Counter()
        # Some releases write a message twice, as an event and as an item. This is the speaker and
        # text of the last message, and whether it was an item, until its twin is seen.
        self._unpaired: tuple[str, str, bool] | None = None
        # The questions that each tool call asked the user, by their ids.
        self._questions: dict[str, dict[str, object]] = {}

    def continues_with(self, meta: _Meta) -> bool:
        """Whether a `session_meta` line is an ancestor's, and so starts no new session.

        A fork begins with a copy of its parent's rollout, including that one's first line.
        """
        if meta.id not in self._lineage:
            return False
        if meta.forked_from_id and meta.forked_from_id not in self._lineage:
            self._lineage.append(meta.forked_from_id)
        return True

    def take(self, where: Where, line: _Line) -> None:
        payload, kind = line.payload, str(line.payload.get("type"))
        if line.type == "response_item":
            self._take_response_item(where, line, kind)
        elif line.type == "compacted":
            self.document.leave_out(sessions.SUMMARIES)
        elif line.type == "event_msg":
            if kind in ("task_started", "turn_started", "item_completed"):
                self._turn = str(payload.get("turn_id") or "") or self._turn
            item = payload.get("item") if kind == "item_completed" else None
            if changes := _changes(item if isinstance(item, dict) else payload):
                self.note_edits(*changes)
            elif kind in _EVENTS:
                text = turns.text_of(payload.get("message"))
                self._add_once(where, line, _EVENTS[kind], text, is_item=False)
            elif isinstance(item, dict) and (speaker := _ITEMS.get(str(item.get("type")))):
                text = turns.text_of(item.get("content") or item.get("text"), self.document)
                text = f"Proposed plan: {text}" if text and item["type"] == "Plan" else text
                self._add_once(where, line, speaker, text, is_item=True)

    def _take_response_item(self, where: Where, line: _Line, kind: str) -> None:
        payload, call = line.payload, str(line.payload.get("call_id"))
        if kind == "reasoning":
            self.document.leave_out(turns.THOUGHTS)
        elif kind == "message" and payload.get("role") != ASSISTANT:
            text = turns.text_of(payload.get("content"))
            if payload.get("role") != USER or text.startswith(_INJECTED):
                self.document.leave_out(sessions.ADDED)
        elif kind.endswith("_call"):
            self.note_tool_call()
            self._unpaired = None
            if payload.get("name") == "apply_patch":  # Older rollouts have no event for a change.
                patch = str(payload.get("input") or payload.get("arguments"))
                self.note_edits(*sessions.patched_files(patch))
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
                self._add_once(where, line, USER, "\n".join(filter(None, chosen)), is_item=True)
            else:
                self.document.leave_out(turns.TOOLS)

    def _add_once(self, where: Where, line: _Line, speaker: str, text: str, is_item: bool) -> None:
        """Add a message, unless it is the twin of the last one or has no words to keep."""
        if self._unpaired == (speaker, text, not is_item):
            self._unpaired = None
            return
        self._unpaired = speaker, text, is_item
        if not (said := self.add(where, speaker, text, line.timestamp)):
            return
        # A fork gives the messages that it copies a new time, so they need a key to be stored once.
        # That is the id of their turn or, in rollouts with none, their place in the first session.
        within = self._turn or f"{self._lineage[-1]}/{len(self.said)}"
        self._repeats[within, speaker, text] += 1
        said.key = f"{within}/{self._repeats[within, speaker, text]}"
        if began := _time_in_id(self._turn):
            # The message belongs to the newest session that existed when its turn began.
            older = (name for name in self._lineage if (_time_in_id(name) or 0) <= began)
            said.thread = next(older, self._lineage[-1])
            if said.thread != self.name:
                said.time = self.document.dates.read(line.payload.get("completed_at_ms") or began)


def _changes(event: dict[str, Any]) -> list[str]:
    """Return the paths that an event or an item says were changed."""
    is_done = event.get("success") or event.get("status") == "completed"
    is_change = event.get("type") in ("FileChange", "patch_apply_end")
    changes = event.get("changes")
    return list(changes) if is_done and is_change and isinstance(changes, dict) else []


def _time_in_id(name: str | None) -> int | None:
    """Return the millisecond that starts a session's or a turn's id, if that is a UUIDv7."""
    timed = _TIMED_ID.fullmatch(name or "")
    return int(timed[1] + timed[2], 16) if timed else None
