// Choose the nodes of a picture: a fact or anchor, its neighbours, and some of their neighbours.

import * as api from "./api.js";
import { anchorsOf } from "./fact.js";

const ANCHORS_OF_A_FACT = 5;
const FACTS_OF_AN_ANCHOR = 12;
const OUTER = { facts: 8, anchors: 10 };

const factNode = (fact) => ({ kind: "fact", key: fact.id, name: fact.value, fact });
const anchorNode = ({ kind, name }) => ({ kind, key: `${kind}:${name}`, name });
const anchorNodes = (fact) => anchorsOf(fact).map(anchorNode);

export async function aroundFact(graph, fact, signal) {
  const inner = anchorNodes(fact).slice(0, ANCHORS_OF_A_FACT);
  const newest = ({ kind, name }) => api.list(graph, { [kind]: name }, OUTER.facts + 1, signal);
  const linked = (await Promise.all(inner.map(newest))).map(({ hits }) => hits.map(factNode));
  return neighbourhood(graph, factNode(fact), inner, linked, OUTER.facts);
}

export async function aroundAnchor(graph, anchor, signal) {
  const { hits } = await api.list(
    graph,
    { [anchor.kind]: anchor.name },
    FACTS_OF_AN_ANCHOR,
    signal,
  );
  const linked = hits.map((hit) => anchorNodes(hit).slice(0, OUTER.anchors));
  return neighbourhood(graph, anchorNode(anchor), hits.map(factNode), linked, OUTER.anchors);
}

/** `linked[n]` are the neighbours of `inner[n]`, which take turns to add one to the outer ring. */
async function neighbourhood(graph, centre, inner, linked, most) {
  const taken = new Set([centre.key]);
  const brought = inner.map(() => []);
  for (let round = 0; round < most; round++) {
    linked.forEach((nodes, at) => {
      const node = nodes.find(({ key }) => !taken.has(key));
      if (!node || taken.size > most) return;
      taken.add(node.key);
      brought[at].push(node);
    });
  }
  const outer = brought.flat();
  const threads = [centre, ...inner, ...outer].filter(({ kind }) => kind === "thread");
  const addTitle = async (node) => (node.title = await api.threadTitle(graph, node.name));
  await Promise.all(threads.map(addTitle));
  const holds = (one, other) =>
    one.fact && anchorNodes(one.fact).some(({ key }) => key === other.key);
  const edges = inner.flatMap((node) => [
    [centre, node],
    ...outer.filter((far) => holds(node, far) || holds(far, node)).map((far) => [node, far]),
  ]);
  return { centre, inner, brought, edges };
}
