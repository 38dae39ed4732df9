"""`fraise setup` on real files in a scratch home folder."""

import codecs
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import FRAISE, cli, cli_here, move_home

from fraise._agents import launch
from fraise._agents.known import AGENTS
from fraise._agents.setup import setup_of
from fraise._cli import terminal
from fraise._core.projects import graph_of

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes or sh")

THEIR_HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "say 'fraise hook' é"}]}
SETTINGS = {"model": "opus", "hooks": {"Stop": [THEIR_HOOK]}, "mcpServers": {"a": {"url": "//x"}}}
PRETTY = json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n"
JSON_FILES = {
    "plain": PRETTY.encode(),
    "one line": json.dumps(SETTINGS).encode(),
    "tabs": json.dumps(SETTINGS, indent="\t").encode(),
    "notepad": codecs.BOM_UTF8 + PRETTY.replace("\n", "\r\n").encode(),
    "half an emoji": b'{\n    "last": "caf\xc3\xa9 \\ud83d"\n}\n',
}
COMMENTED = '// mine\n{\n  "theme": "//dark" /* so far */\n}\n'
TOML = (
    "# mine\nmodel  =  \"o3\"  # best\n\n[mcp_servers.a]\ncommand = 'x'\n\n# Work\n[profiles.w]\n"
)
TOML_FILES = {
    "plain": TOML.encode(),
    "notepad": codecs.BOM_UTF8 + TOML.replace("\n", "\r\n").encode(),
    "only a comment": b"# nothing yet\n",
    "dotted": b'mcp_servers.a.command = "x"\n',
    "scattered": b'[mcp_servers.a]\ncommand = "x"\n[tui]\n[mcp_servers.b]\ncommand = "y"\n',
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, db):
    home, project = tmp_path / "home", tmp_path / "shop"
    home.mkdir()
    write(project / ".git/HEAD", "ref: refs/heads/main\n")
    move_home(monkeypatch, home)
    monkeypatch.chdir(project)
    monkeypatch.setenv("FRAISE_DB", db)
    return home


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def setup(*arguments, status=0):
    done = cli_here("setup", *arguments)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def everything(home):
    paths = [*home.rglob("*"), *Path.cwd().rglob("*")]
    # Fraise's own record of the project and of the switches outlasts a set-up.
    above = (".config", "AppData", "Local")
    theirs = [p for p in paths if p.name not in above and "fraise" not in (p.name, p.parent.name)]
    return {path: path.is_file() and path.read_bytes() for path in theirs}


def wiring(agent, scope="user"):
    return setup_of(AGENTS[agent], scope, Path.cwd()).wiring()


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("agent", AGENTS)
def test_it_adds_once_updates_and_takes_all_away_again(agent, scope, home, db):
    before = everything(home)
    assert "Would create" in setup(agent, "--scope", scope, "--dry-run")
    assert (everything(home), Path(db).exists()) == (before, False)

    said = setup(agent, "--scope", scope)
    assert all(part in said for part in ("Created", db, "shop-", "your prompts"))
    assert ("type /hooks" in said) == (agent == "codex")
    program, options = [sys.executable, "-P", "-m", "fraise"], ["--db", db, "--embedder", "none"]
    found = wiring(agent, scope)
    server = [*program, "mcp", "--project", "--text-only", *options]
    assert found.server[: len(server)] == server
    hook = [*program, "hook", agent, *(["--scope", scope] if scope == "project" else []), *options]
    assert len(found.hooks) >= 3
    # A command for Windows shells has forward slashes, and may have folders' short names.
    real = os.path.realpath
    assert all([*map(real, words)] == [*map(real, hook)] for words in found.hooks.values())
    assert not any(wiring(agent, "user" if scope == "project" else "project"))

    added = everything(home)
    assert "Created" not in setup(agent, "--scope", scope)
    assert everything(home) == added

    assert "your prompts" not in setup(agent, "--scope", scope, "--no-capture", "--db", db + "2")
    found = wiring(agent, scope)
    commands = found.server, *found.hooks.values()
    assert all(Path(db + "2") in map(Path, words) for words in commands)
    changed = everything(home)
    assert "Capture is off" in setup(agent, "--scope", scope)
    assert everything(home) == changed

    assert f"memories stay in {db}2" in setup(agent, "--scope", scope, "--remove")
    assert (everything(home), Path(db).exists()) == (before, True)
    assert "Nothing to remove" in setup(agent, "--scope", scope, "--remove")


