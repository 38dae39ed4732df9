// What is on show lives after the # of the address, so Back and bookmarks work.

export const KINDS = { topic: "topics", entity: "entities", thread: "threads" };

const FIELDS = ["graph", "q", "words", ...Object.keys(KINDS), "since", "until", "fact"];
const listeners = [];

export function current() {
  const given = new URLSearchParams(location.hash.slice(1));
  const route = Object.fromEntries(FIELDS.map((name) => [name, given.get(name) || undefined]));
  // Listing and counting combine several anchors differently, so a view has at most one.
  for (const kind of Object.keys(KINDS)
    .filter((kind) => route[kind])
    .slice(1))
    delete route[kind];
  for (const end of ["since", "until"]) if (isNaN(Date.parse(route[end]))) delete route[end];
  return route;
}

export const href = (route) =>
  `#${new URLSearchParams(FIELDS.filter((name) => route[name]).map((name) => [name, route[name]]))}`;

/** The route's filters, by the names of FQL's clauses. */
export const scopeOf = ({ topic, entity, thread, since, until }) => ({
  topic,
  entity,
  thread,
  since,
  until,
});

/** The topic, entity or thread that is being browsed, if any. */
export function anchorOf(route) {
  const kind = Object.keys(KINDS).find((kind) => route[kind]);
  return kind && { kind, name: route[kind] };
}

export const anchorHref = (graph, { kind, name }) => href({ graph, [kind]: name });

export function onChange(listener) {
  listeners.push(listener);
  addEventListener("hashchange", () => listener(false));
}

/** With `stale`, what is on show is read again even where the route is the same. */
export function go(route, { replace = false, stale = false } = {}) {
  const same = href(route) === href(current());
  history[replace || same ? "replaceState" : "pushState"](null, "", href(route));
  for (const listener of listeners) listener(stale);
}

export const reload = () => go(current(), { stale: true });
