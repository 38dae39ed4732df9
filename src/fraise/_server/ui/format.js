// Numbers, dates and long texts, as people read them.

const numbers = new Intl.NumberFormat();
const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => numbers.format(value);
export const facts = (count) => `${number(count)} ${count === 1 ? "fact" : "facts"}`;
export const day = (time) => days.format(new Date(time));
export const moment = (time) => moments.format(new Date(time));
export const score = (value) => value.toFixed(3).replace("-", "−");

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
