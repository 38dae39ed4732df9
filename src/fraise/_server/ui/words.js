// Mark a search's words in a text, and cut a long text to the passage that has the most of them.
// The server does not say where a fact matched, so this is a rough copy of how it reads words.

import { html } from "./dom.js";
import { clip } from "./format.js";

// An identifier is split into its parts, so that `client` finds `FraiseClient`.
const WORD =
  /\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|\p{N}+|[\p{Lo}\p{Lm}\p{M}]+|\p{Extended_Pictographic}/gu;
const UNSPACED = /[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]/;
const ENDING = /(?<=...)(?:ment|ing|ie[sd]|ed|ly|[esy]|[аеиоуыюя])$/;
const STOP_WORDS = new Set(
  `a about an and are as at be been but by can d did do does for from had has have he her his how i
  if in is it its ll m me my of on or our re s she should so t than that the their them then there
  they this to ve was we were what when where which who why will with would you your`.split(/\s+/),
);
const MOST_MARKS = 500;

/** What to look for, given the words of a search. */
export function soughtIn(search = "") {
  const words = (search.match(WORD) ?? []).filter((word) => !STOP_WORDS.has(word.toLowerCase()));
  return new Set(words.flatMap((word) => (UNSPACED.test(word) ? pairs(word) : stem(word))));
}

/** The text as nodes, with a `mark` round each word that is sought. */
export function marked(text, sought) {
  const nodes = [];
  let at = 0;
  for (const { start, end } of matches(text, sought)) {
    if (start > at || !nodes.length) nodes.push(text.slice(at, start), html("mark", {}));
    nodes.at(-1).append(text.slice(Math.max(start, at), end));
    at = end;
  }
  return [...nodes, text.slice(at)];
}

/** The share of the words sought that the text has. */
export const shareFound = (text, sought) =>
  sought?.size ? new Set(matches(text, sought).map(({ key }) => key)).size / sought.size : 0;

/** At most `size` characters on one line, from where the most different words are sought. */
export function passage(whole, sought, size) {
  const text = whole.replace(/\s+/g, " ").trim();
  const found = text.length > size ? matches(text, sought) : [];
  const lead = Math.floor(size / 5);
  const variety = (from) =>
    new Set(
      found
        .filter(({ start, end }) => start >= from && end < from + size - 3)
        .map(({ key }) => key),
    ).size;
  let [best, most] = [0, variety(0)];
  for (const { start } of found) {
    const from = Math.max(0, start - lead);
    const count = variety(from);
    if (count > most) [best, most] = [from, count];
  }
  if (!best) return clip(text, size);
  const space = text.slice(best, best + lead).indexOf(" ");
  return clip(`…${text.slice(best + space + 1).replace(/^[\udc00-\udfff]/, "")}`, size);
}

function matches(text, sought) {
  const found = [];
  const counts = new Map();
  const stems = new Map();
  const stemOf = (word) => stems.get(word) ?? stems.set(word, stem(word)).get(word);
  function add(key, start, length) {
    // A word that is all over a long text must not use up the marks before a rare one comes.
    if (!sought.has(key) || counts.get(key) >= MOST_MARKS / sought.size) return;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    found.push({ key, start, end: start + length });
  }
  for (const { 0: word, index } of sought?.size ? text.matchAll(WORD) : []) {
    if (!UNSPACED.test(word)) add(stemOf(word), index, word.length);
    else
      for (let at = 0; at < word.length; at++) {
        const pair = word.slice(at, at + 2);
        const key = sought.has(pair) ? pair : word[at];
        add(key, index + at, key.length);
      }
  }
  return found;
}

const pairs = (word) =>
  Array.from({ length: Math.max(1, word.length - 1) }, (_, at) => word.slice(at, at + 2));

const stem = (word) =>
  word
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(ENDING, "")
    .replace(ENDING, "")
    .replace(ENDING, "")
    .replace(/(?<=..)(\p{L})\1$/u, "$1");
