// The verdicts of recounts, tests and comparisons. Each is { label, tone, meaning, filters }.

const recounted = (verdict, label, tone, meaning) => ({ label, tone, meaning, filters: { verdict } });

export const RECOUNT_VERDICTS = [
  recounted("holds", "Holds", "good", "clearly above chance, and no weaker"),
  recounted("weaker", "Weaker", "warn", "less far above chance than it was"),
  recounted("gone", "Gone", "bad", "at most a third as common as it was"),
  recounted("chance", "Chance", "plain", "no more than chance gives"),
  recounted("too_few", "Too few", "plain", "not enough cases to tell"),
];

const NOT_JUDGED = { label: "Not judged", tone: "plain" };
export const SIGNIFICANT = { label: "Significant", tone: "good", filters: { significant: true } };
const KNOWN = { label: "Known", tone: "info", filters: { known: true } };
export const PRODUCTIVE = {
  label: "Productive",
  tone: "good",
  filters: { significant: true, productive: true },
};
const REPEATS = {
  label: "Repeats its parts",
  tone: "info",
  filters: { significant: true, productive: false },
};

/** Those that rows like this one can have. A row has the first whose filters it passes. */
export function verdictsFor(row) {
  if ("verdict" in row) return RECOUNT_VERDICTS;
  if (!("significant" in row)) return [];
  const filters = { significant: false, ...("known" in row && { known: false }) };
  const beyondChance = "productive" in row ? [PRODUCTIVE, REPEATS] : [SIGNIFICANT]; // release 0.1.0 stored no such column
  return [
    ...("known" in row ? [KNOWN] : []),
    ...beyondChance,
    { label: "Could be chance", tone: "plain", filters },
  ];
}

export const verdictOf = (row) =>
  verdictsFor(row).find(({ filters }) =>
    Object.entries(filters).every(([name, value]) => row[name] === value),
  ) ?? NOT_JUDGED;
