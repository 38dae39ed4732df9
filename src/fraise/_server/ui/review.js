// The review: suspected secrets, facts that may be outdated and near duplicates, a card for each.

import * as api from "./api.js";
import { mergeInto, restore, takeOver } from "./changes.js";
import { arm, button, fill, html, setEnabled } from "./dom.js";
import { badges, date, withMasks } from "./fact.js";
import { confirmForget } from "./forget.js";
import * as format from "./format.js";
import { clauses } from "./fql.js";
import { announce, problem } from "./notices.js";
import { ME, current, go, href } from "./route.js";

// Each page costs the server up to 100 searches, so past these the reader asks for more.
const PAGES_AT_ONCE = 5;
const KINDS = {
  secret: {
    title: "Suspected secrets",
    advice: "A stored secret goes to every model that recalls it. Erase it, and change it too.",
    action: "Erase…",
    dismissal: "Not a secret",
    label: ({ kinds, value }) =>
      kinds.join(", ") + (value.includes("[masked ") ? "" : ", in its labels or meta"),
  },
  outdated: {
    title: "May be outdated",
    advice: "A later fact seems to say otherwise. Superseding keeps the older one as history.",
    action: "Supersede the older",
    dismissal: "Both hold",
    label: (fact, at) => (at ? "Newer" : "Older"),
    kept: 1,
  },
  duplicate: {
    title: "Near duplicates",
    advice: "Merging keeps the first, with the topics, entities and history of them all.",
    action: "Merge",
    dismissal: "Keep apart",
    label: (fact, at) => (at ? "Copy" : "Kept"),
    kept: 0,
  },
};

/** An agent reads its project's graph and the user's own, so the review covers both. */
export async function reviewPage(route, signal) {
  const board = new Board(route);
  const closed = (error) => (error.status === 403 ? null : Promise.reject(error));
  const [own, personal] = await Promise.all([
    check(route.graph, board, signal),
    route.graph !== ME && check(ME, board, signal).catch(closed),
  ]);
  const key = (name) => html("kbd", {}, name);
  const keys = [
    key("j"),
    " ",
    key("k"),
    " move, ",
    key("y"),
    " settles, ",
    key("x"),
    " dismisses.",
  ];
  return html(
    "div",
    { class: "page" },
    html("h1", {}, "Review"),
    html(
      "p",
      { class: "lede" },
      "These are guesses about this graph",
      personal && [" and ", html("code", {}, ME)],
      ", and nothing changes until you say so. ",
      html("span", { class: "keys" }, keys),
    ),
    board.element,
    own,
    personal,
  );
}

const duplicatesOf = async (graph, signal) => {
  const parameters = { graph, dismissed: true, mask: true };
  const { groups, truncated } = await api.get("duplicates", parameters, signal);
  return { truncated, guesses: groups.map((group) => ({ graph, kind: "duplicate", ...group })) };
};

/** Add a graph's guesses to the board, and return the element that shows the progress. */
async function check(graph, board, signal) {
  const progress = html("div", { class: "progress" });
  const pageAt = (start) => api.get("review", { graph, dismissed: true, ...start }, signal);
  board.unfinished.add(progress);
  const [first, duplicates] = await Promise.all([pageAt(), duplicatesOf(graph, signal)]).catch(
    (error) => board.unfinished.delete(progress) && Promise.reject(error),
  );
  const groupOf = new Map(
    duplicates.guesses.flatMap((one) => one.facts.map(({ id }) => [id, one])),
  );

  function take({ secrets, outdated, next }, pagesLeft) {
    if (!next) board.unfinished.delete(progress);
    board.add([
      ...secrets.map((fact) => ({ graph, kind: "secret", facts: [fact], ...fact })),
      ...outdated
        .filter(({ fact, newer }) => (groupOf.get(fact.id) ?? fact) !== groupOf.get(newer.id))
        .map((pair) => ({ graph, kind: "outdated", facts: [pair.fact, pair.newer], ...pair })),
    ]);
    if (next && pagesLeft) return goOn(next, pagesLeft);
    const label = `Check earlier facts${graph === board.route.graph ? "" : ` of ${graph}`}`;
    const more = button({ class: "more", onclick: () => goOn(next, PAGES_AT_ONCE) }, label);
    const note = "There are more duplicates. Merge these, then reload.";
    fill(progress, next && more, duplicates.truncated && html("p", { class: "footnote" }, note));
  }

  async function goOn(start, pagesLeft) {
    const waiting = { class: "footnote", "aria-busy": "true" };
    fill(progress, html("p", waiting, "Checking earlier facts…"));
    try {
      await take(await pageAt({ start }), pagesLeft - 1);
    } catch (error) {
      const again = button({ class: "more", onclick: () => goOn(start, pagesLeft) }, "Try again");
      fill(progress, html("p", { class: "problem", role: "alert" }, problem(error)), again);
    }
  }

  board.add(duplicates.guesses);
  take(first, PAGES_AT_ONCE - 1);
  return progress;
}

