// Numbers, dates and long texts, as people read them.

const numbers = new Intl.NumberFormat();
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const relative = new Intl.RelativeTimeFormat(undefined, { numeric: "auto" });
const UNITS = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 });

export const number = (value) => numbers.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const facts = (count) => counted(count, "fact");
export const day = (time) => days.format(new Date(time));
export const moment = (time) => moments.format(new Date(time));
export const score = (value) => value.toFixed(3).replace("-", "−");

export function ago(time) {
  const past = Math.max(0, Date.now() - new Date(time));
  const [unit, size] = UNITS.find(([, size]) => past >= size) ?? UNITS.at(-1);
  if (unit === "second") return relative.format(0, unit);
  return past > 14 * UNITS[0][1] ? day(time) : relative.format(-Math.floor(past / size), unit);
}

/** Round a duration and write it as FQL does, such as "30d". */
export function duration(milliseconds) {
  const [unit, size] = UNITS.find(([, size]) => milliseconds >= 2 * size) ?? UNITS.at(-1);
  return `${Math.max(1, Math.round(milliseconds / size))}${unit[0]}`;
}

/** Write a duration exactly, in the largest unit that divides it, such as "120 days". */
export function span(milliseconds) {
  const [unit, size] = UNITS.find(([, size]) => milliseconds % size === 0) ?? UNITS.at(-1);
  return counted(milliseconds / size, unit);
}

/** Whether a thread is named by an id that no person chose, as a session's is. */
export const isOpaque = (name) => /[\da-f]{8}-[\da-f]{4}-|[\da-f]{16}|^ses_\w{20}/i.test(name);

/** Shorten an anchor's name: a path to its file name, and a session's id to its title. */
export function anchorName({ kind, name, title }) {
  if (kind === "thread") return isOpaque(name) ? title || "conversation" : name;
  return /^\S+\/([^/]+\.\w+)$/.exec(name)?.[1] ?? name;
}

/** Split a graph's name into a short `name` and a `detail`, which is a host or a hash. */
export function graphName(graph) {
  const [, host, path] = /^([\w-]+(?:\.[\w-]+)+)\/(.+)$/.exec(graph) ?? [];
  const [, folder, hash] = /^(.+)-([\da-f]{8})$/.exec(graph) ?? [];
  if (graph === "me") return { name: graph, detail: "true in every project" };
  // Digits alone are more likely a date or a customer's number than a hash.
  if (!host && /[a-f]/.test(hash ?? "")) return { name: folder, detail: hash };
  return { name: path ?? graph, detail: host };
}

/** The half-open range [since, until), of which either end may be missing. */
export function period(since, until) {
  if (!since || !until) return since ? `since ${moment(since)}` : `before ${moment(until)}`;
  const [start, end] = [new Date(since), new Date(until)];
  const wholeDays = [start, end].every((time) => !time.getHours() && !time.getMinutes());
  return wholeDays ? days.formatRange(start, new Date(end - 1)) : moments.formatRange(start, end);
}

/** At most `most` code points, so that an emoji is never cut in half. */
export function clip(text, most) {
  const head = [...text.slice(0, 2 * most + 2)];
  return head.length > most
    ? `${head
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : text;
}
