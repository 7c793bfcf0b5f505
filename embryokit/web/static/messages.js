// The line that says what is going on, and the one that says what went wrong.

import { byId } from "./elements.js";

export function say(text, undo = null) {
  byId("status").textContent = text;
  Object.assign(byId("undo"), { hidden: !undo, onclick: undo });
}

export function warn(text) {
  byId("trouble").hidden = !text;
  byId("error").textContent = text;
}
