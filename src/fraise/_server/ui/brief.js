// What the agent will be told: the hook's own answer to a start or a prompt, line for line.

import { togglePin } from "./actions.js";
import * as api from "./api.js";
import { field } from "./dialog.js";
import { arm, button, html, icon, toast } from "./dom.js";
import { addFact } from "./editor.js";
import { factLink, graphOf } from "./fact.js";
import * as format from "./format.js";
import { ME, current, go } from "./route.js";

// An item's first line starts with its date and its id. Any further lines are indented.
const ITEM = /^(\[\S+ ([a-z2-7]{10})\b.*?\])(?: (.*))?$/s;
const BEFORE_ITEM = /\n(?!  )/;
const [PROMPT_CHARACTERS, BRANCH_CHARACTERS] = [8000, 200];
const WIDE =
  /[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/gu;

export async function briefPage(route, signal) {
  const { graph, ask: prompt, branch } = route;
  const situation = { occasion: prompt ? "prompt" : "start", prompt, branch };
  const { text = "", items = [] } = await api.post("context", { graph }, situation, signal);
  const hits = await hitsOf(route, items, signal);
  const when = prompt
    ? "The hook adds this to a session's first prompt, on top of what it told at the start"
    : "The hook tells an agent this when a session starts";
  const personal = items.some((item) => item.graph === ME);
  // As the server counts: four characters, or one CJK character, make a token.
  const tokens = Math.ceil(([...text].length + 3 * (text.match(WIDE)?.length ?? 0)) / 4);
  return html(
    "div",
    { class: "page" },
    html("h1", {}, "What the agent will be told"),
    html(
      "p",
      { class: "lede" },
      when,
      personal && [", from this graph and ", html("code", {}, ME)],
      ".",
    ),
    settings(route),
    sheet(route, { text, hits }),
    html(
      "div",
      { class: "actions" },
      button({ id: "rule", onclick: addFact }, icon("pin"), "Add a pinned fact"),
      text &&
        navigator.clipboard &&
        button({ class: "quiet", onclick: () => copy(text) }, "Copy the text"),
      text && html("span", { class: "faint size" }, `About ${format.counted(tokens, "token")}`),
    ),
  );
}

/** Each item with its fact's other fields, such as whether it is pinned. */
async function hitsOf(route, items, signal) {
  const byGraph = Map.groupBy(items, (item) => graphOf(route, item));
  const read = ([graph, own]) =>
    api.list(graph, { id: own.map(({ id }) => id) }, api.MOST_LISTED, signal);
  const found = (await Promise.all([...byGraph].map(read))).flatMap(({ hits }) => hits);
  return items.map((item) => ({ ...found.find(({ id }) => id === item.id), ...item }));
}

function settings(route) {
  const box = (id, placeholder, maxlength) =>
    html("input", { id, value: route[id], placeholder, maxlength, autocomplete: "off" });
  const prompt = box("ask", "None: the start of a session", PROMPT_CHARACTERS);
  const branch = box("branch", "Any", BRANCH_CHARACTERS);

  function onsubmit(event) {
    event.preventDefault();
    const asked = { ask: prompt.value.trim(), branch: branch.value.trim() };
    go({ ...current(), ...asked, fact: null }, { stale: true });
  }

  return html(
    "form",
    { class: "settings", onsubmit },
    field("Question or prompt", prompt),
    field("Branch", branch),
    html("button", { id: "show" }, "Show"),
  );
}

/** Show a brief's text, with each line that quotes one of the `hits` as a link to that fact. */
export function sheet(route, { text, hits }) {
  function line(written) {
    const [, label, id, words] = ITEM.exec(written) ?? [];
    const hit = hits.find((one) => one.id === id);
    if (hit) return factLine(route, hit, label, words);
    return html("li", { class: written.startsWith("## ") ? "title" : "aside" }, written);
  }
  return html(
    "div",
    { class: "sheet" },
    text
      ? html("ol", { class: "lines" }, text.split(BEFORE_ITEM).map(line))
      : html("p", { class: "faint" }, "The agent would be told nothing."),
  );
}

function factLine(route, hit, label, words) {
  const onclick = () => togglePin(graphOf(route, hit), hit);
  const look = hit.pinned ? "quiet pinned" : "quiet";
  const attributes = { class: look, "data-key": `pin ${hit.id}`, onclick };
  const canPin = hit.value && (hit.pinned || !hit.thread);
  return html(
    "li",
    { class: "line", title: hit.reason && `It ${hit.reason}` },
    factLink(route, hit, html("span", { class: "label" }, label), " ", html("bdi", {}, words)),
    canPin && arm(button(attributes, icon("pin"), hit.pinned ? "Unpin" : "Pin")),
  );
}

const copy = (text) =>
  navigator.clipboard.writeText(text).then(
    () => toast("Copied."),
    () => toast("The browser did not allow copying. Select the text instead."),
  );
