"""Codex, which has Claude Code's events and lists its servers in TOML."""

from .agent import HOOK_SECONDS, SERVER, USUAL_EVENTS, Agent, Hooks, Obstacle, Server

_FOLDER = "${CODEX_HOME:-~/.codex}"
# Codex gives a server only the variables that it is told to. With these the server has the hook's
# key, model and settings, and can download the model through a mirror or a proxy.
_VARIABLES = (
    "FRAISE_API_KEY FRAISE_TIMEZONE PGPASSWORD PGPASSFILE "
    "HF_HOME HF_HUB_CACHE HF_HUB_OFFLINE XDG_CACHE_HOME XDG_CONFIG_HOME "
    "HF_ENDPOINT HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE "
    "http_proxy https_proxy all_proxy no_proxy"
)

AGENT = Agent(
    name="codex",
    title="Codex",
    program="codex",
    folder=_FOLDER,
    settings=(
        Hooks(
            f"{_FOLDER}/hooks.json",
            ".codex/hooks.json",
            events=USUAL_EVENTS,
            entry={"type": "command", "timeout": HOOK_SECONDS},
        ),
        Server(
            f"{_FOLDER}/config.toml",
            ".codex/config.toml",
            key="mcp_servers",
            # Codex waits only a second for a server that is not required, and goes on without it.
            entry={"required": True, "startup_timeout_sec": 30, "env_vars": _VARIABLES.split()},
        ),
    ),
    obstacles=(
        Obstacle("server", ("features", "hooks"), False),
        Obstacle("server", ("mcp_servers", SERVER, "enabled"), False, "the server is off"),
    ),
    next_step=(
        "Codex runs no hook until you trust it. Start Codex, trust the project if it asks, type "
        "/hooks and trust Fraise's. Do so again whenever set-up changes them."
    ),
    history=(_FOLDER, "sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"),
)
