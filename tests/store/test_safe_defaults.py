"""What is forgotten stays forgotten, what expires stays expiring, and `me` is one person's."""

import json
import re

import pytest
from support import cli_here, move_home

import fraise


def transcript(path, *texts, day="2026-01-05"):
    rows = [
        {"type": "user", "parentUuid": None, "sessionId": "s1", "message": {"content": text}}
        | {"timestamp": f"{day}T10:0{minute}:00Z"}
        for minute, text in enumerate(texts)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("selector", [["thread:s1"], ["User: Marta is on leave"], ["all:true"]])
def test_a_forgotten_turn_is_not_imported_again(any_db, tmp_path, selector):
    def run(*words):
        return cli_here(*words, "--db", any_db, "--graph", "g").stdout

    file = transcript(tmp_path / "s1.jsonl", "Marta is on leave")
    run("import", file)
    run("forget", *selector)
    assert "skipped 1 that you forgot" in run("import", file)
    assert "Marta" not in run("export")
    assert "stored 1" in run("import", transcript(tmp_path / "new.jsonl", "Hi", day="2099-01-01"))
    assert "stored 1" in run("import", file, "--revive")


def test_forget_names_the_turns_that_repeat_the_fact(memory):
    fact = memory.remember("the alarm word for the depot is marmalade")
    for text in ("User: What is the alarm word for the depot?", "Assistant: It is marmalade."):
        memory.remember(text, thread="a")
    memory.remember("Assistant: The depot's alarm word is marmalade.", thread="b")
    memory.remember("User: Is the depot open?", thread="c")
    with pytest.warns(fraise.FraiseWarning, match="2 stored turns repeat") as caught:
        memory.forget(id=fact)
    assert memory.query(re.search("forget@.*", str(caught[0].message))[0])["forgotten"] == 2
    assert not any("marmalade" in hit.value for hit in memory.recall(since="1d"))


def test_a_pattern_is_no_graph_to_forget(memory):
    memory.remember("a fact", graph="t2/a")
    with pytest.raises(fraise.FraiseAPIError, match="no pattern"):
        memory.forget(all=True, graph="t2/*")


def test_a_corrected_turn_keeps_its_time_place_and_source(memory):
    old = memory.remember("User: port 80", thread="t", source="chat", said="2026-01-05T10:00:00Z")
    memory.remember("Assistant: noted", thread="t", said="2026-01-05T10:01:00Z")
    [hit] = memory.recall(id=memory.remember("User: port 90", replaces=old), top=1)
    assert (hit.timestamp, hit.place, hit.source) == ("2026-01-05T10:00:00Z", 0, "chat")
    assert memory.forget(source="chat") == 2


def test_pinning_past_the_budget_warns(memory):
    with pytest.warns(fraise.FraiseWarning, match="no longer all fit"):
        for number in range(30):
            memory.remember(f"rule {number}: {'word ' * 30}", pin=True)
    assert "more pinned" in memory.brief().text


def test_an_expiry_stays_unless_a_key_that_may_erase_clears_it(db, start_server):
    full, limited = (
        cli_here("keys", "add", *words, "--db", db).stdout.strip()
        for words in (["full"], ["limited", "--no-forget"])
    )
    server = start_server()

    def expires(statement, key):
        id_ = server.q(statement, key).body["id"]
        lines = cli_here("export", "--db", db).stdout.splitlines()
        return id_, next("expires" in row for row in map(json.loads, lines) if row.get("id") == id_)

    old, _ = expires("remember 'code 4711' ttl:1d", full)
    assert expires("remember 'code 4711'", limited)[1]
    assert expires("remember 'code 4711' pin:true", full)[1]
    new, is_expiring = expires(f"remember 'code 4712' replaces:{old}", full)
    assert is_expiring
    lasting, _ = expires("remember 'the door is red'", full)
    assert server.q(f"remember 'both' replaces:{new} replaces:{lasting}", limited).status == 403
    assert not expires("remember 'code 4712'", full)[1]


@pytest.mark.parametrize("way", ["keys", "no keys", "postgres"])
def test_me_reaches_only_its_owner(way, db, start_server, request, tmp_path, monkeypatch):
    keys = {}
    if way == "keys":
        keys = {name: cli_here("keys", "add", name, "--db", db).stdout for name in ("ana", "bo")}
    if way == "postgres":
        place = ["--db", request.getfixturevalue("postgres").new_database()]
    else:
        place = ["--addr", start_server().url]

    def run(name, *words):
        move_home(monkeypatch, tmp_path / name)
        monkeypatch.setenv("FRAISE_API_KEY", keys.get(name, ""))
        return cli_here(*words, *place).stdout

    run("ana", "remember", "I am interviewing elsewhere", "--graph", "me")
    assert ", @me] I am interviewing" in run("ana", "brief", "also:me")
    assert "interviewing" not in run("bo", "brief", "also:me")
    assert ("interviewing" in run("bo", "export", "--all")) == (way != "keys")
    assert "interviewing" in run("ana", "export", "--all")
