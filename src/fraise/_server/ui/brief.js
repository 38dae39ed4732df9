// What the agent will be told: the graph's brief, line for line, with its budget and its pins.

import { togglePin } from "./actions.js";
import * as api from "./api.js";
import { field } from "./dialog.js";
import { button, html, icon, toast } from "./dom.js";
import { addFact } from "./editor.js";
import { factLink, graphOf } from "./fact.js";
import * as format from "./format.js";
import { clauses, quote } from "./fql.js";
import { current, go } from "./route.js";

// As the hook asks at the start of a session.
const BUDGET = 1000;
const ME = "me";
const MOST_BUDGET = 100_000;
const LINE = /^(\[.*?\]) (.*)$/s;
const WIDE =
  /[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/gu;

export async function briefPage(route, signal) {
  const budget = Math.min(Math.max(Math.trunc(route.budget) || BUDGET, 1), MOST_BUDGET);
  const { results, warnings = [], withMe } = await ask(route, budget, signal);
  const when = route.ask
    ? "This is the brief for your question"
    : "An agent gets this brief when a session starts";
  const notes = [...warnings, results.degraded].filter(Boolean);
  return html(
    "div",
    { class: "page" },
    html("h1", {}, "What the agent will be told"),
    html(
      "p",
      { class: "lede" },
      when,
      withMe && [", from this graph and ", html("code", {}, ME)],
      ". Pinned facts always come first.",
    ),
    settings(route, budget),
    notes.map((note) => html("p", { class: "notice warning" }, note)),
    html(
      "div",
      { class: "sheet" },
      meter(results, budget),
      results.text
        ? lines(route, results)
        : html(
            "p",
            { class: "faint" },
            results.truncated
              ? "Not one fact fits this budget."
              : "The agent would be told nothing.",
          ),
    ),
    html(
      "div",
      { class: "actions" },
      button({ id: "rule", onclick: addFact }, icon("pin"), "Add a pinned fact"),
      results.text &&
        navigator.clipboard &&
        button({ class: "quiet", onclick: () => copy(results.text) }, "Copy the text"),
    ),
  );
}

/** Like the hook, it reads the project's graph alone with a key that does not open `me`. */
async function ask({ graph, ask: question }, budget, signal) {
  const run = (also) =>
    api.run(
      graph,
      `brief${question ? ` ${quote(question)}` : ""}${clauses({ budget, also })}`,
      signal,
    );
  try {
    return graph === ME ? await run() : { ...(await run(ME)), withMe: true };
  } catch (error) {
    if (error.status === 403) return run();
    if (error.status !== 400 || !question) throw error;
    return {
      results: { text: "" },
      warnings: [error.message.replace(/^parse error at column \d+: /, "")],
    };
  }
}

function settings(route, budget) {
  const question = html("input", {
    id: "ask",
    value: route.ask,
    placeholder: "None: the start of a session",
    autocomplete: "off",
  });
  const size = html("input", {
    id: "budget",
    type: "number",
    min: 1,
    max: MOST_BUDGET,
    required: true,
    value: budget,
  });

  function onsubmit(event) {
    event.preventDefault();
    const chosen = size.valueAsNumber !== BUDGET && size.valueAsNumber;
    go({ ...current(), ask: question.value.trim(), budget: chosen, fact: null }, { stale: true });
  }

  const show = html("button", { id: "show" }, "Show");
  return html(
    "form",
    { class: "settings", onsubmit },
    field("Question", question),
    field("Budget in tokens", size),
    show,
  );
}

function meter({ text, truncated }, budget) {
  // As the server counts: four characters, or one CJK character, make a token.
  const used = Math.ceil(([...text].length + 3 * (text.match(WIDE)?.length ?? 0)) / 4);
  return html(
    "div",
    { class: "meter", role: "status" },
    html("strong", {}, `${format.number(used)} of ${format.counted(budget, "token")}`),
    html(
      "span",
      { class: "track" },
      html("span", { class: "bar", "--size": used / budget }, html("i", {})),
    ),
    text &&
      html("span", { class: "faint" }, truncated ? "Some was cut or left out" : "Nothing was cut"),
  );
}

/** The text has a line for each hit, in their order. */
function lines(route, { text, hits }) {
  const waiting = hits.values();
  const line = (written) => {
    const [, label, words] = LINE.exec(written) ?? [];
    if (label) return factLine(route, waiting.next().value, label, words);
    return html("li", { class: written.startsWith("## ") ? "title" : "aside" }, written);
  };
  return html("ol", { class: "lines" }, text.split("\n").map(line));
}

function factLine(route, hit, label, words) {
  const onclick = () => togglePin(graphOf(route, hit), hit);
  const look = hit.pinned ? "quiet pinned" : "quiet";
  return html(
    "li",
    { class: "line" },
    factLink(route, hit, html("span", { class: "label" }, label), " ", html("bdi", {}, words)),
    button(
      { class: look, "data-key": `pin ${hit.id}`, onclick },
      icon("pin"),
      hit.pinned ? "Unpin" : "Pin",
    ),
  );
}

const copy = (text) =>
  navigator.clipboard.writeText(text).then(
    () => toast("Copied."),
    () => toast("The browser did not allow copying. Select the text instead."),
  );
