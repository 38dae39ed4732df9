/** The official TypeScript MCP client, which also checks each answer against its output schema. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { variable } from "./support.js";

const transports = {
  stdio: () =>
    new StdioClientTransport({
      command: variable("TEST_PYTHON"),
      args: ["-m", "fraise", "mcp", "--db=:memory:", "--embedder=none"],
      env: process.env as Record<string, string>,
    }),
  http: () =>
    new StreamableHTTPClientTransport(new URL(`${variable("TEST_KEYED_URL")}/mcp?graph=agent`), {
      requestInit: { headers: { Authorization: `Bearer ${variable("TEST_KEY")}` } },
    }),
};

for (const [way, transport] of Object.entries(transports)) {
  for (const [mode, version] of [
    ["legacy", "2025-11-25"],
    ["auto", "2026-07-28"],
  ] as const) {
    test(`${way}, protocol ${version}`, async (t) => {
      const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
      t.after(() => client.close());
      await client.connect(transport());
      assert.equal(client.getNegotiatedProtocolVersion(), version);
      const names = (await client.listTools()).tools.map((tool) => tool.name);
      assert.deepEqual(names, ["recall", "remember", "forget"]);
      const call = async (name: string, query: string) =>
        JSON.stringify(await client.callTool({ name, arguments: { query } }));

      assert.match(await call("recall", "describe"), /"facts":0/);
      await call("remember", "remember 'the choir meets on Mondays' topic:choir");
      assert.match(
        await call("remember", "remember 'the choir meets on Fridays' topic:choir"),
        /"similar":\[\{.*Mondays/,
      );
      assert.match(await call("recall", "explain recall Fridays"), /"count":1.*contributions/);
      assert.match(await call("recall", "forget topic:choir"), /"isError":true/);
      assert.match(await call("forget", "explain forget topic:choir"), /"total":2/);
      assert.match(await call("forget", "forget topic:choir"), /"forgotten":2/);
    });
  }
}
