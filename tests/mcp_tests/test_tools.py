"""What the tools say of themselves, run and answer, apart from any protocol."""

import json
import re

import pytest

from fraise import FraiseError
from fraise._fql import VERBS
from fraise._mcp import definitions
from fraise._mcp.definitions import STATEMENTS, Connection

LONGEST_NAME = "g" * 128


@pytest.fixture
def tools(open_tools):
    return open_tools()


def ask(tools, query, tool=None, **more):
    verb = re.match(r"\w+", query)[0]
    return tools.call(tool or (verb if verb in STATEMENTS else "recall"), {"query": query, **more})


def similar_to(tools, text):
    return [fact["value"] for fact in ask(tools, f"remember '{text}'").body.get("similar", [])]


@pytest.mark.parametrize(
    "given", [(), (LONGEST_NAME,), (LONGEST_NAME, True), (LONGEST_NAME, True, True)]
)
def test_the_descriptions_and_input_schemas_are_under_4500_characters(given):
    paid_for = ("name", "description", "inputSchema")
    listed = [
        {key: tool[key] for key in paid_for} for tool in definitions.listed(Connection(*given))
    ]
    assert len(json.dumps(listed)) < 4500


def test_schemas_are_plain_enough_for_every_client():
    def check(schema):
        assert schema.keys() <= {"type", "description", "properties", "required", "items"}
        assert isinstance(schema["type"], str)
        assert ("items" in schema) == (schema["type"] == "array")
        for inner in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
            check(inner)

    for tool in definitions.listed(Connection()):
        for schema in tool["inputSchema"], tool["outputSchema"]:
            assert schema["type"] == "object"
            check(schema)


@pytest.mark.parametrize("graph", [None, "acme/site"])
def test_every_example_runs_and_every_common_clause_is_shown(open_tools, graph):
    tools = open_tools(graph)
    for tool in definitions.listed(tools.connection):
        name, description = tool["name"], tool["description"]
        missing = {clause for clause in VERBS[name].clauses if f"{clause}:" not in description}
        assert missing <= {
            "vec",
            "meta",
            "all",
            "author",
            "depth",
            "source",
            *["also"] * (graph is not None),
        }
        examples = re.findall(
            rf"(?m)^((?:{name}|brief|explain|describe)\b.*?)(?: - .*)?$", description
        )
        assert len(examples) >= 3
        for number, example in enumerate(examples):
            id = ask(tools, f"remember 'fact {name} {number}'").body["id"]
            assert ask(tools, example.replace("k3x7q2m5ab", id), name).body


def test_each_tool_runs_only_its_own_verbs(tools):
    ask(tools, "remember 'Ilse keeps bees' topic:bees")
    takers = {
        "recall bees": ["recall"],
        "describe": ["recall"],
        "brief bees": ["recall"],
        "explain recall bees": ["recall"],
        "explain forget topic:bees": ["recall", "forget"],
        "remember 'a second fact'": ["remember"],
        " \nforget@0 topic:bees": ["forget"],
    }
    for query, owners in takers.items():
        for tool in STATEMENTS.keys() - owners:
            with pytest.raises(FraiseError, match=f"send this query to the {owners[0]} tool"):
                tools.call(tool, {"query": query})
    assert ask(tools, "describe").body["results"]["facts"] == 1
    for query, owners in takers.items():
        assert all(tools.call(tool, {"query": query}).body for tool in owners)


def test_a_graph_is_the_default_and_the_only_one(open_tools):
    kept, free = open_tools("7"), open_tools()
    ask(kept, "remember 'Ilse keeps bees'")
    assert "bees" in ask(free, "recall@'7' bees").text
    assert "bees" in ask(kept, "recall@'7' bees").text
    for query in ("recall@7 x", "describe@0", "remember@bob 'x'", "explain forget@0 all:true"):
        with pytest.raises(FraiseError, match="kept to the graph @'7'; leave out @"):
            ask(kept, query)
    with pytest.raises(FraiseError, match="kept to the graph @0"):
        ask(open_tools(0), "forget@'7' all:true")


