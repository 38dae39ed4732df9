// The form that adds a fact, or makes the next version of one.

import * as api from "./api.js";
import { remember, restore, revert, reviser } from "./changes.js";
import { field, openDialog } from "./dialog.js";
import { button, fill, html, icon } from "./dom.js";
import { excerpt, isMasked } from "./fact.js";
import * as format from "./format.js";
import { differences, refiled } from "./history.js";
import { announce, complain } from "./notices.js";
import { current, go, reload, viewOf } from "./route.js";

// The commas of Latin, Chinese, Japanese and Arabic text.
const COMMA = /[,，、､،]/;
const UNITS = "A number and s, m, h, d or w.";

export function addFact() {
  const route = current();
  const { graph, topic, entity, thread, page } = route;
  const form = fields({ topics: topic && [topic], entities: entity && [entity], thread });
  let firstTry;

  async function submit(commit) {
    const { text, topics: topic, entities: entity, said, ...rest } = form.read();
    // A turn is identified by its time. A retry reuses the first time, so it is stored once.
    const isRetry = Boolean(firstTry);
    firstTry ??= new Date().toISOString();
    const values = { topic, entity, ...rest, said: said || (rest.thread && firstTry) };
    commit();
    const answer = await remember(graph, text, { ...values, pin: page === "brief" && "true" });
    const news = answer.created || isRetry ? "Remembered." : undefined;
    return () => stored(graph, answer, { news, from: !route.q && route });
  }

  const title = page === "brief" ? "Add a pinned fact" : "Add a fact";
  form.open({ title, graph, action: "Remember", submit });
  form.text.focus();
}

/** Open the form for a fact's next version. With `refile`, the focus starts on the topics. */
export function supersede(graph, fact, options) {
  if (!isMasked(fact.value)) return openRevision(graph, fact, options);
  // The form needs the text as it is stored, or saving would replace the secret with its mask.
  api
    .record(graph, fact.id)
    .then((record) => openRevision(graph, { ...fact, value: record?.text ?? fact.value }, options))
    .catch(complain);
}

function openRevision(graph, fact, { refile = false } = {}) {
  // The fact may have taken a while to load, and a second press may have opened a form meanwhile.
  if (document.querySelector("dialog[open]")) return;
  const from = current();
  const form = fields(fact);
  const revise = reviser(graph, fact.id);

  async function submit(commit) {
    const wanted = form.read();
    // Send only what was edited: the stored fact may be newer, and a text box alters line endings.
    for (const name of Object.keys(wanted).filter(form.isUntouched)) delete wanted[name];
    const answer = await revise(wanted, commit);
    const { before, after } = answer;
    const isNewText = before.text !== after.text;
    const news = isNewText
      ? fact.key
        ? "Saved."
        : "Superseded."
      : refiled(differences(before, after));
    // Undo brings back the text, the labels and the lifetime, but cannot bring back a date.
    const canUndo = isNewText || before.said === after.said;
    return () => stored(graph, answer, { news, from, undo: canUndo && (() => undo(answer)) });
  }

  async function undo({ id, before, after, isTakenOver }) {
    const back = isTakenOver
      ? await restore(graph, [before.id])
      : await revert(graph, id, before, { withLifetime: before.expires !== after.expires });
    announce("Undone.");
    if (current().fact === id) go({ ...current(), fact: back.id ?? before.id }, { stale: true });
    else reload();
  }

  const former = html(
    "div",
    { class: "former" },
    html("h3", {}, "Moves to the history"),
    excerpt(fact),
  );
  const edit = fact.key ? [`Edit “${fact.key}”`, "Save"] : ["Supersede a fact", "Supersede"];
  const [title, action] = refile ? ["Refile a fact", "Refile"] : edit;
  form.open({ title, graph, action, submit, lead: !refile && former });
  form.text.setSelectionRange(fact.value.length, fact.value.length);
  (refile ? form.topics : form.text).focus();
}

