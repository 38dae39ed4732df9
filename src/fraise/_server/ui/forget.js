// Erase facts, but only after showing which.

import * as api from "./api.js";
import { openDialog } from "./dialog.js";
import { arm, fill, html, setEnabled } from "./dom.js";
import { badges, date, excerpt } from "./fact.js";
import * as format from "./format.js";
import { valuesOf } from "./fql.js";
import { announce, problem } from "./notices.js";
import { current, go, href, reload } from "./route.js";
import { soughtIn } from "./words.js";

/**
 * Preview a `forget`, and run it once confirmed. The dialog opens before the preview loads, so that
 * no key can act on the page behind it. `done` gets the erased ids, if the view has not changed.
 */
export function confirmForget(
  graph,
  statement,
  { done = () => go({ graph }, { stale: true }) } = {},
) {
  const from = href(current());
  const { name } = format.graphName(graph);
  const body = html(
    "div",
    { class: "preview" },
    html("p", { class: "faint" }, "Finding what would be erased…"),
  );
  const dialog = openDialog({
    title: ["Forget for good?", html("bdi", { class: "faint" }, ` in ${name}`)],
    body,
    graph,
    action: "Erase",
    danger: true,
    submit,
  });
  const erase = dialog.querySelector(".danger");
  let seen;

  async function show(doomed) {
    const others = await mentions(graph, `explain ${statement}`);
    fill(body, summary(doomed), others);
    arm(erase);
    seen = doomed;
  }

  const finish = (news, warnings) => () => {
    announce(news, { graph, warnings });
    if (href(current()) === from) done([...valuesOf(statement, "id"), ...ids(seen)]);
    else reload();
  };

  async function submit(commit) {
    // An agent may have written while the preview was being read.
    const fresh = await preview(graph, statement);
    if (!fresh.total) return finish("Already forgotten.");
    if (identity(fresh) !== identity(seen)) {
      await show(fresh);
      throw new Error("The selection has changed, so nothing was erased. Check it again.");
    }
    commit();
    const { forgotten, warnings } = await api.run(graph, statement);
    return finish(`Forgot ${format.facts(forgotten)}.`, warnings);
  }

  async function load() {
    setEnabled(erase, false);
    const doomed = await preview(graph, statement);
    if (doomed.total) {
      await show(doomed);
      setEnabled(erase, true);
    } else if (dialog.open) {
      dialog.close();
      finish("Already forgotten.")();
    }
  }

  load().catch((error) =>
    fill(body, html("p", { class: "problem", role: "alert" }, problem(error, graph))),
  );
}

/** Warn of the facts that a `forget` would leave, which name its entity only in their text. */
export async function mentions(graph, query, signal) {
  if (!valuesOf(query, "entity").length) return null;
  const found = await api.post("../../ui/api/mentions", { graph }, { query }, signal);
  return found.mentions.map(({ entity, count, facts }) => {
    const subject = `${format.counted(count, "other fact")} ${count > 1 ? "name" : "names"}`;
    return html(
      "div",
      { class: "notice warning mentions" },
      html(
        "p",
        {},
        html("strong", {}, subject, " “", html("bdi", {}, entity), "”"),
        " without being filed under it, and will stay. ",
        count > facts.length &&
          html("a", { class: "inline", href: href({ graph, q: entity }) }, "Search for more"),
      ),
      facts.map((fact) =>
        html(
          "a",
          { href: href({ graph, fact: fact.id }) },
          excerpt(fact, soughtIn(entity)),
          badges(fact),
        ),
      ),
    );
  });
}

const preview = async (graph, statement) => (await api.run(graph, `explain ${statement}`)).results;

const ids = (doomed) => doomed?.hits.map(({ id }) => id) ?? [];
const identity = (doomed) => [doomed.total, ...ids(doomed)].join();

const summary = ({ total, hits }) => [
  html(
    "p",
    {},
    "This erases ",
    html("strong", {}, format.facts(total)),
    total > 1 && hits.some((hit) => hit.replaced_by) && ", earlier versions included",
    ". It cannot be undone.",
  ),
  html(
    "ul",
    { tabindex: 0, "aria-label": "Facts to erase" },
    hits.map((hit) =>
      html("li", {}, excerpt(hit), html("div", { class: "about" }, date(hit), badges(hit))),
    ),
    total > hits.length &&
      html("li", { class: "faint" }, `and ${format.number(total - hits.length)} more`),
  ),
];
