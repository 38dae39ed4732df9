// Add a fact, or the next version of one.

import * as api from "./api.js";
import { field, openDialog } from "./dialog.js";
import { button, html, icon, toast } from "./dom.js";
import { excerpt } from "./fact.js";
import { clauses, quote } from "./fql.js";
import { current, go } from "./route.js";

export function addFact() {
  const { graph, topic, entity, thread } = current();
  const draft = { topics: topic && [topic], entities: entity && [entity], thread };
  edit(graph, draft, { title: "Add a fact", action: "Remember" });
}

export function supersede(graph, fact) {
  edit(graph, fact, {
    title: "Supersede a fact",
    action: "Supersede",
    lead: html("div", { class: "former" }, html("h3", {}, "Moves to the history"), excerpt(fact)),
  });
}

/** Show the fact that a `remember` stored. */
export function stored(graph, { id, created, warnings = [] }, route = { graph }) {
  toast([created ? "Remembered." : "Already known, and refreshed.", ...warnings].join(" "));
  go({ ...route, fact: id }, { stale: true });
}

function edit(graph, fact, { title, action, lead }) {
  const text = html("textarea", { rows: 4, required: true, dir: "auto" }, fact.value);
  const topics = tokens("topic", fact.topics);
  const entities = tokens("entity", fact.entities);
  const thread = html("input", { value: fact.thread });
  // A turn's source is its speaker, who is still the one who said it.
  const source = html("input", { value: fact.thread && fact.source });
  const said = html("input", { type: "datetime-local", max: "9999-12-30T00:00" });
  const ttl = html("input", { placeholder: "30d" });
  const hint = (usual) => (fact.id ? "Left empty, the old ones are kept." : usual);

  async function submit() {
    if (!text.value.trim()) throw new Error("Write the fact first.");
    const statement = `remember ${quote(text.value)}${clauses({
      topic: topics.read(),
      entity: entities.read(),
      thread: thread.value.trim() && thread.value,
      source: source.value.trim(),
      said: said.value && new Date(said.value).toISOString(),
      ttl: ttl.value.trim(),
      replaces: fact.id,
    })}`;
    const answer = await api.run(graph, statement).catch((error) => {
      // Nobody typed this statement, so a column in it would only puzzle.
      throw new Error(error.message.replace(/^parse error at column \d+: /, ""));
    });
    const route = current();
    return () => stored(graph, answer, fact.id || !route.q ? route : { graph });
  }

  const body = [
    lead,
    field(fact.id ? "New version" : "Fact", text),
    html(
      "div",
      { class: "pair" },
      field("Topics", topics.element, hint("What it is about. A comma ends each.")),
      field("Entities", entities.element, hint("Who or what it names.")),
    ),
    html(
      "details",
      { open: Boolean(fact.thread) },
      html("summary", {}, "Thread, source and time"),
      html(
        "div",
        { class: "pair" },
        field("Thread", thread),
        field("Source", source),
        field("Said", said, "Now, if left empty."),
        field("Forget after", ttl, "A number and s, m, h, d or w."),
      ),
    ),
  ];
  openDialog({ title, body, action, submit });
  text.focus();
}

/** A list of names as chips, so that one that already holds a comma stays whole. */
function tokens(kind, initial = []) {
  const names = new Set();
  const input = html("input", { autocapitalize: "off", oninput, onkeydown });
  const element = html("div", { class: "tokens", onclick: () => input.focus() }, input);

  function add(name) {
    if (!name || names.has(name)) return;
    names.add(name);
    const onclick = () => names.delete(name) && chip.remove();
    const attributes = { class: `chip ${kind}`, "aria-label": `Remove ${name}`, onclick };
    const chip = button(attributes, html("bdi", {}, name), icon("close"));
    input.before(chip);
  }

  function take(keepLast) {
    const parts = input.value.split(",");
    input.value = keepLast ? parts.pop().trimStart() : "";
    for (const part of parts) add(part.trim());
  }

  function oninput() {
    if (input.value.includes(",")) take(true);
  }

  function onkeydown(event) {
    if (event.key === "Backspace" && !input.value) input.previousSibling?.click();
    if (event.key === "Enter" && input.value && !event.isComposing) {
      event.preventDefault();
      take(false);
    }
  }

  function read() {
    take(false);
    return [...names];
  }

  initial.forEach(add);
  return { element, read };
}
