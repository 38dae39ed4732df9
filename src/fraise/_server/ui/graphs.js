// Pick a graph from the list, or open any by its name.

import * as api from "./api.js";
import { field, openDialog } from "./dialog.js";
import { button, fill, html } from "./dom.js";
import * as format from "./format.js";
import { graphParameter } from "./fql.js";
import { current, go } from "./route.js";

const PAGE = 1000;
const SHOWN = 100;

export function pickGraph() {
  const known = [];
  const name = html("input", {
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    oninput: draw,
  });
  const list = html("ul", { class: "choices" });
  const note = html("p", { class: "faint" });
  const more = button({ class: "more", hidden: true, onclick: load }, "Load more graphs");
  const open = (graph) => go({ graph }, { stale: true });
  const dialog = openDialog({
    title: "Graphs",
    body: [
      field("Name or number", name, "A new name becomes a graph with its first fact."),
      list,
      note,
      more,
    ],
    action: "Open",
    submit: () => () => open(name.value.trim()),
  });

  async function load() {
    more.disabled = true;
    try {
      const page = await api.graphs({
        limit: PAGE,
        ...(known.length && { after: known.at(-1).graph }),
      });
      known.push(...page.graphs.map(({ id, facts }) => ({ graph: graphParameter(id), facts })));
      more.hidden = !page.truncated;
      draw();
    } catch (error) {
      fill(note, error.message);
    }
    more.disabled = false;
  }

  function draw() {
    const sought = name.value.trim().toLowerCase();
    const fitting = known.filter(({ graph }) => graph.toLowerCase().includes(sought));
    fill(list, fitting.slice(0, SHOWN).map(choice));
    fill(note, fitting.length > SHOWN && `Type to narrow these ${format.number(fitting.length)}.`);
  }

  function choice({ graph, facts }) {
    function onclick() {
      dialog.close();
      open(graph);
    }
    const attributes = {
      class: "quiet",
      "aria-current": String(graph === current().graph),
      onclick,
    };
    const count = html("span", { class: "count" }, `${format.number(facts)} stored`);
    return html("li", {}, button(attributes, html("bdi", {}, graph), count));
  }

  load();
}
