// What the hooks told a session at its start and on each prompt, with buttons to correct it.

import * as api from "./api.js";
import { button, html, icon } from "./dom.js";
import { supersede } from "./editor.js";
import { badges, date, excerpt, graphOf } from "./fact.js";
import { confirmForget } from "./forget.js";
import * as format from "./format.js";
import { clauses } from "./fql.js";
import { versionsOf } from "./history.js";
import { complain } from "./notices.js";
import { href, reload } from "./route.js";

const OCCASIONS = {
  start: "When the session started",
  compact: "After a compaction",
  resume: "When the session resumed",
  prompt: "For a prompt that was not kept",
};
// A longer list starts folded.
const MOST_UNFOLDED = 4;
// Remembers which lists the reader has folded or unfolded, so that a redraw keeps them so.
const isOpen = new Map();

/** Map each prompt's id to the elements `before` and `after` it. `last` comes after them all. */
export async function toldIn(route, signal) {
  const { graph, thread } = route;
  const { events } = await api.get("told", { graph, thread }, signal);
  const prompts = new Map();
  let waiting = [];
  // An imported session has no record, which is not the same as having been told nothing.
  if (!events.some(({ occasion, facts }) => occasion !== "prompt" || facts.length))
    return { prompts };
  for (const event of events) {
    if (!event.prompt_id) waiting.push(telling(route, event, OCCASIONS[event.occasion]));
    else {
      const after = telling(route, event, "For this prompt");
      prompts.set(event.prompt_id, { before: waiting, after });
      waiting = [];
    }
  }
  return { prompts, last: waiting };
}

function telling(route, { timestamp, occasion, facts }, when) {
  if (!facts.length) return html("p", { class: "told" }, `${when}, no stored memory was told.`);
  const key = `${timestamp} ${occasion}`;
  const count = facts.length === 1 ? "1 memory" : `${format.number(facts.length)} memories`;
  const attributes = {
    class: "told",
    open: isOpen.get(key) ?? (occasion === "prompt" && facts.length <= MOST_UNFOLDED),
    ontoggle: ({ target }) => isOpen.set(key, target.open),
  };
  return html(
    "details",
    attributes,
    html("summary", {}, `${when}, the agent was told ${count}`),
    facts.map((fact) => memory(route, fact)),
  );
}

function memory(route, fact) {
  const { id, reason } = fact;
  const graph = graphOf(route, fact);
  const isOwn = graph === route.graph;

  async function correct() {
    const latest = (await versionsOf(graph, id)).find((one) => !one.replaced_by);
    if (!latest) throw Object.assign(new Error("That fact has been forgotten."), { isStale: true });
    supersede(graph, latest);
  }

  const erase = () => confirmForget(graph, `forget${clauses({ id })}`, { done: reload });
  return html(
    "div",
    { class: "memory" },
    html("a", { href: href({ ...(isOwn ? route : { graph }), fact: id }) }, excerpt(fact)),
    html(
      "div",
      { class: "about" },
      html("span", { class: "reason" }, `It ${reason}`),
      date(fact),
      !isOwn && html("bdi", { class: "speaker" }, `@${graph}`),
      badges(fact),
      html("span", { class: "spacer" }),
      button({ class: "quiet", onclick: () => correct().catch(complain) }, icon("edit"), "Correct"),
      button({ class: "quiet warn", onclick: erase }, icon("erase"), "Forget"),
    ),
  );
}
