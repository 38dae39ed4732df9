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
   * `onError` returns what to show if loading fails. `fallback` is a selector for the element to
   * focus when a redraw removes the focused one.
   */
  constructor(id, { onError = failure, fallback } = {}) {
    Object.assign(this, { element: byId(id), onError, fallback });
  }

  /** Show the result of `load(signal)`, unless `key` is already shown. Return whether it drew. */
  async show(key, load) {
    if (JSON.stringify(key) === this.#key) return false;
    this.#key = JSON.stringify(key);
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.element.ariaBusy = true;
    const content = await load(signal).catch(this.onError);
    if (signal.aborted) return false;
    refill(this.element, content, this.fallback).ariaBusy = false;
    return true;
  }
}
