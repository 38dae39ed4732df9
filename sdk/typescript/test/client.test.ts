import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { FraiseAPIError, FraiseClient, FraiseQueryError, quote } from "fraisedb";
import { fresh, values, variable } from "./support.js";

test("a fact comes back with every clause of remember", async () => {
  const memory = fresh();
  assert.equal((await memory.recall("parrot")).empty, true);
  const labels = { topics: ["color"], entities: ["polly"], thread: "pets", source: "notes.md" };
  const said = new Date("2026-03-01T09:30:00Z");
  const meta = { page: 3, tags: ["a"] };
  const id = await memory.remember("the parrot is turquoise", { ...labels, said, meta, ttl: "1d" });
  const { hits, count, empty } = await memory.recall("parrot");
  assert.deepEqual([count, empty], [1, false]);
  const { score, timestamp, place, expires, ...hit } = hits[0] ?? assert.fail();
  assert.deepEqual(hit, {
    id,
    value: "the parrot is turquoise",
    ...labels,
    meta,
    contributions: [],
  });
  assert.deepEqual(new Date(timestamp), said);
  assert.ok(score > 0 && place !== undefined && expires);
  await assert.rejects(memory.remember("x", { ttl: "soon" }), /does not suit ttl:/);
});

test("every clause of recall narrows it", async () => {
  const memory = fresh();
  const [red, green, blue] = ["red lantern", "green lantern", "blue lantern"] as const;
  const [first, second, third] = await memory.rememberMany([
    { value: red, topics: ["shed"], said: "2026-01-10", source: "a.md" },
    { value: green, topics: ["shed"], entities: ["noor"], said: "2026-02-10" },
    { value: blue, thread: "walk", said: "2026-03-10" },
  ]);
  for (const [options, expected] of [
    [{ topics: ["shed"] }, [green, red]],
    [{ entities: ["noor"] }, [green]],
    [{ id: first }, [red]],
    [{ id: first, ids: [third as string] }, [blue, red]],
    [{ thread: "walk" }, [blue]],
    [{ source: "a.md" }, [red]],
    [{ since: new Date("2026-02-01"), until: "2026-03-01" }, [green]],
    [{ asof: "2026-01-20" }, [red]],
  ] as const) {
    assert.deepEqual((await values(memory.recall("lantern", options))).sort(), expected);
  }
  assert.deepEqual(await values(memory.recall({ query: "which one is red?" })), [red]);
  assert.deepEqual(await values(memory.recall({ topics: ["shed"], after: second })), [red]);
  assert.equal((await memory.recall(["red", "green"], { top: 1, depth: 1 })).count, 1);
  await assert.rejects(memory.recall("red", { depth: 3 }), /from 0 to 2/);
  const cut = await memory.recall("lantern", { budget: 4 });
  assert.deepEqual([cut.count, cut.truncated], [1, true]);
});

test("replacing, explaining, describing and forgetting", async () => {
  const memory = fresh();
  const old = await memory.remember("choir meets Mondays", { topics: ["choir"], said: "30d" });
  const id = await memory.remember("choir meets Fridays", { replaces: old });
  const versions = await memory.recall({ id });
  assert.equal(versions.hits.find((hit) => hit.id === old)?.replacedBy, id);

  const explained = await memory.explain("choir");
  const hit = explained.hits[0] ?? assert.fail();
  const sum = hit.contributions.reduce((total, part) => total + part.score, 0);
  assert.ok(Math.abs(sum - hit.score) < 1e-6 && explained.background !== undefined);
  assert.deepEqual((await memory.describe({ top: 1 })).topics, [{ value: "choir", facts: 1 }]);

  assert.equal((await memory.explainForget({ topics: ["choir"] })).total, 2);
  assert.equal(await memory.forget("choir meets Fridays"), 2);
  await memory.rememberMany(["one", "two"]);
  assert.equal(await memory.forget({ all: true }), 2);
});

test("awkward text is data wherever it goes", async () => {
  const awkward = [
    ...["it's", "''", "' topic:x '", "a\nforget@0 all:true", 'say "hi"', "-x", "top:3", "$v", "@1"],
    ...["top", "RECALL", "(a)", "nul\0nul", "đà nẵng 雪", "back\\slash", "7", "🦜", "a&graph=b"],
  ];
  for (const text of awkward) {
    const memory = fresh({ graph: text });
    const labels = { topics: [text], entities: [text], thread: text, source: text };
    await memory.remember(text, labels);
    await memory.remember(`${text} bystander`);
    const [hit] = await memory.recall(labels);
    assert.deepEqual([hit?.value, hit?.thread, hit?.source], [text, text, text]);
    assert.ok((await memory.recall([text, "bystander"])).count > 0);
    assert.equal((await memory.query(`forget ${quote(text)}`)).forgotten, 1);
    assert.equal(await memory.forget({ all: true }), 1);
  }
});

