import io
import json
import sys

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from support import FRAISE, cli, cli_here

from fraise._cli.main import run
from fraise._cli.prompt import FqlCompleter
from fraise._cli.shell import Session
from fraise._core import limits

PROMPT = "fraise> "
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


def enter(screen, statement, answer):
    screen.type(statement + "\r")
    screen.until(lambda: answer in screen.text and screen.line == PROMPT)


def test_a_sitting_at_the_prompt(terminal, db):
    screen = terminal(*FRAISE, "shell", "--db", db)
    screen.types_into("", PROMPT)
    enter(screen, "remember 'Noor keeps bees' entity:'noor haddad'", "remembered")

    screen.types_into("rec\t", PROMPT + "recall ")
    screen.types_into("ent\t", PROMPT + "recall entity:")
    screen.types_into("n\t", PROMPT + "recall entity:'noor haddad' ")
    enter(screen, "", "\nNoor keeps bees\n")

    enter(screen, "recall bees top:many", "\n  recall bees top:many\n                  ^^^^\n")
    screen.types_into(UP, PROMPT + "recall bees top:many")
    screen.types_into(CTRL_C, PROMPT)
    enter(screen, "help", "since:7d")

    pasted = "remember 'Noor''s hive\nis blue'\nrecall hive"
    enter(screen, f"\x1b[200~{pasted}\x1b[201~", "\nNoor's hive\nis blue\n")
    screen.type(CTRL_D)
    assert screen.status() == 0


def test_nothing_that_was_typed_outlives_a_forget(terminal, db, tmp_path):
    screen = terminal(*FRAISE, "shell", "--db", db)
    screen.types_into("", PROMPT)
    enter(screen, "remember 'the code is zanzibar' topic:door", "remembered")
    enter(screen, "recall zanzibar", "score")
    screen.type("exit\r")
    assert screen.status() == 0
    assert cli_here("forget", "topic:door", "--db", db).returncode == 0
    assert [f for f in tmp_path.rglob("*") if f.is_file() and b"zanzibar" in f.read_bytes()] == []


def test_what_tab_offers(memory):
    memory.remember("one", topics=["billing", "bees"], entities=["O'Neil & co"], thread="standup")
    memory.remember("two", topics=["birds"], graph="acme/site")
    completer = FqlCompleter(Session(lambda create: memory._transport, None, False))

    def offers(text):
        found = completer.get_completions(Document(text), CompleteEvent())
        return sorted(text[: len(text) + one.start_position] + one.text for one in found)

    assert offers("re") == ["recall ", "remember "]
    assert offers("explain ") == ["explain forget ", "explain recall "]
    assert offers("remember 'a b' t") == [
        f"remember 'a b' {name}:" for name in ("thread", "topic", "ttl")
    ]
    assert offers("recall top:3 topic:a to") == ["recall top:3 topic:a topic:"]
    assert offers("recall topic:B") == ["recall topic:bees ", "recall topic:billing "]
    assert offers("forget entity:'o''neil &") == ["forget entity:'o''neil & co' "]
    assert offers("describe thread:") == ["describe thread:standup "]
    assert offers("explain recall@'acme/site' topic:b") == [
        "explain recall@'acme/site' topic:birds "
    ]
    for nothing in ("remember 'open to", "recall@999 topic:", "recall@new topic:", "recall ve"):
        assert offers(nothing) == []
    memory.forget("one")
    assert offers("recall topic:") == []


def test_a_pipe_to_a_server(server):
    lines = "\ufeffremember 'sent by pipe'\r\n\n# a comment\nrecall pipe"
    done = cli("shell", "--addr", server.url, "--graph", "piped", "--json", input=lines)
    assert (done.returncode, done.stderr) == (0, "")
    stored, found = map(json.loads, done.stdout.splitlines())
    assert found["results"]["hits"][0]["id"] == stored["id"]
    assert server.q("recall@piped pipe").body["results"]["count"] == 1


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("recall 花生 top:x".encode(), "\n  recall 花生 top:x\n                  ^\n"),
        (
            b"recall " + b"word " * 50 + b"top:0",
            "\n  …" + " word" * 6 + " top:0\n" + " " * 38 + "^",
        ),
        (b"recall \x1b[2J", "\n  recall \\x1b[2J\n         ^^^^\n"),
        (b"remember 'caf\xe9'", "not UTF-8"),
        (b"x" * (4 * limits.STATEMENT_CHARACTERS + 1), "several facts"),
    ],
    ids=["wide", "long", "control", "encoding", "endless"],
)
def test_a_pipe_stops_at_its_first_error(line, complaint, memory, db, monkeypatch, capsys):
    lines = b"remember 'fact before'\n" + line + b"\nremember 'fact after'\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    assert run(["shell", "--db", db]) == 2
    error = capsys.readouterr().err
    assert error.startswith("error: line 2: ")
    assert complaint in error
    assert [hit.value for hit in memory.recall("fact")] == ["fact before"]
