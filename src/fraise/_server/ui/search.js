// The search box, and the filters that add to it.

import * as api from "./api.js";
import { stamp } from "./calendar.js";
import { complaint } from "./complaint.js";
import { field, openDialog } from "./dialog.js";
import { byId, fill, html, icon, refill } from "./dom.js";
import { stored } from "./editor.js";
import * as format from "./format.js";
import { clauses, interpret, valuesOf } from "./fql.js";
import { chosenAnchors, current, go, href, narrowed, scopeOf, viewOf } from "./route.js";

const box = byId("query");
let shown;
let writing = false;
// The last write that got no answer.
let unanswered;

export function setUpSearch() {
  box.addEventListener("input", showLanguage);
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  byId("clear").addEventListener("click", () => {
    box.value = "";
    box.focus();
    submit();
  });
  byId("dates").addEventListener("click", pickDates);
  addEventListener("beforeunload", (event) => hasDraft() && event.preventDefault());
}

const isApplied = () => box.value.trim() === (current().q ?? "");
/** Whether the box holds a `remember` that was typed, and has not been sent. */
const hasDraft = () =>
  box.value.trim() !== shown?.q && interpret(box.value.trim()).verb === "remember";

export function showSearch(route) {
  // After navigation the box shows the applied search, unless it holds an unsent `remember`.
  const isTyping = document.activeElement === box && viewOf(route) === viewOf(shown ?? route);
  const hasMoved = shown && href(route) !== href(shown) && !isTyping;
  if ((hasMoved || route.q !== shown?.q) && !hasDraft()) box.value = route.q ?? "";
  shown = route;
  showLanguage();
  fill(byId("complaint"));
  const { since, until } = route;
  const without = (filters) => href({ ...route, ...filters, at: null, mark: null, fact: null });
  const hadFocus = byId("filters").contains(document.activeElement);
  function anchor({ kind, name }) {
    const isUntitled = kind === "thread" && format.isOpaque(name);
    return filter(kind, isUntitled ? "this conversation" : name, without({ [kind]: null }));
  }
  const chips = [
    chosenAnchors(route).map(anchor),
    (since || until) &&
      filter("time", format.period(since, until), without({ since: null, until: null })),
  ];
  // With no filter left, the focus goes to a button, as the box would bring up a phone's keyboard.
  if (!refill(byId("filters"), chips, "a").firstChild && hadFocus) byId("dates").focus();
}

const filter = (kind, name, target) =>
  html(
    "a",
    {
      class: `chip ${kind}`,
      href: target,
      "data-key": kind,
      "aria-label": `Remove the filter ${name}`,
    },
    icon(kind),
    html("bdi", {}, name),
    icon("close"),
  );

function showLanguage() {
  byId("language").hidden = !interpret(box.value.trim(), box.value === current().words).typed;
  byId("clear").hidden = !box.value;
  byId("apply").hidden = isApplied();
}

function submit() {
  const route = current();
  const q = box.value.trim();
  const words = q === route.words ? q : undefined;
  const statement = interpret(q, Boolean(words));
  // A write never goes into the address, where Back or someone else's link could run it.
  if (statement.verb === "remember") return remember(route.graph, statement);
  // Filters are dropped for a `forget`, which must run as typed, and for another graph.
  const isApart = statement.verb === "forget" || (statement.graph ?? route.graph) !== route.graph;
  const filters = isApart ? {} : scopeOf(route);
  // A clause that is typed takes the place of the filter of its kind.
  for (const name in filters) if (statement.typed && valuesOf(q, name).length) delete filters[name];
  const next = { graph: route.graph, q, words, ...filters };
  go(next, { stale: href(next) === viewOf(route) });
}

async function remember(graph, statement) {
  if (writing) return;
  writing = true;
  const { query } = statement;
  // A turn is identified by its time. A retry reuses the first time, so it is stored once.
  const has = (name) => valuesOf(query, name).length > 0;
  const isRetry = unanswered?.query === query;
  const said = isRetry ? unanswered.said : new Date().toISOString();
  const dated = has("thread") && !has("said") && !has("replaces") ? clauses({ said }) : "";
  try {
    const answer = await api.run(graph, query + dated);
    if (box.value.trim() === query) box.value = "";
    unanswered = undefined;
    stored(statement.graph ?? graph, answer, { news: isRetry ? "Remembered." : undefined });
  } catch (error) {
    if (error.unanswered) unanswered = { query, said };
    fill(byId("complaint"), complaint(error, statement, "error", dated ? ["said"] : []));
  } finally {
    writing = false;
  }
}

function pickDates() {
  const { since, until } = current();
  const day = (time) =>
    html("input", { type: "date", max: "9999-12-30", value: time && localDay(time) });
  const [first, last] = [
    day(since && new Date(since)),
    day(until && new Date(new Date(until) - 1)),
  ];

  function midnight({ value }, daysLater) {
    const time = new Date(`${value}T00:00`);
    time.setDate(time.getDate() + daysLater);
    return stamp(time);
  }

  openDialog({
    title: "Choose dates",
    body: html(
      "div",
      { class: "pair" },
      field("First day", first, "Empty for no limit."),
      field("Last day", last, "Empty for no limit."),
    ),
    action: "Apply",
    submit() {
      if (last.value && first.value > last.value)
        throw new Error("The first day is after the last. Swap them.");
      const route = current();
      const period = { since: midnight(first, 0), until: midnight(last, 1) };
      return () => go({ thread: route.thread, ...narrowed(route, period) });
    },
  });
}

const localDay = (time) =>
  new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
