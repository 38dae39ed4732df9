// The review: suspected secrets, facts that may be outdated and near duplicates, a card for each.

import * as api from "./api.js";
import { mergeInto, takeOver } from "./changes.js";
import { button, fill, html, setEnabled, toast } from "./dom.js";
import { badges, date } from "./fact.js";
import { confirmForget } from "./forget.js";
import * as format from "./format.js";
import { clauses } from "./fql.js";
import { current, go, href } from "./route.js";

// Each page costs the server up to 100 searches, so past these the reader asks for more.
const PAGES_AT_ONCE = 5;
// The next card takes the place of a settled one, where a double press would settle it unread.
const PAUSE_MS = 400;
const MOST_DISMISSED = 5000;
const MASK = /(\[masked [^\]]*\])/;
const SECTIONS = {
  secret: [
    "Suspected secrets",
    "A stored secret goes to every model that recalls it. Erase it, and change it too.",
  ],
  outdated: [
    "May be outdated",
    "A later fact seems to say otherwise. Superseding keeps the older one as history.",
  ],
  duplicate: [
    "Near duplicates",
    "Merging keeps the first, with the topics, entities and history of them all.",
  ],
};

export async function reviewPage(route, signal) {
  const { graph } = route;
  const [first, { groups, truncated }] = await Promise.all([
    api.get("review", { graph }, signal),
    api.get("duplicates", { graph }, signal),
  ]);
  const board = new Board(route);
  const progress = html("div", { class: "progress" });
  const grouped = new Map(groups.flatMap((group) => group.facts.map(({ id }) => [id, group])));
  const areDuplicates = ({ fact, newer }) =>
    grouped.has(fact.id) && grouped.get(fact.id) === grouped.get(newer.id);

  async function take(page, pagesLeft) {
    const pairs = page.outdated.filter((pair) => !areDuplicates(pair));
    board.add([...page.secrets.map(secret), ...pairs.map(outdated)], !page.next);
    const more = () => check(page.next, PAGES_AT_ONCE);
    if (page.next && pagesLeft) await check(page.next, pagesLeft);
    else
      fill(progress, page.next && button({ class: "more", onclick: more }, "Check earlier facts"));
  }

  async function check(start, pagesLeft) {
    fill(
      progress,
      html("p", { class: "footnote", "aria-busy": "true" }, "Checking earlier facts…"),
    );
    try {
      await take(await api.get("review", { graph, start }, signal), pagesLeft - 1);
    } catch (error) {
      const again = button({ class: "more", onclick: () => check(start, pagesLeft) }, "Try again");
      fill(progress, html("p", { class: "problem", role: "alert" }, error.message), again);
    }
  }

  board.add(groups.map(duplicate), false);
  take(first, PAGES_AT_ONCE - 1);
  board.select(board.cards()[0]);
  const key = (name) => html("kbd", {}, name);
  return html(
    "div",
    { class: "page" },
    html("h1", {}, "Review"),
    html(
      "p",
      { class: "lede" },
      "These are guesses, and nothing changes until you say so. ",
      html(
        "span",
        { class: "keys" },
        key("j"),
        " ",
        key("k"),
        " move, ",
        key("y"),
        " settles, ",
        key("x"),
        " dismisses.",
      ),
    ),
    board.element,
    truncated &&
      html("p", { class: "footnote" }, "There are more duplicates. Merge these, then refresh."),
    progress,
  );
}

/** The cards of one graph. Of a dismissed one, this browser keeps only the ids. */
class Board {
  #items = new Map();
  #sections = {};
  // The ids of the facts that were superseded or erased here, and of those erased.
  #gone = new Set();
  #erased = new Set();
  #isComplete = false;
  #status = html("div", { class: "status" });

