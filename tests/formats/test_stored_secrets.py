"""Secrets on their way into a store, and finding those that are in one."""

import json
import warnings
from pathlib import Path

import pytest
from invented import Inventor

import fraise
from fraise._cli.main import run
from fraise._formats.chats import turns

TOKEN, PASSWORD = Inventor().github(), Inventor(1).password()
SAID = f"Deploy with {TOKEN} to postgresql://app:{PASSWORD}@db/shop"
MASKED = "Deploy with [masked GitHub token] to postgresql://app:[masked password]@db/shop"
TITLE, WHEN = f"About {TOKEN}", "2025-03-25T10:00:00Z"
MESSAGES = [{"role": "user", "content": SAID}, {"role": "assistant", "content": "Done"}]
CHATS = {
    "untimed": MESSAGES,
    "messages": {"title": TITLE, "created_at": WHEN, "messages": MESSAGES},
    "claude": {
        "name": TITLE,
        "chat_messages": [{"sender": "human", "text": SAID, "created_at": WHEN}],
    },
    "claude-code": {"type": "user", "sessionId": "s", "timestamp": WHEN, "message": MESSAGES[0]},
    "chatgpt": {
        "title": TITLE,
        "current_node": "a",
        "mapping": {
            "a": {
                "message": {
                    "author": {"role": "user"},
                    "content": {"content_type": "text", "parts": [SAID]},
                }
            }
        },
    },
}


@pytest.fixture
def command(db, tmp_path, monkeypatch, capsys):
    """Run a command, and give all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)

    def command(*arguments, status=0):
        exited, printed = run(list(arguments)), "".join(capsys.readouterr())
        assert exited == status, printed
        assert TOKEN.lower() not in printed.lower()
        assert PASSWORD not in printed
        return printed

    return command


@pytest.mark.parametrize("chat", CHATS)
def test_a_chat_is_masked(command, chat):
    Path("chat.json").write_text(json.dumps(CHATS[chat]))
    assert MASKED in command("import", "chat.json", "--dry-run")
    assert "masked secrets in" in command("import", "chat.json")
    assert MASKED in command("export")
    assert "found no secret" in command("check", "--secrets")
    again = json.loads(command("import", "chat.json", "--json"))
    assert again["masked"]
    assert not again["stored"]


def test_a_secret_where_a_long_message_is_cut_goes_from_both_turns(read):
    text = "." * (turns._PIECE_CHARACTERS - 20) + TOKEN + " works"
    first, second = read("chat.json", [{"role": "user", "content": text}]).texts
    assert first.endswith("..[masked GitHub token]")
    assert second == "User: [masked GitHub token] works"


@pytest.mark.parametrize(("name", "head"), [("notes.txt", ""), ("table.csv", "text\n")])
def test_notes_and_tables_are_kept_with_a_note(read, name, head):
    found = read(name, f"{head}{SAID}.\n\nAnd {TOKEN}.\n\nThat is all.\n")
    assert found.texts == [f"{SAID}.", f"And {TOKEN}.", "That is all."]
    (note,) = found.report.notes
    assert "(GitHub token, password)" in note
    assert TOKEN not in note


def test_remember_stores_what_was_sent_and_warns(memory, command):
    with pytest.warns(Warning, match=r"\(GitHub token, password\)") as caught:
        known_as = memory.remember(SAID)
    (message,) = [str(warning.message) for warning in caught]
    assert message.endswith(f"forget id:{known_as}")
    assert TOKEN not in message
    assert [hit.value for hit in memory.recall("deploy").hits] == [SAID]
    assert f"forget id:{known_as}" in command("remember", SAID)


def test_a_warning_that_is_an_error_costs_no_fact_of_a_batch(memory, command):
    with warnings.catch_warnings(action="error"), pytest.raises(Warning, match="GitHub token"):
        memory.remember_many([SAID, *(f"fact {n}" for n in range(1100))])
    assert "1 of 1,101 facts" in command("check", "--secrets", status=1)


def test_check_finds_history_and_meta_in_every_graph(any_db, command):
    with fraise.open(any_db) as memory, warnings.catch_warnings(action="ignore"):
        old = memory.remember(SAID)
        memory.remember("Deploy with the vault's token", replaces=old)
        other = memory.remember("The router", meta={"a": [{"password": PASSWORD}]}, graph="o'k 1")
    lines = command("check", "--secrets", "--db", any_db, status=1).splitlines()
    rows = sorted((line.split("\t") for line in lines[:-1]), key=lambda row: row[2])
    assert [row[1:3] for row in rows] == [
        [old, "GitHub token, password (superseded)"],
        [other, "password"],
    ]
    for row in rows:
        command("q", row[3], "--db", any_db)
    assert "no secret in 1 fact" in command("check", "--secrets", "--db", any_db)


def test_a_facts_key_is_a_name_for_its_text(memory, db, capsys):
    with pytest.warns(fraise.FraiseWarning, match="secret"):
        memory.remember(PASSWORD, key="db_password")
    memory.remember("was reset last week", key="password")
    brief = memory.brief()
    assert sorted(hit.value for hit in brief.hits) == ["[masked password]", "was reset last week"]
    [listed] = memory._transport.review(0)["secrets"]
    assert PASSWORD not in brief.text + listed["value"]
    assert run(["check", "--secrets", "--db", db]) == 1
    assert capsys.readouterr().out.count("forget") == 1
