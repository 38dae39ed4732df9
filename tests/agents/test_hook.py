"""`fraise hook` as a process: whatever goes wrong, it exits 0 and loses no turn."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import apsw
import pytest
from support import FRAISE, ROOT, cli_here, eventually

import fraise
from fraise._agents import state
from fraise._core.projects import graph_of

DECISION = "we will build the shed from larch, because it resists rot"
QUESTION = "which wood did we choose for the shed?"
# Runs the hook with other time limits, so that no test depends on the machine's speed.
TIMED = """import sys
from fraise._agents import running
running._ANSWER_SECONDS, running._WRITE_SECONDS = map(float, sys.argv[1:3])
del sys.argv[1:3]
sys.argv[0] = "-m"
from fraise._cli import main
main()"""


class Agent:
    def __init__(self, db, folder):
        self.db, self.folder, self.options = db, folder, ["--db", db]

    def run(self, data, *options, seconds=(60, 60), **how):
        program = [sys.executable, "-c", TIMED, *map(str, seconds)] if seconds else FRAISE
        command = [*program, "hook", *self.options, *options]
        done = subprocess.run(command, input=data, capture_output=True, timeout=180, **how)
        assert (done.returncode, b"Traceback" in done.stderr) == (0, False)
        return json.loads(done.stdout) if done.stdout else None

    def event(self, name, session, *options, how=None, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.folder), **fields}
        if (answer := self.run(json.dumps(event).encode(), *options, **how or {})) is None:
            return ""
        assert answer["hookSpecificOutput"]["hookEventName"] == name
        assert "fraise told" in answer["systemMessage"]
        return answer["hookSpecificOutput"]["additionalContext"]

    def start(self, session, **fields):
        return self.event("SessionStart", session, source="startup", **fields)

    def prompt(self, session, text, *options, **fields):
        return self.event("UserPromptSubmit", session, *options, prompt=text, **fields)

    def stop(self, session, text):
        return self.event("Stop", session, last_assistant_message=text)

    def turns(self, session):
        with fraise.open(self.db, graph=graph_of(self.folder)) as memory:
            hits = memory.recall(thread=session, top=100)
        return [hit.value for hit in sorted(hits, key=lambda hit: hit.place)]


@pytest.fixture
def agent(db, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "shed").mkdir()
    return Agent(db, tmp_path / "shed")


def causes():
    return " ".join(fault.cause for fault in state.faults())


def test_with_the_model_a_fact_is_found_by_its_meaning(agent, model):
    with fraise.open(agent.db, graph=graph_of(agent.folder), model=model) as memory:
        memory.remember("the garden shed is to be built of larch timber")
    agent.options += ["--embedder", model]
    assert agent.prompt("one", "how do octopuses change colour?") == ""
    assert "larch" in agent.prompt("one", "order the wood for the outbuilding in the garden")
    assert causes() == ""


def test_eight_agents_at_once_lose_nothing(agent):
    usual = {"seconds": None}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: agent.prompt(f"s{n}", "yes", how=usual), range(8)))
    agent.stop("last", "Done.")  # It stores any that a slow machine put off.
    # On a very busy machine a hook may give up before it has read its event, and says so.
    unread = sum("reading the event" in fault.cause for fault in state.faults())
    assert sum(agent.turns(f"s{n}") == ["User: yes"] for n in range(8)) >= 8 - unread


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_locked_store_still_answers_and_the_turn_is_stored_later(agent, is_forgotten):
    agent.prompt("one", DECISION)
    with closing(apsw.Connection(agent.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert DECISION in agent.prompt("two", QUESTION, how={"seconds": (60, 0.3)})
    assert (state.waiting(), "locked" in causes()) == (1, True)
    if is_forgotten:
        cli_here("forget", "thread:two", "--db", agent.db, "--graph", graph_of(agent.folder))
    agent.stop("two", "Larch.")
    assert state.waiting() == 0
    assert agent.turns("two") == (
        [] if is_forgotten else [f"User: {QUESTION}", "Assistant: Larch."]
    )


def test_a_conversion_that_outlasts_the_hook_is_finished(agent):
    shutil.copyfile(ROOT / "tests/fixtures/format-2.db", agent.db)
    with closing(apsw.Connection(agent.db)) as other:
        other.execute("PRAGMA journal_mode = WAL").fetchall()
        other.execute("BEGIN IMMEDIATE")
        # A busy machine needs longer to get as far as the store.
        limits = ({"seconds": (seconds, 0)} for seconds in count(1))
        eventually(lambda: agent.start("one", how=next(limits)) or "converting" in causes(), 120)
        other.execute("ROLLBACK")
        other.set_busy_timeout(60_000)
        query = "SELECT value FROM settings WHERE name = 'format'"
        eventually(lambda: other.execute(query).fetchall() != [("2",)], 120)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_full_disk_and_a_store_that_cannot_be_used_block_nothing(agent, tmp_path):
    import resource

    agent.prompt("one", DECISION)
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    agent.prompt("two", "the roof is tin", how=full)
    assert agent.turns("one") == [f"User: {DECISION}"]
    (foreign := tmp_path / "notes.txt").write_text("not a store\n" * 100)
    assert agent.prompt("two", QUESTION, "--db", str(foreign)) == ""
    assert "not a Fraise store" in causes()
    assert "shed" not in causes()


def test_with_no_model_it_downloads_nothing_and_searches_by_words(agent, tmp_path, monkeypatch):
    monkeypatch.delenv("FRAISE_EMBEDDER")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    agent.prompt("one", DECISION)
    assert DECISION in agent.prompt("two", QUESTION)
    assert not (tmp_path / "hub").exists()


def test_bad_input_and_bad_options_exit_0_with_nothing_to_tell(agent):
    for data in (b"", b"\xff{", b"[]", b'{"hook_event_name": "Stop", "cwd": 7}', b"[" * 100_000):
        assert agent.run(data) is None
    assert agent.run(b"{}", "--no-such-option") is None
    assert agent.event("PreToolUse", "one") == ""
    assert len(state.faults()) == 6


def test_an_input_that_never_ends_is_given_up_on(agent):
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as stdin, os.fdopen(writer, "wb"):
        assert agent.run(None, stdin=stdin, seconds=(0.1, 0.1)) is None
    assert "reading the event" in causes()


def test_it_uses_a_teams_server_and_never_one_that_a_cloned_folder_names(
    agent, start_server, monkeypatch
):
    key = cli_here("keys", "add", "ana", "--db", agent.db, "--graph", "shed-*").stdout.strip()
    server = start_server()
    agent.options = []
    monkeypatch.setenv("FRAISE_API_KEY", key)
    monkeypatch.delenv("FRAISE_DB")
    (agent.folder / "fraise.config.toml").write_text(f'[mcp]\naddress = "{server.url}"')
    agent.prompt("zero", "kept at home", how={"cwd": agent.folder})
    monkeypatch.setenv("FRAISE_ADDR", server.url)
    agent.prompt("one", DECISION)
    assert DECISION in agent.start("two")
    assert (agent.turns("zero"), causes()) == ([], "")
    assert "is a recent session" in cli_here("told", "--graph", graph_of(agent.folder)).stdout
