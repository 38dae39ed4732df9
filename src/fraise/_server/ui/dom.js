// Build elements. Strings only ever become text nodes, so nothing stored can become markup.

export const byId = (id) => document.getElementById(id);

/** At this width an open fact covers the list, and the page scrolls as one. */
export const narrow = matchMedia("(max-width: 860px)");

export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));

export function button({ onclick, ...attributes }, ...children) {
  const guarded = (event) => event.currentTarget.ariaDisabled !== "true" && onclick(event);
  return html("button", { type: "button", ...attributes, onclick: guarded }, children);
}

/** Unlike `disabled`, this leaves the focus on the button. */
export const setEnabled = (element, enabled) => (element.ariaDisabled = !enabled);

/** Replace the children. Arrays are flattened, and false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** As `fill`, but the focus stays on what has the same `data-key` or id, or goes to the `heir`. */
export function refill(element, children, heir) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  if (!focused || focused === element) return element;
  const keyOf = (one) => one.dataset.key ?? one.id;
  const twin = [...element.querySelectorAll("[data-key], [id]")].find(
    (one) => keyOf(one) === keyOf(focused),
  );
  (twin ?? (heir && element.querySelector(heir)) ?? element).focus({ preventScroll: true });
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