  constructor(route) {
    this.route = route;
    for (const [kind, [title, advice]] of Object.entries(SECTIONS)) {
      const heading = html("h2", {}, title, " ", html("span", { class: "count" }));
      this.#sections[kind] = html(
        "section",
        {},
        heading,
        html("p", { class: "faint" }, advice),
        html("ol", {}),
      );
    }
    this.element = html("div", { class: "board" }, this.#status, Object.values(this.#sections));
  }

  cards = () => [...this.element.querySelectorAll(".card:not([hidden])")];

  add(items, isComplete) {
    this.#isComplete = isComplete;
    for (const item of items) {
      const card = this.#card(item);
      this.#items.set(card, item);
      this.#sections[item.kind].lastChild.append(card);
    }
    this.#update();
  }

  select(chosen) {
    for (const card of this.#items.keys()) card.ariaCurrent = card === chosen;
  }

  #card(item) {
    const act = (name, key, look, onclick) =>
      button(
        { class: look, "data-shortcut": key, "aria-keyshortcuts": key, onclick },
        name,
        html("kbd", { "aria-hidden": "true" }, key),
      );
    const settle = act(item.action, "y", item.kind === "secret" ? "warn" : "settle", () =>
      this.#settle(card, item),
    );
    const dismiss = act(item.dismissal, "x", "quiet", () => this.#dismiss(keyOf(item)));
    const card = html(
      "li",
      {
        class: `card ${item.kind}`,
        tabindex: 0,
        "data-key": keyOf(item),
        onfocusin: () => this.select(card),
      },
      html(
        "div",
        { class: "sides" },
        item.sides.map((one) => side(this.route, one)),
      ),
      html("p", { class: "problem", role: "alert" }),
      html("div", { class: "actions" }, settle, dismiss),
    );
    return card;
  }

  async #settle(card, item) {
    if (this.element.ariaBusy === "true") return;
    const enable = (on) => card.querySelectorAll("button").forEach((one) => setEnabled(one, on));
    const done = (erased = []) => {
      for (const id of erased) this.#erased.add(id);
      for (const id of [...item.gone, ...erased]) this.#gone.add(id);
      this.element.ariaBusy = true;
      setTimeout(() => (this.element.ariaBusy = false), PAUSE_MS);
      this.#update();
      const now = current();
      if (now.fact && this.element.isConnected) go({ ...now, fact: null }, { replace: true });
    };
    enable(false);
    fill(card.querySelector(".problem"));
    try {
      await item.settle(this.route.graph, done, this.#secrets());
    } catch (error) {
      fill(card.querySelector(".problem"), error.message);
    }
    enable(true);
  }

  /** By id, the masked text of each fact whose secret is not dismissed. */
  #secrets() {
    const dismissed = new Set(this.#dismissed());
    const open = [...this.#items.values()].filter(
      (item) => item.kind === "secret" && !dismissed.has(keyOf(item)),
    );
    return new Map(open.map(({ sides: [{ fact }] }) => [fact.id, fact.value]));
  }

  #dismiss(key) {
    this.#saveDismissed([...this.#dismissed(), key].slice(-MOST_DISMISSED));
  }

