// The middle of the page: a listing, a search's hits, a statement's answer, or one of the pages.

import * as api from "./api.js";
import { briefPage, sheet } from "./brief.js";
import { complaint } from "./complaint.js";
import { conversation } from "./conversation.js";
import { button, byId, html, icon } from "./dom.js";
import { closedGraph, emptyGraph, nothing } from "./empty.js";
import { anchorChip, factRow, graphOf } from "./fact.js";
import { confirmForget, mentions } from "./forget.js";
import * as format from "./format.js";
import { clauses, valuesOf, wordsOf } from "./fql.js";
import { complain } from "./notices.js";
import { placeIn, returnTo, savePlace } from "./place.js";
import { Region, failure } from "./region.js";
import { reviewPage } from "./review.js";
import {
  KINDS,
  chosenAnchors,
  current,
  go,
  pageOf,
  scopeOf,
  statementOf,
  viewOf,
} from "./route.js";
import { legend, scoreBars } from "./score.js";
import { sessionsPage } from "./sessions.js";
import { soughtIn } from "./words.js";

const PAGE = 25;
const region = new Region("results", {
  onError: (error) =>
    /does not open that graph/.test(error.message) && !current().q ? closedGraph() : failure(error),
  fallback: "a[data-fact], .card",
});
let loading = Promise.resolve([]);

/** Draw the view. Resolve to the search's hits, or to the turn where a conversation opens. */
export function showResults(route, revision) {
  const view = viewOf(route);
  let found, place;
  const drawn = region.show([view, route.top, revision], async (signal) => {
    found = { hits: [] };
    try {
      return await content(route, placeIn(view), found, signal);
    } finally {
      // Read the position again, since the reader may have scrolled during the load.
      place = placeIn(view);
    }
  });
  if (found) {
    loading = drawn.then((isDrawn) => {
      if (isDrawn) returnTo(view, place);
      return found.hits;
    });
  }
  return loading;
}

async function content(route, place, found, signal) {
  const page = pageOf(route);
  if (page === "review") return reviewPage(route, signal);
  if (page === "brief") return briefPage(route, signal);
  if (page === "sessions") return sessionsPage(route, signal);
  if (page === "facts")
    return route.q ? answer(route, found, signal) : listing(route, place, signal);
  const thread = await conversation(route, place, signal);
  if (!thread) return nothing("No such conversation", "It may have been forgotten.");
  if (thread.hit) found.hits = [thread.hit];
  return [scopeHeading(route, thread.title, "turn"), thread.content];
}

async function listing(route, place, signal) {
  const scope = scopeOf(route);
  const list = html("ol", { class: "facts" });
  const more = button({ class: "more", onclick: next }, "Show more");
  let after;

  async function add(count) {
    const { hits, truncated } = await api.list(route.graph, { ...scope, after }, count, signal);
    const rows = hits.map((hit) => factRow(route, hit));
    after = hits.at(-1)?.id;
    more.hidden = !truncated || !after;
    list.append(...rows);
    return rows[0];
  }

  async function next() {
    try {
      (await add(PAGE))?.querySelector("a").focus();
      savePlace();
    } catch (error) {
      if (!signal.aborted) complain(error);
    }
  }

  // On returning to a list, load as many rows as it had before.
  const length = place?.count ?? 0;
  do await add(Math.max(PAGE, length - list.children.length));
  while (!more.hidden && list.children.length < length);
  if (!list.firstChild && !clauses(scope)) return emptyGraph(route.graph);
  if (!list.firstChild) return nothing("No facts here", "Remove a filter to see more.");
  const nameOf = ({ kind, name }) =>
    kind === "thread" ? api.threadTitle(route.graph, name) : name;
  const names = await Promise.all(chosenAnchors(route).map(nameOf));
  return [scopeHeading(route, names.join(" · ") || "All facts", "fact"), list, more];
}

/** The name of what is being browsed, with its size and the way to erase it. */
function scopeHeading(route, title, noun) {
  const scope = scopeOf(route);
  // Counting takes longer than listing, so the list does not wait for it.
  const count = html("span", {});
  api
    .summary(route.graph, scope)
    .then(({ facts }) => (count.textContent = format.counted(facts, noun)), complain);
  // While the next view loads, this button still belongs to the previous one, so it does nothing.
  const onclick = () =>
    region.element.ariaBusy !== "true" && confirmForget(route.graph, `forget${clauses(scope)}`);
  const erase = button(
    { id: "forget-all", class: "quiet warn", onclick },
    icon("erase"),
    "Forget all",
  );
  return heading(title, count, [
    chosenAnchors(route).length > 0 && erase,
    noun === "fact" && toPicture(),
  ]);
}