/** Announce a `remember` and open its fact, staying in the view `from` if that is still shown. */
export function stored(graph, { id, created, warnings }, { news, from, undo } = {}) {
  const stays = from && viewOf(from) === viewOf(current());
  const where = graph !== current().graph && `It is in the graph ${graph}.`;
  news ??= created ? "Remembered." : "Already known, and refreshed.";
  announce([news, where].filter(Boolean).join(" "), { graph, warnings, undo });
  // On the review, brief and sessions pages, open the fact only if the pane was already open.
  const isAside = stays && (from.graph !== graph || (from.page && !from.fact));
  go({ ...(stays ? from : { graph }), fact: isAside ? null : id }, { stale: true });
}

function fields(fact) {
  const { expires } = fact;
  const boxes = {
    text: html("textarea", { rows: 4, required: true, dir: "auto" }, fact.value),
    // A version keeps the thread and the key of the one before it.
    thread: html("input", { value: fact.thread, readonly: Boolean(fact.id) }),
    source: html("input", { value: fact.source }),
    key: html("input", { value: fact.key, readonly: Boolean(fact.id), autocapitalize: "off" }),
    said: html("input", { type: "datetime-local", max: "9999-12-30T00:00" }),
    ttl: html("input", {
      placeholder: "Never",
      value: expires && format.duration(new Date(expires) - Date.now()),
    }),
  };
  const initial = Object.fromEntries(Object.entries(boxes).map(([name, box]) => [name, box.value]));
  const topics = tokens("topic", fact.topics);
  const entities = tokens("entity", fact.entities);
  const lists = { topics, entities };
  const isUntouched = (name) =>
    name in lists ? !lists[name].isChanged() : boxes[name].value === initial[name];
  const lifetime = expires
    ? `Expires ${format.moment(expires)}.${fact.thread ? "" : " Clear it to keep the fact."}`
    : UNITS;
  const details = html(
    "details",
    { open: Boolean(fact.thread || fact.source || expires) },
    html("summary", {}, "Thread, key, source and time"),
    html(
      "div",
      { class: "pair" },
      (!fact.id || fact.thread) && field("Thread", boxes.thread),
      (!fact.id || fact.key) &&
        field("Key", boxes.key, "It supersedes the fact that has this key."),
      field("Source", boxes.source),
      field("Said", boxes.said, saidHint(fact)),
      field("Forget after", boxes.ttl, lifetime),
    ),
  );

  function read() {
    const { text, thread, source, key, said, ttl } = boxes;
    if (!text.value.trim()) throw new Error("Write the fact first.");
    return {
      text: text.value,
      topics: topics.read(),
      entities: entities.read(),
      thread: thread.value.trim() && thread.value,
      source: source.value.trim(),
      key: key.value.trim(),
      said: said.value && new Date(said.value).toISOString(),
      ttl: ttl.value.trim(),
    };
  }

  function open({ title, graph, lead, ...rest }) {
    const body = [
      lead,
      field(lead ? "New version" : "Fact", boxes.text),
      html(
        "div",
        { class: "pair" },
        field("Topics", topics.element, "What it is about. A comma ends each."),
        field("Entities", entities.element, "Who or what it names."),
      ),
      details,
    ];
    const hasDraft = () => !Object.keys({ ...boxes, ...lists }).every(isUntouched);
    const where = html("bdi", { class: "faint" }, ` in ${format.graphName(graph).name}`);
    openDialog({ title: [title, where], body, graph, hasDraft, ...rest });
  }

  return { text: boxes.text, topics: topics.input, read, isUntouched, open };
}

function saidHint({ id, thread }) {
  if (!id) return "Now, if left empty.";
  return thread ? "Kept, if left empty." : "If left empty, a new text is dated now.";
}

/** A list of names as chips, so that one that already holds a comma stays whole. */
function tokens(kind, initial = []) {
  const names = new Set();
  const handlers = { oninput, oncompositionend: oninput, onkeydown };
  const input = html("input", { autocapitalize: "off", ...handlers });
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
    const parts = input.value.split(COMMA);
    input.value = keepLast ? parts.pop().trimStart() : "";
    for (const part of parts) add(part.trim());
  }

  function oninput({ isComposing }) {
    if (!isComposing && COMMA.test(input.value)) take(true);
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

  const isChanged = () =>
    Boolean(input.value) || JSON.stringify([...names]) !== JSON.stringify(initial);
  initial.forEach(add);
  return { element, input, read, isChanged };
}
