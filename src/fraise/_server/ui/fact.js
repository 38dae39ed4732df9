// The ways that a fact is shown: as a row, whole with its code, and by its chips and badges.

import { html, icon } from "./dom.js";
import * as format from "./format.js";
import { graphParameter } from "./fql.js";
import { atTurn, href, narrowed } from "./route.js";
import { marked, passage } from "./words.js";

const ROW_CHARACTERS = 400;
const PASSAGE_CHARACTERS = 240;
const ROW_ANCHORS = 5;
// A closing fence may be longer than the opening one, and indented by up to three spaces more.
const FENCED =
  /^([ \t]*)(`{3,}|~{3,})([^`\n]*)\n(.*?)(?:\n?^\1? {0,3}\2[`~]*[ \t\r]*$|$(?!.))/gms;
const INLINE = /(?<!`)`([^`\n]+)`(?!`)|(?<!\S)\*\*(?=\S)([^*`\n]+)(?<=\S)\*\*(?!\w)/;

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
export function anchorChip(route, { kind, name }, { count, tabindex, turn, mark } = {}) {
  const isOwn = turn && kind === "thread";
  const target = isOwn ? atTurn(route.graph, turn, mark) : narrowed(route, { [kind]: name });
  return html(
    "a",
    { class: `chip ${kind}`, href: href(target), title: `${kind}: ${name}`, tabindex },
    icon(kind),
    html("bdi", {}, isOwn && format.isOpaque(name) ? "conversation" : name),
    count && html("span", { class: "count" }, format.number(count)),
  );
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

/** All of a text. Of Markdown only code and bold are set apart, and code is kept as written. */
export function prose(text, sought) {
  // Splitting at the two groups gives plain text, code and bold by turns.
  const inline = (piece, at) => {
    const tag = [null, "code", "strong"][at % 3];
    return piece && (tag ? html(tag, {}, marked(piece, sought)) : marked(piece, sought));
  };
  const paragraphs = (plain) =>
    plain.trim() &&
    html(
      "p",
      { class: "text", dir: "auto" },
      plain
        .replace(/^[\r\n]+/, "")
        .trimEnd()
        .split(INLINE)
        .map(inline),
    );
  const blocks = [];
  let at = 0;
  for (const { 0: whole, 3: language, 4: code, index } of text.matchAll(FENCED)) {
    const attributes = { tabindex: 0, "data-language": format.clip(language.trim(), 40) || null };
    blocks.push(paragraphs(text.slice(at, index)), html("pre", attributes, marked(code, sought)));
    at = index + whole.length;
  }
  return html("div", { class: "prose" }, blocks, paragraphs(text.slice(at)));
}

/** Imports and the hook put a turn's speaker before its text. Otherwise its source is the speaker. */
export function spoken({ value, thread, source, entities = [] }) {
  const [opening, name] = (thread && /^([^:\n]{1,60}): /.exec(value)) || [];
  const isSpeaker = ["User", "Assistant"].includes(name) || entities.includes(name?.toLowerCase());
  if (isSpeaker) return { speaker: name, text: value.slice(opening.length) };
  return { speaker: thread && source, text: value };
}

export const date = ({ timestamp }, shown = format.day) =>
  html("time", { datetime: timestamp, title: format.moment(timestamp) }, shown(timestamp));

export const badges = ({ replaced_by, pinned, newer }) => [
  replaced_by && html("span", { class: "badge" }, "Superseded"),
  pinned && !replaced_by && html("span", { class: "badge pinned" }, icon("pin"), "Pinned"),
  newer && html("span", { class: "badge doubt" }, "May be outdated"),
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
  const anchors = anchorsOf(hit).filter(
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
      hit.thread && hit.source && html("bdi", { class: "speaker" }, format.clip(hit.source, 40)),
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
