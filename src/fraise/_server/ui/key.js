// The API key. It is kept for this tab alone, and travels only in the Authorization header.

import { field, openDialog } from "./dialog.js";
import { byId, html } from "./dom.js";
import { reload } from "./route.js";

const NAME = "fraise-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(NAME);

export function setUpSignOut() {
  byId("lock").hidden = !storedKey();
  byId("lock").addEventListener("click", () => {
    sessionStorage.removeItem(NAME);
    location.reload();
  });
}

/** Settles when a key has been entered. Every request that was refused waits on one dialog. */
export function askForKey() {
  asking ??= new Promise(requireKey).finally(() => (asking = null));
  return asking;
}

/** Offer to go on with another key. A form that is open keeps its draft. */
export function changeKey() {
  showDialog({ title: "Use another key", then: reload });
}

function requireKey(closed) {
  const note = storedKey() && "That key is unknown or revoked.";
  sessionStorage.removeItem(NAME);
  byId("lock").hidden = true;
  showDialog({ title: "This server needs an API key", note, required: true, closed });
}

function showDialog({ then, ...options }) {
  const input = html("input", { type: "password", required: true, autocomplete: "off" });
  openDialog({
    ...options,
    body: [
      html("p", {}, "Make one with ", html("code", {}, "fraise keys add NAME"), " on the server."),
      field("API key", input, "Kept in this tab until you close it or sign out."),
    ],
    action: "Unlock",
    submit() {
      const key = input.value.trim();
      if (!/^[!-~]{1,1024}$/.test(key)) throw new Error("That is not a key. Paste the key alone.");
      sessionStorage.setItem(NAME, key);
      byId("lock").hidden = false;
      return then;
    },
  });
}
