// The side of the page: one fact in full, or the surroundings of what is being browsed.

import { closeFact, forgetFact, markSelected, togglePin } from "./actions.js";
import * as api from "./api.js";
import { arm, button, html, icon, narrow, setEnabled } from "./dom.js";
import { supersede } from "./editor.js";
import { anchorChip, anchorsOf, badges, excerpt, factOf, spoken } from "./fact.js";
import * as format from "./format.js";
import { wordsOf } from "./fql.js";
import { restoreFact, revertFact, versionList, versionsOf } from "./history.js";
import { renderer } from "./markdown.js";
import { aroundAnchor, aroundFact } from "./neighbourhood.js";
import { complain } from "./notices.js";
import { picture } from "./picture.js";
import { rowOf } from "./place.js";
import { projectState } from "./project.js";
import { Region } from "./region.js";
import { KINDS, atTurn, chosenAnchors, href, pageOf, reload, statementOf } from "./route.js";
import { breakdown } from "./score.js";
import { soughtIn } from "./words.js";

const region = new Region("pane");
let shownId;
// The fact whose secret the reader has asked to see.
let revealedId;

/** Until the pane has caught up with the route, its buttons would act on the wrong fact. */
export function holdPane(id) {
  const isBehind = id !== shownId;
  for (const one of region.element.querySelectorAll(".actions button")) setEnabled(one, !isBehind);
}

export async function showPane(route, hits, revision) {
  const id = route.fact ?? (narrow.matches ? undefined : hits[0]?.id);
  const hit = hits.find((one) => one.id === id) ?? factOf.get(rowOf(id));
  if (id !== revealedId) revealedId = undefined;
  markSelected(id);
  holdPane(id);
  const drawn = await region.show([route, id, revision], async (signal) => {
    if (!hasPane(route)) return null;
    if (id) return factView(route, id, hit, signal);
    // If the graph cannot be read, the results say why.
    return overview(route, signal).catch(() => null);
  });
  if (!drawn) return;
  // On a narrow screen an open fact covers the list, which is hidden so that Tab skips it.
  document.body.classList.toggle("reading", Boolean(route.fact));
  if (!id || id !== shownId) region.element.scrollTop = 0;
  shownId = id;
  const lacksFocus = !region.element.contains(document.activeElement);
  if (route.fact && narrow.matches && lacksFocus) region.element.focus();
}

/** The facts page always has the pane. The other pages have it only while a fact is open. */
export const hasPane = (route) => Boolean(route.fact) || pageOf(route) === "facts";

/** The words that are marked in the route's facts. */
export const markOf = (route) => route.mark ?? (route.q && wordsOf(statementOf(route)));

async function factView(route, id, hit, signal) {
  const { graph } = route;
  const [versions = [], record] = api.isId(id)
    ? await Promise.all([versionsOf(graph, id, signal), api.record(graph, id, signal)])
    : [];
  const fact = versions.find((version) => version.id === id);
  const close =
    route.fact &&
    button(
      { id: "close", class: "quiet square", "aria-label": "Close", onclick: closeFact },
      icon("close"),
    );
  const top = html(
    "header",
    {},
    html("h3", {}, fact?.thread ? "Turn" : "Fact"),
    html("code", {}, id),
    close,
  );
  factOf.set(region.element, fact);
  if (!fact)
    return section(
      null,
      top,
      html("p", {}, "This graph has no such fact. It may have been forgotten."),
    );
  const mark = markOf(route);
  const hasSecret = fact.secret_labels || (record && record.text !== fact.value);
  const isRevealed = id === revealedId;
  const { speaker, text } = spoken(isRevealed ? { ...fact, value: record.text } : fact);
  const labels = fact.secret_labels && !isRevealed ? { timestamp: fact.timestamp } : fact;
  const [prose, context, newer, connections] = await Promise.all([
    renderer([text], signal),
    fact.thread && pageOf(route) !== "conversation" && surroundings(graph, fact, mark, signal),
    hit?.newer && api.list(graph, { id: hit.newer }, 1, signal),
    anchorsOf(labels).length > Number(Boolean(fact.thread)) && aroundFact(graph, fact, signal),
  ]);
  const chips = anchorsOf(labels).map((one) => anchorChip(route, one, { turn: fact, mark }));
  return [
    section(
      null,
      top,
      html(
        "div",
        { class: text.length > 200 ? "statement long" : "statement" },
        prose(text, soughtIn(mark)),
      ),
      html("div", { class: "chips" }, badges({ ...fact, expires: null }), chips),
      hasSecret && revealer(id, isRevealed),
      details(labels, labels === fact && speaker),
      actions(graph, fact, versions),
    ),
    newer?.count > 0 && section("May be outdated by", versionList(route, newer.hits)),
    context,
    hit?.contributions && section("Why it matched", breakdown(hit, soughtIn(mark))),
    versions.length > 1 && section("History", versionList(route, versions, id)),
    connections && section("Connections", picture(route, connections)),
  ];
}

