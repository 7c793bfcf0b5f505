// The workbench: its results, the drops on their way to the server, and what is selected.

import { card, details } from "./draw.js";
import { aside, byId, count, element } from "./elements.js";
import { onDrop } from "./files.js";
import { fieldInputs, modelCard, rankWords } from "./model.js";
import { ranked, toCsv } from "./results.js";
import { fetchModel, send } from "./server.js";
import * as store from "./store.js";

const SLOW_MILLISECONDS = 15000;
const link = element("a", { download: "embryos.csv" });
let embryos = [];
let shown = [];
let selectedKey = null;
let isReversed = false;
let removed = [];
let model = null;
let waiting = [];
let failed = [];
let running = null;

onDrop(take);
byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  take([...target.files]);
  target.value = "";
};
byId("cancel").onclick = () => running.abort();
byId("retry").onclick = () => {
  if (!failed.length) return byId("files").click();
  waiting.push(...failed.splice(0).map((drop) => ({ ...drop, given: drop.nDone ? drop.given : readFields() })));
  work();
};
byId("reverse").onclick = () => {
  isReversed = !isReversed;
  show();
};
byId("csv").onclick = () => {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([toCsv(ranked(embryos))], { type: "text/csv" }));
  link.click();
};
byId("clear").onclick = () => {
  waiting = [];
  failed = [];
  running?.abort();
  isReversed = false;
  for (const input of inputs()) input.value = "";
  warn("");
  remove(embryos);
};
byId("undo").onclick = () => {
  const restored = removed;
  say(`Restored ${count(restored.length, "embryo")}.`);
  change(restored, []);
};
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("back").onclick = () => (history.state ? history.back() : backToList());
byId("details").onkeydown = ({ key }) => {
  if (key === "Escape") byId("back").click();
  if (key === "ArrowLeft" || key === "ArrowRight") step(key === "ArrowLeft" ? -1 : 1);
};
history.scrollRestoration = "manual";
window.onpopstate = backToList;
window.onfocus = () => refreshModel().catch(() => {});
window.onfocus();
store.onSavedElsewhere(apply);
store.load().then((stored) => apply(stored, []), () => {});

function inputs() {
  return [...byId("fields").querySelectorAll("input, select")];
}

function readFields() {
  return inputs().map(({ name, value }) => [name, value]);
}

async function refreshModel(signal) {
  const latest = await fetchModel(signal);
  if (latest.id === model?.id && latest.name === model.name) return;
  model = latest;
  byId("model").replaceChildren(modelCard(model));
  byId("fields").replaceChildren(...fieldInputs(model));
  byId("fields").hidden = !model.fields.length;
  show();
}

function take(files, note = "") {
  if (!files.length) return say(note || "There were no files in that.");
  waiting.push({ files, note, given: readFields(), isStack: byId("stack").checked, nDone: 0 });
  byId("stack").checked = false;
  work();
}

async function work() {
  if (running) return;
  const { signal } = (running = new AbortController());
  const tally = { added: [], passedOver: [], notes: [], error: "" };
  warn("");
  byId("progress").hidden = byId("cancel").hidden = false;
  for (let drop; (drop = waiting[0]); waiting.shift()) {
    try {
      await process(drop, tally, signal);
    } catch (error) {
      if (waiting.includes(drop)) failed.push(drop);
      tally.error = signal.aborted ? "Cancelled." : error.message;
    }
  }
  running = null;
  byId("progress").hidden = byId("cancel").hidden = true;
  if (!signal.aborted || failed.length) sumUp(tally);
}

async function process(drop, tally, signal) {
  signal.throwIfAborted();
  let timer = showProgress(drop);
  try {
    await refreshModel(signal);
    checkFields(drop);
    for await (const answer of send(drop, model.limits, signal)) {
      const added = await keep(answer, drop.given);
      tally.added.push(...added);
      tally.passedOver.push(...answer.passed_over);
      clearTimeout(timer);
      timer = showProgress(drop);
    }
    tally.notes.push(drop.note);
  } finally {
    clearTimeout(timer);
  }
}

// The server may have been restarted with a model that asks for something else.
function checkFields(drop) {
  const now = readFields();
  const names = (pairs) => pairs.map(([name]) => name).join(", ");
  if (names(drop.given) === names(now)) return;
  if (now.length && model.gives !== "description") {
    throw new Error(`This model asks for ${names(now)}. Fill in what you know, and then retry.`);
  }
  drop.given = now;
}

function showProgress({ files, nDone }) {
  const text = `Working: ${nDone} of ${count(files.length, "file")} done.`;
  say(text);
  Object.assign(byId("progress"), { max: files.length, value: nDone });
  if (!nDone) byId("progress").removeAttribute("value");
  return setTimeout(() => say(`${text} The server is slow to answer. You can cancel, and retry.`), SLOW_MILLISECONDS);
}

// Adds an answer's embryos. One that was dropped before takes the place of its earlier result.
async function keep({ embryos: found, model, measures }, given) {
  const nameOf = ({ row }) => JSON.stringify([row.file, row.time]);
  const isSame = (old, one) => nameOf(old) === nameOf(one) && (!old.steps.length || old.steps[0].picture === one.steps[0]?.picture);
  const added = found.map((one, i) => ({ ...one, model, measures, given, key: `${Date.now()} ${String(i).padStart(3)}` }));
  await change(added, embryos.filter((old) => added.some((one) => isSame(old, one))));
  return added;
}

