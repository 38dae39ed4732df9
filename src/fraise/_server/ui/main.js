// Start the explorer, and keep each part of the page in step with the route.

import { markSelected } from "./actions.js";
import * as api from "./api.js";
import { byId, fill } from "./dom.js";
import { addFact } from "./editor.js";
import { graphName } from "./format.js";
import { graphParameter } from "./fql.js";
import { pickGraph } from "./graphs.js";
import { setUpSignOut } from "./key.js";
import { setUpKeyboard, showHelp } from "./keyboard.js";
import { hasPane, holdPane, showPane } from "./pane.js";
import { savePlace, setUpPlace } from "./place.js";
import { setUpRail, showRail } from "./rail.js";
import { showResults } from "./results.js";
import { current, go, href, onChange, pageOf } from "./route.js";
import { setUpSearch, showSearch } from "./search.js";
import { setUpTaps } from "./taps.js";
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
  showFrame(route);
  showSearch(route);
  if (route.fact) markSelected(route.fact);
  holdPane(route.fact);
  // The results are asked for first, as a browser keeps only a few requests in flight.
  const results = showResults(route, revision);
  showRail(route, revision);
  const hits = await results;
  if (turn !== renders) return;
  showPane(route, hits, revision);
  showTimeline(route, hits, revision);
  savePlace();
}

function showFrame(route) {
  const { graph } = route;
  const { name } = graphName(graph);
  fill(byId("graph-name"), name);
  document.title = `${name} · Fraise`;
  document.body.dataset.page = pageOf(route);
  // Do this first, so that the list has its final width before its scroll position is restored.
  byId("pane").hidden = !hasPane(route);
  if (!route.fact) document.body.classList.remove("reading");
  for (const link of byId("pages").children) {
    const { page } = link.dataset;
    Object.assign(link, {
      href: href({ graph, page }),
      ariaCurrent: page === route.page && "page",
    });
  }
}

/** Find the graph last written to. Errors are ignored here, since the results will show them. */
async function firstGraph() {
  const page = await api.graphs({ order: "latest", limit: 1 }).catch(() => null);
  return graphParameter(page?.graphs[0]?.id ?? 0);
}

setUpTaps();
setUpTheme();
setUpSignOut();
setUpPlace();
setUpSearch();
setUpRail();
setUpKeyboard();
byId("graph").addEventListener("click", pickGraph);
byId("add").addEventListener("click", addFact);
byId("help").addEventListener("click", showHelp);
onChange(render);
render(false);
