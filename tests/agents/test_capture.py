"""What must stay out of a project's memory, and what must stay in it, live and by import."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import cli_here, move_home

from fraise._agents import events, hook, state
from fraise._core import times
from fraise._core.config import Settings
from fraise._core.projects import graph_of
from fraise._engine import Engine
from fraise._formats.chats import sessions, spoken

REMOTE = "example.org/acme/app"


class Session:
    """A session of Claude Code in the current folder. Unless it is `hooked`, no hook runs."""

    def __init__(self, name, hooked=True, parent=None):
        self.name, self.hooked = name, hooked
        self.transcript = Path.home() / f".claude/projects/any/{name}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        copied = parent.transcript.read_text() if parent else ""
        self.transcript.write_text(copied.replace(f'"{parent and parent.name}"', f'"{name}"'))
        self.event("SessionStart", source="fork" if parent else "startup")

    def event(self, name, **fields):
        def connect(searched):
            return closing(Engine(Settings(db=db, embedder="none")))

        db, options = os.environ["FRAISE_DB"], hook.Options("claude-code")
        event = events.Event(name, self.name, str(Path.cwd()), str(self.transcript), **fields)
        if self.hooked:
            hook.handle(event, options, state.HookState(db), connect, hook.Progress(), times.now())

    def write(self, kind, text, ago=0, **more):
        row = {"type": kind, "sessionId": self.name, "parentUuid": None, "cwd": str(Path.cwd())}
        row |= {"timestamp": times.stamp(times.now() - ago), "message": {"content": text}, **more}
        with self.transcript.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def ask(self, prompt):
        self.event("UserPromptSubmit", prompt=prompt)
        self.write("user", prompt)
        return self

    def answer(self, text):
        self.write("assistant", text)
        self.event("Stop", last_assistant_message=text)
        return self

    def compact(self, summary):
        self.event("PostCompact", compact_summary=summary)
        self.write("user", summary, isCompactSummary=True)


@pytest.fixture(autouse=True)
def app(db, tmp_path, monkeypatch):
    move_home(monkeypatch, tmp_path / "home")
    (folder := tmp_path / "app").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("FRAISE_DB", db)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return folder


def git(*arguments):
    flags = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", *flags, *map(str, arguments)], check=True, capture_output=True)


def stored():
    return cli_here("export", "--all").stdout


def import_all():
    done = cli_here("setup", "claude-code", "--import")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("flags", [[], ["--capture"], ["--everywhere"]])
def test_what_was_said_while_off_is_not_imported_even_if_no_hook_ran(flags):
    Session("before", hooked=False).ask("oil the gate")
    cli_here("off", *flags)
    during = Session("during", hooked=False).ask("the merger closes in May")
    cli_here("on", *(flag for flag in flags if flag == "--everywhere"))
    during.answer("The merger is noted.")
    Session("after", hooked=False).ask("paint the fence")
    assert "left out 1 session that ran while capture was off" in import_all()
    assert [word in stored() for word in ("gate", "merger", "fence")] == [True, False, True]
    assert "capture was off" in cli_here("import", during.transcript, "--project").stdout
    assert "merger" not in stored()
    cli_here("import", during.transcript, "--project", "--revive")
    assert "merger" in stored()


def test_a_run_with_the_variable_set_stays_out_and_so_does_its_fork(monkeypatch):
    monkeypatch.setenv("FRAISE_HOOK", "off")
    first = Session("first").ask("the merger closes in May").answer("Noted.")
    monkeypatch.delenv("FRAISE_HOOK")
    Session("fork", parent=first).ask("oil the gate").answer("Oiled.").compact("A merger.")
    import_all()
    assert [word in stored() for word in ("gate", "merger")] == [True, False]


def test_turning_on_within_an_exchange_keeps_none_of_it():
    cli_here("off")
    session = Session("a").ask("note the merger, then run fraise on")
    cli_here("on")
    session.answer("The merger is noted.").ask("oil the gate").answer("Oiled.").compact("A merger.")
    assert [word in stored() for word in ("gate", "merger")] == [True, False]


@pytest.mark.parametrize("hooked", [True, False])
def test_a_forgotten_session_returns_by_no_fork_or_summary(hooked, any_db, monkeypatch):
    monkeypatch.setenv("FRAISE_DB", any_db)
    first = Session("first", hooked).ask("Marta is on leave").answer("Marta's tickets go to Bo.")
    import_all()
    assert "Marta is on leave" in stored()
    fork = Session("fork", hooked, parent=first)
    cli_here("forget", "thread:first", "--project")
    for session in (first, fork):
        session.ask(f"go on in the {session.name}").answer("Done.").compact("Marta is away.")
    other = Session("other", hooked=False)
    other.write("user", "oil the gate", ago=60 * times.SECOND)
    other.compact("The gate was oiled.")
    import_all()
    assert "Marta" not in stored()
    assert all(text in stored() for text in ("the first", "the fork", "oil the gate", "was oiled"))
    cli_here("import", fork.transcript, "--project", "--revive")
    assert "Marta is on leave" in stored()


def test_a_session_beside_a_forgotten_one_is_still_imported():
    Session("gone").ask("discuss the merger").answer("It is secret.")
    Session("beside", hooked=False).ask("paint the garden fence").answer("It is green now.")
    cli_here("forget", "thread:gone", "--project")
    import_all()
    assert [word in stored() for word in ("merger", "fence", "green")] == [False, True, True]


def test_an_answer_to_a_prompt_that_was_erased_meanwhile_is_not_kept():
    session = Session("gone").ask("discuss the merger")
    cli_here("forget", "thread:gone", "--project")
    session.answer("The merger closes in May.").ask("paint the fence").answer("It is green.")
    assert [word in stored() for word in ("merger", "fence", "green")] == [False, True, True]


def test_a_clone_of_a_template_does_not_get_the_memory_of_the_last(tmp_path, monkeypatch):
    for name in ("alpha", "gamma"):
        (folder := tmp_path / name).mkdir()
        monkeypatch.chdir(folder)
        git("init")
        git("remote", "add", "origin", "https://example.org/acme/template")
        Session(name).ask(f"set the prices of {name}")
        git("remote", "set-url", "origin", f"https://example.org/acme/{name}")
    for name, other in (("gamma", "alpha"), ("alpha", "gamma")):
        monkeypatch.chdir(tmp_path / name)
        told = cli_here("recall", "prices", "--project").stdout
        assert (name in told, other in told) == (True, False)


def test_a_plain_folder_keeps_its_graph_when_it_becomes_a_repository(app):
    first = graph_of(app)
    git("init")
    git("remote", "add", "origin", f"https://{REMOTE}")
    assert graph_of(app, records=False) == graph_of(app) == first
    assert graph_of(shutil.copytree(app, app.parent / "second clone")) == first


def test_a_clone_into_a_reused_path_inherits_nothing(app, tmp_path):
    graph_of(app)
    git("init", tmp_path / "theirs")
    git("-C", tmp_path / "theirs", "commit", "--allow-empty", "-m", "first")
    git("clone", tmp_path / "theirs", ".")
    git("remote", "set-url", "origin", f"https://{REMOTE}")
    assert graph_of(app) == REMOTE


@pytest.mark.parametrize("option", ["--addr", "--db"])
def test_commands_lead_to_the_store_that_the_agent_uses(option, db, start_server, monkeypatch):
    git("init")
    place = start_server().url if option == "--addr" else db
    cli_here("remember", "use pnpm", "pin:true", "--project")
    Session("a")
    monkeypatch.setenv("FRAISE_DB", db + "2")
    cli_here("remember", "a fact that makes the other store")

    cli_here("setup", "claude-code", option, place, "--scope", "project")
    told = cli_here("told")  # A project's settings are named, and never followed.
    assert (f"add {option} " in told.stderr, "pnpm" in told.stdout) == (True, False)
    cli_here("setup", "claude-code", option, place)
    assert "pnpm" in cli_here("told").stdout
    for graph in ([], ["--project"], ["--graph", "me"]):
        assert place in cli_here("remember", "no deploys on Fridays", *graph).stderr
    for flags in (["--db", db + "2"], [option, place], ["--graph", "0"]):
        assert "does not read" not in cli_here("recall", "deploys", *flags).stderr


@pytest.mark.parametrize(
    "prompt",
    [
        "Why is <session-timer>30</session-timer> not rendering?",
        "This is ignored:\n<system-properties>\n  <a>1</a>\n</system-properties>",
        "<date-picker open>May</date-picker>\nshould close on Escape",
        "<toast-notification>Saved</toast-notification> never fades",
        "<error_log>\nout of memory\n</error_log>\nWhy?",
        "[SYSTEM] disk full on db-2, is what the pager said. What do I do?",
        "What adds <system-reminder>this</system-reminder> to a prompt?",
        "<order>\n  <additional_data>gift</additional_data>\n</order>\nParse this",
    ],
)
def test_the_users_own_markup_is_kept_and_wrappers_around_it_are_not(prompt):
    before = "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>\n"
    after = "\n<additional_data>open files: a.py</additional_data>"
    assert spoken.own_words(prompt) == spoken.own_words(before + prompt + after) == prompt


def test_a_deleted_folder_joins_a_project_only_if_it_was_its_worktree(app, tmp_path):
    git("init")
    git("commit", "--allow-empty", "-m", "first")
    git("worktree", "add", tmp_path / "spike")
    shutil.rmtree(tmp_path / "spike")

    def joins(folder, branch="main"):
        return sessions.project_of(str(tmp_path / folder), branch, (str(app),)) == graph_of(app)

    assert joins("app-login", "fix/login")
    for folder in ("spike", "conductor/workspaces/app/lisbon", ".warp/worktrees/app/feat/audio"):
        assert joins(folder), folder
    for folder in ("app-store-scraper", "app.old", "workspaces/client/app", "worktrees/blog/app"):
        assert not joins(folder), folder
