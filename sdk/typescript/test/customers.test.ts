import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { FraiseClient, FraiseQueryError } from "fraisedb";
import { fresh, values, variable } from "./support.js";

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

test("add stores only what is new, and export gives it back", async () => {
  const memory = fresh({ graph: `it's ${randomUUID()}` });
  const image = { type: "image", source: { data: "A".repeat(2 ** 21) } };
  const chat = [
    { role: "system", content: "Be kind" },
    { role: "user", content: [{ type: "text", text: "I keep bees" }, image] },
    { role: "assistant", content: null, tool_calls: [image] },
    { role: "tool", content: image.source.data },
    { type: "function_call_output", output: image.source.data },
    { role: "assistant", parts: [image] },
    { role: "assistant", content: "Lovely \ud83d" },
  ];
  const ids = await memory.add(chat, { thread: "t", meta: { ticket: 7 } });
  ids.push(...(await memory.add([...chat, { role: "user", content: "yes" }], { thread: "t" })));
  const facts = await all(memory.export());
  assert.deepEqual(
    facts.map((fact) => [fact.id, fact.text, fact.meta]),
    [
      [ids[0], "User: I keep bees", { ticket: 7 }],
      [ids[1], "Assistant: Lovely \ufffd", { ticket: 7 }],
      [ids[2], "User: yes", undefined],
    ],
  );
  const [thread] = (await memory.describe()).threads;
  assert.deepEqual([thread?.title, thread?.last], ["I keep bees", facts[2]?.said]);
  await assert.rejects(memory.add([{ content: "Hi" }]), /index 0: a message needs a role/);
  await assert.rejects(memory.add("Hi" as never), FraiseQueryError);
});

test("an export that is refused, cut short or stalled rejects", async () => {
  const keyless = new FraiseClient(variable("TEST_KEYED_URL"));
  await assert.rejects(all(keyless.export()), /needs an API key/);
  const cut = fresh({ fetch: async () => new Response('{"fraise_export":1}\n{"text":"a"}\n') });
  await assert.rejects(all(cut.export()), /cut short/);
  const stalled = fresh({ fetch: async () => new Response(new ReadableStream()) });
  await assert.rejects(all(stalled.export({ timeoutMs: 20 })), /timed out/);
});

test("graphs goes through every page, and only * is special", async () => {
  const [memory, shop] = [fresh(), `${randomUUID()}.(`];
  const names = Array.from({ length: 1001 }, (_, n) => `${shop}/${String(n).padStart(4, "0")}`);
  await memory.rememberMany(names.map((graph) => ({ value: "a fact", graph })));
  assert.deepEqual(await all(memory.graphs({ pattern: `${shop}/*` })), names);
  assert.deepEqual(await all(memory.graphs({ pattern: shop })), []);
});

test("keys, authors, comparisons and all", async () => {
  const memory = new FraiseClient(variable("TEST_KEYED_URL"), {
    apiKey: variable("TEST_KEY"),
    graph: `a${randomUUID()}`,
  });
  await memory.remember("on Basic", { key: "plan" });
  await memory.remember("on Pro", { key: "plan" });
  await memory.remember("an old ticket", { said: "200d", ttl: "1d", meta: { priority: 3 } });
  const [plan] = await memory.recall({ key: "plan", author: "agent" });
  assert.deepEqual([plan?.value, plan?.key, plan?.author], ["on Pro", "plan", "agent"]);
  const meta = { priority: { $gte: 2 } };
  const { hits } = await memory.brief({ meta });
  assert.deepEqual([hits.length, typeof hits[0]?.expires], [1, "string"]);
  assert.deepEqual(await values(memory.recall({ all: true })), ["on Pro", "an old ticket"]);
  await assert.rejects(memory.recall({ meta: { priority: { $gte: undefined } } }), /undefined/);
  await assert.rejects(memory.forget({ all: true, until: undefined }), /until is undefined/);
  assert.equal(await memory.forget({ all: true, until: "120d" }), 1);
});

test("a brief takes whatever a person typed", async () => {
  const memory = fresh();
  await memory.rememberMany(["Ilse keeps bees", "the van is blue", "the kettle is on loan"]);
  for (const typed of ["", " ", "who is it?"]) assert.equal((await memory.brief(typed)).count, 3);
  assert.equal((await memory.brief(`bees ${"🐟 ".repeat(10 ** 6)}van`)).count, 2);
});

test("FRAISE_USER says whose `me` it is", async () => {
  const [ann, bo] = ["Zoë O'Neil", "bo"].map((name) => {
    process.env.FRAISE_USER = name;
    return fresh({ graph: "me" });
  });
  delete process.env.FRAISE_USER;
  await ann?.remember("I keep bees");
  assert.equal((await bo?.describe())?.facts, 0);
  assert.deepEqual(await all(fresh().graphs({ pattern: "me:*" })), ["me:Zo%C3%AB%20O%27Neil"]);
});
