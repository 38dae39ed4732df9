"""OpenCode, which has no hooks of its own. Its plugin sends Claude Code's events."""

from .agent import Agent, Plugin

_FOLDER = "${XDG_CONFIG_HOME:-~/.config}/opencode"

AGENT = Agent(
    name="opencode",
    title="OpenCode",
    program="opencode",
    folder=_FOLDER,
    settings=Plugin(f"{_FOLDER}/plugins/fraise.js", ".opencode/plugins/fraise.js", "opencode.js"),
    history=("${XDG_DATA_HOME:-~/.local/share}/opencode", "opencode*.db"),
)
