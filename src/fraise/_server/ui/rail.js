// The left column: the topics, entities and threads that match the current filters.

import * as api from "./api.js";
import { button, byId, html, icon, refill } from "./dom.js";
import * as format from "./format.js";
import { clauses } from "./fql.js";
import { Region } from "./region.js";
import { KINDS, current, href, narrowed, pageOf, scopeOf } from "./route.js";

const FIRST = 7;
const STEP = 50;
// Errors are not shown here, since the results show the same ones.
const region = new Region("rail", { onError: () => null, fallback: "a" });
const groups = html("div", {});
const finder = html("input", {
  id: "finder",
  type: "search",
  placeholder: "Find by name",
  "aria-label": "Find a topic, entity or thread",
  oninput: draw,
});
// The server's answers, cached for one revision of one graph.
let known = {};
// For each kind of anchor: its counts within the filters and overall, and how many names to show.
let tallies = {};
let lengths = {};

export function setUpRail() {
  byId("menu").addEventListener("click", () => openRail(!railIsOpen()));
  document.addEventListener("click", ({ target }) => {
    if (!railIsOpen() || !target.closest("#rail a, main, #pane")) return;
    openRail(false);
    // As a drawer it has closed, and the focus goes back to what opened it.
    if (target.closest("#rail")) byId("menu").focus();
  });
}

export const railIsOpen = () => byId("menu").ariaExpanded === "true";

/** On a narrow screen the rail is a drawer. */
export function openRail(open) {
  byId("menu").ariaExpanded = open;
  if (open) region.element.querySelector("a")?.focus();
}

export async function showRail(route, revision) {
  const { graph, page } = route;
  if (known.graph !== graph || page) {
    [finder.value, tallies, lengths] = ["", {}, {}];
  }
  // The other pages can change facts without a new revision, so visiting one clears the cache.
  if (known.graph !== graph || known.revision !== revision || page) {
    known = { graph, revision, answers: new Map() };
  }
  const scope = pageOf(route) === "facts" ? scopeOf(route) : {};
  const loading = region.show([graph, page, clauses(scope), revision], async (signal) => {
    if (page) return null;
    // Each kind is narrowed by the others, since choosing one of its own would replace that filter.
    const kinds = Object.entries(KINDS);
    const [whole, ...left] = await Promise.all(
      [{}, ...kinds.map(([kind]) => ({ ...scope, [kind]: null }))].map((one) => census(graph, one)),
    );
    signal.throwIfAborted();
    tallies = Object.fromEntries(
      kinds.map(([kind, plural], at) => [kind, [left[at][plural], whole[plural]]]),
    );
    const { facts } = whole;
    return [entry({ kind: "all", name: "All facts" }, facts), facts > 0 && finder, groups];
  });
  // The links depend on the route, so update them without waiting for the counts.
  draw();
  if (await loading) draw();
}

function once(key, ask) {
  if (!known.answers.has(key)) known.answers.set(key, ask());
  return known.answers.get(key);
}

const census = (graph, scope) =>
  once(clauses(scope), () => api.describe(graph, scope, api.MOST_LISTED));

function draw() {
  const route = current();
  const all = region.element.querySelector("a.all");
  if (all)
    Object.assign(all, {
      href: href({ graph: route.graph }),
      ariaCurrent: !clauses(scopeOf(route)),
    });
  refill(
    groups,
    Object.entries(tallies).map(([kind, lists]) => group(route, kind, ...lists)),
    "a",
  );
}

function group(route, kind, left, whole) {
  const sought = finder.value.trim();
  // A name is also found outside the filters, and choosing it then starts afresh.
  const inside = new Set(left.map(({ value }) => value));
  const all = sought ? [...left, ...whole.filter(({ value }) => !inside.has(value))] : left;
  const fitting = all.filter(({ value, title = "" }) =>
    `${value} ${title}`.toLowerCase().includes(sought.toLowerCase()),
  );
  const length = lengths[kind] ?? FIRST;
  const shown = fitting.filter(({ value }, at) => at < length || value === route[kind]);
  // Only the most used are listed, but a rarer one still opens by its whole name.
  if (sought && !fitting.length && all.length >= api.mostListed()) shown.push({ value: sought });

  function link({ value: name, facts, title, last }) {
    const isChosen = name === route[kind];
    const target = isChosen
      ? { ...route, [kind]: null, at: null, mark: null, fact: null }
      : narrowed(inside.has(name) ? route : { graph: route.graph }, { [kind]: name });
    const element = entry({ kind, name, title, last }, facts);
    Object.assign(element, { href: href(target), ariaCurrent: isChosen });
    return html("li", {}, element);
  }

  function extend() {
    lengths[kind] = length + STEP;
    draw();
    groups.querySelectorAll(`a.${kind}`)[length]?.focus();
  }

  const unshown = fitting.length - shown.length;
  return html(
    "section",
    {},
    html("h3", {}, KINDS[kind]),
    html("ul", {}, shown.map(link)),
    unshown > 0 &&
      button(
        { class: "quiet", "data-key": kind, onclick: extend },
        `${format.number(unshown)} more`,
      ),
    !shown.length && html("p", { class: "faint" }, sought ? "No match" : "None"),
  );
}

const entry = ({ kind, name, title, last }, count) =>
  html(
    "a",
    {
      class: kind,
      href: "#",
      title: title || (kind !== "all" && name),
      "data-key": `${kind}:${name}`,
    },
    icon(kind),
    html("bdi", {}, format.anchorName({ kind, name, title })),
    html("span", { class: "count" }, count === undefined ? "open" : format.number(count)),
    last && html("time", { datetime: last }, format.day(last)),
  );