const idsOf = ({ facts }) => facts.map(({ id }) => id);
const keyOf = (guess) => [guess.kind, ...idsOf(guess)].join("-");

/** The cards. A guess has a `graph`, a `kind` and its `facts`. */
class Board {
  // One entry for each graph that has facts left to check.
  unfinished = new Set();
  #guesses = [];
  #cards = new Map();
  #dismissed = new Set();
  #showsDismissed = false;
  // Maps the id of each fact settled on this page to its successor, or to null if it was erased.
  #heirs = new Map();
  #lists = {};
  #status = html("div", { class: "status" });

  constructor(route) {
    this.route = route;
    const sections = Object.entries(KINDS).map(([kind, { title, advice }]) =>
      html(
        "section",
        {},
        html("h2", {}, title, " ", html("span", { class: "count" })),
        html("p", { class: "faint" }, advice),
        (this.#lists[kind] = html("ol", {})),
      ),
    );
    this.element = html("div", { class: "board" }, this.#status, sections);
  }

  add(guesses) {
    for (const guess of guesses) if (guess.dismissed) this.#dismissed.add(keyOf(guess));
    this.#guesses.push(...guesses);
    this.#draw();
  }

  /** Update a guess for the cards settled so far. Return false if it no longer applies. */
  #standing(guess) {
    const [first, second] = guess.facts;
    // A superseded secret is still stored.
    if (guess.kind === "secret") return this.#heirs.get(first.id) !== null && guess;
    if (guess.kind === "duplicate") return !idsOf(guess).some((id) => this.#heirs.has(id)) && guess;
    let newer = second;
    while (newer && this.#heirs.has(newer.id)) newer = this.#heirs.get(newer.id);
    const isMoot = this.#heirs.has(first.id) || !newer || newer.id === first.id;
    return !isMoot && { ...guess, facts: [first, newer] };
  }

  /** Redraw, and select the card of `shown`, or the next card if the selected one is gone. */
  #draw(shown) {
    const visible = () => [...this.element.querySelectorAll(".card")];
    const before = visible();
    const at = before.findIndex((card) => card.ariaCurrent === "true");
    const all = this.#guesses.map((guess) => this.#standing(guess)).filter(Boolean);
    const standing = [...new Map(all.map((guess) => [keyOf(guess), guess])).values()];
    const dismissed = standing.filter((guess) => this.#dismissed.has(keyOf(guess))).length;
    this.#showsDismissed &&= dismissed > 0;
    const listed = standing.filter(
      (guess) => this.#dismissed.has(keyOf(guess)) === this.#showsDismissed,
    );
    const focused = document.activeElement;
    for (const [kind, list] of Object.entries(this.#lists)) {
      const cards = listed.filter((guess) => guess.kind === kind).map((one) => this.#card(one));
      fill(list, cards).parentNode.hidden = !cards.length;
      fill(list.parentNode.querySelector(".count"), format.number(cards.length));
    }
    this.#drawStatus(standing.length - dismissed, dismissed);
    const cards = visible();
    // A card that has moved may be under the finger or the key that settled the last one.
    const moved = cards.findIndex((card, place) => card !== before[place]);
    for (const card of moved < 0 ? [] : cards.slice(moved))
      card.querySelectorAll(".actions button").forEach(arm);
    const next =
      (shown && cards.find((card) => card.dataset.key === keyOf(shown))) ??
      (at < 0 || !this.element.isConnected
        ? cards[0]
        : (before.slice(at).find((card) => cards.includes(card)) ?? cards.at(-1)));
    this.#select(next);
    if (shown || (at >= 0 && !cards.includes(before[at]))) next?.focus();
    else if (focused.isConnected) focused.focus({ preventScroll: true });
  }

  #drawStatus(open, dismissed) {
    const none = this.unfinished.size ? "Nothing found so far" : "Nothing to review";
    const onclick = () => {
      this.#showsDismissed = !this.#showsDismissed;
      this.#draw();
      this.#status.querySelector("button")?.focus();
    };
    const counted = `${format.number(dismissed)} dismissed`;
    const left = open ? `${format.number(open)} to review` : none;
    fill(
      this.#status,
      html("strong", { role: "status" }, this.#showsDismissed ? counted : left),
      dismissed > 0 &&
        button(
          { class: "quiet", onclick },
          this.#showsDismissed ? "Back to the review" : `Show ${counted}`,
        ),
    );
  }

  #select(chosen) {
    for (const card of this.#cards.values()) card.ariaCurrent = card === chosen;
  }

  #card(guess) {
    const isDismissed = this.#dismissed.has(keyOf(guess));
    const name = `${keyOf(guess)} ${isDismissed}`;
    if (this.#cards.has(name)) return this.#cards.get(name);
    const { action, dismissal } = KINDS[guess.kind];
    const alert = html("p", { class: "problem", role: "alert" });

    function act(label, key, look, write) {
      async function onclick() {
        const buttons = card.querySelectorAll(".actions button");
        buttons.forEach((one) => setEnabled(one, false));
        fill(alert);
        await write().catch((error) => fill(alert, problem(error, guess.graph)));
        buttons.forEach((one) => setEnabled(one, true));
      }
      const attributes = { class: look, "data-shortcut": key, "aria-keyshortcuts": key, onclick };
      return button(attributes, label, html("kbd", { "aria-hidden": "true" }, key));
    }

    const label = guess.merge ? `${action} ${format.facts(guess.facts.length)}` : action;
    const onfocusin = () => this.#select(card);
    const card = html(
      "li",
      { class: `card ${guess.kind}`, tabindex: 0, "data-key": keyOf(guess), onfocusin },
      html("div", { class: "sides" }, sides(this.route, guess)),
      alert,
      html(
        "div",
        { class: "actions" },
        act(label, "y", guess.kind === "secret" ? "warn" : "settle", () => this.#settle(guess)),
        act(isDismissed ? "Bring back" : dismissal, "x", "quiet", () =>
          this.#dismiss(guess, !isDismissed),
        ),
      ),
    );
    this.#cards.set(name, card);
    return card;
  }

  async #dismiss(guess, dismissed) {
    const { graph, kind } = guess;
    await api.post("dismiss", { graph }, { kind, ids: idsOf(guess), dismissed });
    this.#dismissed[dismissed ? "add" : "delete"](keyOf(guess));
    this.#draw(dismissed ? undefined : guess);
    if (dismissed) announce("Dismissed.", { graph, undo: () => this.#dismiss(guess, false) });
    else announce("It is back in the review.");
  }

  async #settle(guess) {
    const { graph, kind, facts, merge } = guess;
    if (kind === "secret") {
      // Erasing has no undo and takes earlier versions too, so it alone is confirmed.
      const done = (erased) => this.#settled(guess, erased, null);
      return confirmForget(graph, `forget${clauses({ id: facts[0].id })}`, { done });
    }
    const heir = facts[KINDS[kind].kept];
    const ids = idsOf(guess).filter((id) => id !== heir.id);
    const undo = async () => {
      await restore(graph, ids);
      for (const id of ids) this.#heirs.delete(id);
      announce("Restored.");
      if (this.element.isConnected) this.#draw(guess);
      else go(current(), { stale: true });
    };
    await (merge ? mergeInto(graph, heir.id, merge) : takeOver(graph, heir.id, ids[0]));
    const news = merge
      ? `Merged ${format.facts(facts.length)} into one.`
      : "Superseded. The older fact is in the history of the newer.";
    announce(news, { graph, undo });
    await this.#settled(guess, ids, heir);
  }

  async #settled(guess, ids, heir) {
    for (const id of ids) this.#heirs.set(id, heir);
    const now = current();
    if (now.fact && this.element.isConnected) go({ ...now, fact: null }, { replace: true });
    this.#draw();
    // What is left of a group of duplicates may still be a group.
    const isBroken = (other) =>
      other !== guess && other.merge && idsOf(other).some((id) => ids.includes(id));
    if (this.#guesses.some(isBroken)) this.add((await duplicatesOf(guess.graph)).guesses);
  }
}

const sides = (route, { graph, kind, facts }) =>
  facts.map((fact, at) =>
    html(
      "a",
      { href: href({ ...route, graph, fact: fact.id }) },
      html(
        "span",
        { class: "about" },
        html(
          "span",
          { class: at === KINDS[kind].kept ? "badge now" : "badge" },
          KINDS[kind].label(fact, at),
        ),
        date(fact),
        graph !== route.graph && html("bdi", { class: "speaker" }, `@${graph}`),
        badges(fact),
      ),
      html("span", { class: "text", dir: "auto" }, withMasks(format.clip(fact.value, 600))),
    ),
  );
