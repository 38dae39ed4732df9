"""The events that coding agents send to their hooks."""

import json
from typing import Any

import msgspec

from ..errors import FraiseError

START, PROMPT, STOP, COMPACTED = "SessionStart", "UserPromptSubmit", "Stop", "PostCompact"


class Event(msgspec.Struct):
    hook_event_name: str
    session_id: str | None = None
    cwd: str | None = None
    # None means that the agent keeps no transcript of this session, and neither must Fraise. If the
    # field is absent, the event's own texts are all there is.
    transcript_path: str | None = ""
    # OpenCode has no such file, so its plugin sends the answer's messages.
    transcript: dict[str, Any] | None = None
    # It is set inside a subagent, whose prompts are not the user's.
    agent_id: str | None = None
    # At a start, how the session came about. On a prompt, who wrote it.
    source: str | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None
    compact_summary: str | None = None
    # The prompts that are scheduled to run later.
    session_crons: list[dict[str, Any]] | None = None


def decode(data: bytes) -> Event:
    try:
        # The standard decoder accepts half of a surrogate pair, which JavaScript programs do send.
        return msgspec.convert(json.loads(data.decode("utf-8-sig", "replace")), Event)
    except (ValueError, RecursionError):
        raise FraiseError("its input is not an agent's event; run `fraise setup` again") from None
