// Show whole texts as Markdown. The server parses them, and the page builds the elements.

import * as api from "./api.js";
import { html } from "./dom.js";
import { marked } from "./words.js";

// This keeps a request well under the server's limit on a body.
const CHARACTERS_AT_ONCE = 150_000;

/** Parse some texts, and give a function that draws one of them with the words `sought` marked. */
export async function renderer(texts, signal) {
  const trees = new Map();
  async function parse(some) {
    const answer = await api.post("../../ui/api/markdown", {}, { texts: some }, signal);
    some.forEach((text, at) => trees.set(text, answer.trees[at]));
  }
  // A text that could not be parsed is shown as it was written.
  await Promise.allSettled(inBatches(texts).map(parse));
  return (text, sought) =>
    html(
      "div",
      { class: "prose" },
      (trees.get(text) ?? [["p", {}, text]]).map((node) => draw(node, sought)),
    );
}

function inBatches(texts) {
  const batches = [];
  let room = 0;
  for (const text of texts.filter(({ length }) => length <= CHARACTERS_AT_ONCE)) {
    if (text.length >= room) {
      batches.push([]);
      room = CHARACTERS_AT_ONCE;
    }
    batches.at(-1).push(text);
    room -= text.length;
  }
  return batches;
}

function draw(node, sought) {
  if (typeof node === "string") return marked(node, sought);
  const [tag, attributes, ...children] = node;
  // What scrolls sideways has to take the focus, or a keyboard could not scroll it.
  const own = ["pre", "table"].includes(tag) ? { tabindex: 0 } : { dir: tag === "p" && "auto" };
  return html(
    tag,
    { ...attributes, ...own },
    children.map((child) => draw(child, sought)),
  );
}
