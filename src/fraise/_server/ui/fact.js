// The ways that a fact is shown: as a row, whole with its code, and by its chips and badges.

import { button, fill, html, icon } from "./dom.js";
import * as format from "./format.js";
import { graphParameter } from "./fql.js";
import { atTurn, href, narrowed } from "./route.js";
import { marked, passage } from "./words.js";

const ROW_CHARACTERS = 400;
const PASSAGE_CHARACTERS = 240;
const ROW_ANCHORS = 5;
const ROW_FILES = 4;
const MASK = /(\[masked [^\]]*\])/;

/** The fact that each row's link stands for. */
export const factOf = new WeakMap();

export const anchorsOf = ({ topics = [], entities = [], thread }) => [
  ...topics.map((name) => ({ kind: "topic", name })),
  ...entities.map((name) => ({ kind: "entity", name })),
  ...(thread ? [{ kind: "thread", name: thread }] : []),
];

/** With `also:`, a hit may be from another graph than the one that is open. */
export const graphOf = (route, hit) => graphParameter(hit.graph ?? "") || route.graph;

/** It narrows the route, except that the thread of a `turn` opens at that turn. */
export function anchorChip(route, { kind, name }, { count, title, tabindex, turn, mark } = {}) {
  const isOwn = turn && kind === "thread";
  const target = isOwn ? atTurn(route.graph, turn, mark) : narrowed(route, { [kind]: name });
  return html(
    "a",
    { class: `chip ${kind}`, href: href(target), title: `${kind}: ${name}`, tabindex },
    icon(kind),
    html("bdi", {}, format.anchorName({ kind, name, title })),
    count && html("span", { class: "count" }, format.number(count)),
  );
}

/** The branches and files of a session or a turn. Each leads to the sessions that have it. */
export function sessionChips(route, { branches = [], files = [] }) {
  const { graph, page, file, branch } = route;
  const chosen = page === "sessions" ? { file, branch } : {};
  const chip = (kind, name) =>
    html(
      "a",
      {
        class: `chip ${kind}`,
        href: href({ graph, page: "sessions", ...chosen, [kind]: name }),
        title: name,
      },
      icon(kind),
      html("bdi", {}, kind === "file" ? name.split("/").slice(-2).join("/") : name),
    );
  const ordered = files.toSorted((a, b) => (b === chosen.file) - (a === chosen.file));
  const element = html("div", { class: "chips" });
  const draw = (most) =>
    fill(
      element,
      branches.map((name) => chip("branch", name)),
      ordered.slice(0, most).map((name) => chip("file", name)),
      files.length > most &&
        button({ class: "chip all", onclick: () => draw(Infinity) }, `${files.length - most} more`),
    );
  return draw(ROW_FILES);
}

/** The start of its text, or the passage that has the words `sought`. */
export const excerpt = ({ value }, sought) =>
  sought
    ? html(
        "span",
        { class: "text passage", dir: "auto" },
        marked(passage(value, sought, PASSAGE_CHARACTERS), sought),
      )
    : html("span", { class: "text", dir: "auto" }, format.clip(value, ROW_CHARACTERS));

export const isMasked = (text) => MASK.test(text);

export const withMasks = (text) =>
  text.split(MASK).map((piece, at) => (at % 2 ? html("mark", {}, piece) : piece));

/** Imports and the hook put a turn's speaker before its text. Otherwise its source is the speaker. */
export function spoken({ value, thread, source, entities = [] }) {
  const [opening, name] = (thread && /^([^:\n]{1,60}): /.exec(value)) || [];
  const isSpeaker = ["User", "Assistant"].includes(name) || entities.includes(name?.toLowerCase());
  if (isSpeaker) return { speaker: name, text: value.slice(opening.length) };
  return { speaker: thread && source, text: value };
}

export const date = ({ timestamp }, shown = format.day) =>
  html("time", { datetime: timestamp, title: format.moment(timestamp) }, shown(timestamp));

export const badges = ({ replaced_by, pinned, newer, key, expires }) => [
  key && html("span", { class: "badge key", title: "Its key" }, icon("key"), html("bdi", {}, key)),
  replaced_by && html("span", { class: "badge" }, "Superseded"),
  pinned && !replaced_by && html("span", { class: "badge pinned" }, icon("pin"), "Pinned"),
  newer && html("span", { class: "badge doubt" }, "May be outdated"),
  expires && html("span", { class: "badge" }, icon("time"), `Expires ${format.day(expires)}`),
];

/** The link that opens a fact. Those of the open graph are the stops of `j` and `k`. */
export function factLink(route, hit, ...content) {
  const graph = graphOf(route, hit);
  if (graph !== route.graph) return html("a", { href: href({ graph, fact: hit.id }) }, content);
  const attributes = { href: href({ ...route, fact: hit.id }), "data-fact": hit.id };
  const link = html("a", { ...attributes, "data-key": hit.id }, content);
  factOf.set(link, hit);
  return link;
}

/** In a search, `mark` is its words, and `sought` what to look for in the text. */
export function factRow(route, hit, { bar, mark, sought } = {}) {
  const anchors = anchorsOf(hit.secret_labels ? {} : hit).filter(
    ({ kind, name }) => kind === "thread" || route[kind] !== name,
  );
  const hidden = anchors.length - ROW_ANCHORS;
  const graph = graphOf(route, hit);
  const home = graph === route.graph ? route : { graph };
  return html(
    "li",
    {},
    factLink(route, hit, excerpt(hit, sought)),
    html(
      "div",
      { class: "about" },
      date(hit),
      home !== route && html("bdi", { class: "speaker" }, `@${graph}`),
      hit.thread &&
        hit.source &&
        !hit.secret_labels &&
        html("bdi", { class: "speaker" }, format.clip(hit.source, 40)),
      hit.author && html("bdi", { class: "author" }, `by ${hit.author}`),
      badges(hit),
      // A row is one stop for Tab. The pane has the same chips.
      anchors
        .slice(0, ROW_ANCHORS)
        .map((one) => anchorChip(home, one, { tabindex: -1, turn: hit, mark })),
      hidden > 0 && `+${hidden}`,
    ),
    bar,
  );
}
