"""The events that coding agents send to their hooks. Names and fields are Claude Code's."""

import json
from typing import Any

import msgspec

from ..errors import FraiseError

START = "SessionStart"
PROMPT = "UserPromptSubmit"
STOP = "Stop"
COMPACTED = "PostCompact"
# Only an agent whose transcript cannot be relied on reports each edit.
EDITED = "FileEdited"

# An event as its agent sent it.
Payload = dict[str, Any]

_NO_EVENT = "its input is not an agent's event; run `fraise setup` again"


class Event(msgspec.Struct):
    hook_event_name: str
    session_id: str | None = None
    cwd: str | None = None
    # None means that the agent keeps no transcript of this session, and neither must Fraise. If the
    # field is absent, the event's own texts are all there is.
    transcript_path: str | None = ""
    # OpenCode has no such file, so its plugin sends the answer's messages.
    transcript: dict[str, Any] | None = None
    # This is set inside a subagent, whose prompts are not the user's.
    agent_id: str | None = None
    # At a start, its cause, such as "startup" or "resume". On a prompt, who wrote the prompt.
    source: str | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None
    compact_summary: str | None = None
    # The prompts that are scheduled to run later.
    session_crons: list[dict[str, Any]] | None = None

    # No agent sends the fields below. The `translate` of its `Agent` sets them.
    # Whether the agent keeps what it is told on this event for the rest of the conversation.
    context_lasts: bool = True
    # The paths that were edited, if no transcript will show them.
    edited: list[str] = []
    # Whether this event counts only if no other has reported the answer.
    is_fallback: bool = False


def parse(data: bytes) -> Payload:
    try:
        # The standard decoder accepts half of a surrogate pair, which JavaScript programs do send.
        payload = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        payload = None
    if not (isinstance(payload, dict) and isinstance(payload.get("hook_event_name"), str)):
        raise FraiseError(_NO_EVENT)
    return payload


def checked(payload: Payload) -> Event:
    try:
        return msgspec.convert(payload, Event)
    except ValueError:
        raise FraiseError(_NO_EVENT) from None
