// A thread as a conversation: whole turns in their order, opened at one, with more on both sides.

import * as api from "./api.js";
import { stamp } from "./calendar.js";
import { button, html } from "./dom.js";
import { badges, date, factLink, sessionChips, spoken } from "./fact.js";
import * as format from "./format.js";
import { renderer } from "./markdown.js";
import { complain } from "./notices.js";
import { savePlace } from "./place.js";
import { current, go } from "./route.js";
import { toldIn } from "./told.js";
import { soughtIn } from "./words.js";

// The maximum for `around:`. The farthest turn is fetched only to learn whether there are more.
const AROUND = 20;
const LATEST = 25;
const SPEAKER_COLOURS = 4;
const VERSIONS = 100;

/** Return the thread's `title`, its `content` and the `hit` to open at, or null if it is empty. */
export async function conversation(route, place, signal) {
  const near = (id) => withNeighbours(route, id, signal);
  const [hit, title, told] = await Promise.all([
    near(route.at),
    api.threadTitle(route.graph, route.thread),
    toldIn(route, signal),
  ]);
  const centre =
    (await inSight(near, place, hit)) ??
    hit ??
    (await near(route.fact)) ??
    (await near(await (route.at === "start" ? first : last)(route, signal)));
  if (!centre) return null;

  const sought = soughtIn(route.mark);
  const speakers = ["Assistant"];
  const list = html("ol", { class: "turns" });
  const parse = (turns) =>
    renderer(
      turns.map((turn) => spoken(turn).text),
      signal,
    );
  let prose = await parse([...(centre.before ?? []), centre, ...(centre.after ?? [])]);
  const row = (turn) =>
    turnRow(route, turn, {
      isHit: turn.id === hit?.id,
      sought,
      speakers,
      prose,
      told: told.prompts.get(turn.id),
    });
  list.append(row(centre));
  if (!hit) list.firstChild.classList.add("start");

  function side(name, label, end) {
    const isBefore = name === "before";
    const more = button({ class: "more", onclick: extend }, label);
    const edge = html("p", { class: "edge-note" }, end);
    let outermost;

    function add(turns = []) {
      const outwards = (isBefore ? turns.toReversed() : turns).slice(0, AROUND - 1);
      const added = outwards.map(row);
      if (isBefore) list.prepend(...added.toReversed());
      else list.append(...added);
      outermost = outwards.at(-1) ?? outermost;
      more.hidden = turns.length < AROUND;
      edge.hidden = !more.hidden;
      return added[0];
    }

    async function extend() {
      try {
        const turn = await near(outermost.id);
        if (!turn)
          throw Object.assign(new Error("The conversation has changed."), { isStale: true });
        prose = await parse(turn[name] ?? []);
        const held = isBefore ? list.firstChild : list.lastChild;
        const { top } = held.getBoundingClientRect();
        add(turn[name])?.querySelector("a[data-fact]").focus({ preventScroll: true });
        // Scroll so that the turn being read does not move.
        const moved = held.getBoundingClientRect().top - top;
        for (const box of [document.querySelector("main"), window]) box.scrollBy(0, moved);
        savePlace();
      } catch (error) {
        if (!signal.aborted) complain(error);
      }
    }

    add(centre[name]);
    return [more, edge];
  }

  const earlier = side("before", "Earlier turns", "The conversation starts here");
  const later = side("after", "Later turns", "The conversation ends here");
  return { title, hit, content: [earlier, list, later, told.last] };
}

/**
 * Choose the turn to reload around. If the reader has scrolled away from the hit, that is the turn
 * in the middle of the screen, or the one before if it was erased.
 */
async function inSight(near, place, hit) {
  const ids = place?.inSight.map(({ id }) => id) ?? [];
  const loaded = hit
    ? [...(hit.before ?? []).slice(1 - AROUND), hit, ...(hit.after ?? []).slice(0, AROUND - 1)]
    : [];
  if (ids.every((id) => loaded.some((turn) => turn.id === id))) return hit;
  const middle = ids.length >> 1;
  return (await near(ids[middle])) ?? near(ids[middle - 1]);
}

/** The current version of a turn of this thread, with the turns `before` and `after` it. */
async function withNeighbours({ graph, thread }, id, signal) {
  for (let version = 0; api.isId(id) && version < VERSIONS; version++) {
    const { hits } = await api.list(graph, { id, around: AROUND }, 1, signal);
    if (!hits[0]?.replaced_by) return hits[0]?.thread === thread ? hits[0] : undefined;
    id = hits[0].replaced_by;
  }
}

async function first({ graph, thread }, signal) {
  const { start } = await api.summary(graph, { thread });
  const until = start && stamp(new Date(Date.parse(start) + 1));
  const { hits } = await api.list(graph, { thread, until }, LATEST, signal);
  return hits.toSorted((a, b) => a.place - b.place)[0]?.id;
}

/** Find the last turn by its position, since a corrected turn may have a later time. */
async function last({ graph, thread }, signal) {
  const { hits } = await api.list(graph, { thread }, LATEST, signal);
  return hits.toSorted((a, b) => b.place - a.place)[0]?.id;
}

function turnRow(route, turn, { isHit, sought, speakers, prose, told }) {
  const { speaker, text } = spoken(turn);
  const { files, branch } = (!turn.secret_labels && turn.meta) || {};
  if (!speakers.includes(speaker)) speakers.push(speaker);
  const colour = `var(--speaker-${speakers.indexOf(speaker) % SPEAKER_COLOURS})`;

  // The text is not a link, so that it can be selected and copied.
  function onclick({ target }) {
    if (!target.closest("a, button, details") && getSelection().isCollapsed)
      go({ ...current(), fact: turn.id });
  }

  return html(
    "li",
    { class: isHit && "hit start", "--speaker": colour, onclick },
    told?.before,
    html(
      "div",
      { class: "about" },
      factLink(
        route,
        turn,
        speaker && html("bdi", { class: "speaker" }, format.clip(speaker, 40)),
        date(turn, format.moment),
      ),
      turn.author && html("bdi", {}, `by ${turn.author}`),
      speaker === "User" && typeof branch === "string" && html("bdi", {}, `on ${branch}`),
      badges({ pinned: turn.pinned }),
      isHit && html("span", { class: "badge match" }, route.mark ? "The match" : "Opened here"),
    ),
    prose(text, sought),
    sessionChips(route, { files: Array.isArray(files) ? files.map(String) : [] }),
    told?.after,
  );
}