  #dismissed() {
    return (
      localStorage.getItem(`fraise-dismissed ${this.route.graph}`)?.split(" ").filter(Boolean) ?? []
    );
  }

  #saveDismissed(keys, shown) {
    localStorage.setItem(`fraise-dismissed ${this.route.graph}`, keys.join(" "));
    this.#update(shown);
  }

  /** Hide what is settled or dismissed. The selection moves on to the next card, or to `shown`. */
  #update(shown) {
    const before = this.cards();
    const at = before.findIndex((card) => card.ariaCurrent === "true");
    const dismissed = this.#dismissed();
    const isDismissed = new Set(dismissed);
    const hidden = new Map();
    const secrets = this.#secrets();
    // A superseded secret is still stored, and a card of duplicates would show one unmasked.
    const isMoot = {
      secret: (id) => this.#erased.has(id),
      outdated: (id) => this.#gone.has(id),
      duplicate: (id) => this.#gone.has(id) || secrets.has(id),
    };
    for (const [card, item] of this.#items) {
      const isSettled = item.ids.some(isMoot[item.kind]);
      card.hidden = isSettled || isDismissed.has(keyOf(item));
      if (card.hidden && !isSettled) hidden.set(keyOf(item), card);
    }
    for (const section of Object.values(this.#sections)) {
      const count = section.querySelectorAll(".card:not([hidden])").length;
      fill(section.querySelector(".count"), format.number(count));
      section.hidden = !count;
    }
    const cards = this.cards();
    const next =
      shown ??
      before.slice(Math.max(at, 0)).find((card) => !card.hidden) ??
      (at < 0 ? cards[0] : cards.at(-1));
    this.select(next);
    if (shown || before[at]?.hidden) next?.focus();
    const last = dismissed.findLast((key) => hidden.has(key));
    const undo = () =>
      this.#saveDismissed(
        this.#dismissed().filter((key) => key !== last),
        hidden.get(last),
      );
    fill(
      this.#status,
      html(
        "strong",
        { role: "status" },
        cards.length
          ? `${format.number(cards.length)} to review`
          : this.#isComplete
            ? "Nothing to review"
            : "Nothing found so far",
      ),
      last && html("span", { class: "faint" }, `${format.number(hidden.size)} dismissed`),
      last &&
        button(
          { id: "undo", class: "quiet", onclick: undo },
          "Bring back the last",
          html("kbd", { "aria-hidden": "true" }, "u"),
        ),
    );
  }
}

const keyOf = ({ kind, ids }) => [kind, ...ids.toSorted()].join("-");

// An item names the `ids` that it is about, and those that are `gone` once it supersedes them.

function secret(fact) {
  const { id, value, kinds } = fact;
  const text = value.split(MASK).map((piece, at) => (at % 2 ? html("mark", {}, piece) : piece));
  const label = kinds.join(", ") + (MASK.test(value) ? "" : ", in its labels or meta");
  return {
    ...{ kind: "secret", ids: [id], gone: [], action: "Erase…", dismissal: "Not a secret" },
    sides: [{ fact, label, text }],
    // Erasing has no undo and takes earlier versions too, so it alone is confirmed.
    settle(graph, done, secrets) {
      const erased = [id];
      const shown = (hit) => {
        erased.push(hit.id);
        return { ...hit, value: secrets.get(hit.id) ?? hit.value };
      };
      confirmForget(graph, `forget${clauses({ id })}`, { done: () => done(erased), shown });
    },
  };
}

const outdated = ({ fact, newer }) => ({
  ...{ kind: "outdated", ids: [fact.id, newer.id], gone: [fact.id] },
  ...{ action: "Supersede the older", dismissal: "Both hold" },
  sides: [
    { fact, label: "Older" },
    { fact: newer, label: "Newer", isKept: true },
  ],
  async settle(graph, done) {
    await takeOver(graph, newer.id, fact.id);
    toast("Superseded. The older fact is in the history of the newer.");
    done();
  },
});

function duplicate({ facts, merge }) {
  const ids = facts.map(({ id }) => id);
  const sides = facts.map((fact, at) => ({ fact, label: at ? "Copy" : "Kept", isKept: !at }));
  return {
    ...{ kind: "duplicate", ids, gone: ids.slice(1), sides },
    ...{ action: `Merge ${format.facts(ids.length)}`, dismissal: "Keep apart" },
    async settle(graph, done) {
      await mergeInto(graph, ids[0], merge);
      toast(`Merged ${format.facts(ids.length)} into one.`);
      done();
    },
  };
}

const side = (route, { fact, label, text = format.clip(fact.value, 600), isKept }) =>
  html(
    "a",
    { href: href({ ...route, fact: fact.id }) },
    html(
      "span",
      { class: "about" },
      html("span", { class: isKept ? "badge now" : "badge" }, label),
      date(fact),
      badges(fact),
    ),
    html("span", { class: "text", dir: "auto" }, text),
  );
