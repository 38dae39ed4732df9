/** The real server, behind a proxy on loopback that misbehaves on cue. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { FraiseClient } from "fraisedb";
import { variable } from "./support.js";

type Fault = (response: ServerResponse, forward: () => Promise<Response>) => unknown;

const status =
  (code: number, retryAfter = "0"): Fault =>
  (response) =>
    response.writeHead(code, { "Retry-After": retryAfter }).end('{"error":"not now"}');
const loseTheAnswer: Fault = async (response, forward) => {
  await forward();
  response.destroy();
};
const hang: Fault = () => {};

/** Each request meets the next fault, and once they run out is passed on. */
async function behind(t: TestContext, ...faults: Fault[]) {
  const seen = { requests: 0 };
  const proxy = createServer(async (request, response) => {
    const init = { method: request.method, body: (await text(request)) || null };
    const forward = () => fetch(variable("TEST_URL") + request.url, init);
    const fault = faults[seen.requests++];
    if (fault) return fault(response, forward);
    const reply = await forward();
    return response.writeHead(reply.status).end(await reply.text());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.after(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { memory: new FraiseClient(url, { graph: t.name }), seen, proxy };
}

test("a write is sent again after 429, which promises that nothing ran", async (t) => {
  const { memory, seen } = await behind(t, status(429), status(429, new Date(0).toUTCString()));
  await memory.remember("ok", { thread: "chat" });
  assert.equal(seen.requests, 3);
  assert.equal((await memory.describe()).facts, 1);
});

test("it gives up after four tries", async (t) => {
  const { memory, seen } = await behind(t, ...Array(5).fill(status(429)));
  await assert.rejects(memory.remember("ok"), { statusCode: 429, message: "not now" });
  assert.equal(seen.requests, 4);
});

test("a Retry-After beyond the timeout is not cut short, nor waited for", async (t) => {
  const { memory, seen } = await behind(t, status(429, "3600"));
  await assert.rejects(memory.recall("ok"), { statusCode: 429 });
  assert.equal(seen.requests, 1);
});

test("after 503 a read is sent again, and a write is not", async (t) => {
  const { memory, seen } = await behind(t, status(503), status(503));
  await assert.rejects(memory.query("remember 'ok'"), { statusCode: 503 });
  assert.equal((await memory.recall("ok")).empty, true);
  assert.equal(seen.requests, 3);
});

test("a brief is sent again, as a read", async (t) => {
  const { memory, seen } = await behind(t, status(503));
  assert.equal((await memory.brief()).count, 0);
  assert.equal(seen.requests, 2);
});

test("a turn whose answer is lost is stored once", async (t) => {
  const { memory, seen } = await behind(t, loseTheAnswer, loseTheAnswer);
  await assert.rejects(memory.remember("ok", { thread: "chat" }), /may or may not have been/);
  assert.equal((await memory.describe()).facts, 1);
  assert.equal(seen.requests, 3);
});

test("a timeout covers the body, and a signal ends a call", async (t) => {
  const stop = new AbortController();
  const stall: Fault = (response) => response.writeHead(200).write("{");
  const { memory } = await behind(t, () => stop.abort(), stall, hang);
  await assert.rejects(memory.recall("ok", { signal: stop.signal }), { name: "AbortError" });
  await assert.rejects(memory.recall("ok", { timeoutMs: 200 }), /timed out after 200 ms$/);
  await assert.rejects(memory.remember("ok", { timeoutMs: 50 }), /timed out.*may or may not/);
});

test("what is not a Fraise server is named as such", async (t) => {
  const page: Fault = (response) => response.end("<html>");
  const moved: Fault = (response) => response.writeHead(307, { Location: "/api/v1/q" }).end();
  const { memory } = await behind(t, page, moved, page);
  await assert.rejects(memory.remember("ok"), /is not a Fraise server/);
  await assert.rejects(memory.remember("ok"), { statusCode: 307 });
  await assert.rejects(memory.checkCompatibility({ strict: true }), /does not give its version/);
  assert.throws(() => new FraiseClient("memory.db://"), /looks like http:/);
});

test("a server that has stopped", async (t) => {
  const { memory, proxy } = await behind(t);
  await once(proxy.close(), "close");
  await assert.rejects(memory.remember("ok"), { name: "FraiseError", message: /fraise serve/ });
  assert.equal(await memory.health(), false);
});
