// Modal forms. The browser traps the focus in them, and gives it back when they close.

import { arm, button, fill, html, setEnabled } from "./dom.js";
import { problem } from "./notices.js";
import { reload } from "./route.js";

const SENT = "This has been sent, and can no longer be cancelled.";
const UNSURE = "It may have gone through all the same, and trying again is safe.";
let made = 0;

/**
 * `submit(commit)` must call `commit` just before it sends a write. That throws if the form has
 * been cancelled, and otherwise keeps it open until the answer comes, so Cancel never misleads.
 * `submit` may throw, which shows the message. If it returns a function, that runs once the form
 * has closed. A `required` dialog cannot be cancelled. While `hasDraft()`, Cancel, Esc and
 * leaving the page all ask first.
 */
export function openDialog(options) {
  const { title, body, action, danger, note, graph, required, hasDraft, submit, closed } = options;
  const id = `dialog-${++made}`;
  const alert = html("p", { class: "problem", role: "alert" }, note);
  const confirm =
    action && button({ type: "submit", class: danger ? "danger" : "primary" }, action);
  const cancel = !required && button({ onclick: dismiss }, action ? "Cancel" : "Close");
  const footer = html("footer", {}, cancel, confirm);
  const keep = button({ class: "primary", onclick: dismiss }, "Keep writing");
  const drop = button({ class: "warn", onclick: close }, "Drop it");
  const question = html(
    "footer",
    { hidden: true },
    html("strong", { role: "status" }, "Drop this draft?"),
    drop,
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
    if (busy || confirm.matches(".off")) return;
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
      fill(alert, problem(error, graph), isLost && ` ${UNSURE}`);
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
    arm(drop);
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

  function onbeforeunload(event) {
    if (hasDraft?.()) event.preventDefault();
  }

  function onclose() {
    removeEventListener("beforeunload", onbeforeunload);
    removeEventListener("hashchange", close);
    dialog.remove();
    closed?.();
    if (unsure) reload();
  }

  document.body.append(dialog);
  dialog.showModal();
  addEventListener("beforeunload", onbeforeunload);
  if (danger) {
    cancel.focus();
    // The browser's Back button cancels a destructive dialog.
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
