// Change stored facts without losing what `remember` would drop: their dates, lifetimes and sources.

import * as api from "./api.js";
import * as format from "./format.js";
import { clauses, quote } from "./fql.js";

const stale = (message) => Object.assign(new Error(message), { isStale: true });
const changed = () => stale("That fact has been superseded or forgotten since it was shown.");

/** The fact as it is stored. Sending the text of one that has gone would bring it back. */
async function currentRecord(graph, id) {
  const record = await api.record(graph, id);
  if (!record || record.replaced_by) throw changed();
  return record;
}

export const remember = (graph, text, values) =>
  api.run(graph, `remember ${quote(text)}${clauses(values)}`);

export const restore = (graph, ids) => api.post("restore", { graph }, { ids });

/** Give the current fact `id` the text and the filing of an `earlier` record of it. */
export function revert(graph, id, earlier) {
  if (!earlier) throw changed();
  const { text, topics = [], entities = [], source } = earlier;
  return reviser(graph, id)({ text, topics, entities, ...(source && { source }) }, () => {});
}

/** The answer's id is new if the fact has a lifetime, which only refiling keeps exactly. */
export async function setPinned(graph, id, pinned) {
  const record = await currentRecord(graph, id);
  const { text, topics: topic, entities: entity, expires } = record;
  const values = expires ? { topic, entity, replaces: id } : identity(record);
  return remember(graph, text, { ...values, pin: String(pinned) });
}

/** Make a stored fact the successor of an outdated one. */
export async function takeOver(graph, id, outdated) {
  const [record, older] = await Promise.all([id, outdated].map((one) => currentRecord(graph, one)));
  // A fact that expires is erased with its history.
  if (record.expires && !(new Date(older.expires) <= new Date(record.expires))) {
    throw new Error(
      `The newer fact expires ${format.moment(record.expires)}, and the older would go with it. ` +
        "To supersede it, first open the newer and refile it without a lifetime.",
    );
  }
  await remember(graph, record.text, { replaces: outdated, ttl: lifeLeft(record) });
}

/** Run the statement that merges duplicates into the fact `id`. It would clear a lifetime. */
export async function mergeInto(graph, id, statement) {
  const { expires } = await currentRecord(graph, id);
  if (expires) throw stale("The fact to keep has been given a lifetime.");
  await api.run(graph, statement);
}

/**
 * A function that brings a fact to what a form asks for, and gives the last answer with the
 * records from `before` and `after`. It starts each time from what is stored, so it may be called
 * again after a failure. What `changes` leaves out is kept, even if an agent has just changed it.
 */
export function reviser(graph, id) {
  const sent = new Set();
  let before;

  async function latest() {
    let record = await api.record(graph, id);
    while (record?.replaced_by) {
      record = await api.record(graph, record.replaced_by);
      if (!sent.has(record?.text)) throw changed();
    }
    if (!record) throw changed();
    return record;
  }

  return async (changes, commit) => {
    let old = await latest();
    before ??= old;
    const { topics = [], entities = [], source = "" } = old;
    const wanted = { topics, entities, source, ...changes };
    let { said, ttl } = wanted;
    if (said && Date.parse(said) === Date.parse(old.said)) said = undefined;
    let answer = { id: old.id };
    const text = wanted.text ?? old.text;
    const filing = { topic: wanted.topics, entity: wanted.entities, source: wanted.source };

    async function send(values) {
      commit();
      sent.add(text);
      const { warnings } = answer;
      answer = { warnings, ...(await remember(graph, text, values)) };
      old = await currentRecord(graph, answer.id);
    }

    if (text !== old.text) {
      said ||= old.thread && timeOfTurn(old);
      await send({ ...filing, said, ttl: ttl ?? lifeLeft(old), replaces: old.id });
      // Another stored fact has taken over, and its own anchors are not this form's to remove.
      if (!answer.created) return { ...answer, before, after: old, isTakenOver: true };
      said = ttl = undefined;
    } else if (old.source && !wanted.source) {
      throw new Error(
        "A source can be removed only with a change of text. Give another, or keep it.",
      );
    }
    // A new text inherits each kind of anchor that it does not send. Only refiling takes them off.
    const isFiled = same(wanted.topics, old.topics) && same(wanted.entities, old.entities);
    if (!isFiled || said || ttl || wanted.source !== (old.source ?? "")) {
      await send({ ...filing, said, ttl, replaces: old.id });
    }
    if (ttl === "" && old.expires) await send(identity(old));
    if (old.id === before.id && old.expires === before.expires)
      throw new Error("Nothing has been changed yet.");
    return { ...answer, before, after: old };
  };
}

/** With these, remembering a text again finds the same fact or turn, and leaves its date. */
const identity = ({ said, thread, source }) => ({ said, thread, source });

const lifeLeft = ({ expires }) =>
  expires && `${Math.max(1, Math.ceil((new Date(expires) - Date.now()) / 1000))}s`;

/** A corrected turn was said when it was said, but no version may start before the last one did. */
const timeOfTurn = ({ said, valid_from: since }) =>
  new Date(said) > new Date(since) ? said : since;

function same(wanted, stored = []) {
  const names = new Set(wanted.map((name) => name.toLowerCase().normalize()));
  return names.size === stored.length && stored.every((name) => names.has(name));
}
