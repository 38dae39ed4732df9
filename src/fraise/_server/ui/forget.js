// Erase facts, but only after showing which.

import * as api from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, html, setEnabled, toast } from "./dom.js";
import { badges, date, excerpt } from "./fact.js";
import * as format from "./format.js";
import { quote, valuesOf } from "./fql.js";
import { current, go, href, reload } from "./route.js";
import { soughtIn } from "./words.js";

const MENTIONS = { entities: 8, shown: 5, tokens: 250_000 };

/**
 * The dialog opens at once, so that no key pressed meanwhile can act on the page behind it.
 * `done` runs afterwards if the page is still the same, and `shown` may reword a fact of the list.
 */
export function confirmForget(
  graph,
  statement,
  { done = () => go({ graph }, { stale: true }), shown } = {},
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
    action: "Erase",
    danger: true,
    submit,
  });
  const erase = dialog.querySelector(".danger");
  let seen;

  async function show(doomed) {
    const others = await mentions(graph, statement, doomed);
    fill(body, summary(doomed, shown), others);
    seen = doomed;
  }

  const finish = (message) => () => {
    toast(message);
    if (href(current()) === from) done();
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
    const { forgotten, warnings = [] } = await api.run(graph, statement);
    return finish([`Forgot ${format.facts(forgotten)}.`, ...warnings].join(" "));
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
    fill(body, html("p", { class: "problem", role: "alert" }, error.message)),
  );
}

/** For each entity that a `forget` names, the facts that have it only in their text, and so stay. */
export function mentions(graph, statement, doomed, signal) {
  const erased = new Set(doomed.hits.map(({ id }) => id));

  async function naming(entity) {
    const name = entity.trim().toLowerCase().normalize();
    const ask = (top) =>
      api.run(graph, `recall ${quote(name)} budget:${MENTIONS.tokens}${top}`, signal);
    // A name such as "it" cannot be searched for.
    const refused = (error) =>
      error.status === 400 ? { results: { hits: [] } } : Promise.reject(error);
    const { hits, truncated } = (await api.withTop(api.MOST_LISTED, ask).catch(refused)).results;
    const inText = wholeWords(name);
    const staying = hits.filter(
      ({ id, value, entities = [] }) =>
        !erased.has(id) && !entities.includes(name) && inText.test(value),
    );
    const isCut = truncated || hits.length >= api.mostListed();
    const search = html("a", { href: href({ graph, q: name, words: name }) }, "Search for them");
    if (!staying.length && !isCut) return null;
    const count = staying.length
      ? `${isCut ? "At least " : ""}${format.counted(staying.length, "other fact")} ${staying.length > 1 ? "name" : "names"}`
      : "Other facts may name";
    return html(
      "div",
      { class: "notice warning mentions" },
      html(
        "p",
        {},
        html("strong", {}, count, " “", html("bdi", {}, name), "”"),
        " without being filed under it, and will stay. ",
        search,
      ),
      staying.slice(0, MENTIONS.shown).map((hit) => excerpt(hit, soughtIn(name))),
    );
  }

  return Promise.all(valuesOf(statement, "entity").slice(0, MENTIONS.entities).map(naming));
}

/** So that "Ann" is not found in "annual". Scripts without case often have no spaces either. */
function wholeWords(name) {
  const literal = name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(`(?<![\\p{LC}\\p{N}])${literal}(?![\\p{LC}\\p{N}])`, "iu");
}

const preview = async (graph, statement) => (await api.run(graph, `explain ${statement}`)).results;

const identity = ({ total, hits }) => [total, ...hits.map(({ id }) => id)].join();

const summary = ({ total, hits }, shown = (hit) => hit) => [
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
      html("li", {}, excerpt(shown(hit)), html("div", { class: "about" }, date(hit), badges(hit))),
    ),
    total > hits.length &&
      html("li", { class: "faint" }, `and ${format.number(total - hits.length)} more`),
  ),
];
