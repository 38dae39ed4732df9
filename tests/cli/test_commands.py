"""Arguments, exit statuses and output."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import FRAISE, cli, cli_here, free_port, move_home

import fraise

HOSTILE = "red \x1b[31m\x9b2J\x07\r\nfake\tline \u202eturned\u2028"


@pytest.fixture(autouse=True)
def _own_store(db, monkeypatch, tmp_path):
    monkeypatch.setenv("FRAISE_DB", db)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


def texts(*arguments):
    done = cli_here(*arguments)
    assert done.returncode == 0, done.stderr
    return [line.split("\t")[3] for line in done.stdout.splitlines()]


def test_a_pipe_gets_an_id_or_columns_and_the_person_gets_the_rest():
    stored = cli_here("remember", "the parrot is turquoise", "topic:color", "said:2025-01-02")
    assert re.fullmatch(r"[a-z2-7]{10}\n", stored.stdout)
    found = cli_here("recall", "the", "parrot")
    columns = rf"{stored.stdout[:10]}\t2025-01-02T00:00:00Z\t\d+\.\d+\tthe parrot is turquoise\n"
    assert re.fullmatch(columns, found.stdout)
    assert found.stderr.startswith("warning: parse warning")
    missed = cli_here("recall", "heron")
    assert (missed.returncode, missed.stdout, missed.stderr) == (0, "", "no hits\n")
    described = cli_here("describe").stdout
    assert described == "1 fact, said from 2025-01-02 to 2025-01-02\n1\ttopic:color\n"
    assert cli_here("forget", "topic:color").stdout == "forgot 1 fact\n"


def test_a_terminal_gets_words_labels_and_colour_unless_told_not_to(monkeypatch):
    arguments = "remember", "the parrot is turquoise", "topic:pet birds"
    assert cli_here(*arguments, terminal=True).stdout.startswith("remembered \x1b[")
    monkeypatch.setenv("NO_COLOR", "1")
    assert re.fullmatch(r"refreshed \w{10}\n", cli_here(*arguments, terminal=True).stdout)
    text, details = cli_here("recall", "parrot", terminal=True).stdout.splitlines()
    assert (text, details.endswith("topic:'pet birds'")) == ("the parrot is turquoise", True)


@pytest.mark.parametrize("terminal", [False, True])
def test_control_characters_in_facts_reach_no_terminal(memory, monkeypatch, terminal):
    monkeypatch.setenv("NO_COLOR", "1")
    labels = {"topics": [HOSTILE], "thread": HOSTILE, "source": HOSTILE}
    memory.remember(HOSTILE, **labels)
    for arguments in (
        ["recall", "red"],
        ["recall", "red", "--json"],
        ["recall", "topic:red"],
        ["explain", f"topic:{HOSTILE}"],
        ["describe"],
        ["q", f"recall '{HOSTILE}' top"],
    ):
        done = cli_here(*arguments, terminal=terminal)
        assert "turned" in done.stdout + done.stderr
        assert not re.search("[\x1b\x9b\x07\r\u202e\u2028]", done.stdout + done.stderr), arguments
    assert len(texts("recall", "red")) == 1
    exact = json.loads(cli_here("recall", "red", "--json", terminal=terminal).stdout)
    assert exact["results"]["hits"][0]["value"] == HOSTILE


@pytest.mark.parametrize("text", ["topic:x", "-5 degrees", "-v", "'quoted'", "recall", "it's @ $5"])
def test_the_first_argument_of_remember_is_always_the_text(memory, text):
    assert cli_here("remember", text, "topic:t").returncode == 0
    assert [hit.value for hit in memory.recall(topics=["t"])] == [text]


@pytest.mark.parametrize(
    "argument", ["top", "ilse@example.org", "https://example.org/a", "note: top (shelf)", "it's $5"]
)
def test_an_argument_that_is_no_clause_is_searched_for(memory, argument):
    memory.remember(f"about {argument}")
    assert texts("recall", argument) == [f"about {argument}"]


def test_the_ways_to_name_a_graph(memory):
    for graph in (3, "3", "alice"):
        memory.remember(f"note of {graph!r}", graph=graph, topics=["t"])
    assert texts("recall", "note", "--graph", "3") == ["note of 3"]
    assert texts("--graph", "'3'", "recall", "note") == ["note of '3'"]
    assert texts("q", "recall@3 note", "--graph=alice") == ["note of 3"]
    for arguments in (
        ["recall@alice", "note"],
        ["q", "recall note", "--graph=alice"],
        ["explain", "forget@alice", "all:true"],
    ):
        assert texts(*arguments) == ["note of 'alice'"]


@pytest.mark.parametrize(
    ("arguments", "status", "mention"),
    [
        (["recal", "x"], 2, "Did you mean recall?"),
        (["recall"], 2, "needs a term"),
        (["recall", "x", "top:0"], 2, "1 to 1000"),
        (["recall", "x", "since", "7d"], 2, "since:7d"),
        (["recall", "x", "--jsno"], 2, "nearest is --json"),
        (["recall", "x", "--graph"], 2, "needs a value"),
        (["recall", "x", "--graph", "8"], 2, "0 to 7"),
        (["q", "forget topic:x", "--graph", ""], 2, "--graph is empty"),
        (["forget", "topic:x", "--db", ""], 2, "--db is empty"),
        (["remember", "two", "words"], 2, "one quoted fact"),
        (["remember", "x", "meta:{oops"], 2, "takes JSON"),
        (["forget", "all:true"], 2, "graph spelled out"),
        (["q", "recall", "x"], 2, "one statement"),
        (["describe", "-port", "http"], 2, "--port takes a whole number"),
        (["check", "--addr", "localhost:1"], 2, "not through a server"),
        (["recall", "x", "--db", "."], 1, "is not a file"),
        (["recall", "x", "--db", "mysql://x"], 1, "not a kind of store"),
    ],
)
def test_a_wrong_call_exits_2_and_a_failure_1_with_one_line(memory, arguments, status, mention):
    done = cli_here(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert re.fullmatch(f"error: .*{re.escape(mention)}.*\n", done.stderr)


def test_addr_uses_a_server_and_json_is_its_body(server, db):
    through = "--addr", server.url, "--graph", "by-addr"
    assert cli_here("remember", "Ilse keeps bees", "said:2025-01-01", *through).returncode == 0
    printed = cli_here("q", "recall bees asof:2025-02-01", "--json", *through).stdout
    assert json.loads(printed) == server.q("recall@by-addr bees asof:2025-02-01").body
    assert cli_here("recall", "top:0", *through).returncode == 2
    assert cli_here("recall", "x", "--addr", f"127.0.0.1:{free_port()}").returncode == 1
    assert not Path(db).exists()


@pytest.mark.parametrize("asking", ["version", "--version"])
def test_the_version(asking):
    assert cli_here(asking).stdout == f"fraise {fraise.__version__}\n"


def test_neither_the_local_zone_nor_the_code_page_changes_a_fact():
    tokyo = {"TZ": "JST-9", "PYTHONIOENCODING": "cp1252"}
    stored = cli("remember", "Đà Nẵng 雪", "said:2025-02-10T01:15:00+09:00", env=tokyo)
    assert stored.returncode == 0, stored.stderr
    found = cli("recall", "since:2025-02-09", "until:2025-02-10", env=tokyo | {"TZ": "HST10"})
    assert found.stdout.split("\t")[1::2] == ["2025-02-09T16:15:00Z", "Đà Nẵng 雪\n"]


def test_a_reader_that_stops_early_is_no_error(memory):
    memory.remember_many(f"gravel {n} {'x' * 999}" for n in range(200))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FRAISE, "recall", "gravel", "top:200"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_unexpanded_tilde_is_the_home_folder_from_anywhere(tmp_path, monkeypatch):
    move_home(monkeypatch, tmp_path / "home")
    monkeypatch.setenv("FRAISE_DB", "~/orchard.db")
    for folder in ("north", "south"):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        cli_here("remember", f"{folder} field")
    assert len(texts("recall", "field")) == 2
    assert list(tmp_path.rglob("*.db")) == [tmp_path / "home/orchard.db"]
