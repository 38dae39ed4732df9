/** Write arguments as FQL. Every value is checked and quoted here, so it is always data. */

import { FraiseAPIError, FraiseQueryError } from "./errors.js";
import type { Graph } from "./options.js";

type Verb = keyof typeof CLAUSES_OF;
type Writer = (value: unknown, name: string) => string[];

const MAX_GRAPH = 255;
const QUESTION_END = 4000;
// Narrower than FQL's words: to quote one needlessly does no harm.
const BARE_WORD = /^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u;
const RESERVED =
  /^(recall|remember|forget|update|explain|describe|topic|entity|since|until|top|depth|vec)$/i;

const one: Writer = (value, name) => [`${name}:${quote(text(value, name))}`];

const each =
  (clause: string): Writer =>
  (values, name) =>
    texts(values, name).map((value) => `${clause}:${quote(value)}`);

const time: Writer = (value, name) => {
  if (typeof value === "string") return one(value, name);
  if (value instanceof Date && !Number.isNaN(value.getTime()))
    return one(value.toISOString(), name);
  throw new FraiseQueryError(`${name} takes a valid Date, or text like "7d" or "2026-03-01"`);
};

const from =
  (least: number): Writer =>
  (value, name) => {
    if (Number.isSafeInteger(value) && Number(value) >= least) return [`${name}:${value}`];
    throw new FraiseQueryError(`${name} takes a whole number from ${least}, not ${shown(value)}`);
  };

const onlyTrue: Writer = (value, name) => (flag(value, name) ? [`${name}:true`] : []);

const trueOrFalse: Writer = (value, name) => [`${name}:${flag(value, name)}`];

const oneOrMore: Writer = (value, name) => (Array.isArray(value) ? each(name) : one)(value, name);

const graphs: Writer = (values, name) => {
  if (Array.isArray(values)) return Array.from(values, (graph) => `${name}:${graphName(graph)}`);
  throw new FraiseQueryError(`${name} takes an array of graphs, not ${shown(values)}`);
};

/** The caller sends the object as the parameter `m`. */
const metaFilter: Writer = (value) => {
  // JSON drops such a key, and the filter would then let more through.
  const fields = Object.entries(value as object);
  const operands = fields.flatMap(([, wanted]) => Object.entries(wanted ?? {}));
  const lost = [...fields, ...operands].find(([, wanted]) => wanted === undefined);
  if (!lost) return ["meta:$m"];
  throw new FraiseQueryError(`${shown(lost[0])} in meta is undefined; give it a value`);
};

const ANCHORS = { topics: each("topic"), entities: each("entity") };
const SCOPE = {
  ...ANCHORS,
  id: one,
  ids: each("id"),
  key: one,
  thread: one,
  source: one,
  author: one,
  since: time,
  until: time,
  meta: metaFilter,
};
const READING = { ...SCOPE, pin: onlyTrue, asof: time };
const CLAUSES_OF = {
  remember: {
    ...ANCHORS,
    key: one,
    said: time,
    thread: one,
    source: one,
    replaces: oneOrMore,
    pin: trueOrFalse,
    ttl: one,
  },
  recall: {
    ...READING,
    all: onlyTrue,
    top: from(1),
    depth: from(0),
    budget: from(1),
    around: from(0),
    also: graphs,
    after: one,
  },
  brief: { ...READING, budget: from(1), also: graphs },
  forget: { ...SCOPE, all: onlyTrue },
  describe: { ...SCOPE, top: from(1) },
} satisfies Record<string, Record<string, Writer>>;

