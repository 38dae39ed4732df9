// An error or warning about a query, shown at its column, with the server's repair.

import { button, byId, html } from "./dom.js";
import { interpret, withoutClauses } from "./fql.js";
import { problem } from "./notices.js";
import { current, go } from "./route.js";

const LOCATED = /^parse (?:error|warning) at column (\d+): ("(.*?)" .*?)(?:\. Try: (.*))?$/s;
const CONTEXT = 60;

/** `added` names the clauses that the page appended, which a repair must not repeat. */
export function complaint(error, statement, severity, added = []) {
  const [, column, cause, token, repairs] = LOCATED.exec(error.message) ?? [];
  const end = Math.max(1, column - statement.prefix.length);
  // A column past the end of what was typed is in a clause that the page added.
  const located = column && statement.typed && end <= [...statement.text].length;
  return html(
    "div",
    { class: `notice ${severity}` },
    located && excerpt(statement.text, end, token),
    html("p", {}, located ? [html("strong", {}, `Column ${end}: `), cause] : problem(error)),
    located &&
      html(
        "div",
        { class: "actions" },
        repairs
          ?.split("  or  ")
          .map((repair) =>
            offer(added.length ? withoutClauses(repair, added) : repair, statement.prefix),
          ),
        severity === "error" && asWords(statement.text),
      ),
  );
}

/** The column is the token's last character, and counts code points, not UTF-16 units. */
function excerpt(text, end, token) {
  const points = [...text];
  const cut = (from, to) => points.slice(Math.max(0, from), to).join("");
  const start = end - (cut(0, end).endsWith(token) ? [...token].length : 1);
  return html(
    "pre",
    {},
    start > CONTEXT && "…",
    cut(start - CONTEXT, start),
    html("mark", {}, cut(start, end)),
    cut(end, end + CONTEXT),
    points.length > end + CONTEXT && "…",
  );
}

function offer(repair, prefix) {
  const text = repair.startsWith(prefix) ? repair.slice(prefix.length) : repair;
  const { typed, verb } = interpret(repair);
  // The repair of a very long query is only its corrected part.
  if (!typed) return html("span", {}, "Try ", html("code", {}, repair));
  function onclick() {
    byId("query").value = interpret(text).typed ? text : repair;
    byId("query").focus();
    if (verb !== "remember") byId("search").requestSubmit();
  }
  return button({ onclick }, "Try ", html("code", {}, text));
}

const asWords = (q) =>
  button(
    { class: "quiet", onclick: () => go({ ...current(), q, words: q, fact: null }) },
    "Search as plain words",
  );
