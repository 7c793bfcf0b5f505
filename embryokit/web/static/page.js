// Connects the page's controls.

import * as bench from "./bench.js";
import * as drops from "./drops.js";
import { byId } from "./elements.js";
import { onDrop } from "./files.js";

const back = () => (history.state ? history.back() : bench.backToList());
const previous = () => bench.step(-1);
const next = () => bench.step(1);
const CLICKS = {
  choose: () => byId("files").click(),
  cancel: drops.cancel,
  retry: drops.retry,
  dismiss: drops.dismiss,
  reverse: bench.reverse,
  csv: bench.download,
  clear: () => {
    drops.reset();
    bench.clear();
  },
  close: () => byId("viewer").close(),
  back,
  previous,
  next,
};
const KEYS = { Escape: back, ArrowLeft: previous, ArrowRight: next };

for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = action;
byId("details").onkeydown = ({ key, altKey, metaKey }) => {
  if (!altKey && !metaKey) KEYS[key]?.();
};
byId("files").onchange = ({ target }) => {
  drops.take([...target.files]);
  target.value = "";
};
onDrop(drops.take);
history.scrollRestoration = "manual";
window.onpopstate = bench.backToList;
// The server may have been restarted with another model. If it is down, the next drop says so.
window.onfocus = () => drops.refreshModel().catch(() => {});
window.onfocus();
bench.restore();
