"""Coding sessions, what the hooks told them, and a project's state."""

import json
import subprocess
import sys
import uuid

import pytest
from playwright.sync_api import expect
from support import cli_here

from fraise._agents import switches

DECISION = "the shed is built from larch, because larch resists rot"
QUESTION = "which larch did we choose for the shed?"
# This runs the command line with time limits that a slow machine can keep.
PATIENT = """from fraise._agents import running
running._ANSWER_SECONDS = running._WRITE_SECONDS = 60
from fraise._cli import main
main()"""


def transcript(folder, day, task, branch, files, exchanges=1):
    """Write a session as Claude Code does."""
    session = str(uuid.uuid4())
    edits = [
        {"type": "tool_use", "id": name, "name": "Edit", "input": {"file_path": f"/shop/{name}"}}
        for name in files
    ]
    done = [{"type": "tool_result", "tool_use_id": name, "content": "ok"} for name in files]
    said = [("user", task), ("assistant", edits), ("user", done)]
    said.append(("assistant", [{"type": "text", "text": "That is done, and it works."}]))
    common = {"sessionId": session, "cwd": "/shop", "gitBranch": branch}
    lines, parent = [], None
    for minute, (role, content) in enumerate(said * exchanges):
        own = {"uuid": str(uuid.uuid4()), "timestamp": f"2025-03-{day:02}T10:{minute:02}:00Z"}
        message = {"type": role, "message": {"role": role, "content": content}}
        lines.append(json.dumps(common | own | message | {"parentUuid": parent}))
        parent = own["uuid"]
    (folder / f"{session}.jsonl").write_text("\n".join(lines) + "\n")


def test_imported_sessions_go_by_task_and_date_and_narrow_by_file_or_branch(any_tab, tmp_path):
    tab = any_tab
    tasks = ["Fix the basket total", "Add gift cards to checkout", "Round refunds to whole cents"]
    transcript(tmp_path, 1, tasks[0], "main", ["src/basket.py"], exchanges=3)
    transcript(tmp_path, 2, tasks[1], "gift-cards", ["src/basket.py", f"src/{'x' * 90}.py"])
    plan = f"Implement the following plan:\n\n# Plan: {tasks[2]}\n\nUse integers throughout."
    transcript(tmp_path, 3, plan, "main", ["src/refunds.py"])
    imported = cli_here("import", tmp_path, "--addr", tab.server.url, "--graph", tab.graph)
    assert imported.returncode == 0, imported.stderr
    tab.open()
    expect(tab.rail.locator("a.thread bdi")).to_have_text(tasks[::-1])
    expect(tab.rail.locator("a.thread time")).to_have_text([f"{n} Mar 2025" for n in (3, 2, 1)])

    tab.page.get_by_role("link", name="Sessions").click()
    rows = tab.page.locator(".sessions > li")
    expect(rows).to_contain_text(tasks[::-1])
    for shown in ("3 Mar 2025", "claude-code", "main", "src/refunds.py"):
        expect(rows.first).to_contain_text(shown)
    assert tab.overflow() == 0
    rows.last.get_by_role("link", name="src/basket.py").click()
    expect(rows.locator(".text")).to_have_text([tasks[1], tasks[0]])
    tab.page.get_by_label("Branch").fill("main")
    tab.keys.press("Enter")
    expect(rows.locator(".text")).to_have_text([tasks[0]])
    rows.get_by_role("link", name=tasks[0]).click()
    expect(tab.turns.first).to_contain_class("start")
    expect(tab.page.get_by_role("heading", name=tasks[0])).to_be_visible()
    expect(tab.page.locator(".told")).to_have_count(0)
    tab.turns.first.locator("a[data-fact]").click()
    expect(tab.pane.locator(".node.thread")).to_have_accessible_name(f"thread: {tasks[0]}")


@pytest.fixture
def hook(server, graph, tmp_path):
    """Send an event to the real hook, and return what it tells the agent."""
    session = str(uuid.uuid4())

    def send(name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(tmp_path), **fields}
        command = [sys.executable, "-c", PATIENT, "hook", "--addr", server.url, "--graph", graph]
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
        told = done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
        return told.split("\n")[1:-1]

    send.session = session
    return send


def test_the_pages_show_what_the_hook_tells_and_put_it_right(tab, phone, client, hook):
    client.remember("never push to main", pin=True)
    lines = tab.page.locator(".lines li > a, .lines li:not(.line)")
    tab.open(page="brief")
    expect(lines).to_have_text(hook("SessionStart", source="startup"))
    client.remember(DECISION)
    tab.page.get_by_label("Question").fill(QUESTION)
    tab.keys.press("Enter")
    expect(lines).to_have_text(hook("UserPromptSubmit", prompt=QUESTION))
    expect(lines.last).to_contain_text(DECISION)
    tab.open(page="brief", ask="larch")
    expect(tab.page.get_by_text("would be told nothing")).to_be_visible()

    phone.open(thread=hook.session)
    at_start, on_prompt = (phone.turns.locator(".told").nth(at) for at in (0, 1))
    expect(on_prompt).to_contain_text(f"{DECISION}It bears on the prompt")
    assert phone.overflow() == 0
    phone.press("Correct", on_prompt)
    phone.fill("New version", "the shed is built from cedar")
    phone.press("Supersede", phone.dialog)
    phone.press("Close")
    expect(on_prompt).to_contain_text("Superseded")
    at_start.get_by_text("When the session started").click()
    expect(at_start).to_contain_text("never push to mainIt is pinned")
    phone.press("Forget", at_start)
    phone.press("Erase")
    expect(at_start).to_contain_text("no stored memory")
    assert not client.recall(pin=True)


def test_a_projects_hooks_retention_and_rules_show_at_a_glance(
    any_tab, client, graph, server, hook
):
    tab = any_tab
    client.remember("never push to main", pin=True)
    parts = tab.page.locator("#results").get_by_role("group")
    tab.open(page="sessions")
    expect(parts).to_contain_text(["Not used", "Until you forget it", "1 pinnednever push to main"])
    hook("SessionStart", source="startup")
    tab.page.reload()
    expect(parts.first).to_contain_text("OnThey store turns and tell memories. Last used")
    chosen = switches.load()
    chosen.turn_down("recall", graph)
    chosen.save()
    assert cli_here("retention", "set", graph, "120d", "--yes", "--db", server.db).returncode == 0
    tab.page.reload()
    expect(parts).to_contain_text(["Not storing", "Turns for 120 days", "1 pinned"])
    assert tab.overflow() == 0


def test_the_hosts_hooks_are_not_shown_to_someone_with_a_key(tab, locked):
    tab.server, keys = locked
    tab.open(page="sessions")
    tab.unlock(keys["all"])
    expect(tab.page.locator(".state h3")).to_have_text(["Kept", "Rules"])
