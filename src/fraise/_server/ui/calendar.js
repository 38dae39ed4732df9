// Cut a span of time into a few periods that begin where the local calendar's do.

const [YEAR, MONTH, DAY, HOUR, MINUTE] = [0, 1, 2, 3, 4];
const STEPS = [
  [MINUTE, 1],
  [MINUTE, 10],
  [HOUR, 1],
  [HOUR, 3],
  [HOUR, 6],
  [DAY, 1],
  [DAY, 7],
  [MONTH, 1],
  [MONTH, 3],
  [MONTH, 6],
  [YEAR, 1],
  [YEAR, 5],
  [YEAR, 10],
  [YEAR, 100],
  [YEAR, 500],
  [YEAR, 2000],
];

/** Periods `{since, until}` that cover both times, led by earlier ones if they would be few. */
export function periods(start, end, { most, fewest }) {
  for (const step of STEPS) {
    const edge = edges(new Date(start), ...step);
    let count = 1;
    while (count <= most && edge(count) <= new Date(end)) count++;
    if (count > most) continue;
    const first = Math.min(0, count - fewest);
    const period = (_, at) => ({ since: edge(first + at), until: edge(first + at + 1) });
    // An hour that the clocks skip has no length.
    return Array.from({ length: count - first }, period).filter((one) => one.since < one.until);
  }
}

/** A function from n to the start of the nth period after the one that holds `time`. */
function edges(time, unit, size) {
  const local = [
    time.getFullYear(),
    time.getMonth(),
    time.getDate(),
    time.getHours(),
    time.getMinutes(),
  ];
  const floor = local.map((value, at) => (at <= unit ? value : Number(at === DAY)));
  const sinceMonday = (time.getDay() + 6) % 7;
  floor[unit] -= (unit === DAY ? sinceMonday : floor[unit]) % size;
  return (n) => {
    const [year, month, day, hour, minute] = floor.with(unit, floor[unit] + n * size);
    // Date's constructor would read a year below 100 as 19xx.
    const edge = new Date(2000, 0, 1, 12);
    edge.setFullYear(year, month, day);
    edge.setHours(hour, minute);
    return edge;
  };
}

/** RFC 3339, or nothing for a time outside the years that FQL can write. */
export const stamp = (time) =>
  time.getUTCFullYear() >= 1 && time.getUTCFullYear() <= 9999 ? time.toISOString() : undefined;
