"""OpenCode: one plugin file, which registers the server too, so that its config is not edited."""

import json
import re
from pathlib import Path

import msgspec

from .agent import Agent, Scope, Wiring, folder_from
from .json_settings import EVENTS
from .launch import Launch

_COMMANDS = re.compile(r"(?ms)^const FRAISE = (\{.*?\});$")


class _Commands(msgspec.Struct):
    server: list[str]
    hook: list[str]


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"

    def __init__(self, scope: Scope, folder: Path) -> None:
        super().__init__(scope, folder)
        path = self.hooks_path(scope, self.root)
        self._plugin = self._file(path, "the MCP server and the hooks")
        self._found = _COMMANDS.search(self._plugin.text or "")

    @staticmethod
    def hooks_path(scope: Scope, root: Path) -> Path:
        home = folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"
        return (home if scope == "user" else root / ".opencode") / "plugins/fraise.js"

    @classmethod
    def hook_command(cls, scope: Scope, root: Path) -> list[str] | None:
        return next(iter(cls(scope, root).wiring().hooks.values()), None)

    def add(self, launch: Launch) -> None:
        if (self._plugin.text or "").strip() and not self._found:
            raise self._plugin.refusal("was not written by `fraise setup`", "Rename it")
        commands = json.dumps({"server": launch.server(), "hook": launch.hook(self.name)})
        template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
        self._plugin.text = _COMMANDS.sub(lambda _: f"const FRAISE = {commands};", template)

    def transcripts(self) -> list[Path]:
        return sorted(folder_from("XDG_DATA_HOME", "~/.local/share").glob("opencode/opencode*.db"))

    def remove(self) -> None:
        if self._found:
            self._plugin.discard("")

    def wiring(self) -> Wiring:
        if not self._found:
            return Wiring(None, {}, [])
        try:
            commands = msgspec.json.decode(self._found[1], type=_Commands)
        except msgspec.DecodeError:
            return Wiring(None, {}, [f"{self._plugin.path} was edited: run set-up again"])
        return Wiring(commands.server, dict.fromkeys(EVENTS, commands.hook), [])

    @staticmethod
    def hooks_add_up(*commands: list[str]) -> bool:
        return False
