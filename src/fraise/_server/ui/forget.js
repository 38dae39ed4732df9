// Erase facts, but only after showing which.

import * as api from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, html, toast } from "./dom.js";
import { date, excerpt, superseded } from "./fact.js";
import * as format from "./format.js";
import { go, reload } from "./route.js";

let opening = false;

/** `next` is the route to show afterwards. */
export async function confirmForget(graph, statement, next = { graph }) {
  if (opening) return;
  opening = true;
  try {
    const doomed = await preview(graph, statement);
    if (doomed.total) return ask(graph, statement, next, doomed);
    toast("Already forgotten.");
    reload();
  } catch (error) {
    toast(error.message);
  } finally {
    opening = false;
  }
}

function ask(graph, statement, next, shown) {
  const body = html("div", { class: "preview" }, summary(shown));

  async function submit() {
    // An agent may have written while the preview was being read.
    const fresh = await preview(graph, statement);
    if (identity(fresh) !== identity(shown)) {
      fill(body, summary((shown = fresh)));
      throw new Error("The selection has changed, so nothing was erased. Check it again.");
    }
    const { forgotten, warnings = [] } = await api.run(graph, statement);
    return () => {
      toast([`Forgot ${format.facts(forgotten)}.`, ...warnings].join(" "));
      go(next, { stale: true });
    };
  }

  openDialog({ title: "Forget for good?", body, action: "Erase", danger: true, submit });
}

const preview = async (graph, statement) => (await api.run(graph, `explain ${statement}`)).results;

const identity = ({ total, hits }) => [total, ...hits.map(({ id }) => id)].join();

const summary = ({ total, hits }) => [
  html(
    "p",
    {},
    "This erases ",
    html("strong", {}, format.facts(total)),
    hits.some((hit) => hit.replaced_by) && ", earlier versions included",
    ". It cannot be undone.",
  ),
  html(
    "ul",
    { tabindex: 0, "aria-label": "Facts to erase" },
    hits.map((hit) =>
      html("li", {}, excerpt(hit), html("div", { class: "about" }, date(hit), superseded(hit))),
    ),
    total > hits.length &&
      html("li", { class: "faint" }, `and ${format.number(total - hits.length)} more`),
  ),
];
