// Shortcuts, and the help that lists them.

import { closeFact, follow, forgetFact, selectedFact, togglePin } from "./actions.js";
import { openDialog } from "./dialog.js";
import { byId, html } from "./dom.js";
import { supersede } from "./editor.js";
import { markOf } from "./pane.js";
import { openRail, railIsOpen } from "./rail.js";
import { atTurn, current, go, reload } from "./route.js";

const press = (id) => () => byId(id)?.click();

/** Press a button of the selected card, unless the card is out of sight or has just appeared. */
const onCard = (key) => () => {
  const card = document.querySelector("#results[aria-busy=false] .card[aria-current=true]");
  if (!card) return;
  const { top, bottom } = card.querySelector(".sides").getBoundingClientRect();
  if (bottom < document.querySelector(".top").offsetHeight || top > innerHeight)
    card.scrollIntoView({ block: "center" });
  else card.querySelector(`[data-shortcut=${key}]:not([aria-disabled=true])`)?.click();
};

/** An action on the selected fact, if there is one and it is current. */
const onFact = (act) => () => {
  const fact = selectedFact();
  if (fact && !fact.replaced_by) act(current().graph, fact);
};

const SHORTCUTS = [
  ["/", "Search", search],
  ["j", "Next", () => step(rows(), 1)],
  ["k", "Previous", () => step(rows(), -1)],
  ["d", "Go to the details", () => byId("pane").focus()],
  ["c", "Read the conversation", onFact(readConversation)],
  ["b", "Browse by name", () => current().page || openRail(true)],
  ["g", "Switch graph", press("graph")],
  ["n", "Add a fact", press("add")],
  ["s", "Supersede the fact", onFact(supersede)],
  ["p", "Pin or unpin it", onFact(togglePin)],
  ["f", "Forget, with a preview", forget],
  ["1", "Facts", press("to-facts")],
  ["2", "Review", press("to-review")],
  ["3", "Brief", press("to-brief")],
  ["4", "Sessions", press("to-sessions")],
  ["y", "Settle, in the review", onCard("y")],
  ["x", "Dismiss, in the review", onCard("x")],
  ["u", "Undo", press("undo")],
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
    // A key that is held down may move, but must not settle one card after another.
    if (event.defaultPrevented || (event.repeat && !/^(?:[jk]|Arrow.*)$/.test(event.key))) return;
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

const rows = () => [
  ...document.querySelectorAll("#results :is(a[data-fact], .card, .sessions > li > a)"),
];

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

function readConversation(graph, turn) {
  if (turn.thread) go(atTurn(graph, turn, markOf(current())));
}

function forget() {
  const { graph, fact: id } = current();
  const fact = selectedFact() ?? (id && { id });
  if (fact) forgetFact(graph, fact);
  else byId("forget-all")?.click();
}

function search() {
  const { graph, page } = current();
  if (page) go({ graph });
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
