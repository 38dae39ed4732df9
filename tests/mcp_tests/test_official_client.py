"""The official Python client, which also checks each answer against the tool's output schema."""

import asyncio
import os

import mcp
import pytest
from mcp_client import MODES, connected
from support import FRAISE


@pytest.mark.parametrize(("mode", "version"), MODES.items())
@pytest.mark.parametrize("way", ["stdio", "bridge", "http"])
def test_a_memory_is_kept_through_each_way_in(way, mode, version, server, db, tmp_path):
    graph = f"mcp/{way} {mode}"
    config = tmp_path / "fraise.toml"
    config.write_text(f'[mcp]\naddress = "{server.url}"\n')
    bridge = f"--addr={server.url}" if mode == "auto" else f"--config={config}"
    arguments = [*FRAISE[1:], "mcp", f"--graph={graph}", f"--db={db}" if way == "stdio" else bridge]
    variables = {name: value for name, value in os.environ.items() if name != "FRAISE_DB"}
    command = mcp.StdioServerParameters(command=FRAISE[0], args=arguments, env=variables)

    async def converse():
        target = f"{server.url}/mcp?graph={graph}" if way == "http" else command
        async with connected(target, mode) as client:
            assert client.version == version
            hints = {
                tool["name"]: tuple(
                    map(tool["annotations"].get, ["readOnlyHint", "destructiveHint"])
                )
                for tool in await client.tools()
            }
            assert hints == {
                "recall": (True, False),
                "remember": (False, False),
                "forget": (False, True),
            }
            await keep_a_memory(client)

    asyncio.run(converse())
    assert server.q(f"recall@'{graph}' Fridays").status == (204 if way == "stdio" else 200)


async def keep_a_memory(client):
    async def body(tool, query, **more):
        result = await client.call(tool, {"query": query, **more})
        assert not result["isError"], result["content"]
        return result["structuredContent"]

    async def refusal(tool, query):
        result = await client.call(tool, {"query": query})
        assert result["isError"]
        return result["content"][0]["text"]

    assert await body("recall", "recall choir") == {
        "results": {"count": 0, "hits": []},
        "hints": ["no hits: this graph holds nothing yet"],
    }
    assert (await body("recall", "describe"))["results"]["facts"] == 0
    mondays = "remember 'the choir meets on Mondays' topic:old meta:$m"
    old = await body("remember", mondays, parameters='{"m": {"room": 4}}')
    new = await body("remember", "remember 'the choir meets on Fridays'")
    assert [fact["id"] for fact in new["similar"]] == [old["id"]]
    [hit] = (await body("recall", "explain recall choir topic:old"))["results"]["hits"]
    assert (hit["id"], hit["meta"]) == (old["id"], {"room": 4})
    assert "Try: recall choir topic:old" in await refusal("recall", "recall choir topc:old")
    assert "unknown id" in await refusal("remember", "remember 'x' replaces:aaaaaaaaaa")
    assert "forget tool" in await refusal("recall", "forget topic:old")
    assert "kept to the graph" in await refusal("recall", "recall@0 choir")
    assert (await body("forget", "explain forget topic:old"))["results"]["total"] == 1
    assert (await body("forget", "forget topic:old"))["forgotten"] == 1
