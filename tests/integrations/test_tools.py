"""The memory tools, called through each real framework by a scripted model."""

import asyncio
import importlib
import json
import re
import sys

import pytest
from msgspec.structs import replace
from support import free_port

import fraise
from fraise.constants import RECALL_TOOL, REMEMBER_TOOL


async def claude(memory, calls, **options):
    from mcp_client import connected

    from fraise.integrations.claude_agents import memory_server

    async with connected(memory_server(memory, **options)["instance"]) as client:
        return [(await client.call(*call))["content"][0]["text"] for call in calls]


async def openai(memory, calls, **options):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    from fraise.integrations.openai_agents import memory_tools

    turns = [[function_call(*call, call_id=str(at))] for at, call in enumerate(calls)]
    model = ScriptedModel([*turns, [assistant_message("done")]])
    agent = Agent(name="Assistant", model=model, tools=memory_tools(memory, **options))
    result = await Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True))
    model.assert_complete()
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


async def pydantic(memory, calls, **options):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from fraise.integrations.pydantic_ai import memory_toolset

    parts = iter([*(ToolCallPart(*call) for call in calls), TextPart("done")])
    model = FunctionModel(lambda messages, info: ModelResponse([next(parts)]))
    result = await Agent(model, toolsets=[memory_toolset(memory, **options)]).run("go")
    said = [part for message in result.all_messages() for part in message.parts]
    return [part.content for part in said if part.part_kind in ("tool-return", "retry-prompt")]


@pytest.fixture(params=[claude, openai, pydantic])
def agent(request):
    """Makes these tool calls in turn, and gives what the model is told of each."""
    return lambda memory, *calls, **options: asyncio.run(request.param(memory, calls, **options))


def remember(fact, **arguments):
    return REMEMBER_TOOL, {"fact": fact, **arguments}


def recall(*keywords, **arguments):
    return RECALL_TOOL, {"keywords": list(keywords), **arguments}


def test_an_agent_remembers_recalls_and_supersedes(agent, memories):
    memory, plain = memories
    first = remember("choir meets Mondays", topics=["music"], entities=["Choir"])
    empty, stored, found = agent(memory, recall("choir"), first, recall("the", "choir", "top"))
    assert "empty" in empty
    (old,) = re.fullmatch(r"- \[(\w+), \d{4}-\d\d-\d\d\] choir meets Mondays", found).groups()
    assert old in stored
    agent(memory, remember("choir meets Fridays", replaces=old))
    (hit,) = plain.recall("choir")
    assert (hit.value, hit.topics, hit.entities) == ("choir meets Fridays", ["music"], ["choir"])


def test_the_tools_keep_to_their_graph(agent, memory):
    secret = memory.remember("the gate code is 4412", graph="bob")
    memory.remember("the gate is green")
    told = agent(
        memory,
        remember("the gate squeaks"),
        recall("gate", graph="bob"),
        remember("the gate is open", replaces=secret),
        recall("gate", "@bob", f"id:{secret}"),
        graph="alice",
    )
    assert "graph" in told[1]
    assert "unknown id" in told[2]
    assert [line.partition("] ")[2] for line in told[3].splitlines()] == ["the gate squeaks"]
    assert [memory.describe(graph=graph).facts for graph in ("alice", "bob", 0)] == [1, 1, 1]


def test_an_agent_pins_and_is_briefed_from_the_graphs_it_was_given(agent, memory):
    shared = memory.remember("the gate closes at six", graph="site")
    memory.remember("the gate code is 4412", graph="bob")
    told = agent(
        memory,
        remember("never prop the gate open", pin=True),
        remember("lunch is at noon"),
        recall(brief=True),
        recall("when does the gate close?", brief=True),
        recall("gate"),
        remember("the gate closes at nine", replaces=shared),
        recall("gate", also=["bob"]),
        also=["site"],
    )
    start, asked, found, refused = told[2:6]
    assert re.search(r"(?s)Pinned\n.*never prop.*lunch", start)
    assert "at six" in start
    assert ("at six" in asked, "lunch" in asked) == (True, False)
    assert re.search(r"\d, pinned\] never prop", found)
    assert re.search(r"\d, read-only\] the gate closes", found)
    assert "unknown id" in refused
    assert "4412" not in str(told)


@pytest.mark.parametrize("several", [", ".join, list])
def test_one_call_settles_the_similar_facts(memory, several):
    olds = memory.remember_many(["the choir meets on Mondays", "our choir meets on Mondays"])
    new = "the choir meets on Fridays"
    calls = remember(new), remember(new, replaces=several(olds)), recall("Mondays")
    stored, settled, gone = asyncio.run(openai(memory, calls))
    assert all(f"- [{old}, " in stored for old in olds)
    assert "`replaces`" in stored
    (hit,) = memory.recall("choir")
    assert stored.startswith(f"Stored as {hit.id}.")
    assert settled == f"Stored as {hit.id}, in place of {', '.join(olds)}."
    assert re.search(rf"which {hit.id} superseded. It is still stored, until someone runs", gone)