/** Any text as one FQL phrase, in which everything is data. For statements written by hand. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** `subject` is FQL already. `others` are the options that the caller deals with itself. */
export function statement(
  verb: Verb,
  graph: Graph | undefined,
  subject: readonly string[],
  options: object,
  others: readonly string[],
): string {
  const writers: Record<string, Writer> = CLAUSES_OF[verb];
  checkNames(verb, options, [...Object.keys(writers), ...others]);
  const clauses = Object.entries(options).flatMap(([name, value]) => {
    if (verb === "forget" && Array.isArray(value) && !value.length) {
      // To drop it would erase everything that the other options select.
      throw new FraiseAPIError(400, `${name} is empty, so it selects nothing; leave it out`);
    }
    if (verb === "forget" && value == null && name in SCOPE && "all" in options && options.all) {
      // To drop it would erase the whole graph.
      throw new FraiseQueryError(`${name} is ${value}; give it a value, or leave it out`);
    }
    return value == null ? [] : (writers[name]?.(value, name) ?? []);
  });
  return [verb + (graph == null ? "" : `@${graphName(graph)}`), ...subject, ...clauses].join(" ");
}

/** JavaScript has no error for a misspelt option, and a filter passed over widens the call. */
export function checkNames(method: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new FraiseQueryError(`${method} takes its options as an object, not ${shown(options)}`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new FraiseQueryError(
      `${shown(unknown)} is not an option of ${method}, which takes ${known.join(", ")}`,
    );
  }
}

/** Whether a recall's options say which facts it wants. */
export function selects(options: object): boolean {
  return Object.entries(options).some(
    ([name, value]) =>
      (name in READING || name === "all") && [value].flat().some((v) => v != null && v !== false),
  );
}

/** A brief's question may be whatever a person typed. The server reads only a long one's ends. */
export function question(words: unknown): string[] {
  if (words == null || (typeof words === "string" && !words.trim())) return [];
  const whole = text(words, "query");
  const isLong = whole.length > 2 * QUESTION_END;
  const ends = isLong ? `${whole.slice(0, QUESTION_END)} ${whole.slice(-QUESTION_END)}` : whole;
  return [quote(wellFormed(ends))];
}

/** Replace half an emoji, which a cut can leave and the server refuses. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Cs}/gu, "\ufffd");
}

/** Only `*` is special. Digits are a number, which no pattern for names matches. */
export function matches(pattern: string, graph: Graph): boolean {
  if (typeof graph === "number") return pattern === "*" || pattern === String(graph);
  if (!pattern.includes("*")) return !/^\d+$/.test(pattern) && pattern === graph;
  const parts = pattern.split("*").map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(graph);
}

export function term(keyword: string): string {
  return BARE_WORD.test(keyword) && !RESERVED.test(keyword) ? keyword : quote(keyword);
}

export function graphName(graph: Graph): string {
  if (typeof graph === "string") return quote(text(graph, "graph"));
  if (Number.isInteger(graph) && graph >= 0 && graph <= MAX_GRAPH) return String(graph);
  throw new FraiseQueryError(
    `graph takes a name, or a number from 0 to ${MAX_GRAPH}, not ${shown(graph)}`,
  );
}

export function text(value: unknown, name: string): string {
  if (typeof value !== "string") {
    throw new FraiseQueryError(`${name} takes a string, not ${shown(value)}`);
  }
  if (value.trim()) return value;
  throw new FraiseQueryError(`${name} is empty; give it some text, or leave it out`);
}

export function flag(value: unknown, name: string): boolean {
  if (typeof value === "boolean") return value;
  throw new FraiseQueryError(`${name} takes true or false, not ${shown(value)}`);
}

export function texts(values: unknown, name: string): string[] {
  if (Array.isArray(values)) return Array.from(values, (item) => text(item, `an item of ${name}`));
  throw new FraiseQueryError(`${name} takes an array of strings, not ${shown(values)}`);
}

export function numbers(vector: unknown): number[] {
  if (Array.isArray(vector) || ArrayBuffer.isView(vector)) {
    const values = Array.from(vector as ArrayLike<number>);
    if (values.length && values.every(Number.isFinite)) return values;
  }
  throw new FraiseQueryError("a vector is an array of one or more finite numbers");
}

function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 60));
  if (typeof value !== "object" || value === null) return String(value).slice(0, 60);
  return Array.isArray(value) ? "an array" : "an object";
}
