// A score as its parts, in plain words. Any of them may be negative.

import { html } from "./dom.js";
import * as format from "./format.js";
import { shareFound } from "./words.js";

// The parts by family. A family has one colour, and one stretch of a hit's bar.
const FAMILIES = {
  words: {
    text: "Has the words searched for",
    "some text": "Has some of the words",
    "same tokens": "The model finds your words too",
    "some tokens": "Has some of your words, or close ones",
  },
  meaning: {
    meaning: "Close in meaning",
    tokens: "Has words close to yours",
    paraphrase: "Says it in other words",
    vector: "Close to your vector",
  },
  conversation: {
    "lead-in": "Fits with the turns before",
    window: "Fits with the turns around",
    thread: "Its conversation matches",
    exchange: "Matches with its question",
    question: "Answers a similar question",
    echo: "The next turn matches",
    spread: "Another turn here is better",
  },
  filing: {
    entity: "About something you named",
    graph: "Linked to other matches",
    anchor: "Filed as you asked",
    scope: "Within the filters",
  },
  time: {
    time: "Said at the time you named",
    when: "Gives a time, as you asked",
    dated: "Mentions a time",
    episode: "Said along with a match",
    update: "May update an older match",
    recency: "Its age",
  },
  form: {
    substance: "Says enough to be useful",
    statement: "Tells rather than asks",
    personal: "In the first person",
    opening: "Opens its conversation",
    length: "Long, so it matches by chance",
    reserve: "Beyond the best candidates",
  },
};
const NAMES = Object.keys(FAMILIES);

/** Name each part. `text` and `tokens` are worded by how many of the words the hit really has. */
function worded({ value = "", topics = [], entities = [], contributions }, sought) {
  const share = shareFound([value, ...topics, ...entities].join(" "), sought);
  const hasText = contributions.some(({ source }) => source === "text");
  const names = {
    text: share > 0 && share < 1 && "some text",
    tokens: share === 1 ? "same tokens" : (share > 0 || (hasText && value)) && "some tokens",
  };
  return contributions.map((part) => ({ ...part, name: names[part.source] || part.source }));
}

const familyOf = (source) => NAMES.find((name) => source in FAMILIES[name]) ?? NAMES.at(-1);
const phrase = (source) => FAMILIES[familyOf(source)][source] ?? source;
const paint = (family) => ({ "--colour": `var(--part-${family})` });
const total = (parts) => parts.reduce((sum, { score }) => sum + score, 0);
const gained = (parts) => total(parts.filter(({ score }) => score > 0));

/** What each family adds to a hit's score, always in the same order. */
function gainsOf(hit, sought) {
  const parts = worded(hit, sought);
  const gain = (family) => gained(parts.filter(({ name }) => familyOf(name) === family));
  return NAMES.map((family) => ({ family, score: gain(family) })).filter(({ score }) => score);
}

const hasLosses = (hit) => hit.contributions.some(({ score }) => score < 0);

/** Draw a bar for each hit, all to one scale. The negative parts are hatched at its end. */
export function scoreBars(hits, sought) {
  const longest = Math.max(...hits.map((hit) => gained(hit.contributions)), Number.MIN_VALUE);
  return hits.map((hit) => {
    const gains = gainsOf(hit, sought);
    const label = gains.map(({ family, score }) => `${family} ${format.score(score)}`).join(", ");
    const size = total(gains);
    const bar = html(
      "span",
      { class: "bar", "--size": size / longest },
      gains.map(({ family, score }) => html("i", { ...paint(family), "--size": score / size })),
      hasLosses(hit) && html("b", { "--size": 1 - hit.score / size }),
    );
    return html(
      "div",
      { class: "score", role: "img", title: label, "aria-label": `Score: ${label}` },
      html("span", { class: "figure" }, format.score(hit.score)),
      html("span", { class: "track" }, bar),
    );
  });
}

export function legend(hits, sought) {
  const present = new Set(hits.flatMap((hit) => gainsOf(hit, sought)).map(({ family }) => family));
  return html(
    "ul",
    { class: "legend", "aria-label": "Parts of the scores" },
    NAMES.map((family) => present.has(family) && html("li", {}, html("i", paint(family)), family)),
    hits.some(hasLosses) && html("li", {}, html("i", { class: "loss" }), "taken off"),
  );
}

/** Every contribution, each bar starting where the one before it ended. */
export function breakdown(hit, sought) {
  const lines = worded(hit, sought).toSorted((a, b) => b.score - a.score);
  const scale = gained(lines) || 1;
  let reached = 0;
  const rows = lines.map(({ source, name, via, score }) => {
    const from = Math.min(reached, (reached += score)) / scale;
    const look = score < 0 ? { class: "loss" } : paint(familyOf(name));
    const label = [phrase(name), via && html("bdi", { class: "faint" }, `: ${via}`)];
    return row(
      label,
      { ...look, "--from": from, "--size": Math.abs(score) / scale },
      score,
      source,
    );
  });
  const sum = row("Score", { "--from": 0, "--size": hit.score / scale }, hit.score);
  return html("table", { class: "breakdown" }, html("tbody", {}, rows), html("tfoot", {}, sum));
}

/** A row of the breakdown. `title` is the part's name in `explain` and in the manual. */
const row = (name, bar, score, title) =>
  html(
    "tr",
    { title },
    html("th", { scope: "row" }, name),
    html("td", {}, html("i", bar)),
    html("td", { class: "figure" }, format.score(score)),
  );