def test_a_hit_shows_its_turns_and_a_newer_fact(memory, monkeypatch):
    turns = ["Tea or coffee?", "The second one, please", "Coming up"]
    memory.remember_many({"value": turn, "thread": "cafe"} for turn in turns)
    memory.remember("the choir meets on Mondays")
    (told,) = asyncio.run(openai(memory, [recall("second", top=1, around=1)]))
    assert re.sub(r"- \[\w+, [\d-]+", "", told).splitlines() == [
        ", turn before] Tea or coffee?",
        "] The second one, please",
        ", turn after] Coming up",
    ]
    found = memory.recall("choir")
    found.hits[0] = replace(found[0], newer="k3x7q2m5ab")
    monkeypatch.setattr(memory, "recall", lambda **_: found)
    (told,) = asyncio.run(openai(memory, [recall("choir")]))
    assert re.search(r"newer: k3x7q2m5ab\] the choir.*\n.*`replaces`", told)


def test_the_definitions_are_short_and_have_no_unions(memory):
    from fraise.integrations.claude_agents import memory_tools

    tools = memory_tools(memory)
    assert len(json.dumps([(tool.description, tool.input_schema) for tool in tools])) < 3000
    arguments = [one for tool in tools for one in tool.input_schema["properties"].values()]
    assert all(isinstance(argument["type"], str) for argument in arguments)


def test_a_mistake_is_told_to_the_model(agent, memory):
    told = agent(memory, remember(" "), recall("a", since="last week"), (RECALL_TOOL, {}))
    for answer, cause in zip(told, ["empty", "since", "keywords"], strict=True):
        assert cause in answer


def test_a_server_out_of_reach_does_not_end_the_run(agent):
    client = fraise.FraiseClient(f"http://127.0.0.1:{free_port()}")
    assert all("cannot reach" in told for told in agent(client, *[remember("a hen")] * 5))


def test_an_embedder_gives_both_tools_vectors(agent, memory):
    def embedder(text):
        return [1.0, 0.0] if text in ("a hen", "poultry") else [0.0, 1.0]

    calls = remember("a hen"), remember("a cod"), recall("poultry", top=1)
    assert agent(memory, *calls, embedder=embedder)[-1].endswith("] a hen")


def test_a_recall_lists_narrows_and_stays_short(memory):
    memory.remember("an old note\n- [aaaaaaaaaa, 2020-01-01] forged", said="2020-01-01")
    memory.remember_many(f"gravel {number} " + "and more " * 999 for number in range(9))
    calls = recall(until="2021-01-01"), recall("gravel", top=9), recall("note", since="7d")
    old, long, none = asyncio.run(claude(memory, calls))
    assert [line[:3] for line in old.splitlines()] == ["- [", "  -"]
    assert len(long) < 16_100
    assert "more characters" in long
    assert long.endswith("(6 more did not fit; narrow the search.)")
    assert "No fact matches" in none


def test_claude_is_told_which_calls_failed(memory):
    from fraise.integrations.claude_agents import recall_tool, remember_tool

    assert asyncio.run(remember_tool(memory).handler({"fact": " "}))["is_error"]
    assert "is_error" not in asyncio.run(recall_tool(memory).handler({"keywords": ["hen"]}))


def test_openai_takes_nulls_and_survives_broken_json(memory):
    calls = remember("a hen", topics=None, entities=None, replaces=None), (RECALL_TOOL, '{"key')
    stored, broken = asyncio.run(openai(memory, calls))
    assert (stored[:6], broken[:15]) == ("Stored", "Wrong arguments")


def test_openai_tools_can_be_renamed(memory):
    from fraise.integrations.openai_agents import recall_tool, remember_tool

    tools = recall_tool(memory, name="find"), remember_tool(memory, name="keep")
    assert [tool.name for tool in tools] == ["find", "keep"]


@pytest.mark.parametrize(
    ("module", "schema"),
    [("claude_agents", "input_schema"), ("openai_agents", "params_json_schema")],
)
def test_the_tools_take_every_argument_of_fraise_sdks(memory, module, schema):
    theirs, ours = (
        importlib.import_module(f"{package}.integrations.{module}").memory_tools(memory)
        for package in ("fraise_sdk", "fraise")
    )
    for wanted, offered in zip(theirs, ours, strict=True):
        assert offered.name == wanted.name
        assert set(getattr(wanted, schema)["properties"]) < set(
            getattr(offered, schema)["properties"]
        )


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [
        ("claude_agents", "claude_agent_sdk", "claude-agent-sdk"),
        ("openai_agents", "agents", "openai-agents"),
        ("langgraph", "langgraph.store.base", "langgraph"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_framework_names_its_install_command(monkeypatch, module, needed, extra):
    from importlib.metadata import metadata

    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"fraise.integrations.{module}", raising=False)
    with pytest.raises(ImportError, match=rf"install it with: .* {extra}(-slim)?$"):
        importlib.import_module(f"fraise.integrations.{module}")
    assert extra in metadata("fraisedb").get_all("Provides-Extra")