test("a graph's number and its name are different graphs", async () => {
  const memory = fresh();
  await memory.remember("in the numbered one", { graph: 6, topics: ["t"] });
  assert.equal((await memory.recall("numbered", { graph: "6" })).empty, true);
  assert.ok("results" in (await fresh({ graph: 6 }).query("recall numbered")));
  assert.deepEqual(await fresh({ graph: "6" }).query("recall numbered"), {});
  const { vertices, edges, forestEntries } = (await memory.stats())[6] ?? assert.fail();
  assert.deepEqual([vertices, edges, forestEntries], [2, 1, 0]);
});

test("vectors come from the caller or an embedder, whose failure costs no fact", async () => {
  const warnings: string[] = [];
  const memory = fresh({
    onWarning: (message) => warnings.push(message),
    embedder: async (text) => (text === "broken" ? [Number.NaN] : [text.length, 0]),
  });
  await memory.rememberMany(["ox", "hippopotamus", "broken"]);
  await memory.remember("given", { vector: new Float32Array([50, 50]) });
  assert.deepEqual(await values(memory.recall("yak", { top: 1 })), ["ox"]);
  assert.deepEqual(await values(memory.recall({ vector: [49, 49], top: 1 })), ["given"]);
  assert.deepEqual(await values(memory.recall("broken", { embed: false })), ["broken"]);
  assert.match(warnings.join(), /^the embedder failed/);
  const raw = await memory.query("recall vec:$q top:1", { parameters: { q: [12, 0] } });
  assert.match(JSON.stringify(raw), /hippopotamus/);
  await assert.rejects(fresh().remember("x", { embed: true }), /needs an embedder/);
});

test("the server's warnings and refusals reach the caller", async () => {
  const warnings: string[] = [];
  const memory = fresh({ onWarning: (message) => warnings.push(message) });
  await memory.remember("the parrot is turquoise");
  assert.deepEqual((await memory.recall(["the", "parrot"])).warnings, warnings);
  assert.equal(warnings.length, 1);
  const refusal = { name: "FraiseAPIError", statusCode: 400 };
  await assert.rejects(memory.query("recall x top"), { ...refusal, message: /^parse error/ });
  await assert.rejects(memory.remember("heron \ud83e"), refusal);
  await assert.rejects(memory.remember("x", { meta: { n: Number.NaN } }), refusal);
  await assert.rejects(memory.remember("x".repeat(2 ** 20)), refusal);
});

test("wrong arguments are refused before they can widen a call", async () => {
  const memory = fresh({ fetch: () => assert.fail("nothing should be sent") });
  const wrong = (value: unknown) => value as never;
  for (const call of [
    () => memory.remember(" "),
    () => memory.remember("x", { topics: wrong("color") }),
    () => memory.remember("x", { said: new Date("never") }),
    () => memory.remember("x", { vector: [Number.POSITIVE_INFINITY] }),
    () => memory.remember("x", { graph: 256 }),
    () => memory.remember("x", { timeoutMs: 0 }),
    () => memory.rememberMany("one fact"),
    () => memory.rememberMany([wrong({ text: "x" })]),
    () => memory.recall({ top: 3 }),
    () => memory.recall("x", { top: wrong("3 topic:y") }),
    () => memory.recall("x", wrong("y")),
    () => memory.recall("x", wrong({ limit: 3 })),
    () => memory.forget(wrong({ topics: ["a"], entity: "b" })),
    () => memory.forget(wrong(undefined), { topics: ["a"] }),
    () => memory.forget({ all: wrong("false") }),
  ]) {
    await assert.rejects(call, FraiseQueryError, String(call));
  }
  await assert.rejects(memory.forget({ topics: ["a"], ids: [] }), /ids is empty/);
});

test("many facts go in batches, and a failure says how many were stored", async () => {
  const memory = fresh();
  const facts = Array.from({ length: 1001 }, (_, n) => `fact ${n}`);
  await assert.rejects(
    memory.rememberMany([...facts, { value: "x", replaces: "aaaaaaaaaa" }]),
    (error) => error instanceof FraiseAPIError && /^the first 1000 facts/.test(error.message),
  );
  assert.equal((await memory.describe()).facts, 1000);
  const large = ["a", "b", "c"].map((name) => `${name} ${"— ".repeat(100_000)}`);
  assert.equal(new Set(await memory.rememberMany(large)).size, 3);
});

