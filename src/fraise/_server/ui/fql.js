// Write FQL, in which every value is quoted, and tell what was typed in the search box.

import grammar from "./grammar.js";

const [VERBS, EXPLAINABLE] = [Object.keys(grammar.verbs), grammar.explainable];
const VERB = new RegExp(
  `^(?:explain\\s+(?=${EXPLAINABLE.join("|")}))?(${VERBS.join("|")})(?=[\\s@]|$)`,
);
const SELECTOR = /^@(?:'((?:[^']|'')+)'|(\S+))/;
const CLAUSE = new RegExp(`(?:^|\\s)(?:${grammar.verbs.recall.join("|")}):\\S`);
const PIECE = /(?:([a-z]+):)?(?:'((?:[^']|'')*)'|(\S+))/gi;

export const quote = (text) => `'${text.replaceAll("'", "''")}'`;

/** `{topic: ["a", "b"], top: 5}` as ` topic:'a' topic:'b' top:5`. Empty values are left out. */
export const clauses = (values) =>
  Object.entries(values)
    .flatMap(([name, value]) =>
      [value]
        .flat()
        .filter(Boolean)
        .map((one) => clause(name, one)),
    )
    .join("");

const clause = (name, value) => ` ${name}:${typeof value === "number" ? value : quote(value)}`;

/** The values that a statement gives one clause. */
export const valuesOf = (text, clause) =>
  [...text.matchAll(PIECE)].filter(([, name]) => name?.toLowerCase() === clause).map(valueOf);

export const withoutClauses = (text, names) =>
  text.replace(PIECE, (piece, name) => (names.includes(name?.toLowerCase()) ? "" : piece)).trim();

/** The words that an interpreted statement searches for. A listing has none. */
export function wordsOf({ text, typed }) {
  if (!typed) return text;
  const pieces = [...text.replace(VERB, "").replace(SELECTOR, "").matchAll(PIECE)];
  return pieces
    .filter(([, name]) => !name)
    .map(valueOf)
    .join(" ");
}

const valueOf = ([, , quoted, bare]) => bare ?? quoted.replaceAll("''", "'");

/** A graph's number or name as `?graph=` reads it: a name that looks like a number is quoted. */
export const graphParameter = (id) =>
  typeof id === "string" && /^(?:\d{1,18}|'.+')$/s.test(id) ? `'${id}'` : String(id);

/**
 * What the text asks for: its `verb`, the `query` to send, and the `graph` if it names one.
 * With `typed`, columns in the query are columns in the text, once `prefix` is taken off.
 */
export function interpret(text, asWords = false) {
  const match = asWords ? null : VERB.exec(text);
  if (match) {
    const verb = match[1];
    const prefix = verb === "forget" && match[0] === verb ? "explain " : "";
    const graph = namedGraph(text.slice(match[0].length));
    return { verb, text, typed: true, prefix, query: prefix + text, graph };
  }
  if (!asWords && CLAUSE.test(text)) {
    return { verb: "recall", text, typed: true, prefix: "recall ", query: `recall ${text}` };
  }
  return { verb: "recall", text, typed: false, prefix: "", query: `recall ${quote(text)}` };
}

function namedGraph(rest) {
  const [, quoted, bare] = SELECTOR.exec(rest) ?? [];
  return quoted ? graphParameter(quoted.replaceAll("''", "'")) : bare;
}
