// Draw a neighbourhood as two rings around its centre. Every node is a link.

import { html, svg } from "./dom.js";
import { anchorName, clip } from "./format.js";
import { anchorHref, href } from "./route.js";

const [WIDTH, HEIGHT] = [410, 304];
const INNER = [76, 56];
const OUTER = [156, 116];
const CLEARANCE = 26;
const LABEL_WIDTH = { line: 98, pill: 68 };
const HINT = "Point at a node to read it, and choose it to go there.";
const ruler = document.createElement("canvas").getContext("2d");

export function picture(route, { centre, inner, brought, edges }) {
  ruler.font = `500 11px ${getComputedStyle(document.body).fontFamily}`;
  const places = layOut(centre, inner, brought);
  const caption = html("figcaption", { dir: "auto" }, HINT);
  const lines = edges.map((ends) => edge(ends, places, centre));

  function light(node) {
    caption.textContent = node ? clip(node.title ?? node.name, 200) : HINT;
    lines.forEach((line, at) => line.classList.toggle("lit", edges[at].includes(node)));
  }

  const nodes = [...places].map(([node, place]) =>
    svg(
      "a",
      {
        class: `node ${node.kind}${node === centre ? " centre" : ""}`,
        href: node.fact ? href({ ...route, fact: node.key }) : anchorHref(route.graph, node),
        "aria-label": `${node.kind}: ${clip(node.title ?? node.name, 200)}`,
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
  // Rotate by half a step if a label would be level with the centre, where there is least room.
  const start = outer.length % 4 ? 0 : Math.PI / (outer.length || 1);
  const ring = (nodes, [across, down], from) =>
    nodes.map((node, at) => {
      const angle = turn(nodes, at) + from + start - Math.PI / 2;
      return [node, [across * Math.cos(angle), down * Math.sin(angle)]];
    });
  return new Map([[centre, [0, 0]], ...ring(inner, INNER, -offset), ...ring(outer, OUTER, 0)]);
}

function edge([from, to], places, centre) {
  const [[x1, y1], [x2, y2]] = [places.get(from), places.get(to)];
  const anchor = from.fact ? to : from;
  const near = from === centre;
  const length = Math.hypot(x2 - x1, y2 - y1);
  // A line that crossed the centre would seem to end there, so it bows round it.
  const miss = (x1 * y2 - x2 * y1) / length;
  const crosses = !near && x1 * x2 + y1 * y2 < 0 && Math.abs(miss) < CLEARANCE;
  const bow = crosses ? (2 * ((miss < 0 ? -CLEARANCE : CLEARANCE) - miss)) / length : 0;
  const control = [(x1 + x2) / 2 + bow * (y2 - y1), (y1 + y2) / 2 - bow * (x2 - x1)];
  const d = `M${x1},${y1} Q${control} ${x2},${y2}`;
  return svg("path", { class: `edge ${anchor.kind}${near ? " near" : ""}`, d });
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

function pill(anchor) {
  const label = shorten(anchorName(anchor), LABEL_WIDTH.pill);
  const width = ruler.measureText(label).width + 18;
  return [
    svg("rect", { x: -width / 2, y: -11, width, height: 22, rx: 11 }),
    svg("text", { y: 4 }, label),
  ];
}

function wrap(text) {
  const flat = clip(text, 200).trim().replace(/\s+/g, " ");
  const head = fitting(flat, LABEL_WIDTH.line);
  if (head === flat) return [flat];
  const space = flat.lastIndexOf(" ", head.length);
  const cut = space > 0 ? space : head.length;
  return [flat.slice(0, cut), shorten(flat.slice(cut).trim(), LABEL_WIDTH.line)];
}

const shorten = (text, width) =>
  fitting(text, width) === text ? text : `${fitting(text, width - 8).trimEnd()}…`;

/** The start of the text that fits. It is measured, as some scripts are twice as wide as others. */
function fitting(text, width) {
  let head = "";
  for (const point of text) {
    if (ruler.measureText(head + point).width > width) break;
    head += point;
  }
  return head;
}
