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

// A button in `off` ignores every press. One in `arming` ignores taps and clicks, but not keys.
const off = new WeakSet();
const arming = new WeakMap();
const ARMING_MS = 600;

/** Make a button. If `onclick` returns a promise, presses are ignored until it settles. */
export function button({ onclick, ...attributes }, ...children) {
  let isPending = false;
  async function guarded(event) {
    const { currentTarget: element, detail } = event;
    const isEarly = detail > 0 && arming.has(element);
    // Each early tap starts the wait again, so that no run of taps gets through.
    if (isEarly) arm(element);
    if (isEarly || isPending || off.has(element)) return event.preventDefault();
    isPending = true;
    try {
      await onclick?.(event);
    } finally {
      isPending = false;
    }
  }
  return html("button", { type: "button", ...attributes, onclick: guarded }, children);
}

/** Unlike `disabled`, this leaves the focus on the button. */
export function setEnabled(element, enabled) {
  off[enabled ? "delete" : "add"](element);
  showState(element);
}

/**
 * Ignore taps on a button for a moment. Call this when a button that writes at one press has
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

/**
 * Like `fill`, but keep the focus on the element with the same `data-key` or id. If there is none,
 * focus the first match of the selector `fallback`.
 */
export function refill(element, children, fallback) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  if (!focused || focused === element) return element;
  const keyOf = (one) => one.dataset.key ?? one.id;
  const twin = [...element.querySelectorAll("[data-key], [id]")].find(
    (one) => keyOf(one) === keyOf(focused),
  );
  (twin ?? (fallback && element.querySelector(fallback)) ?? element).focus({ preventScroll: true });
  return element;
}

let toastTimer;

/** Show a message, or clear it with null. A message with a link or a button stays for a minute. */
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
