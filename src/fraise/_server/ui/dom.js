// Build elements. Strings only ever become text nodes, so nothing stored can become markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));

export const button = (attributes, ...children) =>
  html("button", { type: "button", ...attributes }, children);

/** Replace the children. Arrays are flattened, and false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

let toastTimer;

export function toast(message) {
  fill(byId("toast"), html("p", {}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), 3000 + 50 * message.length);
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content policy refuses a style attribute, but not properties set one by one.
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}
