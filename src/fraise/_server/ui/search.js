// The search box, and the filters under it.

import * as api from "./api.js";
import { complaint } from "./complaint.js";
import { byId, fill, html, icon } from "./dom.js";
import { stored } from "./editor.js";
import * as format from "./format.js";
import { interpret } from "./fql.js";
import { anchorOf, current, go, href, scopeOf } from "./route.js";

const box = byId("query");
let shownQuery;
let writing = false;

export function setUpSearch() {
  box.addEventListener("input", showLanguage);
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
}

export function showSearch(route) {
  if (route.q !== shownQuery) box.value = (shownQuery = route.q) ?? "";
  showLanguage();
  fill(byId("complaint"));
  const { since, until } = route;
  const anchor = anchorOf(route);
  const without = (filters) => href({ ...route, ...filters, fact: null });
  fill(
    byId("filters"),
    anchor && filter(anchor.kind, anchor.name, without({ [anchor.kind]: null })),
    (since || until) &&
      filter("time", format.period(since, until), without({ since: null, until: null })),
  );
}

const filter = (kind, name, target) =>
  html(
    "a",
    { class: `chip ${kind}`, href: target, "aria-label": `Remove the filter ${name}` },
    icon(kind),
    html("bdi", {}, name),
    icon("close"),
  );

function showLanguage() {
  byId("language").hidden = !interpret(box.value.trim(), box.value === current().words).typed;
}

function submit() {
  const route = current();
  const q = box.value.trim();
  const words = q === route.words ? q : undefined;
  const statement = interpret(q, Boolean(words));
  // A write runs only from here. In the route, Back or somebody's link would run it.
  if (statement.verb === "remember") return remember(route.graph, statement);
  // FQL means what it says, so no filter of the page's is added to it.
  const next = { graph: route.graph, q, words, ...(!statement.typed && scopeOf(route)) };
  go(next, { stale: href(next) === href({ ...route, fact: null }) });
}

async function remember(graph, statement) {
  if (writing) return;
  writing = true;
  try {
    const answer = await api.run(graph, statement.query);
    box.value = "";
    stored(statement.graph ?? graph, answer);
  } catch (error) {
    fill(byId("complaint"), complaint(error.message, statement, "error"));
  } finally {
    writing = false;
  }
}
