// Actions on one fact, run from a button or a shortcut, and the selection that shortcuts act on.

import { setPinned } from "./changes.js";
import { byId, narrow } from "./dom.js";
import { factOf } from "./fact.js";
import { confirmForget } from "./forget.js";
import { clauses } from "./fql.js";
import { announce, complain } from "./notices.js";
import { rowOf, rows } from "./place.js";
import { current, go } from "./route.js";

let pinning = false;

/**
 * Return the selected fact, if it has loaded. The address changes as soon as the selection moves,
 * while the pane waits for the server, so the address decides which fact is selected.
 */
export function selectedFact() {
  const { fact } = current();
  if (fact)
    return [rowOf(fact), byId("pane")]
      .map((one) => factOf.get(one))
      .find((one) => one?.id === fact);
  if (byId("results").ariaBusy === "true") return undefined;
  return factOf.get(document.activeElement.closest("[data-fact]") ?? rows().find(isCurrent));
}

const isCurrent = (row) => row.ariaCurrent === "true";

export function markSelected(id) {
  for (const row of rows()) row.ariaCurrent = row.dataset.fact === id;
}

/** Where the pane is beside the list, it follows the keyboard from row to row. */
export function follow(id) {
  if (id && !narrow.matches) go({ ...current(), fact: id }, { replace: true });
}

export function closeFact() {
  const route = current();
  if (!route.fact) return;
  go({ ...route, fact: null });
  backToRow(rowOf(route.fact));
}

export function forgetFact(graph, { id }) {
  function done() {
    const all = rows();
    const at = all.indexOf(rowOf(id));
    const next = at < 0 ? undefined : (all[at + 1] ?? all[at - 1]);
    const fact = !narrow.matches && next?.dataset.fact;
    go({ ...current(), fact }, { replace: true, stale: true });
    backToRow(next);
  }
  confirmForget(graph, `forget${clauses({ id })}`, { done });
}

export async function togglePin(graph, { id, pinned }) {
  if (pinning) return;
  pinning = true;
  try {
    const { id: kept, warnings } = await setPinned(graph, id, !pinned);
    const isSure = !pinned && !warnings;
    const news = pinned
      ? "Unpinned."
      : `Pinned.${isSure ? " Every brief now starts with it." : ""}`;
    announce(news, { graph, warnings });
    const route = current();
    go({ ...route, fact: route.fact === id ? kept : route.fact }, { replace: true, stale: true });
  } catch (error) {
    complain(error, graph);
  } finally {
    pinning = false;
  }
}

function backToRow(row) {
  document.body.classList.remove("reading");
  row?.focus({ preventScroll: true });
}
