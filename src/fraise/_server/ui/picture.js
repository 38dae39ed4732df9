// Draw a neighbourhood as two rings around its centre. Every node is a link.

import { html, svg } from "./dom.js";
import { clip } from "./format.js";
import { anchorHref, href } from "./route.js";

const [WIDTH, HEIGHT] = [400, 294];
const INNER = [76, 54];
const OUTER = [150, 108];
const LINE_CHARACTERS = 17;
const PILL_CHARACTERS = 13;
const HINT = "Point at a node to read it, and choose it to go there.";
const ruler = document.createElement("canvas").getContext("2d");

export function picture(route, { centre, inner, brought, edges }) {
  const places = layOut(centre, inner, brought);
  const caption = html("figcaption", { dir: "auto" }, HINT);
  const lines = edges.map((ends) => edge(ends, places, centre));

  function light(node) {
    caption.textContent = node ? clip(node.name, 200) : HINT;
    lines.forEach((line, at) => line.classList.toggle("lit", edges[at].includes(node)));
  }

  const nodes = [...places].map(([node, place]) =>
    svg(
      "a",
      {
        class: `node ${node.kind}${node === centre ? " centre" : ""}`,
        href: node.fact ? href({ ...route, fact: node.key }) : anchorHref(route.graph, node),
        "aria-label": `${node.kind}: ${clip(node.name, 200)}`,
        onpointerenter: () => light(node),
        onpointerleave: () => light(null),
        onfocus: () => light(node),
        onblur: () => light(null),
      },
      svg(
        "g",
        { transform: `translate(${place})` },
        node.fact ? dot(node, place, node === centre, centre.fact) : pill(node),
      ),
    ),
  );
  const viewBox = [-WIDTH / 2, -HEIGHT / 2, WIDTH, HEIGHT].join(" ");
  return html("figure", { class: "picture" }, svg("svg", { viewBox }, lines, nodes), caption);
}

/** Both rings are evenly spaced, and the inner one is turned to face the nodes that it brought. */
function layOut(centre, inner, brought) {
  const outer = brought.flat();
  const turn = (ring, at) => (2 * Math.PI * at) / ring.length;
  const offsets = brought.flatMap((nodes, at) =>
    nodes.map((node) => turn(inner, at) - turn(outer, outer.indexOf(node))),
  );
  const offset = offsets.reduce((sum, one) => sum + one / offsets.length, 0);
  const ring = (nodes, [across, down], from) =>
    nodes.map((node, at) => {
      const angle = turn(nodes, at) + from - Math.PI / 2;
      return [node, [across * Math.cos(angle), down * Math.sin(angle)]];
    });
  return new Map([[centre, [0, 0]], ...ring(inner, INNER, -offset), ...ring(outer, OUTER, 0)]);
}

function edge([from, to], places, centre) {
  const [[x1, y1], [x2, y2]] = [places.get(from), places.get(to)];
  const anchor = from.fact ? to : from;
  return svg("line", {
    class: `edge ${anchor.kind}${from === centre ? " near" : ""}`,
    x1,
    y1,
    x2,
    y2,
  });
}

/** Only the outer ring has room for a fact's words, on its side away from the centre. */
function dot(node, [, y], isCentre, labelled) {
  const lines = labelled && !isCentre ? wrap(node.name) : [];
  const top = y < -1 ? 2 - 12 * lines.length : 17;
  return [
    svg("circle", { class: "halo", r: isCentre ? 16 : 12 }),
    svg("circle", { r: isCentre ? 9 : 4.5 }),
    lines.map((line, at) => svg("text", { y: top + 12 * at }, line)),
  ];
}

function pill({ name }) {
  const label = clip(name, PILL_CHARACTERS);
  ruler.font = `500 11px ${getComputedStyle(document.body).fontFamily}`;
  const width = ruler.measureText(label).width + 18;
  return [
    svg("rect", { x: -width / 2, y: -11, width, height: 22, rx: 11 }),
    svg("text", { y: 4 }, label),
  ];
}

function wrap(text) {
  const points = [...clip(text, 200).trim().replace(/\s+/g, " ")];
  if (points.length <= LINE_CHARACTERS) return [points.join("")];
  const space = points.lastIndexOf(" ", LINE_CHARACTERS);
  const cut = space > 0 ? space : LINE_CHARACTERS;
  return [points.slice(0, cut).join(""), clip(points.slice(cut).join("").trim(), LINE_CHARACTERS)];
}
