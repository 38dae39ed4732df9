// What to show when there is nothing to show.

import { SERVER } from "./api.js";
import { button, html, icon } from "./dom.js";
import { addFact } from "./editor.js";
import { pickGraph } from "./graphs.js";
import { changeKey } from "./key.js";

export const nothing = (title, advice) =>
  html("div", { class: "empty" }, html("h1", {}, title), html("p", {}, advice));

/** Shown when the key is refused a graph, and at the start if all the key's graphs are empty. */
export const closedGraph = () =>
  html(
    "div",
    { class: "empty" },
    html("h1", {}, "Your key does not open this graph"),
    html(
      "p",
      {},
      "Choose one of its graphs. One that holds nothing yet is not listed, so type its name.",
    ),
    button({ class: "primary", onclick: pickGraph }, "Choose a graph"),
    button({ class: "quiet", onclick: changeKey }, "Use another key"),
  );

export function emptyGraph(graph) {
  const address = SERVER.href.replace(/\/$/, "");
  const into = `--graph=${shellWord(graph)}`;
  const options = `${into} --addr=${shellWord(address)}`;
  return html(
    "div",
    { class: "empty welcome" },
    html("img", { src: new URL("icon.svg", import.meta.url), alt: "", width: 56, height: 56 }),
    html("h1", {}, "Nothing remembered yet"),
    html("p", {}, "Facts that you or your agents store in this graph appear here."),
    button({ class: "primary", onclick: addFact }, icon("plus"), "Add the first fact"),
    html(
      "dl",
      {},
      way("From a terminal", `fraise remember 'we deploy on Tuesdays' topic:releases ${options}`),
      way("From an agent, over MCP", `${address}/mcp?${new URLSearchParams({ graph })}`),
      way(
        "From notes or a chat export (add --db if the server has one)",
        `fraise import notes.md ${into}`,
      ),
    ),
  );
}

const way = (title, text) => [html("dt", {}, title), html("dd", {}, html("code", {}, text))];

/** Quote for a shell, since these commands get pasted and a graph's name can hold anything. */
const shellWord = (text) =>
  /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
