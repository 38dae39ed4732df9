"""fraise.exe, with default settings, in a home folder whose name has a space and an accent."""

import json
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest
from support import move_home

from fraise._core import user_files

PROGRAM = Path(sysconfig.get_path("scripts"), "fraise.exe")
# The hook gives up after a few seconds, which a slow machine may need for starting Python.
NO_DEADLINE = """from fraise._agents import running
running._ANSWER_SECONDS = running._WRITE_SECONDS = 300"""


@pytest.fixture
def home(tmp_path, monkeypatch, model):
    (home := tmp_path / "Zoë Smith").mkdir()
    (project := home / "café site").mkdir()
    (project / ".git").mkdir()
    (project / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (project / ".git/config").write_text('[remote "origin"]\nurl = git@example.org:acme/site.git\n')
    move_home(monkeypatch, home)
    monkeypatch.chdir(project)
    monkeypatch.delenv("FRAISE_DB")
    monkeypatch.delenv("FRAISE_EMBEDDER")
    (tmp_path / "sitecustomize.py").write_text(NO_DEADLINE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return home


def run(command, given=""):
    """A command that is a string is run by cmd."""
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        input=given,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fraise(*arguments):
    return run([PROGRAM, *arguments])


def hook(settings, event, session, **fields):
    """Run the hook as set-up wrote it."""
    [entry] = json.loads(settings.read_bytes())["hooks"][event][0]["hooks"]
    command = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
    fields |= {"hook_event_name": event, "session_id": session, "cwd": str(Path.cwd())}
    answer = run(command, json.dumps(fields, ensure_ascii=False))
    return answer and json.loads(answer)["hookSpecificOutput"]["additionalContext"]


def test_notes_named_by_a_wildcard_are_found_by_their_meaning(home):
    Path("Pets.md").write_bytes("- Zoë's parrot is turquoise\r\n".encode("cp1252"))
    run(f'"{PROGRAM}" sync *.md')
    assert "Zoë's parrot is turquoise" in fraise("recall", "what colour was that bird?")
    assert (home / "AppData/Local/fraise/fraise.db").is_file()
    # Windows ignores the case of a name, so this is the same file.
    assert "1 unchanged" in fraise("sync", "PETS.MD")


def test_a_decision_made_in_one_agent_is_told_to_another(home):
    fraise("setup", "claude-code")
    fraise("setup", "codex")
    claude, codex = home / ".claude/settings.json", home / ".codex/hooks.json"
    decision = "we will build the shed from larch (落叶松), because it resists rot"
    hook(claude, "SessionStart", "monday", source="startup")
    hook(claude, "UserPromptSubmit", "monday", prompt=decision)
    hook(claude, "Stop", "monday", last_assistant_message="Larch it is.")
    question = "which wood did we choose for the shed?"
    assert decision in hook(codex, "UserPromptSubmit", "tuesday", prompt=question)

    fraise("remember@example.org/acme/site", "the garden gate is to be made of oak timber")
    # Only the model links these words to the fact.
    meaning = "order the wood for the entrance to the garden"
    assert "oak" in hook(claude, "UserPromptSubmit", "friday", prompt=meaning)

    config = tomllib.loads((home / ".codex/config.toml").read_text(encoding="utf-8"))
    assert PROGRAM.samefile(config["mcp_servers"]["fraise"]["command"])
    fraise("doctor")
    fraise("setup", "claude-code", "--remove")
    assert not claude.exists() or "fraise" not in claude.read_text(encoding="utf-8")


def test_state_is_saved_once_another_reader_has_closed_its_file(tmp_path, monkeypatch):
    user_files.write(path := tmp_path / "state.json", "old")
    with path.open("rb") as reader:
        monkeypatch.setattr(user_files.time, "sleep", lambda seconds: reader.close())
        user_files.write(path, "new")
    assert user_files.read(path, str) == "new"
