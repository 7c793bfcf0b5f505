// Turns results into elements. Text only ever goes in as text nodes.

const PARTS = { grade: "Grade", expansion: "Expansion", icm: "Inner cell mass", te: "Trophectoderm" };
const REGIONS = { icm: "inner cell mass", te: "trophectoderm" };
const ADVICE = {
  "out of focus": "It is clearly less sharp than the training images.",
  "partly outside the frame": "Too much of the embryo is cut off.",
  "unlike the training images": "It may show another species, stage or microscope than this model knows.",
  "no embryo found": "Nothing in it has the outline of an embryo.",
  "blank image": "It has no contrast.",
};
const FIRST_MEASURES = 11;

function element(tag, properties, ...children) {
  const { style, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  Object.assign(made.style, style);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

const aside = (text) => element("p", { className: "aside" }, text);
const number = (value) => (value === null ? "none" : String(Number(value.toPrecision(3))));
const likeliest = (chances) => chances.reduce((best, pair) => (pair[1] > best[1] ? pair : best))[0];

function nameOf({ row, n_files }) {
  const name = n_files > 1 ? `${row.file} and ${n_files - 1} more` : row.file || "(no name)";
  if (row.time == null) return name;
  // The times of one TIFF share its name.
  return row.unit === "hours" ? `${name}, at ${Number(row.time.toFixed(2))} h` : `${name}, run ${row.time}`;
}

function bars(chances) {
  const top = likeliest(chances);
  const cells = chances.flatMap(([label, chance]) => {
    const bar = element("span", { className: label === top ? "top" : "", style: { width: `${100 * chance}%` } });
    return [
      element("span", {}, label),
      element("span", { className: "track" }, bar),
      element("span", {}, `${Math.round(100 * chance)}%`),
    ];
  });
  return element("div", { className: "bars" }, cells);
}

function verdict({ row, grade }, withAdvice) {
  if (row.status === "ok") return element("p", { className: "grade" }, `Grade ${grade}`);
  const advice = withAdvice && Object.hasOwn(ADVICE, row.status) && `. ${ADVICE[row.status]}`;
  return element("p", { className: "note" }, element("b", {}, "No grade: "), row.status, advice);
}

export function card(embryo, rank, onSelect) {
  const shown = embryo.steps.find((step) => step.title === "Located") ?? embryo.steps[0];
  return element(
    "li",
    { className: "card" },
    shown && element("img", { src: shown.picture, alt: "" }),
    rank && element("span", { className: "rank", title: "Rank" }, `#${rank}`),
    element("button", { type: "button", onclick: onSelect }, nameOf(embryo)),
    verdict(embryo, false),
    Object.entries(embryo.probabilities).map(([part, chances]) =>
      element("div", {}, part !== "grade" && element("small", {}, PARTS[part]), bars(chances)),
    ),
  );
}

export function details(embryo, measures) {
  const probabilities = Object.entries(embryo.probabilities).map(([part, chances]) =>
    group(part === "grade" ? "Probability of each grade" : PARTS[part], chances),
  );
  return [
    element("h2", {}, nameOf(embryo)),
    verdict(embryo, true),
    element("div", { className: "groups" }, probabilities),
    ...votes(embryo.votes),
    ...steps(embryo.steps),
    ...measurements(embryo.values, measures),
  ];
}

function group(title, chances) {
  return element("div", {}, element("h4", {}, title), bars(chances));
}

function votes(byPart) {
  const groups = Object.entries(byPart).map(([part, networks]) => {
    const subject = part === "grade" ? "" : `${PARTS[part]}: `;
    const each = networks.map((chances, i) =>
      group(`${subject}${subject ? "n" : "N"}etwork ${i + 1} votes for ${likeliest(chances)}`, chances),
    );
    return element("div", { className: "groups votes" }, each);
  });
  if (!groups.length) return [];
  const note = aside("The grade follows the mean of their probabilities, so it can differ from the majority’s vote.");
  return [element("h3", {}, "The networks’ votes"), note, ...groups];
}

function steps(all) {
  const figures = all.map(({ title, picture, colours }, i) => {
    const legend = Object.entries(colours).map(([region, rgb]) => {
      const swatch = element("span", { style: { background: `rgb(${rgb})` } });
      const name = Object.hasOwn(REGIONS, region) ? REGIONS[region] : region.replaceAll("_", " ");
      return element("span", { className: "legend" }, swatch, name);
    });
    const caption = element("figcaption", {}, element("div", {}, `${i + 1}. ${title}`), legend);
    return element("figure", {}, element("img", { src: picture, alt: title }), caption);
  });
  if (!figures.length) return [];
  return [element("h3", {}, "Processing steps"), element("div", { className: "steps" }, figures)];
}

function measurements(values, measures) {
  if (!values.length) return [];
  const hasRanges = measures.some(([, , low]) => low !== null);
  const all = values.map((value, i) => measurement(value, measures[i], hasRanges));
  const isUnused = (row) => row.className === "unused";
  all.sort((a, b) => isUnused(a) - isUnused(b));
  const outside = all.filter((row) => row.className === "outside");
  const body = element("tbody", {});
  const choices = [
    all.length > 4 * FIRST_MEASURES && [`First ${FIRST_MEASURES}`, all.slice(0, FIRST_MEASURES)],
    [`All ${all.length}`, all],
    outside.length && [`${outside.length} outside the range`, outside],
  ].filter(Boolean);
  const buttons = choices.map(([label, rows]) => {
    const onclick = ({ target }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      body.replaceChildren(...rows);
    };
    return element("button", { type: "button", onclick }, label);
  });
  buttons[0].click();
  const titles = ["Measurement", "Value", ...(hasRanges ? ["Range in training"] : [])];
  const head = element("tr", {}, titles.map((title) => element("th", { scope: "col" }, title)));
  return [
    element("h3", {}, "Measurements"),
    element("div", { className: "filters", hidden: buttons.length < 2 }, buttons),
    element("table", {}, element("thead", {}, head), body),
  ];
}

function measurement(value, [name, meaning, low, high], hasRanges) {
  const slack = 1e-9 * (Math.abs(low) + Math.abs(high));
  const isKnown = low !== null && value !== null;
  const side = isKnown && (value < low - slack ? "below" : value > high + slack && "above");
  const share = Math.min(1, Math.max(0, high > low ? (value - low) / (high - low) : 0.5));
  const range = isKnown
    ? [
        element("span", { className: "track" }, element("span", { style: { left: `${100 * share}%` } })),
        element("small", {}, side && element("b", {}, `${side} `), `${number(low)} to ${number(high)}`),
      ]
    : element("small", {}, low === null && "not used by the model");
  return element(
    "tr",
    { className: side ? "outside" : low === null ? "unused" : "" },
    element("th", { scope: "row" }, meaning ?? name, meaning && element("small", {}, name)),
    element("td", {}, number(value)),
    hasRanges && element("td", {}, range),
  );
}