@pytest.mark.parametrize("content", JSON_FILES.values(), ids=JSON_FILES)
def test_json_keeps_every_byte_of_the_users(content, home):
    paths = [write(home / name, content) for name in (".claude.json", ".claude/settings.json")]
    setup("claude-code")
    found = wiring("claude-code")
    assert found.server
    assert len(found.hooks) == 4
    for path in paths:
        rest = iter(path.read_bytes())
        assert all(byte in rest for byte in content), "it only inserts"
        if content.startswith(codecs.BOM_UTF8):
            assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")
    setup("claude-code", "--remove")
    assert [path.read_bytes() for path in paths] == [content, content]


@pytest.mark.parametrize("content", TOML_FILES.values(), ids=TOML_FILES)
def test_toml_keeps_every_byte_of_the_users(content, home):
    path = write(home / ".codex/config.toml", content)
    setup("codex")
    assert path.read_bytes().startswith(content)
    setup("codex", "--db", "other.db")
    entry = tomllib.loads(path.read_text("utf-8-sig"))["mcp_servers"]["fraise"]
    assert entry["required"] is True
    assert str(Path("other.db").absolute()) in entry["args"]
    assert "FRAISE_API_KEY" in entry["env_vars"]
    setup("codex", "--remove")
    assert path.read_bytes() == content


