// The view is kept after the # of the address, so that Back and bookmarks work.

import { interpret, withoutClauses } from "./fql.js";

export const KINDS = { topic: "topics", entity: "entities", thread: "threads" };
/** The user's own graph, which an agent reads in every project. */
export const ME = "me";

const PAGES = ["review", "brief", "sessions"];
const FIELDS = [
  ...["graph", "page", "q", "words", ...Object.keys(KINDS), "since", "until", "top"],
  // A conversation's opening turn and marked words, the other pages' settings, and the open fact.
  ...["at", "mark", "ask", "file", "branch", "fact"],
];
const listeners = [];

export function current() {
  const given = new URLSearchParams(location.hash.slice(1));
  const route = Object.fromEntries(FIELDS.map((name) => [name, given.get(name) || undefined]));
  for (const end of ["since", "until"]) if (isNaN(Date.parse(route[end]))) delete route[end];
  if (!PAGES.includes(route.page)) delete route.page;
  return route;
}

export const href = (route) =>
  `#${new URLSearchParams(FIELDS.filter((name) => route[name]).map((name) => [name, route[name]]))}`;

/** What the middle of the page shows, whichever fact is open beside it. */
export const viewOf = (route) => href({ ...route, fact: null, top: null });

/** A thread with nothing else to narrow it is read as a conversation. */
export function pageOf({ page, q, topic, entity, thread, since, until }) {
  return page ?? (thread && !(q || topic || entity || since || until) ? "conversation" : "facts");
}

export const statementOf = ({ q, words }) => q && interpret(q, words === q);

/** The route's filters, by the names of FQL's clauses. */
export const scopeOf = ({ topic, entity, thread, since, until }) => ({
  topic,
  entity,
  thread,
  since,
  until,
});

/** The topic, entity and thread that have been chosen. */
export const chosenAnchors = (route) =>
  Object.keys(KINDS)
    .filter((kind) => route[kind])
    .map((kind) => ({ kind, name: route[kind] }));

/** The route with these filters too. Each takes the place of any of its kind, chosen or typed. */
export function narrowed(route, filters) {
  const { graph, words } = route;
  if (pageOf(route) !== "facts") return { graph, ...filters };
  const { verb, typed } = statementOf(route) ?? {};
  const taken = Object.keys(filters).filter((name) => filters[name]);
  const kept = typed ? withoutClauses(route.q, taken) : route.q;
  const q = ["forget", "remember"].includes(verb) ? null : kept;
  if (filters.thread && !q) return { graph, thread: filters.thread };
  return { graph, q, words, ...scopeOf(route), ...filters };
}

export const anchorHref = (graph, { kind, name }) => href({ graph, [kind]: name });

/** The conversation of a turn, opened at that turn. */
export const atTurn = (graph, { thread, id }, mark) => ({ graph, thread, at: id, mark });

export function onChange(listener) {
  listeners.push(listener);
  addEventListener("hashchange", () => listener(false));
}

/** Navigate. With `stale`, the data is fetched again even if the route is the same. */
export function go(route, { replace = false, stale = false } = {}) {
  if (replace || href(route) === href(current())) {
    history.replaceState(history.state, "", href(route));
  } else history.pushState(null, "", href(route));
  for (const listener of listeners) listener(stale);
}

export const reload = () => go(current(), { stale: true });
