// A project's coding sessions, newest first, under the project's state.

import * as api from "./api.js";
import { field } from "./dialog.js";
import { button, html, icon } from "./dom.js";
import { nothing } from "./empty.js";
import { date, sessionChips } from "./fact.js";
import * as format from "./format.js";
import { complain } from "./notices.js";
import { projectState } from "./project.js";
import { go, href } from "./route.js";

export async function sessionsPage(route, signal) {
  const { graph, file = "", branch = "" } = route;
  const pageAt = (offset) => api.get("sessions", { graph, file, branch, offset }, signal);
  const [first, state] = await Promise.all([pageAt(0), projectState(graph, signal)]);
  const list = html("ol", { class: "facts sessions" });
  const count = html("span", { class: "faint", role: "status" });
  const more = button({ class: "more", onclick: next }, "Show more");

  function add({ sessions, truncated }) {
    list.append(...sessions.map((session) => row(route, session)));
    more.hidden = !truncated;
    const counted = format.counted(list.children.length, "session");
    count.textContent = truncated ? `The latest ${counted}` : counted;
  }

  function next() {
    return pageAt(list.children.length).then(add, (error) => signal.aborted || complain(error));
  }

  add(first);
  const isNarrowed = file || branch;
  return html(
    "div",
    { class: "page" },
    html("header", {}, html("h1", {}, "Sessions"), count),
    !isNarrowed && state,
    (isNarrowed || list.firstChild) && filters(route, first.sessions),
    list.firstChild
      ? [list, more]
      : isNarrowed
        ? nothing("No such session", "Give a file's whole path in the project, or a whole branch.")
        : nothing("No coding sessions yet", [
            html("code", {}, "fraise setup --import"),
            " connects your coding agent, and loads its past sessions.",
          ]),
  );
}

/** A filter is applied when its box loses the focus, so the boxes always match the list. */
function filters(route, sessions) {
  const { graph, page } = route;
  function box(name, label, values) {
    const choices = [...new Set(values)].sort().map((value) => html("option", { value }));
    const attributes = { id: name, type: "search", list: `${name}-choices`, value: route[name] };
    const input = html("input", { ...attributes, autocomplete: "off", autocapitalize: "off" });
    return [field(label, input), html("datalist", { id: `${name}-choices` }, choices)];
  }
  function apply(event) {
    event.preventDefault();
    const { file, branch } = event.currentTarget.elements;
    go({ graph, page, file: file.value.trim(), branch: branch.value.trim() });
  }
  const all = (name) => sessions.flatMap((session) => session[name] ?? []);
  return html(
    "form",
    { class: "settings", onchange: apply, onsubmit: apply },
    box("file", "File", all("files")),
    box("branch", "Branch", all("branches")),
    (route.file || route.branch) &&
      html("a", { class: "button", href: href({ graph, page }) }, icon("close"), "All"),
  );
}

function row(route, session) {
  const { thread, task, agent, author, turns, branches, files } = session;
  const target = href({ graph: route.graph, thread, at: "start" });
  const title = html("span", { class: "text", dir: "auto" }, task || "A session with no prompt");
  return html(
    "li",
    {},
    html("a", { href: target, "data-key": thread }, title),
    html(
      "div",
      { class: "about" },
      date(session, format.moment),
      html("bdi", { class: "speaker" }, agent),
      author && html("bdi", {}, `by ${author} ·`),
      format.counted(turns, "turn"),
    ),
    sessionChips(route, { branches, files }),
  );
}
