"""Each example as a user runs it, with a scripted vendor on loopback in place of the real one."""

import json
import os
import re
import runpy
import subprocess
import sys
import tomllib

import pytest
from scripted import Answer, Scripted, claude_message
from support import ROOT

from fraise.constants import DEFAULT_SERVER_NAME, RECALL_TOOL, REMEMBER_TOOL

FACT = "My parrot is called Mango."
CALLS = [(REMEMBER_TOOL, {"fact": FACT}), (RECALL_TOOL, {"keywords": ["parrot"]})]


@pytest.fixture
def run(monkeypatch, capsys, db):
    def run(example, message):
        monkeypatch.setenv("FRAISE_DB", db)
        monkeypatch.setattr(sys, "argv", ["agent.py", message])
        runpy.run_path(str(ROOT / "examples" / example / "agent.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def openai_model(seen):
    """It makes the calls, and then repeats what the last one gave."""
    results = [item for item in seen.body["input"] if item.get("type") == "function_call_output"]
    if len(results) == len(CALLS):
        text = {"type": "output_text", "text": results[-1]["output"], "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        name, arguments = CALLS[len(results)]
        item = {"type": "function_call", "call_id": name, "name": name}
        item["arguments"] = json.dumps(arguments)
    done = {"id": f"r{len(results)}", "status": "completed"}
    return done | {"object": "response", "created_at": 1, "model": "m", "output": [done | item]}


def claude_model(seen):
    """The same, streamed as Claude Code asks for it."""
    if not (seen.body or {}).get("tools"):
        return Answer({}, 404)
    said = [turn["content"] for turn in seen.body["messages"] if isinstance(turn["content"], list)]
    results = [block for blocks in said for block in blocks if block["type"] == "tool_result"]
    if len(results) == len(CALLS):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": json.dumps(results[-1]["content"])}
    else:
        name, arguments = CALLS[len(results)]
        called = f"mcp__{DEFAULT_SERVER_NAME}__{name}"
        block, stop = {"type": "tool_use", "id": name, "name": called, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    events = {
        "message_start": {"message": claude_message(stop_reason=None) | {"id": f"m{len(results)}"}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}},
        "message_stop": {},
    }
    stream = "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n"
        for kind, event in events.items()
    )
    return Answer(stream.encode(), headers=(("Content-Type", "text/event-stream"),))


@pytest.mark.parametrize("example", ["openai_agents", "pydantic_agent"])
def test_an_openai_example_remembers_and_recalls(run, monkeypatch, memory, example):
    with Scripted(openai_model) as vendor:
        monkeypatch.setenv("OPENAI_BASE_URL", vendor.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        printed = run(example, FACT)
    assert memory.recall("parrot", graph="assistant")[0].id in printed


def test_the_claude_example_remembers_and_recalls(memory, db, tmp_path):
    with Scripted(claude_model) as vendor:
        # Nothing of the user's reaches Claude Code, and nothing of its own leaves this machine.
        environment = {
            "PATH": os.defpath,
            "HOME": str(tmp_path),
            "TMPDIR": str(tmp_path),
            "FRAISE_DB": db,
            "FRAISE_EMBEDDER": "none",
            "ANTHROPIC_API_KEY": "none",
            "ANTHROPIC_BASE_URL": vendor.url,
            "HTTPS_PROXY": vendor.url,
            "NO_PROXY": "127.0.0.1",
        }
        command = [sys.executable, ROOT / "examples/claude_agents/agent.py", FACT]
        printed = subprocess.check_output(
            command, env=environment, cwd=tmp_path, text=True, timeout=120
        )
    assert memory.recall("parrot", graph="assistant")[0].id in printed


def test_the_langgraph_example_remembers_from_run_to_run(run):
    assert run("langgraph_store", FACT) == "Noted.\n"
    assert run("langgraph_store", "What is my parrot called?") == FACT + "\n"


@pytest.mark.parametrize("example", ["claude_agents", "openai_agents"])
def test_a_dockerfile_names_files_and_an_extra_that_exist(example):
    text = (ROOT / "examples" / example / "Dockerfile").read_text()
    copied = " ".join(re.findall(r"^COPY (.+) \S+$", text, re.MULTILINE)).split()
    assert f"examples/{example}/agent.py" in copied
    assert all((ROOT / path).exists() for path in copied)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert re.search(r"'/build\[(.+)\]'", text)[1] in project["optional-dependencies"]
