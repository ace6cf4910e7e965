// The columns of results: their names, meanings and formats. One that is not listed here still shows.

import { brief, measure, percent, whole, words } from "../core/format.js";
import { badge, pattern } from "../widgets/layout.js";

const VERDICT_TONES = { holds: "good", weaker: "warn", too_few: "plain" };

// Each is [format, meaning, label].
const COLUMNS = {
  count: [whole, "Transactions that hold all the items"],
  support: [percent, "Share of transactions that hold all the items"],
  lower_bound: [whole, "The least count that its subsets allow"],
  upper_bound: [whole, "The greatest count that its subsets allow"],
  confidence: [percent, "Of the transactions with the “if” side, the share with the “then” side"],
  lift: [measure, "How many times more common than if its parts were independent"],
  antecedent_count: [whole, "Transactions with the “if” side"],
  consequent_count: [whole, "Transactions with the “then” side"],
  antecedent_support: [percent, "Share of transactions with the “if” side"],
  consequent_support: [percent, "Share of transactions with the “then” side"],
  leverage: [measure, "Support beyond what independent sides would give"],
  conviction: [measure, "How many times more often the rule would fail if its sides were independent"],
  zhangs_metric: [measure, "From -1 (the sides avoid each other) to 1 (they attract)", "Zhang's metric"],
  expected_count: [measure, "The count that chance would give, with what is known", "Expected"],
  ratio: [measure, "Observed over expected"],
  z_score: [measure, "Standard deviations above the samples' mean", "z-score"],
  score: [measure, "How surprising it is; it ranks the rows"],
  p_value: [brief, "Not corrected for the search, so too optimistic", "Raw p"],
  adjusted_p_value: [brief, "Corrected for all the itemsets that were searched", "Adjusted p"],
  q_value: [brief, "Estimated share of false discoveries down to this row", "q-value"],
  significant: [
    (is) => (is ? badge("Significant", "good") : badge("Could be chance", "plain")),
    "Whether the adjusted p is within alpha",
    "Verdict",
  ],
  verdict: [(verdict) => badge(words(verdict), VERDICT_TONES[verdict]), "From a 95% interval on lift"],
  lift_lower: [measure, "Lower end of the 95% interval", "Lift from"],
  lift_upper: [measure, "Upper end of the 95% interval", "Lift to"],
  source_count: [whole, "Where it was found", "Count before"],
  source_support: [percent, "Where it was found", "Support before"],
  source_confidence: [percent, "Where it was found", "Confidence before"],
  source_lift: [measure, "Where it was found", "Lift before"],
  gain_bits: [whole, "How much shorter it makes the description of the data", "Gain, bits"],
  usage: [whole, "Transactions whose encoding uses it"],
  threshold_count: [whole, null, "Minimum count"],
  threshold_support: [percent, null, "Minimum support"],
  result_count: [whole, null, "Itemsets"],
};

const FIRST_SHOWN = {
  rules: ["count", "support", "confidence", "lift"],
  significance: ["count", "expected_count", "ratio", "adjusted_p_value", "significant"],
  summarize: ["count", "support", "expected_count", "usage", "gain_bits"],
  recount: ["count", "source_confidence", "confidence", "source_lift", "lift", "verdict"],
};

// The API gives null for both an infinite and an undefined measure.
const IS_INFINITE = {
  conviction: (row) => row.confidence === 1 && row.consequent_support < 1,
  ratio: (row) => row.count > 0,
};

export function columnNamed(name) {
  const [
    format = (value) => (typeof value === "number" ? measure(value) : String(value)),
    meaning,
    label = words(name),
  ] = COLUMNS[name] ?? [];
  const cell = (row) => (row[name] == null ? (IS_INFINITE[name]?.(row) ? "∞" : "–") : format(row[name]));
  return {
    name,
    label,
    meaning,
    cell,
    numeric: !["significant", "verdict"].includes(name),
    isShare: format === percent,
  };
}

export const itemsOf = (row) => row.items ?? (row.antecedent && [...row.antecedent, ...row.consequent]);

/** All but the lists of items. */
export const measuresOf = (row) => Object.keys(row).filter((name) => !Array.isArray(row[name]));

export const firstShown = (kind, row) => FIRST_SHOWN[kind]?.filter((name) => name in row) ?? measuresOf(row);

export const patternColumn = (row) =>
  itemsOf(row) && {
    name: "length",
    label: row.items ? "Itemset" : "Rule",
    meaning: "Sorts by the number of items",
    cell: pattern,
  };
