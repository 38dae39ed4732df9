// Put the server's errors and warnings, which are written for programs, in the page's own words.

import { button, html, toast } from "./dom.js";
import * as format from "./format.js";
import { changeKey } from "./key.js";
import { current, href, reload } from "./route.js";

const FIELDS = {
  ttl: "Forget after",
  said: "Said",
  topic: "Topics",
  entity: "Entities",
  thread: "Thread",
  source: "Source",
  key: "Key",
};

const link = (route, text) => html("a", { class: "inline", href: href(route) }, text);
const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/(?<![.?!])$/, ".");

// Each row is a message's pattern, and its wording given the graph and the pattern's groups.
const WORDINGS = [
  [
    /seems to hold a secret \((.*?)\)/,
    (graph, kinds) => [
      `It seems to hold a secret (${kinds}), which is masked in what agents are told. `,
      link({ graph, page: "review" }, "Review it"),
    ],
  ],
  [
    /pins no longer all fit/,
    (graph) => [
      "The pins no longer all fit, so older ones are left out of ",
      link({ graph, page: "brief" }, "the brief"),
      ".",
    ],
  ],
  [
    /^(\d+) stored turns? repeats? what was erased.*?((?: id:\w+)+)$/s,
    (graph, count, ids) => [
      `${format.counted(Number(count), "turn")} of a conversation still `,
      count === "1" ? "repeats it. " : "repeat it. ",
      link({ graph, q: `forget${ids}` }, count === "1" ? "See it" : "See them"),
    ],
  ],
  [
    /^nothing current matches( well)?, but (\w+) does/,
    (graph, well = "", fact) => [
      `Nothing current matches${well}, but `,
      link({ ...current(), graph, fact }, "a superseded version"),
      " does. It is still stored.",
    ],
  ],
  [
    /^said: is before \w+ was first said \((.*?)\)/,
    (graph, time) =>
      `A version cannot be older than the one before it, of ${format.moment(time)}. ` +
      "Give a later time under Said, or none.",
  ],
  [
    /^only some of these facts have a ttl:/,
    () => "Only some of these facts expire, and your key may not change a lifetime.",
  ],
  [
    /^\w+ was already replaced by (\w+)/,
    (graph, fact) => ["That fact has been superseded by ", link({ graph, fact }, "another"), "."],
  ],
  [
    /^(\w+) has a key, which its successor keeps/,
    (graph, fact) => [
      link({ graph, fact }, "The older fact"),
      " has a key, which this cannot take.",
    ],
  ],
  [/this graph has no fact \w+/, () => "That fact has been forgotten since it was shown."],
  [
    /cannot be current beside its later version/,
    () => "It cannot be current beside its later version. Revert to it instead.",
  ],
  [
    /limit of (\d+) topics or entities/,
    (graph, most) => `A fact can have at most ${format.number(most)} topics or entities.`,
  ],
  [
    /^(".*") does not suit (\w+):, which takes (.*?)(?:\. Try: .*)?$/s,
    (graph, value, clause, accepted) =>
      `${value} does not suit “${FIELDS[clause] ?? clause}”, which takes ${accepted}.`,
  ],
  [
    /^"(.*)" is no (topic|entity) of this graph/s,
    (graph, name, kind) => `No fact here has the ${kind} “${name}”.`,
  ],
  [/^since: is .* until:, so no fact/, () => "The period does not end after it starts."],
  [/^source: names (\d+) different files/, (graph, count) => `${count} files have that name.`],
  [/^this key does not open that graph/, () => "Your key does not open that graph."],
  [/^this key is read-only/, () => "Your key is read-only."],
  [/^this key may only read that graph/, () => "Your key may only read that graph."],
  [/^this key may not erase/, () => "Your key may not erase facts, or give them a lifetime."],
];

/** Turn a message into nodes. If it has no wording above, drop its FQL repair and link its ids. */
function inWords(message, graph = current().graph) {
  const text = message.replace(/^parse (?:error|warning) at column \d+: /, "");
  for (const [pattern, wording] of WORDINGS) {
    const match = pattern.exec(text);
    if (match) return wording(graph, ...match.slice(1));
  }
  const pieces = sentence(text.replace(/\. Try: .*/s, "")).split(/`(.+?)`|\bid:([a-z2-7]{10})\b/);
  const shown = [(plain) => plain, (code) => html("code", {}, code)];
  shown.push((fact) => link({ graph, fact }, "this fact"));
  return pieces.map((piece, at) => piece && shown[at % 3](piece));
}

/** Describe an error, with a button to change the key or to refresh where that would help. */
export const problem = (error, graph) => [
  html("span", {}, inWords(error.message, graph)),
  error.status === 403 && [" ", button({ onclick: changeKey }, "Use another key")],
  error.isStale && [" ", button({ onclick: reload }, "Refresh")],
];

export const complain = (error, graph) => toast(problem(error, graph));

/** Say what a write did, with the server's warnings. `undo` takes the write back. */
export function announce(news, { graph, warnings = [], undo } = {}) {
  const notes = warnings.map((warning) => [" ", inWords(warning, graph)]);
  const onclick = () => {
    toast(null);
    undo().catch((error) => complain(error, graph));
  };
  toast([html("span", {}, news, notes), undo && button({ id: "undo", onclick }, "Undo")]);
}