function sumUp({ added, passedOver, notes, error }) {
  const nDone = added.filter(({ row }) => row.status === "ok").length;
  const verb = model?.gives === "description" ? "Described" : "Graded";
  const skipped =
    passedOver.length &&
    `Passed over, as hidden or no image: ${passedOver.join(", ")}. Images must be JPEG, PNG, BMP, TIFF or WebP.`;
  const sentences = added.length ? [`${verb} ${nDone} of ${count(added.length, "embryo")}.`, skipped] : [];
  say([...sentences, ...notes].filter(Boolean).join(" "));
  const nLeft = failed.reduce((sum, drop) => sum + drop.files.length - drop.nDone, 0);
  const troubles = [error, nLeft && `Not done yet: ${count(nLeft, "file")}.`, !added.length && skipped];
  warn(troubles.filter(Boolean).join(" "));
  const first = shown.find(({ key }) => added.some((one) => one.key === key));
  if (first && !byId("details").contains(document.activeElement)) select(first.key);
}

function say(text, canUndo = false) {
  byId("status").textContent = text;
  byId("undo").hidden = !canUndo;
}

function warn(text) {
  byId("trouble").hidden = !text;
  byId("error").textContent = text;
}

function remove(some) {
  removed = some;
  say(`Removed ${count(some.length, "embryo")}.`, true);
  change([], some);
  byId("undo").focus({ preventScroll: true });
}

async function change(added, dropped) {
  // Stored first, so that a reload keeps whatever has been shown.
  await store.save(added, dropped).catch(() => (byId("unsaved").hidden = !added.length));
  apply(added, dropped);
}

function apply(added, dropped) {
  const keys = new Set([...added, ...dropped].map(({ key }) => key));
  embryos = [...embryos.filter(({ key }) => !keys.has(key)), ...added].sort((a, b) => (a.key < b.key ? -1 : 1));
  if (!embryos.length) byId("unsaved").hidden = true;
  show();
}

function show() {
  const lists = ranked(embryos);
  shown = [];
  const sections = lists.map(({ model: own, ranked, others }) => {
    const ordered = [...(isReversed ? ranked.reverse() : ranked), ...others];
    shown.push(...ordered);
    const cards = ordered.map((one) => card(one, ranked.length > 1, () => open(one.key), () => remove(embryos.filter(({ key }) => key === one.key))));
    const isServed = lists.length === 1 && own.id === model?.id;
    const warning = lists.length > 1 && aside("The results of different models are not ranked together. Drop the files again to join them.");
    return element("div", { className: "list" }, !isServed && modelCard(own, "Results of the model"), warning, describeOrder(own, ranked.length), element("ol", {}, cards));
  });
  byId("lists").replaceChildren(...sections);
  byId("results-title").textContent = count(embryos.length, "embryo");
  byId("reverse").hidden = lists.every(({ ranked }) => ranked.length < 2);
  byId("bench").hidden = !(byId("help").hidden = embryos.length > 0);
  if (shown.length) select((shown.find(({ key }) => key === selectedKey) ?? shown[0]).key);
  else {
    selectedKey = null;
    byId("embryo").replaceChildren();
  }
}

function describeOrder(model, nRanked) {
  if (model.gives === "grade" && !model.ranked_by.length) {
    return aside("Not ranked: the model does not know which grade is best. Train it with --best GRADE.");
  }
  const { best, worst, rule } = rankWords(model);
  const first = isReversed ? worst : best;
  return nRanked > 1 && aside(element("b", {}, `${first[0].toUpperCase()}${first.slice(1)} first. `), `#1 is the ${best}, by ${rule}.`);
}

function cardButtons() {
  return [...byId("lists").querySelectorAll(".open")];
}

function select(key) {
  const index = shown.findIndex((one) => one.key === key);
  cardButtons().forEach((one, i) => one.setAttribute("aria-current", i === index));
  byId("position").textContent = `${index + 1} of ${shown.length}`;
  byId("previous").disabled = index === 0;
  byId("next").disabled = index === shown.length - 1;
  if (key === selectedKey) return;
  selectedKey = key;
  byId("embryo").replaceChildren(...details(shown[index]));
  byId("details").scrollTop = 0;
}

function open(key) {
  select(key);
  // So that a phone's own Back button leads to the list, and not off the page.
  if (!history.state) history.pushState("details", "");
  if (!byId("details").contains(document.activeElement) || document.activeElement.disabled) {
    byId("details").focus({ preventScroll: true });
  }
  const isBeside = getComputedStyle(byId("details")).position === "sticky";
  if (!isBeside) byId("details").scrollIntoView();
}

function step(by) {
  const next = shown[shown.findIndex(({ key }) => key === selectedKey) + by];
  if (next) open(next.key);
}

function backToList() {
  byId("viewer").close();
  const current = cardButtons().find((one) => one.ariaCurrent === "true");
  current?.focus({ preventScroll: true });
  current?.scrollIntoView({ block: "center" });
}