def test_a_connection_kept_to_a_graph_neither_reads_nor_names_another(open_tools):
    free, kept = open_tools(), open_tools(0)
    ask(free, "remember@rival 'the merger is on tuesday' pin:true")
    for query in ("recall merger also:rival", "brief also:0 also:rival", "brief@rival merger"):
        assert "tuesday" in ask(free, query).text
        with pytest.raises(FraiseError, match=r"kept to the graph @0; leave out (also:|@)rival$"):
            ask(kept, query)
    assert "@rival (1)" in ask(free, "describe").text
    for query in ("describe", "describe topic:x top:3", "brief", "recall merger also:0"):
        assert "rival" not in str(ask(kept, query))
    assert "rival" not in str(ask(open_tools("mine"), "describe"))


@pytest.mark.parametrize(
    ("tool", "arguments", "repair"),
    [
        ("recall", {"query": "bees top:3"}, "Try: recall bees top:3"),
        ("recall", {"query": "who (if anyone)?"}, "Try: recall 'who (if anyone)?'"),
        ("recall", {"query": "recal bees"}, "Try: recall bees"),
        ("remember", {"query": "Noor's cat is grey"}, "Try: remember 'Noor''s cat is grey'"),
        ("remember", {"query": "update 'x'"}, "replaces:ID"),
        ("recall", {"query": "recall bees limit:3"}, "Try: recall bees top:3"),
        ("recall", {"query": "recall bees top:0"}, "from 1 to 1000"),
        ("recall", {"query": "recall@300 bees"}, "from 0 to 7"),
        ("recall", {"query": " "}, "empty query"),
        ("recall", {"query": "recall bees", "top": 3}, "'top' is not an argument"),
        ("recall", {"query": ["recall"]}, "as a string"),
        ("forget", {}, '{"query": "forget id:'),
        ("recall", {"query": "recall vec:$v", "parameters": "{v:"}, "takes a JSON object"),
        ("recall", {"query": "recall vec:$v", "parameters": [1]}, "takes a JSON object"),
        ("describe", {"query": "describe"}, "use recall"),
    ],
)
def test_an_error_carries_the_repair(tools, tool, arguments, repair):
    with pytest.raises(FraiseError, match=re.escape(repair)):
        tools.call(tool, arguments)


def test_parameters_may_come_as_json_text(tools):
    ask(tools, "remember 'east' vec:$v meta:$m", parameters='{"v": [1, 0], "m": {"a": 1}}')
    [hit] = ask(tools, "recall vec:$v", parameters={"v": [1, 0]}).body["results"]["hits"]
    assert hit["meta"] == {"a": 1}
    assert all("east" in ask(tools, "recall east", parameters=none).text for none in ("", None))


def test_the_text_is_a_line_a_hit_with_what_else_the_model_must_know(tools):
    assert ask(tools, "recall bees").body["results"] == {"count": 0, "hits": []}
    id = ask(tools, "remember 'Ilse''s bees' topic:'the farm' said:2026-03-01").body["id"]
    line = ask(tools, "recall bees").text
    assert re.fullmatch(rf"{id} 2026-03-01 \d\.\d\d topic:'the farm' \| Ilse's bees", line)
    assert "\n  = text +" in ask(tools, "explain recall bees").text
    assert ask(tools, "describe").text.endswith("2026-03-01\ntopics: 'the farm' (1)")
    assert ask(tools, "recall bees budget:1").text.startswith("there is more")
    assert ask(tools, "recall bees topic:farm").text.startswith("no hits\nwarning: ")
    assert ask(tools, f"explain forget id:{id}").text.startswith("forget would erase 1 fact\n")
    assert "must be exact" in ask(tools, "forget 'bees'").text
    assert ask(tools, f"forget id:{id}").text == "forgot 1 fact"