async function answer(route, found, signal) {
  const statement = statementOf(route);
  if (statement.verb === "remember") {
    return nothing("This statement writes", "A link never runs it. Press Enter in the search box.");
  }
  let body;
  try {
    body = await ask(route, statement, signal);
  } catch (error) {
    if (error.status !== 400) throw error;
    return html("div", { role: "alert" }, complaint(error, statement, "error"));
  }
  if (statement.graph && statement.graph !== route.graph) {
    return go({ ...route, graph: statement.graph }, { replace: true });
  }
  const { results, warnings = [] } = body;
  const notes = [...warnings, results.degraded].filter(Boolean);
  if (statement.verb === "recall") {
    found.hits = results.hits.filter((hit) => graphOf(route, hit) === route.graph);
  }
  const added = Object.keys(scopeOf(route)).filter(
    (name) => route[name] && !valuesOf(route.q, name).length,
  );
  const show = { recall: hits, describe: description, forget: preview, brief: sheet }[
    statement.verb
  ];
  return [
    notes.map((message) => complaint({ message }, statement, "warning", added)),
    await show(route, results, statement, signal),
  ];
}

async function ask(route, statement, signal) {
  const { verb, typed, query } = statement;
  const send = (text) => (verb === "recall" ? api.explain : api.run)(route.graph, text, signal);
  const filters = verb === "forget" ? "" : clauses(scopeOf(route));
  if (!typed) return api.withTop(topOf(route), (top) => send(query + filters + top));
  if (!filters) return send(query);
  const body = await send(query + filters).catch(async (error) => {
    // Retry without the filters, so that an error and its repair quote only what was typed.
    if (error.status === 400) await send(query);
    throw error;
  });
  if (verb !== "recall" || wordsOf(statement)) return body;
  const named = (kind) => valuesOf(query + filters, kind);
  return { ...body, results: api.withEachKind(body.results, named("topic"), named("entity")) };
}

const topOf = (route) => Math.max(PAGE, Math.trunc(route.top) || 0);

function hits(route, { hits, truncated }, statement) {
  if (!hits.length) return nothing("Nothing matches", "Try other words, or remove a filter.");
  const mark = wordsOf(statement);
  const sought = mark && soughtIn(mark);
  const bars = scoreBars(hits, sought);
  const isFull = !statement.typed && hits.length === topOf(route) && hits.length < api.mostListed();
  const onclick = () => go({ ...current(), top: 2 * hits.length }, { replace: true });
  return [
    heading("Best matches", format.facts(hits.length), legend(hits, sought)),
    html(
      "ol",
      { class: "facts" },
      hits.map((hit, at) => factRow(route, hit, { bar: bars[at], mark, sought })),
    ),
    isFull && button({ id: "more", class: "more", onclick }, "Show more"),
    truncated && !isFull && html("p", { class: "footnote" }, "More facts match than are shown."),
  ];
}

function description(route, results) {
  const span = results.facts ? `, ${format.day(results.start)} to ${format.day(results.end)}` : "";
  return [
    heading("Description", format.facts(results.facts) + span),
    Object.entries(KINDS).map(([kind, plural]) => {
      const chips = results[plural].map(({ value, facts, title }) =>
        anchorChip({ graph: route.graph }, { kind, name: value }, { count: facts, title }),
      );
      const group = html("div", { class: "chips" }, chips);
      return chips.length > 0 && html("div", { class: "group" }, html("h3", {}, plural), group);
    }),
  ];
}

async function preview(route, { hits, total }, statement, signal) {
  if (!total) return nothing("Nothing to forget", "No fact fits that selector.");
  const onclick = () => confirmForget(route.graph, statement.query.replace(/^explain\s+/, ""));
  return [
    heading(
      "Would be erased",
      format.facts(total) + (total > hits.length ? `, of which ${hits.length} are shown` : ""),
      button({ class: "warn", onclick }, icon("erase"), "Forget…"),
    ),
    await mentions(route.graph, statement.query, signal),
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
