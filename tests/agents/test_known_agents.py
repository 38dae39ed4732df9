"""The hook and import on the events and transcripts of Gemini CLI, Copilot CLI and Cursor."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FRAISE, cli_here, move_home

from fraise._agents import state

RULE = "Never push to main"
FACT = "The staging database password is rotated every Tuesday by the heron job"
QUESTION = "When is the staging database password rotated?"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, db):
    move_home(monkeypatch, tmp_path / "home")
    write(tmp_path / "my shop/.git/HEAD", "ref: refs/heads/main\n")
    monkeypatch.chdir(tmp_path / "my shop")
    monkeypatch.setenv("FRAISE_DB", db)
    cli_here("remember", RULE, "pin:true", "--project")
    yield tmp_path / "my shop"
    assert state.faults() == []


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(one if isinstance(one, str) else json.dumps(one) + "\n" for one in lines)
    return path


def hook(wiring, name, **payload):
    event = json.dumps({"hook_event_name": name, **payload}).encode()
    done = subprocess.run([*FRAISE, "hook", *wiring.split()], input=event, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


def turns():
    facts = map(json.loads, cli_here("export", "--project").stdout.splitlines())
    return [
        (fact["source"], fact["text"], fact.get("meta", {}).get("files"))
        for fact in facts
        if fact.get("thread")
    ]


def exchange(source):
    return [(source, "User: Add a cart", None), (source, "Assistant: Added.", ["src/cart.py"])]


def cursor_transcript(shop):
    slug = re.sub(r"[\W_]+", "-", str(shop)).strip("-")
    prompt = "<timestamp>Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)</timestamp>\n<user_query>\n"
    edit = {"type": "tool_use", "name": "Write", "input": {"path": str(shop / "src/cart.py")}}
    return write(
        shop.parent / f"home/.cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl",
        {"role": "user", "message": {"content": f"{prompt}Add a cart\n</user_query>"}},
        {"role": "assistant", "message": {"content": [edit]}},
        {"role": "assistant", "message": {"content": "Added.\n\n[REDACTED]"}},
        {"type": "turn_ended", "status": "success"},
    )


@pytest.mark.parametrize("wirings", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_cursor_is_handled_once_whichever_hooks_it_runs(wirings, shop):
    def send(name, only, **fields):
        fields |= {"conversation_id": "c1", "workspace_roots": [str(shop)], "cwd": ""}
        fields = {"generation_id": "g1", "transcript_path": None} | fields
        outputs = [hook(wiring, name, **fields) for wiring in wirings if only in (None, wiring)]
        return list(filter(None, outputs))

    [brief] = send("sessionStart", None)
    assert RULE in brief["additional_context"]
    send("beforeSubmitPrompt", None, prompt="Add a cart")
    send("afterFileEdit", "cursor", file_path=str(shop / "src/cart.py"))
    send("afterAgentResponse", "cursor", text="Added.")
    send("stop", "claude-code", transcript_path=str(cursor_transcript(shop)))
    assert turns() == exchange("cursor")
    assert "Imported 0 turns" in cli_here("setup", "cursor", "--import").stdout


def test_cursors_past_sessions_find_their_project_and_time(shop):
    cursor_transcript(shop)
    cli_here("setup", "cursor", "--import")
    assert turns() == exchange("cursor")
    assert "2026-08-04T22:28" in cli_here("export", "--project").stdout


def test_copilot_through_claude_codes_hooks_alone(shop):
    def send(name, **fields):
        now = "2026-03-01T10:00:00Z"
        return hook("claude-code", name, session_id="s1", timestamp=now, cwd=str(shop), **fields)

    def event(kind, **data):
        return {"type": kind, "data": data, "timestamp": "2026-03-01T10:00:01Z"}

    # Its first prompt may be reported before its start.
    send("UserPromptSubmit", prompt="Add a cart")
    assert RULE in send("SessionStart", source="new")["additionalContext"]
    path = write(
        shop.parent / "events.jsonl",
        event("session.start", sessionId="s1", context={"cwd": str(shop)}),
        event("user.message", content="Add a cart", transformedContent="<x>y</x> Add a cart"),
        event("user.message", content="Look around") | {"agentId": "sub"},
        event("user.message", content="A skill's text", source="skill-carts"),
        event("tool.execution_complete", success=True, fileEdits=[{"path": "src/cart.py"}]),
        event("tool.execution_complete", success=False, fileEdits=[{"path": "refused.py"}]),
        event("assistant.message", content="Added."),
    )
    send("Stop", transcript_path=str(path), stop_reason="end_turn")
    assert turns() == exchange("copilot")
    assert "1 file as copilot" in cli_here("import", path, "--dry-run").stdout


def test_gemini_is_told_again_what_it_keeps_for_one_turn(shop):
    hook("gemini", "SessionStart", session_id="s1", source="startup")
    cli_here("remember", FACT, "--project")
    for _ in range(2):
        added = hook("gemini", "BeforeAgent", session_id="s1", prompt=QUESTION)
        assert added["hookSpecificOutput"]["hookEventName"] == "BeforeAgent"
        assert FACT in added["hookSpecificOutput"]["additionalContext"]


def test_gemini_stores_what_was_typed_and_each_answer_once(shop):
    def message(name, kind, content, **more):
        return {
            "id": name,
            "type": kind,
            "timestamp": "2026-03-01T10:00:00Z",
            "content": content,
        } | more

    header = {"sessionId": "s1", "projectHash": "0"}
    path = write(shop.parent / "home/.gemini/tmp/shop/chats/session-1.jsonl", header)
    write(path.parent.parent / ".project_root", str(shop))
    fields = {"session_id": "s1", "transcript_path": str(path)}
    prompt = "<hook_context>a brief</hook_context>\n\nAdd a cart"
    prompt += "\n--- Content from referenced files ---\nthe file's content"
    hook("gemini", "BeforeAgent", prompt=prompt, **fields)
    call = {"name": "replace", "args": {"file_path": "src/cart.py"}, "status": "success"}
    write(
        path,
        message("1", "user", [{"text": prompt}]),
        message("2", "gemini", "Let me read the code."),
        message("2", "gemini", "Let me read the code.", toolCalls=[call]),
        {"$set": {"lastUpdated": "2026-03-01T10:00:00Z"}},
        message("3", "gemini", "Added."),
    )
    hook("gemini", "AfterAgent", prompt_response="Let me read the code.\nAdded.", **fields)
    assert turns() == exchange("gemini")
    assert "skipped 2 already" in cli_here("setup", "gemini", "--import").stdout


def test_an_event_that_both_scopes_report_is_handled_once():
    def both(name, **fields):
        def send(wiring):
            return hook(wiring, name, session_id="s1", **fields)

        with ThreadPoolExecutor() as pool:
            return list(filter(None, pool.map(send, ["codex", "codex --scope project"])))

    assert len(both("SessionStart", source="startup")) == 1
    for answer in ("One done.", "Two done."):
        both("UserPromptSubmit", prompt="next")
        both("Stop", last_assistant_message=answer)
    said = [text.partition(": ")[2] for _, text, _ in turns()]
    assert said == ["next", "One done.", "next", "Two done."]
