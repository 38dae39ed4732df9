// Modal forms. The browser traps the focus in them, and gives it back when they close.

import { button, fill, html, setEnabled } from "./dom.js";
import { reload } from "./route.js";

const SENT = "This has been sent, and can no longer be cancelled.";
const UNSURE = "It may have gone through all the same, and trying again is safe.";
let made = 0;

/**
 * `submit(commit)` must call `commit` just before it sends a write. That throws if the form has
 * been cancelled, and otherwise keeps it open until the answer comes, so a Cancel is always true.
 * `submit` may throw, which shows the message. If it returns a function, that runs once the form
 * has closed. A `required` dialog cannot be cancelled, and Esc asks first while `hasDraft()`.
 */
export function openDialog(options) {
  const { title, body, action, danger, problem, required, hasDraft, submit, closed } = options;
  const id = `dialog-${++made}`;
  const alert = html("p", { class: "problem", role: "alert" }, problem);
  const confirm = action && html("button", { class: danger ? "danger" : "primary" }, action);
  const cancel = !required && button({ onclick: close }, action ? "Cancel" : "Close");
  const footer = html("footer", {}, cancel, confirm);
  const keep = button({ class: "primary", onclick: dismiss }, "Keep writing");
  const question = html(
    "footer",
    { hidden: true },
    html("strong", { role: "status" }, "Drop this draft?"),
    button({ class: "warn", onclick: close }, "Drop it"),
    keep,
  );
  const heading = html("h2", { id, tabindex: !action && -1, autofocus: !action }, title);
  const form = html("form", { onsubmit }, heading, body, alert, footer, hasDraft && question);
  const handlers = { oncancel: onEscape, onclose, onkeydown };
  const closedby = required && "none";
  const dialog = html("dialog", { "aria-labelledby": id, closedby, ...handlers }, form);
  let busy, sent, unsure, writingIn;

  async function onsubmit(event) {
    event.preventDefault();
    if (busy || confirm.ariaDisabled === "true") return;
    form.ariaBusy = busy = true;
    fill(alert);
    try {
      const then = await submit(commit);
      if (!dialog.open && !sent) return;
      unsure = false;
      dialog.close();
      then?.();
    } catch (error) {
      const isLost = sent && error.unanswered;
      unsure ||= isLost;
      fill(alert, error.message, isLost && ` ${UNSURE}`);
    } finally {
      form.ariaBusy = busy = false;
      setSent(false);
    }
  }

  function commit() {
    if (!dialog.open) throw new Error("Cancelled.");
    setSent(true);
  }

  function setSent(value) {
    if (required) return;
    sent = value;
    setEnabled(cancel, !sent);
    // A browser lets a page refuse only the first of two requests to close.
    dialog.setAttribute("closedby", sent ? "none" : "closerequest");
  }

  function close() {
    if (!sent) dialog.close();
  }

  function dismiss() {
    if (required) return;
    if (sent) return fill(alert, SENT);
    const wasAsking = !question.hidden;
    if (!wasAsking && !hasDraft?.()) return dialog.close();
    if (!wasAsking) writingIn = document.activeElement;
    [footer.hidden, question.hidden] = [!wasAsking, wasAsking];
    (wasAsking ? writingIn : keep).focus();
  }

  function onEscape(event) {
    event.preventDefault();
    dismiss();
  }

  function onkeydown(event) {
    if (event.key === "Escape" && !event.isComposing) onEscape(event);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && confirm && !danger) {
      event.preventDefault();
      form.requestSubmit();
    }
  }

  function onclose() {
    removeEventListener("hashchange", close);
    dialog.remove();
    closed?.();
    if (unsure) reload();
  }

  document.body.append(dialog);
  dialog.showModal();
  if (danger) {
    cancel.focus();
    // Whoever goes Back has thought better of it.
    addEventListener("hashchange", close);
  }
  return dialog;
}

export function field(label, control, hint) {
  const input = control.querySelector("input") ?? control;
  input.id ||= `field-${++made}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  return html(
    "div",
    { class: "field" },
    html("label", { for: input.id }, label),
    control,
    hint && html("small", { id: `${input.id}-hint` }, hint),
  );
}