function revealer(id, isRevealed) {
  function onclick() {
    revealedId = isRevealed ? undefined : id;
    reload();
  }
  const label = `${isRevealed ? "Hide" : "Show"} the secret`;
  return arm(button({ id: "reveal", class: "quiet", onclick }, icon("lock"), label));
}

function actions(graph, fact, versions) {
  const action = (id, name, symbol, onclick, more) =>
    button({ id, onclick, ...more }, icon(symbol), name);
  const write = (id, name, symbol, act, title) =>
    arm(action(id, name, symbol, () => act().catch((error) => complain(error, graph)), { title }));
  const latest = versions.find((one) => !one.replaced_by);
  // Two current facts cannot share a text, a key or a position in a conversation.
  const fitsBeside = !fact.thread && !fact.key && latest?.value !== fact.value;
  const restore = () => restoreFact(graph, fact.id);
  const revert = () => revertFact(graph, fact.id, latest.id);
  return html(
    "div",
    { class: "actions" },
    fact.replaced_by
      ? [
          fitsBeside && write("restore", "Restore", "plus", restore, "Keep both as current facts"),
          latest && write("revert", "Revert to this", "time", revert, "Supersede the current one"),
        ]
      : [
          action("supersede", fact.key ? "Edit" : "Supersede", "edit", () =>
            supersede(graph, fact),
          ),
          action("refile", "Refile", "topic", () => supersede(graph, fact, { refile: true })),
          write("pin", fact.pinned ? "Unpin" : "Pin", "pin", () => togglePin(graph, fact)),
        ],
    action("forget", "Forget", "erase", () => forgetFact(graph, fact), { class: "warn" }),
  );
}

/** A turn between its neighbours, which lead to the whole conversation. */
async function surroundings(graph, turn, mark, signal) {
  const { hits } = await api.list(graph, { id: turn.id, around: 1 }, 1, signal);
  const { before = [], after = [] } = hits[0] ?? {};
  const line = (one) =>
    html("li", { "aria-current": String(one === turn) }, excerpt(one, soughtIn(mark)));
  const target = href(atTurn(graph, turn, mark));
  return section(
    "In its conversation",
    html("ol", { class: "context" }, [...before, turn, ...after].map(line)),
    html("a", { class: "button", href: target }, icon("thread"), "Read the conversation"),
  );
}

const details = ({ timestamp, source, author, expires, meta }, speaker) =>
  properties({
    Said: format.moment(timestamp),
    By: speaker !== source && speaker,
    Source: source,
    Author: author,
    Expires: expires && format.moment(expires),
    Meta: meta && html("pre", {}, JSON.stringify(meta, null, 2)),
  });

async function overview(route, signal) {
  const { graph } = route;
  const [chosen] = chosenAnchors(route);
  const scope = chosen ? { [chosen.kind]: chosen.name } : {};
  const census = await api.summary(graph, scope);
  if (!census.facts) return null;
  const name = chosen?.kind === "thread" ? await api.threadTitle(graph, chosen.name) : chosen?.name;
  const kind = Object.keys(KINDS).find((kind) => census[KINDS[kind]].length);
  const anchor = chosen ?? (kind && { kind, name: census[KINDS[kind]][0].value });
  return [
    section(
      null,
      html("header", {}, html("h3", {}, chosen?.kind ?? "Graph")),
      html(
        "p",
        { class: "statement name text", dir: "auto" },
        name ?? format.graphName(graph).name.replace(/^\d+$/, "Number $&"),
      ),
      properties({
        Name: !chosen && format.graphName(graph).name !== graph && graph,
        Holds: chosen && format.facts(census.facts),
        Earliest: format.moment(census.start),
        Latest: format.moment(census.end),
        Pending: census.pending > 0 && `${format.facts(census.pending)} not embedded yet`,
      }),
    ),
    !chosen && section(null, await projectState(graph, signal)),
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
