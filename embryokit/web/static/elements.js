// Makes elements. Text only ever goes in as text nodes.

export const byId = (id) => document.getElementById(id);
export const count = (n, thing) => `${n} ${thing}${n === 1 ? "" : "s"}`;
export const capitalize = (text) => text[0].toUpperCase() + text.slice(1);
export const share = (value) => `${Math.round(100 * value)}%`;
export const number = (value) => (value === null ? "none" : String(Number(value.toPrecision(3))));
export const aside = (...text) => element("p", { className: "aside" }, text);
export const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);

export function element(tag, properties, ...children) {
  const { style, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  Object.assign(made.style, style);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", {}, known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}
