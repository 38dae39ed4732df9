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

// A button that is `off` takes no press, and one that is `arming` takes none from a pointer.
const off = new WeakSet();
const arming = new WeakMap();
const ARMING_MS = 600;

export function button({ onclick, ...attributes }, ...children) {
  function guarded(event) {
    const { currentTarget: element, detail } = event;
    const isEarly = detail > 0 && arming.has(element);
    // Each early tap starts the wait again, so that no run of taps gets through.
    if (isEarly) arm(element);
    if (isEarly || off.has(element)) event.preventDefault();
    else onclick?.(event);
  }
  return html("button", { type: "button", ...attributes, onclick: guarded }, children);
}

/** Unlike `disabled`, this leaves the focus on the button. */
export function setEnabled(element, enabled) {
  off[enabled ? "delete" : "add"](element);
  showState(element);
}

/**
 * Keep a pointer off a button for a moment. Call this when a button that writes at one press has
 * just appeared or moved, since a tap that comes so soon was meant for what was there before.
 */
export function arm(element) {
  clearTimeout(arming.get(element));
  const end = () => arming.delete(element) && showState(element);
  arming.set(element, setTimeout(end, ARMING_MS));
  showState(element);
  return element;
}

function showState(element) {
  element.ariaDisabled = off.has(element) || arming.has(element);
  element.classList.toggle("off", off.has(element));
}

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

/** Show a message, or with null none. One that offers a link or a button stays long enough to use. */
export function toast(content) {
  const message = content && html("p", {}, content);
  const close = () => toast(null);
  fill(byId("toast"), message);
  clearTimeout(toastTimer);
  if (!message) return;
  const isOffer = message.querySelector("a, button");
  message.querySelectorAll("button").forEach(arm);
  for (const link of message.querySelectorAll("a")) link.addEventListener("click", close);
  const dismiss = { class: "square", "aria-label": "Close the message", onclick: close };
  if (isOffer) message.append(button(dismiss, icon("close")));
  toastTimer = setTimeout(close, isOffer ? 60_000 : 3000 + 50 * message.textContent.length);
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
