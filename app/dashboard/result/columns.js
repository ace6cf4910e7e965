// The columns of results: their names, meanings and formats. One that is not listed here still shows.

import { h } from "../core/dom.js";
import { brief, measure, money, percent, whole, words } from "../core/format.js";
import { badge, chips, pattern } from "../widgets/layout.js";
import { verdictOf } from "./verdicts.js";

const yesOrNo = (is) => (is ? "Yes" : "No");

function verdictBadge(row) {
  const { label, tone } = verdictOf(row);
  return badge(label, tone);
}

// Each is [format, meaning, label].
const COLUMNS = {
  count: [whole, "Transactions that hold all the items"],
  support: [percent, "Share of transactions that hold all the items"],
  customer_count: [whole, "Different customers who hold all the items", "Customers"],
  top_customer_share: [percent, "The largest share of the count that is one customer's", "Top customer"],
  amount: [money, "Spent on these items, in the transactions that hold them all", "Money"],
  excess_amount: [money, "The part of that money which chance does not explain", "Money above chance"],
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
  ratio_lower: [measure, "Lower end of the ratio's 95% interval", "Ratio from"],
  ratio_upper: [measure, "Upper end of the ratio's 95% interval", "Ratio to"],
  least_ratio: [measure, "Observed over the most that chance or its own parts explain"],
  least_ratio_lower: [measure, "Lower end of its 95% interval", "Least ratio from"],
  recent_ratio: [measure, "The ratio in the latest quarter of the transactions", "Ratio lately"],
  other_count: [whole, "Transactions on the other side that hold all the items", "Other side's count"],
  other_support: [percent, "Their share of the other side", "Other side's support"],
  share: [percent, "Of the transactions that hold it, the share that is in the group", "Share in the group"],
  z_score: [measure, "Standard deviations above the samples' mean", "z-score"],
  score: [measure, "How surprising it is; it ranks the rows"],
  p_value: [brief, "Not corrected for the search, so too optimistic", "Raw p"],
  adjusted_p_value: [brief, "Corrected for all the itemsets that were searched", "Adjusted p"],
  q_value: [brief, "Estimated share of false discoveries down to this row", "q-value"],
  significant: [null, "Productive: beyond chance, and every item adds something", "Verdict"],
  productive: [yesOrNo, "Whether every item adds something"],
  known: [yesOrNo, "Whether you named it as known"],
  verdict: [null, "From a 95% interval"],
  lift_lower: [measure, "Lower end of the 95% interval", "Lift from"],
  lift_upper: [measure, "Upper end of the 95% interval", "Lift to"],
  source_count: [whole, "Where it was found", "Count before"],
  source_support: [percent, "Where it was found", "Support before"],
  source_confidence: [percent, "Where it was found", "Confidence before"],
  source_lift: [measure, "Where it was found", "Lift before"],
  source_ratio: [measure, "Where it was found", "Ratio before"],
  gain_bits: [whole, "How much shorter it makes the description of the data", "Gain, bits"],
  usage: [whole, "Transactions whose encoding uses it"],
  transaction: [String, "Its id in the file, or else its number"],
  rank: [whole, "Its place on the transaction's list"],
  item: [(item) => chips([item]), null, "Recommended"],
  popular: [yesOrNo, "Whether it only fills a short list", "Best seller"],
  threshold_count: [whole, null, "Minimum count"],
  threshold_support: [percent, null, "Minimum support"],
  result_count: [whole, null, "Itemsets"],
};

const FIGURES = ["customer_count", "amount"];
const FIRST_SHOWN = {
  bundles: ["count", ...FIGURES, "expected_count", "ratio", "recent_ratio", "excess_amount"],
  contrast: ["count", ...FIGURES, "support", "other_support", "ratio", "significant"],
  rules: ["count", ...FIGURES, "support", "confidence", "lift"],
  significance: [
    "count",
    ...FIGURES,
    "confidence",
    "expected_count",
    "ratio",
    "adjusted_p_value",
    "significant",
  ],
  recommend: ["transaction", "rank", "item", "confidence", "lift"],
  summarize: ["count", "support", "expected_count", "usage", "gain_bits"],
  recount: ["count", ...FIGURES, "confidence", "source_ratio", "ratio", "verdict"],
  recount_by_lift: ["count", "source_confidence", "confidence", "source_lift", "lift", "verdict"], // of release 0.1.0
};

// The API gives null for both an infinite and an undefined measure.
const IS_INFINITE = {
  conviction: (row) => row.confidence === 1 && row.consequent_support < 1,
  ratio: (row) => row.count > 0,
  ratio_upper: (row) => row.count > 0,
};

export function columnNamed(name) {
  const [format = measure, meaning, label = words(name)] = COLUMNS[name] ?? [];
  const cell = (row) => (row[name] == null ? (IS_INFINITE[name]?.(row) ? "∞" : "–") : format(row[name]));
  return {
    name,
    label,
    meaning,
    cell: format ? cell : verdictBadge,
    numeric: ![null, yesOrNo, String].includes(format) && name !== "item",
    isShare: format === percent,
  };
}

export const itemsOf = (row) => row.items ?? (row.consequent && [...row.antecedent, ...row.consequent]);

/** All but the lists of items, and the figures that the dataset has no column for. */
export const measuresOf = (row) =>
  Object.keys(row).filter(
    (name) => !Array.isArray(row[name]) && !(FIGURES.includes(name) && row[name] === null),
  );

export function firstShown(kind, row) {
  const measures = measuresOf(row);
  if (kind === "recount" && !("ratio" in row)) kind = "recount_by_lift";
  return (
    FIRST_SHOWN[kind]?.filter((name) => measures.includes(name)) ??
    measures.filter((name) => name !== "top_customer_share")
  );
}

export const reasonColumn = (row) =>
  "rank" in row && {
    label: "Because of",
    cell: ({ popular, antecedent }) => (popular ? h("span.muted", "A best seller") : chips(antecedent)),
  };

export const patternColumn = (row) =>
  itemsOf(row) && {
    name: "length",
    label: row.items ? "Itemset" : "Rule",
    meaning: "Sorts by the number of items",
    cell: pattern,
  };
