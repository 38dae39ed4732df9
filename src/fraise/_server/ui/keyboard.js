// Shortcuts, and the help that lists them.

import { openDialog } from "./dialog.js";
import { byId, html } from "./dom.js";
import { closeFact, follow } from "./pane.js";
import { openRail, railIsOpen } from "./rail.js";
import { reload } from "./route.js";

const press = (id) => () => byId(id)?.click();

const SHORTCUTS = [
  ["/", "Search", search],
  ["j", "Next fact", () => step(rows(), 1)],
  ["k", "Previous fact", () => step(rows(), -1)],
  ["d", "Go to the details", () => byId("pane").focus()],
  ["b", "Browse by name", () => openRail(true)],
  ["g", "Switch graph", press("graph")],
  ["n", "Add a fact", press("add")],
  ["s", "Supersede the fact", press("supersede")],
  ["f", "Forget, with a preview", press("forget")],
  ["r", "Refresh", reload],
  ["?", "Help", press("help")],
];
const EXAMPLES = [
  ["when do we deploy?", "Plain words"],
  ["deploy topic:ci since:30d", "Words with filters"],
  ["recall deploy asof:2026-03-01", "What was believed then"],
  ["forget source:notes.md", "A preview of erasing"],
];

export function setUpKeyboard() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

export function showHelp() {
  const table = (name, tag, lines) =>
    html(
      "dl",
      { class: name },
      lines.map(([term, meaning]) => [
        html("dt", {}, html(tag, {}, term)),
        html("dd", {}, meaning),
      ]),
    );
  openDialog({
    title: "Help",
    body: [
      html("h3", {}, "In the search box"),
      table("examples", "code", EXAMPLES),
      html("h3", {}, "Keys"),
      table("shortcuts", "kbd", [...SHORTCUTS, ["Esc", "Close, or leave a box"]]),
    ],
  });
}

function actionFor({ key, target }) {
  const dialog = document.querySelector("dialog[open]");
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (by) {
    const stops = arrowStops(target, dialog);
    return stops.includes(target) && (() => step(stops, by));
  }
  if (dialog) return null;
  if (key === "Escape") return () => dismiss(target);
  return !target.matches("input") && SHORTCUTS.find(([shortcut]) => shortcut === key)?.[2];
}

const rows = () => [...document.querySelectorAll("#results a[data-fact]")];

function arrowStops(target, dialog) {
  if (dialog) return [...dialog.querySelectorAll("form:has(.choices) :is(input, li button)")];
  if (target.closest("#rail"))
    return [...byId("rail").querySelectorAll("a, input, button:not([hidden])")];
  return [byId("query"), ...rows()];
}

function step(stops, by) {
  const focused = stops.indexOf(document.activeElement);
  const from = focused < 0 ? stops.findIndex((stop) => stop.ariaCurrent === "true") : focused;
  const next = stops[Math.max(0, Math.min(stops.length - 1, from + by))];
  next?.focus();
  follow(next?.dataset.fact);
}

function search() {
  if (!byId("query").checkVisibility({ visibilityProperty: true })) closeFact();
  byId("query").focus();
  byId("query").select();
}

function dismiss(target) {
  if (railIsOpen()) {
    openRail(false);
    byId("menu").focus();
  } else if (target.matches("input")) target.blur();
  else closeFact();
}
