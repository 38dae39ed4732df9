// A project's state at a glance: its hooks, what it keeps and for how long, and its rules.

import * as api from "./api.js";
import { html } from "./dom.js";
import { excerpt } from "./fact.js";
import * as format from "./format.js";
import { ME, href } from "./route.js";

const [RULES, MOST_COUNTED] = [3, 100];
const HOOKS = {
  on: ["On", "They store turns and tell memories.", "fraise off"],
  unused: ["Not used yet", "No hook has run for this project.", "fraise setup"],
  recall: ["Not storing", "They tell memories, and store no turn.", "fraise on"],
  off: ["Off", "They store and tell nothing.", "fraise on"],
};

export async function projectState(graph, signal) {
  const [{ hooks, last_used: lastUsed, retention }, all, pinned] = await Promise.all([
    api.get("../../ui/api/project", { graph }, signal),
    api.summary(graph, {}),
    api.list(graph, { pin: "true" }, MOST_COUNTED, signal),
  ]);
  const rules = pinned.hits;
  const state = hooks === "on" && !lastUsed ? "unused" : hooks;
  const [mode, meaning, command] = (graph !== ME && HOOKS[state]) || [];
  const since = lastUsed && ` Last used: ${format.ago(lastUsed)}.`;
  const span = retention && format.span(retention * 1000);
  const link = (to, text) => html("a", { class: "inline", href: href({ graph, ...to }) }, text);
  const rule = (hit) => html("a", { href: href({ graph, fact: hit.id }) }, excerpt(hit));
  return html(
    "div",
    { class: "state" },
    mode && part("Hooks", mode, meaning, since, " To change it: ", html("code", {}, command)),
    part(
      "Kept",
      span ? `Turns for ${span}` : "Until you forget it",
      `${format.facts(all.facts)}, turns included. `,
      span && "Other facts and pins stay, unless they have a lifetime.",
    ),
    part(
      "Rules",
      rules.length ? `${format.number(rules.length)}${pinned.truncated ? "+" : ""} pinned` : "None",
      rules.slice(0, RULES).map(rule),
      rules.length > RULES && link({ q: `pin:true top:${rules.length}` }, "See them all"),
      !rules.length && ["Pin one in ", link({ page: "brief" }, "the brief"), "."],
    ),
  );
}

const part = (title, headline, ...detail) =>
  html(
    "div",
    { role: "group", "aria-label": title },
    html("h3", {}, title),
    html("strong", {}, headline),
    html("p", {}, detail),
  );
