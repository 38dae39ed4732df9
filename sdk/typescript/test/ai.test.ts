import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs, type ToolSet } from "ai";
import { memoryTools } from "fraisedb/ai";
import { fresh, scripted, values } from "./support.js";

/** What the model was told of its calls, as JSON. */
async function told(tools: ToolSet, ...calls: [string, object][]): Promise<string> {
  const model = scripted(...calls);
  await generateText({ model, tools, prompt: "go", stopWhen: stepCountIs(10) });
  return JSON.stringify(model.doGenerateCalls.at(-1)?.prompt.filter(({ role }) => role === "tool"));
}

test("a model remembers, corrects and recalls", async () => {
  const memory = fresh();
  const replaces = await memory.remember("Noor's desk is in room 2");
  const answers = await told(
    memoryTools(memory),
    ["remember_fact", { fact: "Noor's desk is in room 4", entities: ["Noor"], replaces }],
    ["recall_memory", { keywords: ["where's Noor's desk?"], since: "", top: null }],
    ["recall_memory", { keywords: [] }],
  );
  assert.equal(answers.match(/"value":"Noor's desk is in room 4","date":"\d{4}-/g)?.length, 2);
  assert.doesNotMatch(answers, /room 2|error/);
});

test("a model cannot leave its graph, and is told how to mend a call", async () => {
  const memory = fresh();
  await memory.remember("the safe's code is 1234", { graph: "private" });
  const answers = await told(
    memoryTools(memory, { graph: "public" }),
    ["recall_memory", { keywords: ["safe"], graph: "private" }],
    ["recall_memory", { keywords: ["safe"], since: "last week" }],
    ["remember_fact", { fact: "the door is green" }],
  );
  assert.doesNotMatch(answers, /1234/);
  assert.match(answers, /is not an option of this tool.*YYYY-MM-DD/);
  assert.deepEqual(await values(memory.recall("door", { graph: "public" })), ["the door is green"]);
});

test("a model may forget only when allowed", async () => {
  const memory = fresh();
  const id = await memory.remember("Ilse keeps bees");
  assert.deepEqual(Object.keys(memoryTools(memory)), ["recall_memory", "remember_fact"]);
  const answers = await told(memoryTools(memory, { allowForget: true }), ["forget_fact", { id }]);
  assert.match(answers, /"forgotten":1/);
});

test("a model pins, is briefed, and reads the other graphs that it was given", async () => {
  const memory = fresh();
  const turns = ["is the gate locked?", "yes, since six"];
  await memory.rememberMany(
    turns.map((value) => ({ value, thread: "chat" })),
    { graph: "site" },
  );
  const answers = await told(
    memoryTools(memory, { also: ["site"] }),
    ["remember_fact", { fact: "never prop the gate open", pin: true }],
    ["recall_memory", { keywords: [], brief: true }],
    ["recall_memory", { keywords: ["gate"], around: 1, brief: false }],
  );
  assert.match(answers, /"brief":"[^"]*Pinned[^"]*never prop[^"]*since six/);
  assert.match(answers, /gate open","date":"[\d-]+","pinned":true}/);
  assert.match(answers, /"readOnly":true,"after":\[{"id":"\w+","value":"yes, since six"/);
});

test("a model is shown similar facts, and settles them in one call", async () => {
  const memory = fresh();
  const olds = await memory.rememberMany([
    "the choir meets on Mondays",
    "our choir meets on Mondays",
  ]);
  const fact = "the choir meets on Fridays";
  const answers = await told(
    memoryTools(memory),
    ["remember_fact", { fact }],
    ["remember_fact", { fact, replaces: olds.join(", ") }],
    ["recall_memory", { keywords: ["Mondays"] }],
  );
  assert.match(answers, new RegExp(`"similar":.*${olds[0]}.*as replaces.*still stored`));
  assert.deepEqual(await values(memory.recall("choir")), [fact]);
});

test("a model is told of a newer fact", async () => {
  const hits = [{ id: "old", value: "Mondays", timestamp: "2026-01-01", score: 1, newer: "new" }];
  const fetch = async () => Response.json({ results: { count: 1, hits } });
  const tools = memoryTools(fresh({ fetch }));
  const answers = await told(tools, ["recall_memory", { keywords: ["choir"] }]);
  assert.match(answers, /"newer":"new".*old id as replaces/);
});
