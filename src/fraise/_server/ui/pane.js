// The side of the page: one fact in full, or the surroundings of what is being browsed.

import * as api from "./api.js";
import { button, html, icon } from "./dom.js";
import { supersede } from "./editor.js";
import { anchorChip, anchorsOf, date, excerpt, superseded } from "./fact.js";
import { confirmForget } from "./forget.js";
import * as format from "./format.js";
import { clauses } from "./fql.js";
import { aroundAnchor, aroundFact } from "./neighbourhood.js";
import { picture } from "./picture.js";
import { Region } from "./region.js";
import { markSelected } from "./results.js";
import { KINDS, anchorOf, current, go, href } from "./route.js";
import { breakdown } from "./score.js";

const VERSIONS = 100;
const region = new Region("pane");
const narrow = matchMedia("(max-width: 860px)");

export async function showPane(route, hits, revision) {
  const id = route.fact ?? (narrow.matches ? undefined : hits[0]?.id);
  const hit = hits.find((one) => one.id === id);
  const hadFocus = region.element.contains(document.activeElement);
  markSelected(id);
  const drawn = await region.show([route, id, revision], (signal) =>
    // If the graph cannot be read, the results say why.
    id ? factView(route, id, hit, signal) : overview(route, signal).catch(() => null),
  );
  if (!drawn) return;
  // On a narrow screen an open fact covers the list, which then leaves the order of Tab too.
  document.body.classList.toggle("reading", Boolean(route.fact));
  region.element.scrollTop = 0;
  if (route.fact && (narrow.matches || hadFocus)) region.element.focus();
}

/** Where the pane is beside the list, it follows the keyboard from row to row. */
export function follow(id) {
  if (id && !narrow.matches) go({ ...current(), fact: id }, { replace: true });
}

export function closeFact() {
  const route = current();
  if (!route.fact) return;
  go({ ...route, fact: null });
  document.body.classList.remove("reading");
  document.querySelector(`#results a[data-fact="${CSS.escape(route.fact)}"]`)?.focus();
}

async function factView(route, id, hit, signal) {
  const { graph } = route;
  const versions = /^[a-z2-7]{10}$/.test(id) ? await history(graph, id, signal) : [];
  const fact = versions.find((version) => version.id === id);
  const close =
    route.fact &&
    button({ class: "quiet square", "aria-label": "Close", onclick: closeFact }, icon("close"));
  const top = html("header", {}, html("h3", {}, "Fact"), html("code", {}, id), close);
  if (!fact)
    return section(
      null,
      top,
      html("p", {}, "This graph has no such fact. It may have been forgotten."),
    );
  const forget = () => confirmForget(graph, `forget${clauses({ id })}`, { ...route, fact: null });
  return [
    section(
      null,
      top,
      html("p", { class: "statement text", dir: "auto" }, fact.value),
      html(
        "div",
        { class: "chips" },
        superseded(fact),
        anchorsOf(fact).map((one) => anchorChip(graph, one)),
      ),
      details(fact),
      html(
        "div",
        { class: "actions" },
        !fact.replaced_by &&
          button(
            { id: "supersede", onclick: () => supersede(graph, fact) },
            icon("edit"),
            "Supersede",
          ),
        button({ id: "forget", class: "warn", onclick: forget }, icon("erase"), "Forget"),
      ),
    ),
    hit && section("Why it matched", breakdown(hit)),
    versions.length > 1 &&
      section(
        "History",
        html(
          "ol",
          { class: "history" },
          versions.map((one) => version(route, one, id)),
        ),
      ),
    anchorsOf(fact).length > 0 &&
      section("Connections", picture(route, await aroundFact(graph, fact, signal))),
  ];
}

/** Newest first. `id:` gives a fact and those before it, so later ones are followed one by one. */
async function history(graph, id, signal) {
  const { hits } = await api.list(graph, { id }, VERSIONS, signal);
  for (let later = 0; later < VERSIONS && hits[0]?.replaced_by; later++) {
    const next = await api.list(graph, { id: hits[0].replaced_by }, 1, signal);
    if (!next.count) break;
    hits.unshift(...next.hits);
  }
  return hits;
}

const version = (route, fact, shown) =>
  html(
    "li",
    {},
    html(
      "a",
      { href: href({ ...route, fact: fact.id }), "aria-current": String(fact.id === shown) },
      html(
        "span",
        { class: "about" },
        date(fact),
        superseded(fact) || html("span", { class: "badge now" }, "Current"),
      ),
      excerpt(fact),
    ),
  );

const details = ({ timestamp, source, meta }) =>
  properties({
    Said: format.moment(timestamp),
    Source: source,
    Meta: meta && html("pre", {}, JSON.stringify(meta, null, 2)),
  });

async function overview(route, signal) {
  const { graph } = route;
  const chosen = anchorOf(route);
  const scope = chosen ? { [chosen.kind]: chosen.name } : {};
  const census = await api.summary(graph, scope);
  if (!census.facts) return null;
  const kind = Object.keys(KINDS).find((kind) => census[KINDS[kind]].length);
  const anchor = chosen ?? (kind && { kind, name: census[KINDS[kind]][0].value });
  const forget = () => confirmForget(graph, `forget${clauses(scope)}`);
  return [
    section(
      null,
      html("header", {}, html("h3", {}, chosen?.kind ?? "Graph")),
      html(
        "p",
        { class: "statement name text", dir: "auto" },
        chosen?.name ?? graph.replace(/^\d+$/, "Number $&"),
      ),
      properties({
        Holds: format.facts(census.facts),
        Earliest: format.moment(census.start),
        Latest: format.moment(census.end),
        Pending: census.pending > 0 && `${format.facts(census.pending)} not embedded yet`,
      }),
      chosen &&
        html(
          "div",
          { class: "actions" },
          button(
            { id: "forget", class: "warn", onclick: forget },
            icon("erase"),
            "Forget its facts",
          ),
        ),
    ),
    anchor &&
      section(
        chosen ? "Connections" : `Most used ${kind}`,
        picture(route, await aroundAnchor(graph, anchor, signal)),
      ),
  ];
}

const section = (title, ...content) => html("section", {}, title && html("h3", {}, title), content);

const properties = (values) =>
  html(
    "dl",
    {},
    Object.entries(values).map(
      ([name, value]) => value && [html("dt", {}, name), html("dd", {}, html("bdi", {}, value))],
    ),
  );
