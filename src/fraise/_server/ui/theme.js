// Follow the system's light or dark, unless the other was chosen.

import { byId } from "./dom.js";

const NAME = "fraise-theme";

export function setUpTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(NAME) ?? "";
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (dataset.theme || system) === "dark" ? "light" : "dark";
    dataset.theme = next === system ? "" : next;
    localStorage.setItem(NAME, dataset.theme);
  });
}
