"""Claude Code: the server in one JSON file, and the hooks in another."""

import sys
from pathlib import Path

from .agent import SERVER, Agent, Scope, Wiring, folder_from
from .json_settings import EVENTS, JsonSettings
from .launch import Launch, is_our_server, joined, runs, words_of

_ENTRY = ("mcpServers", SERVER)
# Without this it asks before it starts a server that a project names.
_APPROVED = "enabledMcpjsonServers"
_ALLOWED, _RECALL = ("permissions", "allow"), f"mcp__{SERVER}__recall"


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"

    def __init__(self, scope: Scope, folder: Path) -> None:
        super().__init__(scope, folder)
        self._home = folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
        if scope == "user":
            servers = folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
        else:
            servers = self.root / ".mcp.json"
        self._servers = JsonSettings(self._file(servers, "the MCP server"))
        self._settings = JsonSettings(self._file(self.hooks_path(scope, self.root), "the hooks"))

    @staticmethod
    def hooks_path(scope: Scope, root: Path) -> Path:
        if scope == "user":
            return folder_from("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json"
        return root / ".claude/settings.local.json"

    def add(self, launch: Launch) -> None:
        old = self._servers.get(*_ENTRY)
        if old is not None and not runs(words_of(old), "mcp"):
            raise self._servers.file.refusal(
                f"has a server named {SERVER} that is not `fraise mcp`", "Rename or remove it"
            )
        command, *args = launch.server()
        self._servers.put(_ENTRY, (old or {}) | {"type": "stdio", "command": command, "args": args})
        hook = launch.hook(self.name)
        # A release from before `args` would run the bare program, so only Windows, where the
        # shell and its quoting vary, gets that form.
        handler: dict[str, object] = {"type": "command", "command": joined(hook)}
        if sys.platform == "win32":
            handler |= {"command": hook[0], "args": hook[1:]}
        self._settings.add_hooks(handler, (*EVENTS, "PostCompact"))
        if _RECALL not in (allowed := self._settings.get(*_ALLOWED) or []):
            self._settings.put((*_ALLOWED, len(allowed)), _RECALL)
        if self.scope == "project" and SERVER not in (approved := self._approved()):
            self._settings.put((_APPROVED, len(approved)), SERVER)

    def remove(self) -> None:
        if is_our_server(words_of(self._servers.get(*_ENTRY))):
            self._servers.drop(_ENTRY)
            if self.scope == "project" and SERVER in (approved := self._approved()):
                self._settings.drop((_APPROVED, approved.index(SERVER)))
            if _RECALL in (allowed := self._settings.get(*_ALLOWED) or []):
                self._settings.drop((*_ALLOWED, allowed.index(_RECALL)))
        self._settings.remove_hooks()

    def wiring(self) -> Wiring:
        server, hooks = words_of(self._servers.get(*_ENTRY)), self._settings.hooks()
        obstacles = self._servers.unread_by(self.title) if server else []
        obstacles += self._settings.unread_by(self.title) if hooks else []
        if hooks and self._settings.get("disableAllHooks"):
            obstacles.append(f"no hook runs: take disableAllHooks out of {self.files[1].path}")
        if hooks and self._servers.get("projects", self.root.as_posix(), *_ENTRY):
            obstacles.append(
                f"this project has its own server named {SERVER}, which is used instead: run "
                f"`claude mcp remove {SERVER} --scope local`"
            )
        return Wiring(server, hooks, obstacles)

    @staticmethod
    def hooks_add_up(*commands: list[str]) -> bool:
        return commands[0] != commands[1]

    def transcripts(self) -> list[Path]:
        return sorted(self._home.glob("projects/*/*.jsonl"))

    def _approved(self) -> list[object]:
        approved = self._settings.get(_APPROVED)
        return approved if isinstance(approved, list) else []
