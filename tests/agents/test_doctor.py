"""`fraise doctor` on real settings, stores and servers."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import MODEL, cli_here, free_port, move_home

from fraise._agents import state
from fraise._agents.known import AGENTS
from fraise._core import times
from fraise._core.facts import Fact


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, db):
    move_home(monkeypatch, tmp_path / "home")
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("FRAISE_DB", db)
    return tmp_path / "home"


def doctor(*arguments):
    """What it says, and the lines of that which are problems."""
    done = cli_here("doctor", *arguments)
    wrong = [line for line in done.stdout.splitlines() if "wrong:" in line]
    assert done.returncode == bool(wrong), done.stderr
    return done.stdout, wrong


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_on_a_new_machine_it_creates_and_downloads_nothing(tmp_path, monkeypatch):
    said, wrong = doctor()
    assert (said.count("not set up"), wrong) == (len(AGENTS), [])
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "models"))
    [problem] = doctor("--embedder", MODEL)[1]
    assert f"not downloaded: run `fraise embed --embedder {MODEL} --db" in problem
    assert [path.name for path in tmp_path.rglob("*")] == ["shop"]


def test_it_shows_what_the_agents_use(model, db):
    for agent in AGENTS:
        cli_here("setup", agent, "--embedder", model)
    cli_here("remember", "we ship on Mondays", "--project")
    cli_here("remember", "I like tabs", "--graph", "me", "--embedder", model)
    said, wrong = doctor("--db", db + "2")
    assert wrong == []
    assert said.count("the MCP server and hooks") == len(AGENTS)
    for part in (f"store        {db}\n", model, "1 fact, 1 not embedded", "me: 1 fact\n"):
        assert part in said
    assert f"commands use {db}2, and the agents do not" in said


@pytest.mark.parametrize("agent", AGENTS)
def test_a_program_that_is_gone_and_its_repair(agent, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(tmp_path / "old venv/python"))
        cli_here("setup", agent, "--no-capture")
    [problem] = doctor()[1]
    assert "no longer exists" in problem
    assert problem.endswith(f"run `fraise setup {agent}`")
    cli_here("setup", agent)
    assert doctor()[1] == []


def test_hooks_and_server_on_different_stores(home):
    cli_here("setup", "codex")
    edit(home / ".codex/config.toml", "memory.db", "other.db")
    [problem] = doctor()[1]
    assert "different stores" in problem


def test_settings_that_are_broken_switched_off_or_doubled(home):
    cli_here("setup", "claude-code")
    edit(home / ".claude/settings.json", '{\n  "hooks"', '{"disableAllHooks": true, "hooks"')
    cli_here("setup", "codex")
    cli_here("setup", "codex", "--scope", "project")
    assert len(doctor()[1]) == 1, "on one store, each event is handled once"
    cli_here("setup", "codex", "--scope", "project", "--db", "other.db")
    assert ["disableAllHooks" in one or "both scopes" in one for one in doctor()[1]] == [True] * 2
    (home / ".codex/hooks.json").write_text("{")
    assert "not valid JSON" in doctor()[1][1]
    (home / ".claude/settings.json").unlink()
    assert "no hook on SessionStart" in doctor()[1][0]


def test_the_three_hooks_of_an_earlier_release_are_enough(home):
    cli_here("setup", "claude-code")
    settings = json.loads((path := home / ".claude/settings.json").read_text())
    del settings["hooks"]["PostCompact"], settings["permissions"]
    path.write_text(json.dumps(settings))
    assert doctor()[1] == []


def test_settings_that_work_or_are_not_ours_are_no_problem(home):
    cli_here("setup", "gemini")
    edit(home / ".gemini/settings.json", '"hooks": {', '"hooks": { // Memory')
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").write_text("{")
    said, wrong = doctor()
    assert (said.count("the MCP server and hooks"), wrong) == (1, [])


def test_a_store_that_cannot_be_used(db, monkeypatch):
    Path(db).write_text("no store " * 99)
    assert db in doctor()[1][0]
    assert "cannot be written" in doctor("--db", f"{db}/inner.db")[1][0]
    # Modes do not bind root, who runs the tests in CI.
    monkeypatch.setattr(os, "access", lambda path, mode: str(path) != db)
    assert "cannot be written" in doctor()[1][0]


def test_postgresql_gets_no_tables_and_keeps_its_password(postgres):
    url = postgres.new_database()
    said, wrong = doctor("--db", url)
    assert (wrong, postgres.PASSWORD in said) == ([], False)
    assert postgres.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'fraise'", url) == []
    cli_here("remember", "I like tabs", "--graph", "me", "--db", url)
    assert "me: 1 fact" in doctor("--db", url)[0]
    said, wrong = doctor("--db", url.replace(postgres.PASSWORD, "hunter2"))
    assert (len(wrong), "hunter2" in said) == (1, False)


def test_a_teams_server(start_server, monkeypatch):
    assert "cannot reach" in doctor("--addr", f"127.0.0.1:{free_port()}")[1][0]
    key = cli_here("keys", "add", "ana", "--project").stdout.strip()
    cli_here("setup", "codex", "--addr", start_server().url)
    [problem] = doctor()[1]
    assert "set FRAISE_API_KEY" in problem
    monkeypatch.setenv("FRAISE_API_KEY", key)
    said, wrong = doctor()
    assert (wrong, key in said, "does not open me" in said) == ([], False, True)


def test_the_key_is_not_sent_to_a_server_that_only_the_project_names():
    address = f"127.0.0.1:{free_port()}"
    cli_here("setup", "claude-code", "--scope", "project", "--addr", address)
    said, wrong = doctor()
    assert (wrong, f"`fraise doctor --addr {address}`" in said) == ([], True)


def test_the_hooks_recent_failures_and_waiting_turns(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: 1)
        state.note_fault("Stop", "long ago")
    for _ in range(3):
        state.note_fault("Stop", "the disk is full")
    state.note_run()
    turn = Fact("User: a private matter", thread="one", source="codex")
    state.HookState("a store").put_off(0, [turn])
    said, (fault, waiting) = doctor()
    assert fault.endswith("the disk is full")
    assert "1 captured turn could not be stored yet" in waiting
    assert ("last ran" in said, "private" in said) == (True, False)
