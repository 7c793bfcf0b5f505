// Takes files, sends them, and shows the answer.

import { card, details } from "./draw.js";

const byId = (id) => document.getElementById(id);
const count = (n, thing) => `${n} ${thing}${n === 1 ? "" : "s"}`;
// More than a part's headers take, with the longest name that a file can have.
const PART_OVERHEAD = 1200;

const model = await (await fetch("api/model")).json();
const megabytes = model.limits.bytes / 2 ** 20;
const link = Object.assign(document.createElement("a"), { download: "grades.csv" });
let chosen = { files: [], note: "" };
let pending = null;
let answer = null;
let isReversed = false;

byId("model").textContent = model.name;
byId("limits").textContent = `Up to ${model.limits.files} files and ${megabytes} MB at a time.`;
byId("choose").disabled = false;
byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  choose([...target.files]);
  target.value = "";
};
byId("stack").onchange = grade;
byId("csv").onclick = () => download().catch((error) => report("", error.message));
byId("reverse").onclick = () => {
  isReversed = !isReversed;
  show();
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  let note = "";
  for (const [entry, file] of dropped) {
    if (!entry?.isDirectory) files.push(file);
    else {
      for (const inner of await entriesOf(entry)) {
        if (inner.isDirectory) note = "Subfolders are not searched; embryokit grade does that.";
        else {
          const found = await new Promise((resolve, reject) => inner.file(resolve, reject));
          files.push(new File([found], `${entry.name}/${inner.name}`));
        }
      }
    }
  }
  choose(files, note);
};

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    entries.push(...some);
  }
  return entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

function choose(files, note = "") {
  if (!files.length) return report(note, "");
  chosen = { files, note };
  grade();
}

function report(progress, error) {
  byId("progress").textContent = progress;
  Object.assign(byId("error"), { textContent: error, hidden: !error });
}

async function grade() {
  const { files, note } = chosen;
  if (!files.length) return;
  pending?.abort();
  const { signal } = (pending = new AbortController());
  // Earlier results must not pass for those of these files.
  byId("results").hidden = byId("details").hidden = true;
  report(`Grading ${count(files.length, "file")}…`, "");
  try {
    answer = await send(files, signal);
  } catch (error) {
    if (!signal.aborted) report("", error.message);
    return;
  }
  const { embryos, passed_over } = answer;
  const graded = embryos.filter(({ row }) => row.status === "ok").length;
  const others = passed_over.length ? `Passed over, as hidden or no image: ${passed_over.join(", ")}.` : "";
  report(`Graded ${graded} of ${count(embryos.length, "embryo")}. ${others} ${note}`, "");
  if (embryos.length) show();
}

async function send(files, signal) {
  const size = files.reduce((sum, file) => sum + file.size + PART_OVERHEAD, 0);
  if (files.length > model.limits.files || size > model.limits.bytes) {
    throw new Error(`Too much at once: the limit is ${model.limits.files} files and ${megabytes} MB.`);
  }
  return (await post(`page/explain?stack=${byId("stack").checked}`, files, signal)).json();
}

async function download() {
  const csv = await (await post("page/csv", [new Blob([answer.table])])).blob();
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(csv);
  link.click();
}

async function post(address, files, signal) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const response = await fetch(address, { method: "POST", body, signal }).catch(() => {
    throw new Error("The files could not be sent. Is the server still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered: ${response.status} ${response.statusText}`);
}

function show() {
  const ranks = answer.embryos.map(({ rank }) => rank).filter(Boolean);
  const isRanked = ranks.length > 1;
  const rankOf = ({ rank }) => rank && (isReversed ? 1 + ranks.filter((other) => other > rank).length : rank);
  const place = (embryo) => rankOf(embryo) ?? ranks.length + 1;
  const embryos = [...answer.embryos].sort((a, b) => place(a) - place(b));
  const cards = embryos.map((embryo, i) =>
    card(embryo, isRanked && rankOf(embryo), () => {
      select(i);
      byId("details").focus({ preventScroll: true });
      byId("details").scrollIntoView();
    }),
  );
  function select(index) {
    cards.forEach((one, i) => one.querySelector("button").setAttribute("aria-current", i === index));
    byId("details").replaceChildren(...details(embryos[index], answer.measures));
  }
  const order = isReversed ? [...model.best_first].reverse() : model.best_first;
  const grades = order.length > 6 ? [...order.slice(0, 4), "…", order.at(-1)] : order;
  let rule = isRanked ? `Ranked by grade (${grades.join(", ")}), then by the probabilities. ` : "";
  if (!order.length) rule = "Not ranked: the model does not know which grade is best. Train it with --best GRADE. ";
  byId("order").textContent = `${rule}Select an embryo for its details.`;
  byId("reverse").hidden = !isRanked;
  byId("cards").replaceChildren(...cards);
  byId("cards").hidden = byId("order").hidden = cards.length < 2;
  select(0);
  byId("results").hidden = byId("details").hidden = false;
}
