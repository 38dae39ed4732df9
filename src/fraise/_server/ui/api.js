// The HTTP API. A refusal becomes an Error with the server's message and `status`.

import { clauses } from "./fql.js";
import { askForKey, storedKey } from "./key.js";

export const SERVER = new URL("../", import.meta.url);
export const MOST_LISTED = 1000;

const NO_HITS = { results: { count: 0, hits: [] } };
const BEGINNING = "0001-01-01";
const summaries = new Map();
let maxTop = MOST_LISTED;
let timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const graphs = (parameters) => request("graphs", parameters);

export async function run(graph, query, signal) {
  if (!graph) throw new Error("No graph is open yet. Choose one first.");
  return (await request("q", { graph }, query, signal)) ?? NO_HITS;
}

/** This route refuses all but a recall, so that no text sent to it can write. */
export const explain = async (graph, query, signal) =>
  (await request("explain", { graph }, query, signal)) ?? NO_HITS;

export async function describe(graph, scope, top, signal) {
  const ask = (limit) => run(graph, `describe${clauses(scope)}${limit}`, signal);
  return (await withTop(top, ask)).results;
}

/** Several parts of a view need this, and counting a large graph is its slowest request. */
export function summary(graph, scope) {
  const key = JSON.stringify([graph, clauses(scope)]);
  if (!summaries.has(key)) summaries.set(key, describe(graph, scope, 1));
  return summaries.get(key);
}

export const dropSummaries = () => summaries.clear();

/** Newest first. A listing needs a scope, so the whole graph is everything since the year 1. */
export async function list(graph, scope, top, signal) {
  const filters = clauses({ ...scope, since: scope.since ?? BEGINNING });
  return (await withTop(top, (limit) => run(graph, `recall${filters}${limit}`, signal))).results;
}

/** Ask with a `top:` clause, lowered if the server turns out to be configured to allow less. */
export async function withTop(wanted, ask) {
  const top = Math.min(wanted, maxTop);
  try {
    return await ask(clauses({ top }));
  } catch (error) {
    const allowed = Number(/suit top:, .* to (\d+)$/.exec(error.message)?.[1]);
    if (!(allowed < top)) throw error;
    maxTop = allowed;
    return ask(clauses({ top: allowed }));
  }
}

async function request(route, parameters, query, signal) {
  const url = new URL(`api/v1/${route}?${new URLSearchParams(parameters)}`, SERVER);
  for (;;) {
    const key = storedKey();
    const zoned = timezone !== undefined;
    const response = await send(url, query, key, signal);
    if (zoned && (await refusesZone(response))) {
      timezone = undefined;
      continue;
    }
    if (response.status !== 401) return read(response);
    if (key === storedKey()) await askForKey();
  }
}

/** A browser may name a zone that the server does not know. The server's own then has to do. */
async function refusesZone(response) {
  return response.status === 400 && (await response.clone().text()).includes('"timezone takes');
}

async function send(url, query, key, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const options = { method: "GET", headers, signal, cache: "no-store" };
  if (query !== undefined) {
    Object.assign(options, { method: "POST", body: JSON.stringify({ query, timezone }) });
    headers["Content-Type"] = "application/json";
  }
  try {
    return await fetch(url, options);
  } catch {
    signal?.throwIfAborted();
    throw new Error("The server did not answer. Check that fraise serve is running.");
  }
}

async function read(response) {
  if (response.ok) return response.status === 204 ? null : response.json();
  // A proxy's refusal may not be JSON.
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}
