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

/** A chip that narrows the view by an anchor. The chip of a `turn`'s thread opens at that turn. */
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

/** Show the start of a fact's text, or the passage that has the words `sought`. */
export function excerpt({ value }, sought) {
  const text = value.startsWith("Assistant: ") ? withoutMarkdown(value) : value;
  const shown = sought
    ? marked(passage(text, sought, PASSAGE_CHARACTERS), sought)
    : format.clip(text, ROW_CHARACTERS);
  return html("span", { class: sought ? "text passage" : "text", dir: "auto" }, shown);
}

/** Remove line breaks and the commonest Markdown marks, which would crowd a short excerpt. */
const withoutMarkdown = (text) =>
  text
    .replace(/^(?:```.*|[ |:-]{3,})$|(?<=^|^Assistant: )#{1,6} /gm, "")
    .replace(/(?<![\w/])\*\*(?![\s/])([^*\n]+)(?<![\s/])\*\*/g, "$1")
    .replace(/`([^`\n]+)`/g, "$1")
    .replace(/\s+/g, " ")
    .trim();

export const isMasked = (text) => MASK.test(text);

export const withMasks = (text) =>
  text.split(MASK).map((piece, at) => (at % 2 ? html("mark", {}, piece) : piece));

/** Split a turn into its speaker and text. With no "Name: " prefix, the source is the speaker. */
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

/** The link that opens a fact. The keys `j` and `k` move among these links in the open graph. */
export function factLink(route, hit, ...content) {
  const graph = graphOf(route, hit);
  if (graph !== route.graph) return html("a", { href: href({ graph, fact: hit.id }) }, content);
  const attributes = { href: href({ ...route, fact: hit.id }), "data-fact": hit.id };
  const link = html("a", { ...attributes, "data-key": hit.id }, content);
  factOf.set(link, hit);
  return link;
}

/** A row of a list. In a search, `mark` is the words typed, and `sought` is their stems. */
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
      // Tab skips these chips, since the pane has the same ones.
      anchors
        .slice(0, ROW_ANCHORS)
        .map((one) => anchorChip(home, one, { tabindex: -1, turn: hit, mark })),
      hidden > 0 && `+${hidden}`,
    ),
    bar,
  );
}
