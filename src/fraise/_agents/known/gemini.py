"""Gemini CLI, which has its own names for Claude Code's events."""

from ..events import PROMPT, START, STOP, Payload
from .agent import HOOK_SECONDS, SERVER, Agent, Hooks, Obstacle, Server

_FOLDER = "${GEMINI_CLI_HOME:-~}/.gemini"
_SETTINGS = f"{_FOLDER}/settings.json", ".gemini/settings.json"
# Without a terminal, Gemini CLI hides every tool that it would have to ask about.
_POLICY = f"""\
# `fraise setup gemini` writes this file, and overwrites any edit.
[[rule]]
mcpName = "{SERVER}"
toolName = "recall"
decision = "allow"
priority = 100
"""


def _translate(payload: Payload) -> Payload:
    if payload["hook_event_name"] == "SessionStart":
        # A resumed session has lost what hooks told it, as a cleared one has. Its start names a
        # temporary file as the transcript.
        source = "clear" if payload.get("source") == "resume" else payload.get("source")
        return {"source": source, "transcript_path": ""}
    answer = payload.get("prompt_response")
    return {
        "context_lasts": False,
        "last_assistant_message": None if answer == "[no response text]" else answer,
    }


AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    folder=_FOLDER,
    settings=(
        Hooks(
            *_SETTINGS,
            events={"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": STOP},
            entry={"type": "command", "name": SERVER, "timeout": HOOK_SECONDS * 1000},
        ),
        Server(*_SETTINGS, variable="${}"),
    ),
    own_files={f"{_FOLDER}/policies/fraise.toml": _POLICY},
    obstacles=(Obstacle("hooks", ("hooksConfig", "enabled"), False),),
    reads_comments=True,
    translate=_translate,
    history=(_FOLDER, "tmp/*/chats/session-*.json*"),
)
