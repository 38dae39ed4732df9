// Change stored facts, keeping the dates, keys, lifetimes and sources that `remember` could drop.

import * as api from "./api.js";
import * as format from "./format.js";
import { clauses, quote } from "./fql.js";

const stale = (message) => Object.assign(new Error(message), { isStale: true });
const changed = () => stale("That fact has been superseded or forgotten since it was shown.");

/** Read the stored fact, and refuse if it is gone: remembering its text would bring it back. */
async function currentRecord(graph, id) {
  const record = await api.record(graph, id);
  if (!record || record.replaced_by) throw changed();
  return record;
}

export const remember = (graph, text, values) =>
  api.run(graph, `remember ${quote(text)}${clauses(values)}`);

export const restore = (graph, ids) => api.post("restore", { graph }, { ids });

/** Give the fact `id` the text and labels of an `earlier` record, and optionally its lifetime. */
export function revert(graph, id, earlier, { withLifetime = false } = {}) {
  if (!earlier) throw changed();
  const { text, topics = [], entities = [], source } = earlier;
  const changes = { text, topics, entities, ...(source && { source }) };
  if (withLifetime) changes.ttl = lifeLeft(earlier);
  return reviser(graph, id)(changes, () => {});
}

/** Pin or unpin. A fact that expires is refiled, which keeps its expiry and gives it a new id. */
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
  await remember(graph, record.text, { replaces: outdated, key: record.key });
}

/** Run the statement that merges duplicates into the fact `id`. It would clear a lifetime. */
export async function mergeInto(graph, id, statement) {
  const { expires } = await currentRecord(graph, id);
  if (expires) throw stale("The fact to keep has been given a lifetime.");
  await api.run(graph, statement);
}

/**
 * Return a function that applies a form's `changes` to a fact, and resolves to the server's last
 * answer with the records from `before` and `after`. Each call starts from the stored fact, so a
 * retry is safe. Fields missing from `changes` are kept, and an empty `ttl` removes the lifetime.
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
      await send({ ...filing, said, ttl, replaces: old.id });
      // Another fact already had this text and became the successor. Leave its labels alone.
      if (!answer.created) return { ...answer, before, after: old, isTakenOver: true };
      said = undefined;
      ttl &&= undefined;
    } else if (old.source && !wanted.source) {
      throw new Error(
        "A source can be removed only with a change of text. Give another, or keep it.",
      );
    }
    // A new text sent with no topics or entities inherits the old ones, so refile to remove them.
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

/** The clauses that make `remember` find the same fact or turn again, and keep its date. */
const identity = ({ said, thread, source, key }) => ({ said, thread, source, key });

const lifeLeft = ({ expires }) =>
  expires ? `${Math.max(1, Math.ceil((new Date(expires) - Date.now()) / 1000))}s` : "";

/** A corrected turn keeps its time, except that a version cannot start before the previous one. */
const timeOfTurn = ({ said, valid_from: since }) =>
  new Date(said) > new Date(since) ? said : since;

function same(wanted, stored = []) {
  const names = new Set(wanted.map((name) => name.toLowerCase().normalize()));
  return names.size === stored.length && stored.every((name) => names.has(name));
}
