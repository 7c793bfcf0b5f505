// The embryos on the page: adding and removing them, their list, and which one is open.

import { card, details } from "./draw.js";
import { aside, byId, capitalize, count, element } from "./elements.js";
import { say } from "./messages.js";
import { modelCard, rankWords } from "./model.js";
import { ranked, toCsv } from "./results.js";
import * as store from "./store.js";

const link = element("a", { download: "embryos.csv" });
let embryos = [];
let shown = [];
let selectedKey = null;
let isReversed = false;
let servedId = null;

export async function restore() {
  store.onSavedElsewhere(apply);
  apply(await store.load().catch(() => []), []);
}

export function nameServedModel(id) {
  servedId = id;
  show();
}

// Adds an answer's embryos. One that was dropped before takes the place of its earlier result.
export async function add({ embryos: found, model, measures }, given) {
  // Keys sort in the order of arrival.
  const keyOf = (i) => `${Date.now()} ${String(i).padStart(3)}`;
  const added = found.map((one, i) => ({ ...one, model, measures, given, key: keyOf(i) }));
  await change(added, embryos.filter((old) => added.some((one) => replaces(one, old))));
  return added;
}

function replaces(one, old) {
  const hasSameName = one.row.file === old.row.file && (one.row.time ?? null) === (old.row.time ?? null);
  return hasSameName && (!old.steps.length || old.steps[0].picture === one.steps[0]?.picture);
}

export function clear() {
  isReversed = false;
  remove(embryos);
}

function remove(some) {
  say(`Removed ${count(some.length, "embryo")}.`, () => {
    say(`Restored ${count(some.length, "embryo")}.`);
    change(some, []);
  });
  change([], some);
  byId("undo").focus({ preventScroll: true });
}

export function reverse() {
  isReversed = !isReversed;
  show();
}

export function download() {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([toCsv(ranked(embryos))], { type: "text/csv" }));
  link.click();
}

async function change(added, dropped) {
  // Stored first, so that a reload keeps whatever has been shown.
  await store.save(added, dropped).catch(() => {
    byId("unsaved").hidden = false;
  });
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
  const inOrder = ({ ranked, others }) => [...(isReversed ? [...ranked].reverse() : ranked), ...others];
  shown = lists.flatMap(inOrder);
  byId("lists").replaceChildren(...lists.map((list) => drawList(list, inOrder(list), lists.length > 1)));
  byId("results-title").textContent = count(embryos.length, "embryo");
  byId("reverse").hidden = lists.every(({ ranked }) => ranked.length < 2);
  byId("bench").hidden = !embryos.length;
  byId("help").hidden = embryos.length > 0;
  if (shown.length) select((shown.find(({ key }) => key === selectedKey) ?? shown[0]).key);
  else {
    selectedKey = null;
    byId("embryo").replaceChildren();
  }
}

function drawList({ model, ranked }, ordered, hasRivals) {
  const cards = ordered.map((one) => {
    const onRemove = () => remove(embryos.filter(({ key }) => key === one.key));
    return card(one, ranked.length > 1, () => open(one.key), onRemove);
  });
  return element(
    "div",
    { className: "list" },
    (hasRivals || model.id !== servedId) && modelCard(model, "Results of the model"),
    hasRivals && aside("The results of different models are not ranked together. Drop the files again to join them."),
    describeOrder(model, ranked.length),
    element("ol", {}, cards),
  );
}

function describeOrder(model, nRanked) {
  if (model.gives === "grade" && !model.ranked_by.length) {
    return aside("Not ranked: the model does not know which grade is best. Train it with --best GRADE.");
  }
  const { best, worst, rule } = rankWords(model);
  const first = isReversed ? worst : best;
  return nRanked > 1 && aside(element("b", {}, `${capitalize(first)} first. `), `#1 is the ${best}, by ${rule}.`);
}

function cardButtons() {
  return [...byId("lists").querySelectorAll(".open")];
}

// Shows the first of some new embryos, unless the user is busy with another.
export function selectFirstOf(added) {
  const first = shown.find(({ key }) => added.some((one) => one.key === key));
  if (first && !byId("details").contains(document.activeElement)) select(first.key);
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

export function step(by) {
  const next = shown[shown.findIndex(({ key }) => key === selectedKey) + by];
  if (next) open(next.key);
}

export function backToList() {
  byId("viewer").close();
  const current = cardButtons().find((one) => one.ariaCurrent === "true");
  current?.focus({ preventScroll: true });
  current?.scrollIntoView({ block: "center" });
}
