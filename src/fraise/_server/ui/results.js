// The middle of the page: a listing, a search's hits, or the answer to a statement.

import * as api from "./api.js";
import { complaint } from "./complaint.js";
import { button, byId, html, icon, toast } from "./dom.js";
import { emptyGraph, nothing } from "./empty.js";
import { anchorChip, factRow } from "./fact.js";
import { confirmForget } from "./forget.js";
import * as format from "./format.js";
import { clauses, interpret } from "./fql.js";
import { Region } from "./region.js";
import { KINDS, anchorOf, go, href, scopeOf } from "./route.js";
import { legend, scoreBars } from "./score.js";

const PAGE = 25;
const region = new Region("results");
let shownView;
let loading = Promise.resolve([]);

/** Gives the hits of the route's search, once they are on show. */
export function showResults(route, revision) {
  const view = href({ ...route, fact: null });
  if (view !== shownView)
    for (const box of [document.querySelector("main"), window]) box.scroll(0, 0);
  shownView = view;
  let found;
  const drawn = region.show([view, revision], async (signal) => {
    found = { hits: [] };
    return route.q ? answer(route, found, signal) : listing(route, signal);
  });
  if (found) loading = drawn.then(() => found.hits);
  return loading;
}

export function markSelected(id) {
  for (const row of region.element.querySelectorAll("a[data-fact]")) {
    row.ariaCurrent = row.dataset.fact === id;
  }
}

async function listing(route, signal) {
  const scope = scopeOf(route);
  const first = await api.list(route.graph, scope, PAGE, signal);
  if (!first.count && !clauses(scope)) return emptyGraph(route.graph);
  if (!first.count) return nothing("No facts here", "Remove a filter to see more.");
  // A conversation reads downwards, so its earlier turns are added above.
  const upwards = Boolean(route.thread);
  const list = html("ol", { class: "facts" });
  const more = button({ class: "more", onclick: next }, upwards ? "Earlier turns" : "Show more");
  let after, busy;

  function add({ hits, truncated }) {
    const rows = hits.map((hit) => factRow(route, hit));
    after = hits.at(-1)?.id;
    more.hidden = !truncated;
    if (upwards) list.prepend(...rows.toReversed());
    else list.append(...rows);
    return rows[0];
  }

  async function next() {
    if (busy) return;
    busy = true;
    try {
      add(await api.list(route.graph, { ...scope, after }, PAGE))
        ?.querySelector("a")
        .focus();
    } catch (error) {
      toast(error.message);
    } finally {
      busy = false;
    }
  }

  add(first);
  // Counting takes longer than listing, so the list does not wait for it.
  const count = html("span", {});
  api.summary(route.graph, scope).then(
    ({ facts }) => (count.textContent = format.facts(facts)),
    (error) => toast(error.message),
  );
  const title = heading(anchorOf(route)?.name ?? "All facts", count, toPicture());
  return upwards ? [title, more, list] : [title, list, more];
}

async function answer(route, found, signal) {
  const statement = interpret(route.q, route.words === route.q);
  if (statement.verb === "remember") {
    return nothing("This statement writes", "A link never runs it. Press Enter in the search box.");
  }
  let body;
  try {
    body = await ask(route, statement, signal);
  } catch (error) {
    if (error.status !== 400) throw error;
    return html("div", { role: "alert" }, complaint(error.message, statement, "error"));
  }
  if (statement.graph && statement.graph !== route.graph) {
    return go({ ...route, graph: statement.graph }, { replace: true });
  }
  const { results, warnings = [] } = body;
  const notes = [...warnings, results.degraded].filter(Boolean);
  if (statement.verb === "recall") found.hits = results.hits;
  const show = { recall: hits, describe: description, forget: preview }[statement.verb];
  return [
    notes.map((note) => complaint(note, statement, "warning")),
    show(route, results, statement),
  ];
}

function ask(route, { verb, typed, query }, signal) {
  if (verb !== "recall") return api.run(route.graph, query, signal);
  if (typed) return api.explain(route.graph, query, signal);
  const filtered = query + clauses(scopeOf(route));
  return api.withTop(PAGE, (top) => api.explain(route.graph, filtered + top, signal));
}

function hits(route, { hits, truncated }, statement) {
  if (!hits.length) return nothing("Nothing matches", "Try other words, or remove a filter.");
  const bars = scoreBars(hits);
  const cut = truncated || (!statement.typed && hits.length === PAGE);
  return [
    heading("Best matches", format.facts(hits.length), legend(hits)),
    html(
      "ol",
      { class: "facts" },
      hits.map((hit, at) => factRow(route, hit, bars[at])),
    ),
    cut &&
      html("p", { class: "footnote" }, "For more, use ", html("code", {}, "top:100"), " in FQL."),
  ];
}

function description(route, results) {
  const span = results.facts ? `, ${format.day(results.start)} to ${format.day(results.end)}` : "";
  return [
    heading("Description", format.facts(results.facts) + span),
    Object.entries(KINDS).map(([kind, plural]) => {
      const chips = results[plural].map(({ value, facts }) =>
        anchorChip(route.graph, { kind, name: value }, { count: facts }),
      );
      const group = html("div", { class: "chips" }, chips);
      return chips.length > 0 && html("div", { class: "group" }, html("h3", {}, plural), group);
    }),
  ];
}

function preview(route, { hits, total }, statement) {
  if (!total) return nothing("Nothing to forget", "No fact fits that selector.");
  const onclick = () => confirmForget(route.graph, statement.query.replace(/^explain\s+/, ""));
  return [
    heading(
      "Would be erased",
      format.facts(total) + (total > hits.length ? `, of which ${hits.length} are shown` : ""),
      button({ class: "warn", onclick }, icon("erase"), "Forget…"),
    ),
    html(
      "ol",
      { class: "facts" },
      hits.map((hit) => factRow(route, hit)),
    ),
  ];
}

const heading = (title, note, extra) =>
  html(
    "header",
    {},
    html("h1", { dir: "auto" }, format.clip(title, 80)),
    html("span", { class: "faint", role: "status" }, note),
    extra,
  );

/** On a narrow screen the pane is below the list. */
const toPicture = () =>
  button(
    { class: "quiet to-picture", onclick: () => byId("pane").focus() },
    "Picture",
    icon("down"),
  );