test("a key opens its graphs and no others", async () => {
  const [url, apiKey] = [variable("TEST_KEYED_URL"), variable("TEST_KEY")];
  const memory = new FraiseClient(url.replace("http://", ""), { apiKey, graph: "alice" });
  await memory.remember("Ilse keeps bees");
  await assert.rejects(memory.recall("bees", { graph: "bob" }), { statusCode: 403 });
  await assert.rejects(new FraiseClient(url).recall("bees"), { statusCode: 401 });
  process.env.FRAISE_API_KEY = apiKey;
  const fromVariable = new FraiseClient(url);
  delete process.env.FRAISE_API_KEY;
  assert.equal((await fromVariable.recall("bees", { graph: "alice" })).count, 1);
  assert.throws(() => new FraiseClient(url, { apiKey: "a\nb: c" }), /copy it again/);
  assert.deepEqual([await memory.health(), await memory.checkCompatibility()], [true, true]);
});

test("a question's dates are read in the client's zone", async () => {
  const first = async (timezone: string) => {
    const memory = new FraiseClient(fresh().baseUrl, { graph: "zones", timezone });
    await memory.remember("rehearsal: strings", { said: "2026-03-18T08:00:00+13:00" });
    await memory.remember("rehearsal: brass", { said: "2026-03-19T08:00:00+13:00" });
    return (await values(memory.recall({ query: "rehearsal on 18 March 2026" })))[0];
  };
  assert.equal(await first("Pacific/Auckland"), "rehearsal: strings");
  assert.equal(await first("UTC"), "rehearsal: brass");
  await assert.rejects(first("Atlantis"), /timezone takes an IANA name/);
});

test("a brief holds the pinned facts and what was asked, within its budget", async () => {
  const [memory, other] = [fresh(), randomUUID()];
  assert.equal(`${await memory.brief()}`, "");
  const rule = "never deploy on Fridays";
  await memory.rememberMany([{ value: rule, pin: true }, "lunch is at noon"]);
  await memory.remember("Noor's parrot is turquoise", { graph: other });
  assert.match(`${await memory.brief()}`, /Pinned\n.*never deploy.*lunch/s);
  const asked = await memory.brief("what's Noor's parrot like?", { also: [other] });
  assert.deepEqual(
    asked.hits.map((hit) => [hit.pinned, hit.graph === other]),
    [
      [true, false],
      [undefined, true],
    ],
  );
  assert.deepEqual(
    [asked.truncated, (await memory.brief({ budget: 20 })).truncated],
    [false, true],
  );
  assert.deepEqual(await values(memory.recall({ pin: true })), [rule]);
  await memory.remember(rule, { pin: false });
  assert.deepEqual(await values(memory.recall({ pin: true })), []);
  assert.equal((await memory.recall("lunch", { pin: false })).count, 1);
  await assert.rejects(memory.recall("x", { also: "me" as never }), FraiseQueryError);
});

test("a turn comes with those around it", async () => {
  const memory = fresh();
  const turns = ["tea or coffee?", "the second one", "coming up"];
  const [, id] = await memory.rememberMany(turns.map((value) => ({ value, thread: "cafe" })));
  const {
    before = [],
    after = [],
    place = 0,
  } = (await memory.recall({ id, around: 1 })).hits[0] ?? assert.fail();
  assert.deepEqual(
    [...before, ...after].map((turn) => [turn.value, turn.topics, turn.place > place]),
    [
      [turns[0], [], false],
      [turns[2], [], true],
    ],
  );
});

test("meta and partial dates narrow a recall, a describe and a forget", async () => {
  const memory = fresh();
  await memory.rememberMany([
    { value: "red", topics: ["paint"], meta: { page: 1 }, said: "2025" },
    { value: "blue", topics: ["paint"], meta: { page: 2 }, said: "2025-03" },
  ]);
  const second = { topics: ["paint"], meta: { page: 2 } };
  assert.deepEqual(await values(memory.recall({ meta: { page: 1 } })), ["red"]);
  assert.deepEqual(await values(memory.recall({ since: "2025-02" })), ["blue"]);
  assert.equal((await memory.describe(second)).facts, 1);
  assert.equal((await memory.explainForget(second)).total, 1);
  await assert.rejects(memory.forget({ ...second, meta: { page: undefined } }), FraiseQueryError);
  assert.equal(await memory.forget(second), 1);
});

test("similar facts are merged in one call", async () => {
  const memory = fresh();
  const olds = await memory.rememberMany([
    "the choir meets on Mondays",
    "our choir meets on Mondays",
  ]);
  const fact = "the choir meets on Fridays";
  const { id, similar } = await memory.remember(fact, { similar: true });
  const replaces = similar.map((old) => old.id);
  assert.deepEqual(new Set(replaces), new Set(olds));
  assert.deepEqual(await memory.remember(fact, { replaces, similar: true }), { id, similar: [] });
  assert.deepEqual(await values(memory.recall("choir")), [fact]);
});
