"""The coding agents that Fraise knows. Each module describes one, as an `Agent`."""

from ..events import Payload
from . import claude_code, codex, copilot, cursor, gemini, opencode
from .agent import Agent

AGENTS: dict[str, Agent] = {
    module.AGENT.name: module.AGENT
    for module in (claude_code, codex, opencode, gemini, copilot, cursor)
}


def sender_of(payload: Payload, wired_for: str) -> Agent:
    """Return the agent that sent an event. Some agents also run Claude Code's hooks."""
    if wired_for == claude_code.AGENT.name:
        for agent in AGENTS.values():
            if agent.sent(payload):
                return agent
    return AGENTS[wired_for]
