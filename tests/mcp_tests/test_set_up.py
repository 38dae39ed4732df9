"""The settings that docs/mcp.md gives for each client start a working server."""

import json
import re
import shlex
import tomllib

from support import ROOT


def test_each_clients_settings_start_the_tools(start_mcp):
    page = (ROOT / "docs" / "mcp.md").read_text(encoding="utf-8")
    generic, opencode = map(json.loads, re.findall(r"(?s)```json\n(.*?)```", page))
    codex = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", page)[1])
    entries = codex["mcp_servers"]["fraise"], generic["mcpServers"]["fraise"]
    commands = [
        *([entry["command"], *entry["args"]] for entry in entries),
        opencode["mcp"]["fraise"]["command"],
        *map(shlex.split, re.findall(r"mcp add fraise -- ([^`\n]+)", page)),
    ]
    assert {tuple(command[:2]) for command in commands} == {("fraise", "mcp")}
    for agent in [start_mcp(*options) for options in {tuple(command[2:]) for command in commands}]:
        assert agent.text("describe") == "0 facts"
