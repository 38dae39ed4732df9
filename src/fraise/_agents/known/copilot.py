"""GitHub Copilot CLI, which also runs the hooks in a project's settings for Claude Code."""

from typing import Any

from ..events import START, Payload
from .agent import HOOK_SECONDS, USUAL_EVENTS, Agent, Hooks, Obstacle, Server, usual_output

_FOLDER = "${COPILOT_HOME:-~/.copilot}"


def _translate(payload: Payload) -> Payload:
    if payload["hook_event_name"] != START:
        return {}
    # A resumed session has lost what it was told at its start, as a cleared one has.
    return {"source": "clear" if payload.get("source") == "resume" else "startup"}


def _sent(payload: Payload) -> bool:
    # Claude Code names its transcript in every event. Copilot does so only when it stops.
    return "timestamp" in payload and ("transcript_path" not in payload or "stop_reason" in payload)


def _output(event: str, context: str, message: str) -> dict[str, Any]:
    # The CLI reads only the top-level key. VS Code runs the same hooks, and reads the nested one.
    return {"additionalContext": context} | usual_output(event, context, message)


AGENT = Agent(
    name="copilot",
    title="Copilot CLI",
    program="copilot",
    folder=_FOLDER,
    settings=(
        Hooks(
            f"{_FOLDER}/hooks/fraise.json",
            ".github/hooks/fraise.json",
            events=USUAL_EVENTS,
            entry={"type": "command", "timeoutSec": HOOK_SECONDS},
            grouped=False,
            header={"version": 1},
        ),
        Server(
            f"{_FOLDER}/mcp-config.json",
            ".github/mcp.json",
            entry={"type": "stdio", "tools": ["*"]},
        ),
    ),
    obstacles=(Obstacle("hooks", ("disableAllHooks",), True),),
    translate=_translate,
    sent=_sent,
    output=_output,
    history=(_FOLDER, "session-state/*/events.jsonl"),
)
