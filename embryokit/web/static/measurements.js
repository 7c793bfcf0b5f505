// The table of all that was measured in one embryo.

import { button, element, number } from "./elements.js";

export function measurements(values, measures) {
  if (!values.length) return [];
  const content = element("div", {});
  const ontoggle = () => content.replaceChildren(...table(values, measures));
  return [element("details", { ontoggle }, element("summary", {}, `All ${values.length} measurements`), content)];
}

function table(values, measures) {
  const hasRanges = measures.some(([, , low]) => low !== null);
  const all = values.map((value, i) => measurement(value, measures[i], hasRanges));
  const isUnused = (row) => row.className === "unused";
  all.sort((a, b) => isUnused(a) - isUnused(b));
  const outside = all.filter((row) => row.className === "outside");
  const body = element("tbody", {});
  const choices = [
    [`All ${all.length}`, all],
    outside.length && [`${outside.length} outside the range`, outside],
  ].filter(Boolean);
  const buttons = choices.map(([label, rows]) => {
    const onclick = ({ target }) => {
      for (const one of buttons) one.setAttribute("aria-pressed", one === target);
      body.replaceChildren(...rows);
    };
    return button({ onclick }, label);
  });
  buttons[0].click();
  const titles = ["Measurement", "Value", ...(hasRanges ? ["Range in training"] : [])];
  const head = element("tr", {}, titles.map((title) => element("th", { scope: "col" }, title)));
  return [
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
