// The HTTP API. A refusal becomes an Error with the server's message and `status`.

import { isOpaque } from "./format.js";
import { clauses } from "./fql.js";
import { askForKey, storedKey } from "./key.js";

export const SERVER = new URL("../", import.meta.url);
export const MOST_LISTED = 1000;

const NO_HITS = { results: { count: 0, hits: [] } };
const summaries = new Map();
let maxTop = MOST_LISTED;
let timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const isId = (text) => /^[a-z2-7]{10}$/.test(text ?? "");

/** The longest list that the server has been found to allow. */
export const mostListed = () => maxTop;

export const get = (route, parameters, signal) => request(route, parameters, undefined, signal);

export const post = request;

export const graphs = (parameters) => get("graphs", parameters);

/** One version as it is exported, if the graph has it. Unlike a hit's, its text is not masked. */
export const record = async (graph, id, signal) =>
  (await get("export", { graph, id }, signal)).find((line) => line.id === id);

export async function run(graph, query, signal) {
  if (!graph) throw new Error("No graph is open yet. Choose one first.");
  return (await request("q", { graph, mask: true }, { query }, signal)) ?? NO_HITS;
}

/** This route refuses all but a recall, so that no text sent to it can write. */
export const explain = async (graph, query, signal, mask = true) =>
  (await request("explain", { graph, mask }, { query }, signal)) ?? NO_HITS;

export async function describe(graph, scope, top, signal) {
  const ask = (limit) => run(graph, `describe${clauses(scope)}${limit}`, signal);
  return (await withTop(top, ask)).results;
}

/** A cached `describe`. Several parts of a view need it, and it is slow on a large graph. */
export function summary(graph, scope) {
  const key = JSON.stringify([graph, clauses(scope)]);
  if (!summaries.has(key)) summaries.set(key, describe(graph, scope, 1));
  return summaries.get(key);
}

export async function threadTitle(graph, thread) {
  const [tally] = isOpaque(thread) ? (await summary(graph, { thread })).threads : [];
  return tally?.title || thread;
}

export const dropSummaries = () => summaries.clear();

/** List the facts in a scope, newest first. */
export async function list(graph, scope, top, signal) {
  const filters = clauses({ ...scope, all: "true" });
  const { results } = await withTop(top, (limit) => run(graph, `recall${filters}${limit}`, signal));
  return withEachKind(results, [scope.topic].filter(Boolean), [scope.entity].filter(Boolean));
}

/** Keep the hits that have both a chosen topic and a chosen entity. The server accepts either. */
export function withEachKind(results, topics, entities) {
  if (!topics.length || !entities.length) return results;
  const has = (own = [], names) =>
    names.some((name) => own.includes(name.trim().toLowerCase().normalize()));
  const hits = results.hits.filter((hit) => has(hit.topics, topics) && has(hit.entities, entities));
  return {
    hits,
    count: hits.length,
    truncated: results.truncated && hits.length === results.count,
  };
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

async function request(route, parameters, body, signal) {
  const url = new URL(`api/v1/${route}?${new URLSearchParams(parameters)}`, SERVER);
  for (;;) {
    const key = storedKey();
    const zoned = timezone !== undefined;
    const response = await send(url, body, key, signal);
    if (zoned && (await refusesZone(response))) {
      timezone = undefined;
      continue;
    }
    if (response.status !== 401) return read(response);
    if (key === storedKey()) await askForKey();
  }
}

/** Whether the server does not know the browser's time zone, and so must use its own. */
async function refusesZone(response) {
  return response.status === 400 && (await response.clone().text()).includes('"timezone takes');
}

async function send(url, body, key, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const options = { method: "GET", headers, signal, cache: "no-store" };
  if (body !== undefined) {
    Object.assign(options, { method: "POST", body: JSON.stringify({ ...body, timezone }) });
    headers["Content-Type"] = "application/json";
  }
  try {
    return await fetch(url, options);
  } catch {
    signal?.throwIfAborted();
    const message = "The server did not answer. Check that fraise serve is running.";
    throw Object.assign(new Error(message), { unanswered: true });
  }
}

async function read(response) {
  const { ok, status, headers } = response;
  if (ok && headers.get("Content-Type")?.includes("ndjson")) {
    return (await response.text())
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  }
  if (ok) return status === 204 ? null : response.json();
  // A proxy's refusal may not be JSON.
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered with status ${status}.`;
  // These come from a proxy that gave up, or from a server that lost its store halfway.
  throw Object.assign(new Error(message), { status, unanswered: [502, 503, 504].includes(status) });
}
