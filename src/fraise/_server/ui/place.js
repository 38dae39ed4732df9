// Keep the reader's place in a list through Back, a reload and a change to the list.

import { narrow } from "./dom.js";
import { current, viewOf } from "./route.js";

const REST_MS = 200;
const main = document.querySelector("main");
const scroller = () => (narrow.matches ? document.scrollingElement : main);
let shownView, timer;

export const rows = () => [...document.querySelectorAll("#results a[data-fact]")];
export const rowOf = (id) => rows().find((row) => row.dataset.fact === id);

export function setUpPlace() {
  // A browser limits how often the history is written to, so this waits for the scrolling to rest.
  function scrolled() {
    clearTimeout(timer);
    timer = setTimeout(savePlace, REST_MS);
  }
  history.scrollRestoration = "manual";
  addEventListener("scroll", scrolled, true);
  addEventListener("click", savePlace, true);
  addEventListener("keydown", () => timer && savePlace(), true);
  addEventListener("beforeunload", savePlace);
}

export function savePlace() {
  timer = clearTimeout(timer);
  if (shownView === viewOf(current())) history.replaceState(placeIn(shownView), "");
}

/** Return a view's saved position, if any: its number of rows, and where the visible ones were. */
export function placeIn(view) {
  if (view !== shownView) return history.state?.view === view ? history.state : null;
  const inSight = rows()
    .map((row) => [row.dataset.fact, row.closest("li").getBoundingClientRect()])
    .filter(([, { top, bottom }]) => bottom > 0 && top < innerHeight)
    .map(([id, { top }]) => ({ id, top }));
  return { view, count: rows().length, inSight, scroll: scroller().scrollTop };
}

/** Scroll a drawn view to `place`, or else to its `.start` element, or else to the top. */
export function returnTo(view, place) {
  shownView = view;
  const box = scroller();
  box.scrollTop = place?.scroll ?? 0;
  const kept = place?.scroll && place.inSight.find(({ id }) => rowOf(id));
  if (kept) box.scrollTop += rowOf(kept.id).closest("li").getBoundingClientRect().top - kept.top;
  const start = !place && main.querySelector(".start");
  if (!start) return;
  start.scrollIntoView({ block: start.offsetHeight > innerHeight / 2 ? "start" : "center" });
  const isBrowsing = document.activeElement.closest("#rail, #menu, #search, dialog");
  if (!isBrowsing) start.querySelector("a[data-fact]").focus({ preventScroll: true });
}
