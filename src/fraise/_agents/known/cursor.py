"""Cursor, as its documentation describes it. Cursor can also run Claude Code's hooks."""

import os
import re
from typing import Any

from ..events import EDITED, PROMPT, START, STOP, Payload
from .agent import HOOK_SECONDS, Agent, Hooks, Server

_EVENTS = {
    "sessionStart": START,
    "beforeSubmitPrompt": PROMPT,
    "afterFileEdit": EDITED,
    "afterAgentResponse": STOP,
}


def _translate(payload: Payload) -> Payload:
    name, roots = payload["hook_event_name"], payload.get("workspace_roots")
    root = roots[0] if roots and isinstance(roots, list) else os.environ.get("CURSOR_PROJECT_DIR")
    fields = {
        "session_id": payload.get("conversation_id") or payload.get("session_id"),
        # On Windows a root is written as /c:/Users/ana.
        "cwd": re.sub(r"^/(?=\w:)", "", str(root)) if root else payload.get("cwd"),
        # Its transcript has no exact times, so turns are taken from the events.
        "transcript_path": "",
        "source": "startup" if name == "sessionStart" else None,
        "context_lasts": name == "sessionStart",
        "last_assistant_message": payload.get("text"),
        "edited": [payload.get("file_path")] if name == "afterFileEdit" else [],
    }
    if name == "stop" and isinstance(path := payload.get("transcript_path"), str):
        # When Cursor runs Claude Code's hooks, it sends them this event, but none with the answer
        # or the edits. Those are read from the transcript instead.
        from ..._formats.chats.cursor import last_answer

        fields["last_assistant_message"], fields["edited"] = last_answer(path)
        fields |= {"hook_event_name": STOP, "is_fallback": True}
    return fields


def _output(event: str, context: str, message: str) -> dict[str, Any]:
    goes_on = {"continue": True} if event == "beforeSubmitPrompt" else {}
    return {"additional_context": context, **goes_on}


AGENT = Agent(
    name="cursor",
    title="Cursor",
    program="cursor-agent",
    folder="~/.cursor",
    settings=(
        Hooks(
            "~/.cursor/hooks.json",
            ".cursor/hooks.json",
            events=_EVENTS,
            entry={"timeout": HOOK_SECONDS},
            grouped=False,
            header={"version": 1},
        ),
        Server(
            "~/.cursor/mcp.json",
            ".cursor/mcp.json",
            entry={"type": "stdio"},
            # Cursor starts the user's servers in the home folder.
            arguments=("--folder", "${workspaceFolder}"),
            variable="${{env:{}}}",
        ),
    ),
    reads_comments=True,
    translate=_translate,
    sent=lambda payload: "conversation_id" in payload or "cursor_version" in payload,
    output=_output,
    history=(
        "~/.cursor/projects",
        "*/agent-transcripts/*.jsonl",
        "*/agent-transcripts/*/*.jsonl",
    ),
)
