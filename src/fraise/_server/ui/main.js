// Start the explorer, and keep each part of the page in step with the route.

import * as api from "./api.js";
import { byId, fill } from "./dom.js";
import { addFact } from "./editor.js";
import { graphParameter } from "./fql.js";
import { pickGraph } from "./graphs.js";
import { setUpSignOut } from "./key.js";
import { setUpKeyboard, showHelp } from "./keyboard.js";
import { showPane } from "./pane.js";
import { setUpRail, showRail } from "./rail.js";
import { showResults } from "./results.js";
import { current, go, onChange } from "./route.js";
import { setUpSearch, showSearch } from "./search.js";
import { setUpTheme } from "./theme.js";
import { showTimeline } from "./timeline.js";

// Counts the times that the data may have changed. It is part of every region's key.
let revision = 0;
let renders = 0;

async function render(stale) {
  const route = current();
  const turn = ++renders;
  if (stale) revision++;
  api.dropSummaries();
  if (!route.graph) {
    const graph = await firstGraph();
    if (turn === renders) go({ ...route, graph }, { replace: true });
    return;
  }
  fill(byId("graph-name"), route.graph);
  document.title = `${route.graph} · Fraise`;
  showSearch(route);
  // The results are asked for first, as a browser keeps only a few requests in flight.
  const results = showResults(route, revision);
  showRail(route, revision);
  const hits = await results;
  if (turn !== renders) return;
  showPane(route, hits, revision);
  showTimeline(route, hits, revision);
}

/** If this fails, so will the results, which say why. */
async function firstGraph() {
  const page = await api.graphs({ limit: 1 }).catch(() => null);
  return graphParameter(page?.graphs[0]?.id ?? 0);
}

setUpTheme();
setUpSignOut();
setUpSearch();
setUpRail();
setUpKeyboard();
byId("graph").addEventListener("click", pickGraph);
byId("add").addEventListener("click", addFact);
byId("help").addEventListener("click", showHelp);
onChange(render);
render(false);
