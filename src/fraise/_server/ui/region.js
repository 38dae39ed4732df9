// A part of the page that loads on its own, where a slow answer never replaces a newer one.

import { button, byId, html, refill } from "./dom.js";
import { problem } from "./notices.js";
import { reload } from "./route.js";

export const failure = (error) =>
  html(
    "div",
    { class: "notice error", role: "alert" },
    html("p", {}, problem(error)),
    button({ onclick: reload }, "Try again"),
  );

export class Region {
  #controller = new AbortController();
  #key;

  /**
   * `onError` gives what to show in place of content that could not be loaded. `heir` selects what
   * takes the focus when what had it is gone.
   */
  constructor(id, { onError = failure, heir } = {}) {
    Object.assign(this, { element: byId(id), onError, heir });
  }

  /** Show what `load(signal)` gives, unless `key` is on show already. Says whether it drew. */
  async show(key, load) {
    if (JSON.stringify(key) === this.#key) return false;
    this.#key = JSON.stringify(key);
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.element.ariaBusy = true;
    const content = await load(signal).catch(this.onError);
    if (signal.aborted) return false;
    refill(this.element, content, this.heir).ariaBusy = false;
    return true;
  }
}
