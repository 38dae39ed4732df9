// A fact as a row of a list, and its anchors as chips.

import { html, icon } from "./dom.js";
import * as format from "./format.js";
import { anchorHref, href } from "./route.js";

const ROW_CHARACTERS = 400;
const ROW_ANCHORS = 5;

export const anchorsOf = ({ topics = [], entities = [], thread }) => [
  ...topics.map((name) => ({ kind: "topic", name })),
  ...entities.map((name) => ({ kind: "entity", name })),
  ...(thread ? [{ kind: "thread", name: thread }] : []),
];

export const anchorChip = (graph, anchor, { count, tabindex } = {}) =>
  html(
    "a",
    { class: `chip ${anchor.kind}`, href: anchorHref(graph, anchor), title: anchor.kind, tabindex },
    icon(anchor.kind),
    html("bdi", {}, anchor.name),
    count && html("span", { class: "count" }, format.number(count)),
  );

export const excerpt = (hit) =>
  html("span", { class: "text", dir: "auto" }, format.clip(hit.value, ROW_CHARACTERS));

export const date = ({ timestamp }) =>
  html("time", { datetime: timestamp, title: format.moment(timestamp) }, format.day(timestamp));

export const superseded = (hit) =>
  hit.replaced_by && html("span", { class: "badge" }, "Superseded");

export function factRow(route, hit, bar) {
  const anchors = anchorsOf(hit).filter(({ kind, name }) => route[kind] !== name);
  const hidden = anchors.length - ROW_ANCHORS;
  return html(
    "li",
    {},
    html("a", { href: href({ ...route, fact: hit.id }), "data-fact": hit.id }, excerpt(hit)),
    html(
      "div",
      { class: "about" },
      date(hit),
      hit.thread && hit.source && html("bdi", { class: "speaker" }, format.clip(hit.source, 40)),
      superseded(hit),
      // A row is one stop for Tab. The pane has the same chips.
      anchors.slice(0, ROW_ANCHORS).map((one) => anchorChip(route.graph, one, { tabindex: -1 })),
      hidden > 0 && `+${hidden}`,
    ),
    bar,
  );
}
