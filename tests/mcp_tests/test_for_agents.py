"""What a coding agent needs: a project with `me`, text alone, and answers that it will not cut."""

import asyncio
import os
import re

import mcp
import msgspec
import pytest
from mcp_client import connected
from support import FRAISE

from fraise import FraiseError
from fraise._core.projects import graph_of
from fraise._engine import Access


def asker(tools):
    def ask(query, **more):
        verb = re.match(r"\w+", query)[0]
        tool = verb if verb in ("remember", "forget") else "recall"
        reply = tools.call(tool, {"query": query, **more})
        assert all(hint in reply.text for hint in reply.body.get("hints", ()))
        if "budget:" not in query:
            assert len(reply.text.encode()) <= 10_000
            assert tools.connection.text_only or len(msgspec.json.encode(reply.body)) <= 10_000
        return reply

    return ask


def test_the_official_client_gets_text_alone_from_a_project_and_over_http(db, tmp_path, server):
    arguments = [*FRAISE[1:], "mcp", "--project", "--text-only", f"--db={db}"]
    command = mcp.StdioServerParameters(
        command=FRAISE[0], args=arguments, env=dict(os.environ), cwd=tmp_path
    )

    async def converse(target, refusal):
        async with connected(target) as client:
            for tool in await client.tools():
                assert tool["_meta"] == {"anthropic/alwaysLoad": True}
                assert not tool["outputSchema"]
            await client.call("remember", {"query": "remember 'Ilse keeps bees'"})
            for query, text in {"brief": "keeps bees", "recall@0 bees": refusal}.items():
                result = await client.call("recall", {"query": query})
                assert text in result["content"][0]["text"]
                assert not result["structuredContent"]

    asyncio.run(converse(command, f"@{graph_of(tmp_path)} and to @me"))
    asyncio.run(converse(f"{server.url}/mcp?graph=plain&text-only=true", "@plain;"))


def test_the_variable_gives_a_default_and_closes_no_graph(start_mcp):
    agent = start_mcp(env={"FRAISE_GRAPH": "farm"})
    agent.call("remember 'Ilse keeps bees'")
    assert "bees" in agent.text("recall@farm bees")
    assert "nothing yet" in agent.text("recall@0 bees")


def test_a_project_reads_me_and_changes_it_only_when_asked(open_tools):
    ask, other = (asker(open_tools(name, has_me=True)) for name in ("acme/site", "acme/shop"))
    ask("remember 'the site is indented with spaces' topic:style")
    mine = ask("remember@me 'prefers code indented with tabs' pin:true").body["id"]
    for query in ("brief", "brief indented", "recall indented", "recall indented also:me"):
        text = ask(query).text
        assert (text.count("indented"), text.count("@me"), text.count("acme")) == (2, 1, 0)
        assert other(query).text.count("indented") == 1
    assert "spaces" not in ask("recall@me indented").text
    assert "tabs" in ask(f"recall id:{mine}").text
    assert ask("recall indented topic:styel").text.count("Try: recall indented topic:style") == 1
    assert "also:" not in ask("recall indented topic:styel").text
    assert ask("describe").text.endswith("1 more in @me, which every project shares: describe@me")
    for query in ("recall@acme/shop x", "brief also:0", "remember@0 'x'"):
        with pytest.raises(FraiseError, match="kept to the graph @acme/site and to @me"):
            ask(query)
    with pytest.raises(FraiseError, match=f"Try: remember@me 'x' replaces:{mine}"):
        ask(f"remember 'x' replaces:{mine}")
    missed = ask(f"forget id:{mine}").body
    assert missed["forgotten"] == 0
    assert ask(missed["hints"][0].partition(": ")[2]).text == "forgot 1 fact"
    ask("remember@me 'the choir meets on Mondays' said:2026-01-01")
    assert "remember@me 'the choir" in ask("remember@me 'the choir meets on Fridays'").text
    assert "settle them: remember@me " in ask("recall 'when does the choir meet?'").text


def test_a_key_that_does_not_open_me_still_reads_its_project(open_tools):
    tools = open_tools("site", has_me=True)
    asker(tools)("remember@me 'wasps and bees'")
    ask = asker(tools._replace(transport=tools.transport.for_caller(Access(("site",)))))
    ask("remember 'Ilse keeps bees'")
    assert all("Ilse" in ask(query).text for query in ("recall bees", "brief"))
    assert all("@me" not in ask(query).text for query in ("recall bees", "brief", "describe"))


def test_each_version_of_a_long_fact_can_be_read_whole(open_tools):
    ask, replaces = asker(open_tools()), ""
    texts = {"old " * 4000 + "end", "new " * 9000 + "end"}
    for text in sorted(texts, key=len):
        id = ask(f"remember '{text}' {replaces}").body["id"]
        replaces = f"replaces:{id}"
    ways = ask(f"recall id:{id}").body["hints"][0].partition(": ")[2].split("  or  ")
    assert {ask(way).body["results"]["hits"][0]["value"] for way in ways} == texts


@pytest.mark.parametrize("text_only", [False, True])
def test_following_the_hints_reads_every_fact_of_a_listing_once_and_whole(open_tools, text_only):
    ask = asker(open_tools("site", has_me=True, text_only=text_only))
    texts = [f"{n} " + "gravel path " * (20_000 if n % 13 == 0 else 60) + "end" for n in range(40)]
    texts += ["砂利" * 9000, "\x01" * 9000 + "x", "😀" * 9000]
    for n, text in enumerate(texts):
        ask(f"remember{'@me' * (n % 3 == 0)} '{text}' topic:garden")
    queries, seen, whole = ["recall topic:garden top:100"], [], set()
    while queries:
        body = ask(query := queries.pop()).body
        whole.update(hit["value"] for hit in body["results"]["hits"])
        if "budget:" not in query:
            seen += [hit["id"] for hit in body["results"]["hits"]]
            for hint in body.get("hints", ()):
                if hint.startswith(("cut to fit", "there is more")):
                    queries += re.split("  (?:or|and)  ", hint.partition(": ")[2])
    assert len(seen) == len(set(seen)) == len(texts)
    assert whole >= set(texts)
    assert len(ask("recall topic:garden top:100 budget:1000000").body["results"]["hits"]) == 43
    for query in ("recall gravel top:50", "explain recall gravel", "explain forget topic:garden"):
        assert ask(query).body["results"]["hits"]
    for query in ("brief", "brief gravel", "brief gravel budget:2000"):
        assert len(str(ask(query).body)) < 20_000


def test_labels_turns_and_warnings_are_bounded_too(open_tools):
    ask = asker(open_tools())
    labels = " ".join(f"topic:{'t' * 100}{n}" for n in range(300))
    ask(f"remember 'bees' {labels} meta:$m", parameters={"m": {"notes": "x" * 50_000}})
    assert "cut to fit" in ask("explain recall bees").text
    assert "more labels" in ask("describe top:300").text
    ids = [ask(f"remember 'turn {n} {'so on ' * 300}' thread:talk").body["id"] for n in range(41)]
    around = ask(f"recall id:{ids[20]} around:20")
    assert all(id in around.text for id in ids[19:22])
    assert "left out" in around.text
    assert "bees" in ask("recall bees" + " the" * 500).text
    for n in range(60):
        ask(f"remember@hindi '{n} {'मधुमक्खी' * 14}' pin:true")
    assert ask("brief@hindi").body["results"]["count"] > 10
