// Modal forms. The browser traps the focus in them, and gives it back when they close.

import { button, fill, html } from "./dom.js";

let made = 0;

/**
 * `submit` may throw, which keeps the form open and shows the message. If it returns a function,
 * that runs once the form has closed. A `required` dialog cannot be cancelled.
 */
export function openDialog({ title, body, action, danger, problem, required, submit, closed }) {
  const id = `dialog-${++made}`;
  const alert = html("p", { class: "problem", role: "alert" }, problem);
  const confirm = action && html("button", { class: danger ? "danger" : "primary" }, action);
  const cancel =
    !required && button({ onclick: () => dialog.close() }, action ? "Cancel" : "Close");
  const heading = html("h2", { id, tabindex: !action && -1, autofocus: !action }, title);
  const form = html(
    "form",
    { onsubmit },
    heading,
    body,
    alert,
    html("footer", {}, cancel, confirm),
  );
  const closedby = required && "none";
  const dialog = html("dialog", { "aria-labelledby": id, closedby, onclose, onkeydown }, form);
  let busy = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    form.ariaBusy = busy = true;
    try {
      const then = await submit();
      dialog.close();
      then?.();
    } catch (error) {
      fill(alert, error.message);
    } finally {
      form.ariaBusy = busy = false;
    }
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && confirm && !danger) {
      event.preventDefault();
      form.requestSubmit();
    }
  }

  function onclose() {
    dialog.remove();
    closed?.();
  }

  document.body.append(dialog);
  dialog.showModal();
  if (danger) cancel.focus();
  return dialog;
}

export function field(label, control, hint) {
  const input = control.querySelector("input") ?? control;
  input.id = `field-${++made}`;
  if (hint) input.setAttribute("aria-describedby", `${input.id}-hint`);
  return html(
    "div",
    { class: "field" },
    html("label", { for: input.id }, label),
    control,
    hint && html("small", { id: `${input.id}-hint` }, hint),
  );
}
