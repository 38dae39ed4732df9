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
