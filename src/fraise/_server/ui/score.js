// A score as its parts. Nothing here knows their names, and any of them may be negative.

import { html } from "./dom.js";
import * as format from "./format.js";

const COLOURS = 8;
const seen = [];

/** One bar a hit, all to one scale. What the negative parts take back is hatched at the end. */
export function scoreBars(hits) {
  const parts = hits.map(partsOf);
  const longest = Math.max(...parts.map(gained), Number.MIN_VALUE);
  return hits.map((hit, at) => {
    const gains = parts[at].filter(({ score }) => score > 0);
    const label = parts[at]
      .map(({ source, score }) => `${source} ${format.score(score)}`)
      .join(", ");
    const size = gained(parts[at]);
    const bar = html(
      "span",
      { class: "bar", "--size": size / longest },
      gains.map(({ source, score }) => html("i", { ...paint(source), "--size": score / size })),
      gains.length < parts[at].length && html("b", { "--size": 1 - hit.score / size }),
    );
    return html(
      "div",
      { class: "score", role: "img", title: label, "aria-label": `Score: ${label}` },
      html("span", { class: "figure" }, format.score(hit.score)),
      html("span", { class: "track" }, bar),
    );
  });
}

export function legend(hits) {
  const parts = hits.flatMap(partsOf);
  const named = (sign) => [
    ...new Set(parts.filter(({ score }) => score * sign > 0).map(({ source }) => source)),
  ];
  const losses = named(-1).join(", ");
  return html(
    "ul",
    { class: "legend", "aria-label": "Parts of the scores" },
    named(1).map((source) => html("li", {}, html("i", paint(source)), source)),
    losses && html("li", {}, html("i", { class: "loss" }), `less ${losses}`),
  );
}

/** Every contribution, each bar starting where the one before it ended. */
export function breakdown(hit) {
  const lines = hit.contributions.toSorted((a, b) => b.score - a.score);
  const scale = gained(lines) || 1;
  let reached = 0;
  const rows = lines.map(({ source, via, score }) => {
    const from = Math.min(reached, (reached += score)) / scale;
    const look = score < 0 ? { class: "loss" } : paint(source);
    const name = [source, via && html("bdi", { class: "faint" }, ` via ${via}`)];
    return row(name, { ...look, "--from": from, "--size": Math.abs(score) / scale }, score);
  });
  const total = row("Score", { "--from": 0, "--size": hit.score / scale }, hit.score);
  return html("table", { class: "breakdown" }, html("tbody", {}, rows), html("tfoot", {}, total));
}

const row = (name, bar, score) =>
  html(
    "tr",
    {},
    html("th", { scope: "row" }, name),
    html("td", {}, html("i", bar)),
    html("td", { class: "figure" }, format.score(score)),
  );

function partsOf({ contributions }) {
  const sums = new Map();
  for (const { source, score } of contributions) sums.set(source, (sums.get(source) ?? 0) + score);
  return [...sums].map(([source, score]) => ({ source, score })).filter(({ score }) => score);
}

const gained = (parts) => parts.reduce((sum, { score }) => sum + Math.max(score, 0), 0);

/** A part keeps the colour that it was first given, from one search to the next. */
function paint(source) {
  if (!seen.includes(source)) seen.push(source);
  return { "--colour": `var(--part-${seen.indexOf(source) % COLOURS})` };
}
