// Orders the results, and writes them as CSV.

// Returns a list for each model, the latest first, with its embryos from best to worst.
// Scores come from the server, and those of different models cannot be compared.
export function ranked(embryos) {
  const ids = new Set(embryos.map(({ model }) => model.id).reverse());
  return [...ids].map((id) => {
    const own = embryos.filter(({ model }) => model.id === id);
    const scored = own.filter(({ score }) => score !== null).sort((a, b) => a.score - b.score);
    const scores = scored.map(({ score }) => score);
    const ends = new Map(scores[0] < scores.at(-1) ? [[scores[0], "best"], [scores.at(-1), "worst"]] : []);
    return {
      model: own.at(-1).model,
      ranked: scored.map((one) => ({ ...one, rank: 1 + scores.indexOf(one.score), end: ends.get(one.score) })),
      others: own.filter(({ score }) => score === null),
    };
  });
}

// The server spelled each cell, so that no text is a formula. Excel needs the BOM to read UTF-8.
export function toCsv(lists) {
  const embryos = lists.flatMap(({ ranked, others }) => [...ranked, ...others]);
  const rows = embryos.map(({ cells, rank }) => new Map([cells[0], ["rank", String(rank ?? "")], ...cells.slice(1)]));
  const columns = new Set(rows.flatMap((row) => [...row.keys()]));
  if (embryos.every(({ rank }) => !rank)) columns.delete("rank");
  if (lists.length < 2) columns.delete("model");
  if (embryos.every(({ n_planes }) => n_planes === 1)) columns.delete("n_planes");
  const lines = [[...columns], ...rows.map((row) => [...columns].map((name) => row.get(name) ?? ""))];
  const quote = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return `\ufeff${lines.map((cells) => `${cells.map(quote).join(",")}\r\n`).join("")}`;
}
