"""Claude Code. The hook uses its events and its output as they are, so nothing is translated."""

from ..events import COMPACTED
from .agent import HOOK_SECONDS, SERVER, USUAL_EVENTS, Agent, Approval, Hooks, Obstacle, Server

_FOLDER = "${CLAUDE_CONFIG_DIR:-~/.claude}"

AGENT = Agent(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder=_FOLDER,
    settings=(
        Hooks(
            f"{_FOLDER}/settings.json",
            ".claude/settings.local.json",
            events=USUAL_EVENTS | {COMPACTED: COMPACTED},
            entry={"type": "command", "timeout": HOOK_SECONDS},
            optional=(COMPACTED,),
        ),
        Server("${CLAUDE_CONFIG_DIR:-~}/.claude.json", ".mcp.json", entry={"type": "stdio"}),
    ),
    approvals=(
        Approval(("permissions", "allow"), f"mcp__{SERVER}__recall"),
        # Without this, Claude Code asks before it starts a server that a project names.
        Approval(("enabledMcpjsonServers",), SERVER, ("project",)),
    ),
    obstacles=(
        Obstacle("hooks", ("disableAllHooks",), True),
        Obstacle(
            "server",
            ("projects", "{root}", "mcpServers", SERVER),
            True,
            "this project uses another server of that name",
        ),
    ),
    reads_bom=True,
    history=(_FOLDER, "projects/*/*.jsonl"),
)
