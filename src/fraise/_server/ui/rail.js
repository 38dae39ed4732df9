// The graph's topics, entities and threads, most used first.

import * as api from "./api.js";
import { button, byId, fill, html, icon } from "./dom.js";
import * as format from "./format.js";
import { Region } from "./region.js";
import { KINDS, anchorHref, anchorOf, current, href } from "./route.js";

const FIRST = 7;
const STEP = 50;
// The results say what went wrong, and once is enough.
const region = new Region("rail", () => null);

export function setUpRail() {
  byId("menu").addEventListener("click", () => openRail(!railIsOpen()));
  document.addEventListener("click", ({ target }) => {
    if (target.closest("#rail a, main, #pane")) openRail(false);
  });
}

export const railIsOpen = () => byId("menu").ariaExpanded === "true";

/** On a narrow screen the rail is a drawer. */
export function openRail(open) {
  byId("menu").ariaExpanded = open;
  if (open) region.element.querySelector("a")?.focus();
}

export async function showRail({ graph }, revision) {
  await region.show([graph, revision], async (signal) =>
    contents(graph, await api.describe(graph, {}, api.MOST_LISTED, signal)),
  );
  markCurrent();
}

function contents(graph, census) {
  const groups = html("div", {});
  const finder = html("input", {
    type: "search",
    placeholder: "Find by name",
    "aria-label": "Find a topic, entity or thread",
    oninput: draw,
  });
  function draw() {
    const sought = finder.value.trim();
    const kinds = Object.entries(KINDS);
    fill(
      groups,
      kinds.map(([kind, plural]) => group(graph, kind, census[plural], sought)),
    );
    markCurrent();
  }
  draw();
  return [
    entry(href({ graph }), "all", "All facts", census.facts),
    census.facts > 0 && finder,
    groups,
  ];
}

function group(graph, kind, tallies, sought) {
  const fitting = tallies.filter(({ value }) => value.toLowerCase().includes(sought.toLowerCase()));
  const link = (name, count) =>
    html("li", {}, entry(anchorHref(graph, { kind, name }), kind, name, count));
  const list = html("ul", {});
  const more = button({ class: "quiet", onclick: () => extend(STEP).firstChild.focus() });
  function extend(count) {
    const shown = list.children.length;
    const links = fitting.slice(shown, shown + count).map(({ value, facts }) => link(value, facts));
    list.append(...links);
    const left = fitting.length - list.children.length;
    fill(more, `${format.number(left)} more`).hidden = !left;
    return links[0];
  }
  extend(FIRST);
  // Only the most used are listed, but a rarer one still opens by its whole name.
  const unlisted = sought && !fitting.length && tallies.length === api.MOST_LISTED;
  if (unlisted) list.append(link(sought, null));
  const none = !list.firstChild && html("p", { class: "faint" }, sought ? "No match" : "None yet");
  return html("section", {}, html("h3", {}, KINDS[kind]), list, more, none);
}

const entry = (target, kind, name, count) =>
  html(
    "a",
    { href: target, class: kind },
    icon(kind),
    html("bdi", {}, name),
    html("span", { class: "count" }, count === null ? "open" : format.number(count)),
  );

function markCurrent() {
  const route = current();
  const anchor = anchorOf(route);
  const here = anchor ? anchorHref(route.graph, anchor) : href({ graph: route.graph });
  for (const link of region.element.querySelectorAll("a")) link.ariaCurrent = link.hash === here;
}
