// Shows a model's card, and asks for what it needs beside the images.

import { aside, element, facts, number, share } from "./elements.js";

const decimal = (value) => value.toFixed(2);
const SCORES = {
  accuracy: ["Right grade", share],
  part_accuracy: ["Right parts", share],
  majority_accuracy: ["Commonest grade", share],
  weighted_kappa: ["Weighted kappa", decimal],
  auc: ["AUC", decimal],
  r2: ["R²", decimal],
  mae: ["Mean error", number],
};

export function modelCard({ name, gives, target, card, best_first }, title = "Model") {
  if (gives === "description") return aside("No model is loaded, so embryos are described, not graded.");
  const { date, n_images, n_groups, counts = {}, scores = {}, pipeline, version, recalibrated } = card ?? {};
  const figures = Object.entries(SCORES).map(([key, [title, format]]) => {
    const [low, high] = scores.intervals?.[key] ?? [];
    const interval = low < high ? ` (${format(low)} to ${format(high)})` : "";
    return [title, scores[key] != null && format(scores[key]) + interval];
  });
  const groups = n_groups ? ` in ${n_groups} groups` : "";
  const lines = facts([
    ["Predicts", target],
    ["Best to worst", best_first.join(", ")],
    [recalibrated ? "Recalibrated on" : "Trained on", n_images && `${n_images} images${groups}`],
    ["By grade", Object.entries(counts ?? {}).map(([grade, n]) => `${grade} (${n})`).join(", ")],
    ...figures,
    ["Pipeline", pipeline],
    ["Made", date && `${date}, with embryokit ${version}`],
  ]);
  const note = card
    ? "Scores are out of fold, with 95% intervals. They hold for images like those of its own laboratory."
    : "This model carries no record of its training or its scores.";
  const brief = [target, n_images && `${n_images} images`, date].filter(Boolean).join(" · ");
  const summary = element("summary", {}, `${title} `, element("b", {}, name), element("small", {}, ` ${brief}`));
  return element("details", { className: "model" }, summary, lines, aside(note));
}

export function rankWords({ gives, ranked_by: [first, second] }) {
  if (gives === "value") {
    return { best: first, worst: first === "lowest" ? "highest" : "lowest", rule: "the predicted value" };
  }
  if (second === undefined) return { best: "most likely", worst: "least likely", rule: `the probability of ${first}` };
  return { best: "best", worst: "worst", rule: "the expected grade, which weighs every grade by its probability" };
}

export function fieldInputs({ fields }) {
  const inputs = fields.map(({ name, title, kind, choices }) => {
    const input =
      kind === "category"
        ? element("select", { name }, new Option("not known", ""), choices.map((choice) => new Option(choice)))
        : element("input", { name, type: "number", step: "any", placeholder: "not known" });
    return element("label", {}, title ?? name, input);
  });
  return [aside("Fill in what you know before you add images. It holds for every embryo of a drop."), ...inputs];
}
