"""Coding agents' histories: what is read from them, and that nothing is stored twice."""

import json
from contextlib import closing
from itertools import permutations

import apsw
import pytest
import zstandard

from fraise._cli.main import run

START = 1_790_000_000_000
REFUSED = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"


def jsonl(lines):
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines)


def claude(*lines, session="one", cwd="/code/tide"):
    base = {"sessionId": session, "parentUuid": None, "cwd": cwd}
    return jsonl(base | {"timestamp": START + n * 1000} | line for n, line in enumerate(lines))


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def agent(content):
    return {"type": "assistant", "message": {"content": content}}


def call(name, **given):
    return agent([{"type": "tool_use", "id": name, "name": name, "input": given}])


def result(name, text, is_error=False, **details):
    block = {"type": "tool_result", "tool_use_id": name, "content": text, "is_error": is_error}
    return user([block], toolUseResult=details)


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def timed_id(seconds):
    made = f"{START + seconds * 1000:012x}"
    return f"{made[:8]}-{made[8:]}-7000-8000-000000000000"


def codex(*lines, at=0):
    return jsonl(
        {"timestamp": START + at * 1000 + n, "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(lines)
    )


def event(kind, **more):
    return "event_msg", {"type": kind, **more}


def item(kind, text):
    return event("item_completed", item={"type": kind, "content": [{"type": "Text", "text": text}]})


@pytest.fixture
def command(db, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)

    def command(*arguments, status=0):
        exited, (printed, warned) = run(list(arguments)), capsys.readouterr()
        assert exited == status, warned
        return warned if status else printed

    return command


@pytest.fixture
def stored(command, tmp_path):
    """Import some text, and give how many facts it added."""

    def stored(text, graph="g"):
        (tmp_path / "in.jsonl").write_text(text, "utf-8")
        return json.loads(command("import", "in.jsonl", "--json", "--graph", graph))["stored"]

    return stored


def test_all_that_a_user_told_claude_code_is_kept_once(read):
    queued = {"type": "queued_command", "prompt": "In metres"}
    found = read(
        "a.jsonl",
        claude(
            *(queue("enqueue", "Chart it"), queue("dequeue"), user("Chart it")),
            *(agent("Good. Let me read the tables:"), call("Read")),
            result("Read", 'The user answered: "Sure?"="Yes"', answers={"Sure?": "Yes"}),
            *(queue("enqueue", "In metres"), queue("remove")),
            {"type": "attachment", "attachment": queued},
            *(queue("enqueue", "No neaps"), queue("remove", "No neaps")),
            *(agent("The gauge drifts. Let me check it."), call("AskUserQuestion")),
            result("AskUserQuestion", "", answers={"Port?": "Brest"}, response="And Cork"),
            *(call("ExitPlanMode", plan="Paper"), result("ExitPlanMode", REFUSED + "No", True)),
            *(call("ExitPlanMode", plan="Slate"), result("ExitPlanMode", "", plan="Chalk")),
            user("<command-name>/ship</command-name>\n<command-args>on Friday</command-args>"),
            user("<command-name>/clear</command-name>"),
            *(agent("I'll run the tests from now on."), queue("enqueue", "Not sent yet")),
        ),
    )
    assert found.texts == [
        *("User: Chart it", "User: In metres", "User: No neaps"),
        *("Assistant: The gauge drifts. Let me check it.", "User: Port? → Brest\nAnd Cork"),
        *("Assistant: Rejected plan: Paper", "User: No", "Assistant: Approved plan: Chalk"),
        *("User: /ship on Friday", "Assistant: I'll run the tests from now on."),
    ]
    assert found.report.left_out == {
        "announcements of an agent's next step": 1,
        "tool calls and results": 3,
        "commands with no words": 1,
        "prompts that were still queued": 1,
    }


def test_a_transcript_may_be_cut_anywhere_in_its_last_line(read, tmp_path):
    first, last = claude(user("Tide?"), agent("Très haute") | {"ok": True}).encode().splitlines()
    for cut in range(1, len(last)):
        found = read("a.jsonl", first + b"\n" + last[:cut])
        assert found.texts == ["User: Tide?"]
        assert "line 2 is unfinished" in found.report.notes[0]
    assert "not JSON" in read("a.jsonl", b"\n".join([first, last[:30], last])).problem
    (tmp_path / "a.jsonl").write_bytes(first[:30])
    assert read(tmp_path).facts == []


def test_qwen_is_read_without_its_thoughts(read):
    parts = [{"text": "Hm", "thought": True}, {"text": "Noon"}]
    (turn,) = read("a.jsonl", claude({"type": "assistant", "message": {"parts": parts}})).facts
    assert (turn.text, turn.source) == ("Assistant: Noon", "qwen-code")


def test_a_chat_that_gives_no_turn_fails(command, tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl([{"role": "user", "message": {"body": "Tide?"}}]))
    assert "found no facts to import (left out 1 parts" in command("import", "a.jsonl", status=1)


def test_codex_in_both_forms_without_its_repeats(read):
    asked = json.dumps({"questions": [{"id": "p", "question": "Port?"}]})
    answered = json.dumps({"answers": {"p": {"answers": ["Brest"]}}})
    tool = {"type": "function_call", "call_id": "c"}
    found = read(
        "a.jsonl",
        codex(
            ("session_meta", {"id": "one", "cwd": "/code/tide"}),
            ("response_item", {"type": "message", "role": "user", "content": "ok"}),
            *(event("user_message", message="ok"), item("UserMessage", "ok")),
            item("UserMessage", "ok"),
            ("compacted", {"replacement_history": [{"role": "user", "content": "ok"}]}),
            ("response_item", tool | {"name": "request_user_input", "arguments": asked}),
            ("response_item", tool | {"type": "function_call_output", "output": answered}),
            event("agent_message", message="Noon<private>ish</private>"),
        ),
    )
    said = ["User: ok", "User: ok", "User: Port? → Brest", "Assistant: Noon[private]"]
    assert found.texts == said
    assert {(f.thread, f.source, f.topics) for f in found.facts} == {("one", "codex", ("tide",))}


def test_an_idle_rollout_is_unpacked(read, tmp_path):
    text = codex(("session_meta", {"id": "one"}), item("UserMessage", "Tide?")).encode()
    packed = zstandard.compress(text)
    assert "damaged" in read("a.jsonl.zst", packed[:4] + b"\xff" * 40).problem
    (tmp_path / "a.jsonl.zst").write_bytes(packed)
    assert read(tmp_path).texts == ["User: Tide?"]


def claude_fork(name, own):
    return claude(user("Tide?"), agent("Noon"), user(own), session=name)


def codex_fork(name, own, has_ids=True):
    at = 100 * "abc".index(name)

    def turn(seconds):
        return event("task_started", turn_id=timed_id(seconds) if has_ids else None)

    parent = "session_meta", {"id": timed_id(0)}
    fork = "session_meta", {"id": timed_id(at), "forked_from_id": timed_id(0)}
    shared = turn(1), item("UserMessage", "Tide?"), item("AgentMessage", "Noon")
    opening = (fork, parent) if at else (parent,)
    return codex(*opening, *shared, turn(at + 2), item("UserMessage", own), at=at)


@pytest.mark.parametrize("fork", [claude_fork, codex_fork, lambda *a: codex_fork(*a, False)])
def test_what_forks_share_is_stored_once_in_any_order(stored, fork):
    forks = {name: fork(name, f"Try {name}") for name in "abc"}
    for order in map("".join, permutations("abc", 2)):
        assert [stored(forks[name], order) for name in order * 2] == [3, 1, 0, 0]
    assert stored("".join(forks.values())) == 5


def test_what_the_hook_captured_is_known_in_a_fork(stored):
    turn = {"thread": "one", "source": "claude-code", "said": START + 900, "captured": True}
    stored(jsonl([turn | {"text": "User: Tide?"}]))
    assert stored(claude(user("Tide?"), agent("Noon"), session="fork")) == 1


def opencode(name, folder, parent=None):
    def message(role, at, *parts, **more):
        time = {"created": START + at} | ({"completed": START + at} if at < 4 else {})
        return {"info": {"role": role, "time": time, **more}, "parts": list(parts)}

    def text(words, **more):
        return {"type": "text", "text": words, **more}

    state = {"input": {"questions": [{"question": "Port?"}]}, "metadata": {"answers": [["Brest"]]}}
    messages = [
        message("user", 1, text(f"Tide, {name}?"), text("A file", synthetic=True), summary={}),
        message("assistant", 2, text("Noon"), {"type": "tool", "tool": "question", "state": state}),
        message("assistant", 3, text("So far"), summary=True),
        message("assistant", 4, {"type": "step-start"}, text("And th")),
    ]
    return {"info": {"id": name, "directory": folder, "parentID": parent}, "messages": messages}


def test_opencode_from_its_export_or_its_database_in_use(read, command, tmp_path):
    sessions = [opencode("a", str(tmp_path)), opencode("b", "C:\\x"), opencode("c", "/x", "a")]
    exported = read("a.json", sessions)
    assert exported.texts[:3] == ["User: Tide, a?", "Assistant: Noon", "User: Port? → Brest"]
    assert [fact.thread for fact in exported.facts] == [*"aaabbb"]
    (folder := tmp_path / "history").mkdir()
    with closing(apsw.Connection(str(folder / "opencode.db"))) as writer:
        writer.pragma("journal_mode", "wal")
        writer.execute(
            "CREATE TABLE session (id, directory, parent_id, time_created);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, data)"
        )
        for session in sessions:
            name = session["info"]["id"]
            writer.execute("INSERT INTO session VALUES (?, ?, ?, 0)", [*session["info"].values()])
            for n, message in enumerate(session["messages"]):
                row = f"{name}{n}", name, n, json.dumps(message["info"])
                writer.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                parts = [(row[0], json.dumps(part)) for part in message["parts"]]
                writer.executemany("INSERT INTO part VALUES (NULL, ?, ?)", parts)
        writer.execute("BEGIN IMMEDIATE; DELETE FROM part")
        assert read(folder).facts == read(folder / "opencode.db").facts == exported.facts
        (folder / "other").mkdir()
        (folder / "other/b.jsonl").write_text(claude(user("Elsewhere"), session="two"))
        (folder / "c.jsonl").write_text(claude(user("Here"), cwd=str(tmp_path)))
        printed = command("import", "history", "--project")
    assert "stored 4 facts" in printed
    assert "left out 2 sessions of other projects" in printed
    assert "stored 1 fact" in command("import", "history/other/b.jsonl", "--project")
