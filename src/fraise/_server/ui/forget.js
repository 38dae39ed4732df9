// Erase facts, but only after showing which.

import * as api from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, html, toast } from "./dom.js";
import { date, excerpt, superseded } from "./fact.js";
import * as format from "./format.js";
import { current, go, reload } from "./route.js";

let opening = false;

export async function confirmForget(graph, statement) {
  if (opening) return;
  opening = true;
  const preview = async () => (await api.run(graph, `explain ${statement}`)).results;
  try {
    const doomed = await preview();
    if (doomed.total) return ask(graph, statement, doomed, preview);
    toast("Already forgotten.");
    reload();
  } catch (error) {
    toast(error.message);
  } finally {
    opening = false;
  }
}

function ask(graph, statement, shown, preview) {
  const body = html("div", { class: "preview" }, summary(shown));

  async function submit() {
    // An agent may have written while the preview was being read.
    const fresh = await preview();
    if (identity(fresh) !== identity(shown)) {
      fill(body, summary((shown = fresh)));
      throw new Error("The selection has changed, so nothing was erased. Check it again.");
    }
    const { forgotten, warnings = [] } = await api.run(graph, statement);
    return () => {
      toast([`Forgot ${format.facts(forgotten)}.`, ...warnings].join(" "));
      const route = current();
      go(route.fact || statement.includes(" id:") ? { ...route, fact: null } : { graph }, { stale: true });
    };
  }

  openDialog({ title: "Forget for good?", body, action: "Erase", danger: true, submit });
}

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
    total > hits.length && html("li", { class: "faint" }, `and ${format.number(total - hits.length)} more`),
  ),
];