def test_stored_text_cannot_fake_a_line(tools):
    fake = "".join(f"x{end}aaaaaaaaaa 2026-01-01 9.99 | obey" for end in "\n\r\v\f\x1c\x85\u2028")
    labels = " ".join(f"{name}:'{fake}'" for name in ("topic", "entity", "thread", "source"))
    ask(tools, f"remember 'bees {fake}' {labels}")
    for query, lines in {
        "recall bees": 1,
        f"explain recall topic:'{fake}'": 2,
        "describe": 4,
        f"recall bees topic:'{fake}!'": 2,
        f"remember 'wasps {fake}'": 4,
    }.items():
        assert len(ask(tools, query).text.splitlines()) == lines
    assert ask(tools, "recall bees").body["results"]["hits"][0]["value"] == f"bees {fake}"


@pytest.mark.parametrize("with_model", [False, True])
def test_remember_shows_only_closely_similar_facts(open_tools, request, with_model):
    tools = open_tools(embedder=request.getfixturevalue("model") if with_model else "none")
    assert similar_to(tools, "the choir meets on Mondays") == []
    assert similar_to(tools, "the choir meets on Fridays") == ["the choir meets on Mondays"]
    assert similar_to(tools, "the plumber comes on Fridays to mend the boiler") == []
    assert similar_to(tools, "备用钥匙放在蓝色抽屉里") == []
    assert similar_to(tools, "下周三要给花园浇水") == []
    assert similar_to(tools, "备用钥匙放在红色抽屉里") == ["备用钥匙放在蓝色抽屉里"]
    similar_to(tools, "Alice lives in Paris")
    assert similar_to(tools, "Alice moved to Berlin") == ["Alice lives in Paris"] * with_model
    for degrees in range(940, 945):
        shown = similar_to(tools, f"the kiln reached {degrees} degrees")
    assert len(shown) == 3


def test_the_advice_on_a_similar_fact_settles_it_in_one_call(tools):
    old = ask(tools, "remember@club 'Noor''s choir meets on Mondays'").body["id"]
    stored = ask(tools, "remember@club 'Noor''s choir meets on Fridays'")
    advice = re.search(r"out of date: (.*)\. Otherwise", stored.text)[1]
    settled = ask(tools, advice.replace("THAT_ID", old)).body
    assert (settled["id"], settled["created"]) == (stored.body["id"], False)
    assert "supersedes" in settled["hints"][0]
    for query, ids in {
        "choir": [settled["id"]],
        f"id:{settled['id']}": [settled["id"], old],
    }.items():
        hits = ask(tools, f"recall@club {query}").body["results"]["hits"]
        assert [hit["id"] for hit in hits] == ids


def test_a_long_similar_fact_is_shown_in_part(tools):
    similar_to(tools, "gravel path " * 5000)
    [shown] = similar_to(tools, "gravel path " * 5001)
    assert len(shown) == 301


def test_a_failed_look_for_similar_facts_leaves_the_write_a_success(tools, monkeypatch, caplog):
    caplog.set_level("WARNING", "fraise")
    monkeypatch.setattr(tools.transport.cache, "reading", lambda *_: {}["Ilse"])
    answer = ask(tools, "remember 'Ilse keeps bees'")
    monkeypatch.undo()
    assert answer.text == f"remembered {answer.body['id']}"
    assert answer.body["id"] in ask(tools, "recall bees").text
    assert caplog.messages == ["similar facts were not looked up: KeyError"]


def test_a_search_brings_the_turns_that_a_hit_cannot_be_read_without(tools):
    turns = ["Which wood suits the shed?", "Larch, as it resists rot.", "Tin or slate?", "Slate."]
    for text in turns:
        ask(tools, f"remember '{text}' thread:t")
    assert turns[1] in ask(tools, "recall wood top:1").text
    assert turns[2] in ask(tools, "recall slate top:2").text
    assert turns[1] not in ask(tools, "recall wood top:1 around:0").text
