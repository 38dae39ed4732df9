"""Wire Fraise into each coding agent's settings, read that wiring back, and undo it."""

from .agent import Agent, Scope
from .claude_code import ClaudeCode
from .codex import Codex
from .opencode import OpenCode

AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (ClaudeCode, Codex, OpenCode)}

__all__ = ["AGENTS", "Agent", "Scope"]