def test_what_was_added_since_outlasts_removal(home):
    path = write(home / ".codex/config.toml", 'model = "o3"\n')
    setup("codex")
    later = '\n# For work\n[profiles.work]\nmodel = "o4"\n'
    write(path, path.read_text() + '\n[mcp_servers.fraise.env]\nA = "1"\n' + later)
    hooks = json.loads((home / ".codex/hooks.json").read_text())
    hooks["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    write(home / ".codex/hooks.json", json.dumps(hooks))
    setup("codex", "--remove")
    assert path.read_text().replace("\n\n\n", "\n\n") == 'model = "o3"\n' + later
    left = json.loads((home / ".codex/hooks.json").read_text())
    assert left == {"hooks": {"Stop": [{"hooks": THEIR_HOOK["hooks"]}]}}


@pytest.mark.parametrize("content", ["", " \n", 'mcp_servers = { a = { command = "x" } }', "a = 1"])
def test_empty_inline_and_unfinished_toml(content, home):
    path = write(home / ".codex/config.toml", content)
    write(home / ".codex/hooks.json", "")
    setup("codex")
    assert wiring("codex").server
    setup("codex", "--remove")
    assert tomllib.loads(path.read_text() if path.exists() else "") == tomllib.loads(content)


@pytest.mark.parametrize(
    ("agent", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{\n"a": 1 "b": 2}', "line 2"),
        ("claude-code", ".claude/settings.json", "[]", "JSON object"),
        ("claude-code", ".claude/settings.json", "[" * 100_000, "not valid JSON"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": {}}}', "hooks.Stop"),
        ("claude-code", ".claude/settings.json", "{}".encode("utf-16"), "UTF-8"),
        ("claude-code", ".claude/settings.json/inner", "", "not a file"),
        ("claude-code", ".claude.json", '{"mcpServers": {"fraise": {"url": "x"}}}', "Rename"),
        ("claude-code", ".claude/settings.json", COMMENTED, "line 1"),
        ("gemini", ".gemini/settings.json", COMMENTED, "has comments"),
        ("codex", ".codex/hooks.json", codecs.BOM_UTF8 + b"{}", "without a BOM"),
        ("copilot", ".copilot/mcp-config.json", '{"a": 1,}', "not valid JSON"),
        ("codex", ".codex/hooks.json", '{"hooks": []}', "not an object"),
        ("codex", ".codex/config.toml", "model = \n", "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = 3", "not a table"),
        ("codex", ".codex/config.toml", '[mcp_servers.fraise]\nurl = "x"', "Rename"),
        ("opencode", ".config/opencode/plugins/fraise.js", "// mine", "Rename"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_used_stops_all_writing(agent, name, content, cause, home, db):
    write(home / name, content)
    before = everything(home)
    said = setup(agent, status=1)
    assert cause in said
    assert str(home) in said
    assert (everything(home), Path(db).exists()) == (before, False)


def test_cursors_files_have_the_documented_shape(home):
    theirs = {"version": 1, "hooks": {"afterFileEdit": [{"command": "./format.sh"}]}}
    path = write(home / ".cursor/hooks.json", json.dumps(theirs))
    setup("cursor")
    hooks = json.loads(path.read_text())["hooks"]
    assert set(hooks) == {
        "sessionStart",
        "beforeSubmitPrompt",
        "afterFileEdit",
        "afterAgentResponse",
    }
    assert [set(entry) for entry in hooks["afterFileEdit"]] == [{"command"}, {"command", "timeout"}]
    assert wiring("cursor").server[-2:] == ["--folder", "${workspaceFolder}"]
    setup("cursor", "--remove")
    assert json.loads(path.read_text()) == theirs


def test_with_no_agent_named_it_offers_those_installed(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert "name one of claude-code" in setup(status=2)
    for name in (".gemini", ".cursor"):
        (home / name).mkdir()
    assert setup().count("is installed: run `fraise setup") == 2
    assert not any(wiring("gemini"))

    replies = iter(["y", "", "yes"])
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    monkeypatch.setattr("builtins.input", lambda question: next(replies))
    setup()
    assert (any(wiring("gemini")), any(wiring("cursor"))) == (True, False)
    setup("--remove")
    assert not any(wiring("gemini"))


def test_a_read_only_file_stops_all_writing(home, monkeypatch):
    locked = write(home / ".claude/settings.json", "{}")
    # Modes do not bind root, who runs the tests in CI.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != locked)
    before = everything(home)
    assert "read-only" in setup("claude-code", status=1)
    assert everything(home) == before


def test_a_store_that_cannot_work_is_refused(home, tmp_path):
    assert ":memory:" in setup("codex", "--db", ":memory:", status=2)
    setup("codex", "--db", write(tmp_path / "notes.txt", "no store " * 99), status=1)
    assert "looks like" in setup("codex", "--addr", "ftp://localhost", status=1)
    assert not (home / ".codex").exists()


@posix_only
def test_links_and_modes_are_kept(home):
    kept = write(home / "dotfiles/claude.json", "{}\n")
    kept.chmod(0o640)
    (home / ".claude").mkdir()
    (link := home / ".claude/settings.json").symlink_to(kept)
    setup("claude-code")
    assert (link.is_symlink(), kept.stat().st_mode & 0o777) == (True, 0o640)
    assert "SessionStart" in kept.read_text()
    setup("claude-code", "--remove")
    assert (link.is_symlink(), kept.read_text()) == (True, "{}\n")


def test_entries_made_by_hand_are_updated_and_not_doubled(home):
    entry = {"command": "fraise", "args": ["mcp"], "env": {"A": "1"}}
    write(home / ".claude.json", json.dumps({"mcpServers": {"fraise": entry}}))
    group = {"hooks": [{"type": "command", "command": "/gone/fraise hook", "timeout": 40}]}
    hooks = {"Stop": [group, THEIR_HOOK, group], "PreCompact": [group]}
    path = write(home / ".claude/settings.json", json.dumps({"hooks": hooks}))
    assert "your own `fraise mcp` entry" in setup("claude-code")
    assert json.loads((home / ".claude.json").read_text())["mcpServers"]["fraise"]["env"]
    ours, theirs = json.loads(path.read_text())["hooks"]["Stop"]
    assert (ours["hooks"][0]["timeout"], theirs) == (40, THEIR_HOOK)
    assert "/gone/" not in path.read_text()


def test_removal_leaves_a_server_made_by_hand(home):
    path = write(
        home / ".codex/config.toml", '[mcp_servers.fraise]\ncommand="fraise"\nargs=["mcp"]'
    )
    assert "Nothing to remove" in setup("codex", "--remove")
    assert path.exists()


@pytest.mark.parametrize(
    ("agent", "variable", "names"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json"}),
        ("codex", "CODEX_HOME", {"config.toml", "hooks.json"}),
        ("opencode", "XDG_CONFIG_HOME", {"opencode"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini"}),
        ("copilot", "COPILOT_HOME", {"hooks", "mcp-config.json"}),
    ],
)
def test_it_follows_the_agents_variables(agent, variable, names, home, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    setup(agent)
    assert {path.name for path in (tmp_path / "elsewhere").iterdir()} == names
    assert not any(home.iterdir())


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("agent", AGENTS)
def test_no_secret_is_written_or_shown(agent, scope, home, server, monkeypatch):
    monkeypatch.setenv("FRAISE_API_KEY", "hunter2")
    said = setup(agent, "--scope", scope, "--addr", server.url.replace("//", "//ana:hunter2@"))
    assert "FRAISE_API_KEY" in said
    assert launch.option(wiring(agent, scope).server, "addr") == server.url.replace("//", "//ana@")
    # These agents pass a key on to a server only if its entry names the variable.
    if agent in ("codex", "gemini", "cursor"):
        assert "FRAISE_API_KEY" in str(everything(home))
    assert "hunter2" not in said + str(everything(home))


def test_a_databases_password_is_left_out(home, postgres):
    said = setup("codex", "--scope", "project", "--db", postgres.new_database())
    assert "PGPASSWORD" in said
    assert postgres.PASSWORD not in said + str(everything(home))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://u:p@ss/w?rd@h/d", "postgresql://u@h/d"),
        ("postgresql://h/d?password=a@b&sslmode=require", "postgresql://h/d?sslmode=require"),
        ("localhost:9876", "localhost:9876"),
    ],
)
def test_passwords_wherever_they_are(url, shown):
    assert launch.without_password(url) == shown


def test_a_cloned_folders_config_is_used_only_if_it_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("FRAISE_DB")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    write(Path("fraise.config.toml"), '[store]\nurl = "theirs.db"\n')
    assert "--config fraise.config.toml" in setup("codex")
    assert "theirs.db" not in str(wiring("codex"))
    setup("codex", "--config", "fraise.config.toml")
    assert str(Path("theirs.db").absolute()) in wiring("codex").server


def test_the_stores_own_model_is_named(model, monkeypatch):
    assert f"Model: {model}" in setup("codex", "--embedder", model)
    cli_here("remember", "a fact", "--embedder", model)
    monkeypatch.delenv("FRAISE_EMBEDDER")
    setup("codex")
    assert wiring("codex").server[-2:] == ["--embedder", model]


def test_offline_is_a_notice(tmp_path):
    offline = {"HF_HOME": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1", "FRAISE_EMBEDDER": ""}
    done = cli("setup", "codex", env=offline | {"HF_HUB_CACHE": ""})
    assert (done.returncode, "words alone" in done.stderr) == (0, True)
    assert wiring("codex").hooks


def past_session(home, folder, prompt):
    name = f"session-{len([*home.rglob('*.jsonl')])}"
    line = {"type": "user", "sessionId": name, "cwd": str(folder), "parentUuid": None}
    line |= {"gitBranch": "new-theme"}
    line |= {"timestamp": "2026-03-01T10:00:00Z", "message": {"content": prompt}}
    write(home / f".claude/projects/any/{name}.jsonl", json.dumps(line) + "\n")


def texts(folder):
    lines = cli_here("export", "--graph", graph_of(folder)).stdout.splitlines()
    return [fact["text"] for fact in map(json.loads, lines) if "text" in fact]


@pytest.mark.parametrize("is_remote", [False, True])
def test_import_puts_each_session_in_its_own_project(is_remote, home, start_server, monkeypatch):
    if is_remote:
        monkeypatch.setenv("FRAISE_ADDR", start_server().url)
    shop, blog, diary = (home.parent / name for name in ("shop", "blog", "diary"))
    for project in (blog, diary):
        write(project / ".git/HEAD", "ref: refs/heads/main\n")
    for folder in (shop, home.parent / "blog-new-theme", blog, diary):
        past_session(home, folder, f"work in {folder.name}")
    write(home / ".claude/projects/any/broken.jsonl", "{]\n{]\n")
    monkeypatch.chdir(diary)
    cli_here("off", "--capture")
    monkeypatch.chdir(shop)
    assert "again with --import" in setup("claude-code")
    setup("claude-code", "--import", "--dry-run")
    assert texts(shop) == []
    assert "3 sessions of other projects" in setup("claude-code", "--import", "--scope", "project")
    said = setup("claude-code", "--import")
    assert "2 turns of past sessions into 1 project; skipped 1 already" in said
    assert "1 session of projects where capture is off" in said
    assert texts(shop) == ["User: work in shop"]
    assert texts(blog) == ["User: work in blog-new-theme", "User: work in blog"]
    assert texts(diary) == []


def test_claude_code_may_recall_and_no_more(home):
    path = write(home / ".claude/settings.json", '{"permissions": {"allow": ["Read"]}}')
    setup("claude-code")
    assert json.loads(path.read_text())["permissions"] == {"allow": ["Read", "mcp__fraise__recall"]}
    assert "PostCompact" in wiring("claude-code").hooks
    setup("claude-code", "--remove")
    assert json.loads(path.read_text()) == {"permissions": {"allow": ["Read"]}}


@posix_only
def test_a_project_with_a_fraise_folder_is_not_run_in_our_place():
    assert subprocess.run([*FRAISE, "setup", "codex"], capture_output=True).returncode == 0
    write(Path("fraise/__init__.py"), "raise SystemExit(9)")
    event = json.dumps({"hook_event_name": "SessionStart"}).encode()
    assert subprocess.run(wiring("codex").hooks["Stop"], input=event).returncode == 0


@posix_only
def test_the_executable_is_named_by_its_link_on_the_path(tmp_path, monkeypatch):
    real = write(tmp_path / "Cellar/0.1/fraise", "")
    real.chmod(0o755)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(real))
    assert launch.this_program() == [str(real)]
    (tmp_path / "fraise").symlink_to(real)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert launch.this_program() == [str(tmp_path / "fraise")]


def test_an_entry_that_lost_its_arguments_starts_no_server(home):
    entry = {"type": "command", "command": "fraise.exe", "args": ["hook", "claude-code"]}
    settings = {"hooks": {"Stop": [{"hooks": [entry]}]}}
    path = write(home / ".claude/settings.json", json.dumps(settings))
    done = cli(env={"CLAUDE_PROJECT_DIR": str(Path.cwd()), "FRAISE_DB": str(home)})
    assert (done.returncode, done.stdout, "no arguments" in done.stderr) == (0, "", True)
    setup("claude-code")
    assert ("fraise.exe" in path.read_text(), '"args"' in path.read_text()) == (False, False)


@posix_only
@pytest.mark.parametrize("shell", ["bash", *filter(shutil.which, ["pwsh"])])
def test_the_form_for_windows_keeps_each_word_whole(shell, tmp_path, monkeypatch):
    program = write(tmp_path / "José O'Hara/fraise", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    words = [str(program), "hook", "-P", "C:/My Data (old)/a.db", "postgresql://h/d?a=1&b=%2F"]
    line = launch.windows_line(words)
    done = subprocess.run([shell, "-c", line], capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == words[1:]
    assert launch.windows_line([r"C:\My Apps\fraise.exe"]) == 'C:/"My Apps/fraise.exe"'
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert launch.split(line) == words
