// A fact's versions: what changed from each to the next, and the ways back to an earlier one.

import * as api from "./api.js";
import { restore, revert } from "./changes.js";
import { html } from "./dom.js";
import { badges, date, excerpt } from "./fact.js";
import * as format from "./format.js";
import { announce } from "./notices.js";
import { current, go, href } from "./route.js";

const VERSIONS = 100;

/** List a fact's versions, newest first. `id:` omits later ones, so each is fetched in turn. */
export async function versionsOf(graph, id, signal) {
  const { hits } = await api.list(graph, { id }, VERSIONS, signal);
  for (let later = 0; later < VERSIONS && hits[0]?.replaced_by; later++) {
    const next = await api.list(graph, { id: hits[0].replaced_by }, 1, signal);
    if (!next.count) break;
    hits.unshift(...next.hits);
  }
  return hits;
}

/** What differs between two versions, apart from their texts, as phrases. */
export function differences(before, after) {
  const names = (noun, field) => {
    const only = (one, other) => (one[field] ?? []).filter((name) => !other[field]?.includes(name));
    return [
      ...only(after, before).map((name) => `added the ${noun} “${name}”`),
      ...only(before, after).map((name) => `removed the ${noun} “${name}”`),
    ];
  };
  const said = (one) => one.said ?? one.timestamp;
  const label = (name) =>
    before[name] !== after[name] &&
    (after[name] ? `set the ${name} to “${after[name]}”` : `removed the ${name}`);
  return [
    ...names("topic", "topics"),
    ...names("entity", "entities"),
    label("source"),
    label("key"),
    JSON.stringify(before.meta) !== JSON.stringify(after.meta) && "changed its meta",
    said(before) !== said(after) && `dated it ${format.moment(said(after))}`,
    !before.pinned !== !after.pinned && (after.pinned ? "pinned it" : "unpinned it"),
    before.expires !== after.expires &&
      (after.expires ? `set it to expire ${format.moment(after.expires)}` : "kept it for good"),
  ].filter(Boolean);
}

export const refiled = (changes) =>
  changes.length ? `Refiled: ${changes.join(", ")}.` : "Stored again with the same text.";

/** List versions. One with the same text as the version before it shows what changed instead. */
export function versionList(route, facts, shown) {
  function version(fact) {
    const same = facts.find((one) => one.replaced_by === fact.id && one.value === fact.value);
    const isHidden = same?.secret_labels || fact.secret_labels;
    const attributes = { "data-key": fact.id, "aria-current": String(fact.id === shown) };
    return html(
      "li",
      {},
      html(
        "a",
        { href: href({ ...route, fact: fact.id }), ...attributes },
        html(
          "span",
          { class: "about" },
          date(fact),
          fact.replaced_by
            ? badges({ replaced_by: fact.replaced_by })
            : html("span", { class: "badge now" }, "Current"),
          fact.author && html("bdi", {}, `by ${fact.author}`),
        ),
        same
          ? html("em", { class: "text" }, refiled(isHidden ? [] : differences(same, fact)))
          : excerpt(fact),
      ),
    );
  }
  return html("ol", { class: "history" }, facts.map(version));
}

/** Make a superseded fact current again, beside the one that superseded it. */
export async function restoreFact(graph, id) {
  await restore(graph, [id]);
  announce("Restored. Both facts are current.");
  go(current(), { stale: true });
}

/** Make an earlier version, as it was filed, the next version of the current one. */
export async function revertFact(graph, id, latest) {
  const [from, earlier] = [current(), await api.record(graph, id)];
  const answer = await revert(graph, latest, earlier);
  announce("Reverted.", { graph, ...answer });
  const isOpen = href(current()) === href(from) && [id, latest].includes(from.fact);
  go({ ...current(), ...(isOpen && { fact: answer.id }) }, { stale: true });
}
