// Pick a graph from the list, the latest first, or open any by its name.

import * as api from "./api.js";
import { field, openDialog } from "./dialog.js";
import { button, fill, html } from "./dom.js";
import * as format from "./format.js";
import { graphParameter } from "./fql.js";
import { problem } from "./notices.js";
import { current, go } from "./route.js";

const PAGE = 1000;
const SHOWN = 100;

export function pickGraph() {
  const known = new Map();
  const name = html("input", { autocomplete: "off", autocapitalize: "off", oninput: draw });
  const list = html("ul", { class: "choices" });
  const note = html("p", { class: "faint" });
  const more = button({ class: "more", hidden: true, onclick: loadMore }, "Load more graphs");
  const open = (graph) => go({ graph, page: current().page }, { stale: true });
  const dialog = openDialog({
    title: "Projects and graphs",
    body: [field("Name or number", name, "Enter opens the first in the list."), list, note, more],
    action: "Open",
    async submit() {
      // Until the list is here, part of a name would be taken for a new one.
      const failure = await loaded;
      const [first] = choices();
      if (!first) throw failure ?? new Error("Type the name of a graph.");
      return () => open(first.graph);
    },
  });
  const loaded = load({ order: "latest" });
  let after;

  async function load(parameters) {
    more.disabled = true;
    try {
      const page = await api.graphs({ limit: PAGE, ...parameters });
      for (const { id, ...rest } of page.graphs) {
        const graph = graphParameter(id);
        if (!known.has(graph)) known.set(graph, { graph, ...rest });
        if (!parameters.order) after = graph;
      }
      more.hidden = !page.truncated;
      draw();
    } catch (error) {
      fill(note, problem(error));
      return error;
    } finally {
      more.disabled = false;
    }
  }

  /** The first page has the latest graphs. Further pages are in order of name. */
  function loadMore() {
    load(after ? { after } : {});
  }

  /** List the graphs that match, an exact match first. A new name is offered at the end. */
  function choices() {
    const typed = name.value.trim();
    const sought = typed.toLowerCase();
    const rank = ({ graph }) =>
      graph === typed ? 0 : format.graphName(graph).name.toLowerCase() === sought ? 1 : 2;
    const fitting = [...known.values()].filter(({ graph }) => graph.toLowerCase().includes(sought));
    fitting.sort((a, b) => rank(a) - rank(b));
    fill(note, fitting.length > SHOWN && `Type to narrow these ${format.number(fitting.length)}.`);
    return [...fitting.slice(0, SHOWN), ...(typed && !known.has(typed) ? [{ graph: typed }] : [])];
  }

  function draw() {
    fill(list, choices().map(choice));
  }

  function choice({ graph, facts, written }) {
    function onclick() {
      dialog.close();
      open(graph);
    }
    const attributes = {
      class: "quiet",
      "aria-current": String(graph === current().graph),
      onclick,
    };
    const { name, detail } = facts ? format.graphName(graph) : { name: graph };
    const size = facts
      ? [`${format.number(facts)} stored`, written && ` · ${format.ago(written)}`]
      : more.hidden
        ? "Start a new graph"
        : "Open by this name";
    const label = html(
      "bdi",
      { title: graph },
      name,
      detail && html("span", { class: "faint" }, ` ${detail}`),
    );
    return html("li", {}, button(attributes, label, html("span", { class: "count" }, size)));
  }
}
