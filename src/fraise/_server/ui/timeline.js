// When the facts in view were said, as a bar for each period.

import * as api from "./api.js";
import { periods, stamp } from "./calendar.js";
import { html } from "./dom.js";
import * as format from "./format.js";
import { clauses, withoutClauses, wordsOf } from "./fql.js";
import { Region } from "./region.js";
import { current, go, narrowed, pageOf, scopeOf, statementOf, viewOf } from "./route.js";

// Fewer than the six connections that a browser opens, so that a click need not wait.
const AT_ONCE = 3;
// Up to this size, fetching the facts and counting here is quicker than a request per period.
const FEW = { facts: 500, tokens: 50_000 };
// On a phone, a bar has to be wide enough for a finger.
const BARS = { wide: { most: 36, fewest: 14 }, phone: { most: 10, fewest: 6 } };
const phone = matchMedia("(max-width: 560px)");
const region = new Region("timeline", { onError: () => null, fallback: "[tabindex='0']" });
const periodOf = new WeakMap();
// The matches of the current search, whose periods are highlighted.
let matches = {};

export async function showTimeline(route, hits, revision) {
  const scope = scopeOf(route);
  const isShown = pageOf(route) === "facts";
  const key = `${viewOf(route)} ${revision}`;
  if (matches.key !== key) {
    for (const bar of region.element.querySelectorAll(".hit")) bar.classList.remove("hit");
    matches = { key, found: isShown && hits.length ? allMatches(route, hits).catch(() => []) : [] };
  }
  await region.show(
    [route.graph, scope, isShown, phone.matches, revision],
    async (signal) => isShown && chart(await counted(route.graph, scope, signal)),
  );
  const found = await matches.found;
  for (const bar of matches.key === key ? region.element.querySelectorAll("button") : []) {
    const hasMatch = found.some((hit) => holds(periodOf.get(bar), hit));
    bar.classList.toggle("hit", hasMatch);
  }
}

/**
 * Return the hits shown, and every other fact that has a word of the search. If there are too many
 * to list, return none, so that no period is wrongly shown as having no match.
 */
async function allMatches(route, shown) {
  const statement = statementOf(route);
  const query = withoutClauses(statement.query, ["top", "budget", "around", "after"]);
  const ask = (top) =>
    api.explain(route.graph, query + clauses(scopeOf(route)) + top, undefined, false);
  const { hits } = (await api.withTop(api.MOST_LISTED, ask)).results;
  const isMatch = ({ contributions }) =>
    !wordsOf(statement) || contributions?.some(({ source }) => source === "text");
  const isCut = hits.length >= api.mostListed() && hits.slice(-10).some(isMatch);
  return isCut ? [] : [...shown, ...hits.filter(isMatch)];
}

async function counted(graph, scope, signal) {
  const { facts, start, end } = await api.summary(graph, scope);
  if (!facts) return [];
  const all = periods(start, end, BARS[phone.matches ? "phone" : "wide"]).map((period) =>
    within(period, scope),
  );
  const few = { ...scope, budget: FEW.tokens };
  const listed = facts <= FEW.facts && (await api.list(graph, few, FEW.facts, signal));
  if (listed && !listed.truncated) {
    for (const period of all) period.facts = listed.hits.filter((hit) => holds(period, hit)).length;
  } else {
    await countOnServer(
      graph,
      scope,
      all.filter(({ until }) => until > new Date(start)),
      signal,
    );
  }
  return all.filter(({ since, until }) => since < until);
}

async function countOnServer(graph, scope, waiting, signal) {
  async function count() {
    for (let period; (period = waiting.pop());) {
      const narrowed = { ...scope, ...bounds(period) };
      period.facts = (await api.describe(graph, narrowed, 1, signal)).facts;
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, count));
}

function holds({ since, until }, { timestamp }) {
  const time = new Date(timestamp);
  return since <= time && time < until;
}

const within = ({ since, until }, scope) => ({
  since: new Date(Math.max(since, new Date(scope.since ?? since))),
  until: new Date(Math.min(until, new Date(scope.until ?? until))),
  facts: 0,
});

const bounds = ({ since, until }) => ({ since: stamp(since), until: stamp(until) });

function chart(all) {
  if (!all.length) return null;
  const most = Math.max(1, ...all.map(({ facts }) => facts));
  const [start, end] = [all[0].since, all.at(-1).until - 1];
  const tick = end - start < 2 * 86_400_000 ? format.moment : format.day;
  const readout = html("span", { class: "readout" });
  const onpointerdown = (event) => drag(event, readout);
  const bars = all.map((period) => bar(period, most, readout));
  // The bars are one stop for Tab, and the arrow keys move among them.
  bars.findLast((one) => !one.disabled)?.setAttribute("tabindex", 0);
  return [
    html(
      "div",
      { class: "bars", role: "toolbar", "aria-label": "Periods", onkeydown, onpointerdown },
      bars,
    ),
    html(
      "div",
      { class: "axis" },
      html("span", {}, tick(start)),
      readout,
      html("span", {}, tick(end)),
    ),
  ];
}

function bar(period, most, readout) {
  const label = `${format.period(period.since, period.until)}: ${format.facts(period.facts)}`;
  const show = () => (readout.textContent = label);
  const hide = () => (readout.textContent = "");
  const element = html("button", {
    "aria-label": label,
    "--size": period.facts / most,
    disabled: !period.facts,
    tabindex: -1,
    onclick: () => narrow(period),
    onpointerenter: show,
    onpointerleave: hide,
    onfocus: show,
    onblur: hide,
  });
  periodOf.set(element, period);
  return element;
}

const narrow = (period) => go(narrowed(current(), bounds(period)));

/** Dragging across several bars chooses them all. */
function drag({ button, clientX, currentTarget }, readout) {
  if (button !== 0) return;
  const bars = [...currentTarget.children];
  const barAt = (x) =>
    Math.max(
      0,
      bars.findLastIndex((bar) => bar.getBoundingClientRect().left <= x),
    );
  const from = barAt(clientX);
  const listening = new AbortController();
  let range;

  function move({ clientX }) {
    const [first, last] = [from, barAt(clientX)].sort((a, b) => a - b);
    range = first < last && {
      since: periodOf.get(bars[first]).since,
      until: periodOf.get(bars[last]).until,
    };
    bars.forEach((bar, at) => bar.classList.toggle("swept", range && first <= at && at <= last));
    if (range) readout.textContent = format.period(range.since, range.until);
  }

  function end({ type }) {
    listening.abort();
    for (const bar of bars) bar.classList.remove("swept");
    if (range && type === "pointerup") narrow(range);
  }

  const { signal } = listening;
  addEventListener("pointermove", move, { signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, end, { signal });
}

function onkeydown({ key, target, currentTarget }) {
  const bars = [...currentTarget.querySelectorAll(":enabled")];
  bars[bars.indexOf(target) + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
}
