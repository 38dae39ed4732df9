"""Codex: the server in config.toml, and the hooks in hooks.json."""

from pathlib import Path
from typing import Any

from .agent import SERVER, Agent, Scope, Wiring, folder_from
from .json_settings import EVENTS, JsonSettings
from .launch import Launch, is_our_server, joined, runs, words_of

_SERVERS = "mcp_servers"
# Codex gives a server only the variables that it is told to. With these it has the hook's key,
# model and settings, and can download the model through a mirror or a proxy.
_VARIABLES = (
    *("FRAISE_API_KEY", "FRAISE_TIMEZONE", "PGPASSWORD", "PGPASSFILE"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"),
    *("HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
)
_START_SECONDS = 30


class Codex(Agent):
    name = "codex"
    title = "Codex"

    def __init__(self, scope: Scope, folder: Path) -> None:
        super().__init__(scope, folder)
        import tomllib

        hooks = self.hooks_path(scope, self.root)
        self._config = self._file(hooks.with_name("config.toml"), "the MCP server")
        self._hooks = JsonSettings(self._file(hooks, "the hooks"))
        try:
            self._value = tomllib.loads(self._config.text or "")
        except (ValueError, RecursionError) as error:
            raise self._config.refusal(f"is not valid TOML ({error})") from None
        if not isinstance(servers := self._value.get(_SERVERS, {}), dict):
            raise self._config.refusal(f"has an {_SERVERS} that is not a table")
        self._entry: Any = servers.get(SERVER)

    @staticmethod
    def hooks_path(scope: Scope, root: Path) -> Path:
        home = folder_from("CODEX_HOME", "~/.codex") if scope == "user" else root / ".codex"
        return home / "hooks.json"

    def add(self, launch: Launch) -> None:
        if self._entry is not None and not runs(words_of(self._entry), "mcp"):
            raise self._config.refusal(
                f"has a server named {SERVER} that is not `fraise mcp`", "Rename or remove it"
            )
        old = self._entry or {}
        command, *args = launch.server()
        passed = old["env_vars"] if isinstance(old.get("env_vars"), list) else []
        entry = old | {
            "command": command,
            "args": args,
            # Otherwise it waits a second for the server, and starts the first turn without it.
            "required": True,
            "startup_timeout_sec": old.get("startup_timeout_sec", _START_SECONDS),
            "env_vars": passed + [name for name in _VARIABLES if name not in passed],
        }
        if entry != old:
            self._write(entry)
        self._hooks.add_hooks(
            {"type": "command", "command": joined(launch.hook(self.name))}, EVENTS
        )

    def remove(self) -> None:
        if is_our_server(words_of(self._entry)):
            self._write(None)
            if not (self._config.text or "").strip():
                self._config.discard("")
        self._hooks.remove_hooks()

    def wiring(self) -> Wiring:
        features, hooks = self._value.get("features"), self._hooks.hooks()
        obstacles = self._hooks.unread_by(self.title) if hooks else []
        if hooks and self._hooks.file.mark:
            obstacles.append(f"Codex ignores {self._hooks.file.path}: save it without a BOM")
        if hooks and isinstance(features, dict) and features.get("hooks") is False:
            obstacles.append(f"no hook runs: take features.hooks out of {self._config.path}")
        if is_our_server(words_of(self._entry)) and self._entry.get("enabled") is False:
            obstacles.append(f"the server is off: take its `enabled` out of {self._config.path}")
        return Wiring(words_of(self._entry), hooks, obstacles)

    def transcripts(self) -> list[Path]:
        return sorted(folder_from("CODEX_HOME", "~/.codex").glob("*sessions/**/rollout-*.jsonl*"))

    def next_step(self) -> str:
        project = " trust this project when it asks," if self.scope == "project" else ""
        return (
            f"Codex runs no hook until you trust it. Start Codex,{project} type /hooks and trust "
            "Fraise's three. Do so again whenever set-up changes them."
        )

    def _write(self, entry: dict[str, Any] | None) -> None:
        from .toml_settings import with_entry  # tomlkit is slow to import.

        if (text := with_entry(self._config.text or "", entry)) is None:
            raise self._config.refusal(
                f"has its {_SERVERS} in a form that cannot be changed safely",
                f"Write each as a [{_SERVERS}.NAME] table",
            )
        self._config.text = text
