// A result in a few figures.

import { brief, duration, plural, roundPercent, whole } from "../core/format.js";
import { chips, figures } from "../widgets/layout.js";
import { notice } from "../widgets/states.js";

const STOPS = {
  max_patterns: "stopped at the most allowed",
  no_improvement: "stopped when no more helped",
  time_limit: "stopped at the time limit",
  count_limit: "stopped where counts grew too large",
  finished: "scanned to the end",
};

const threshold = ({ min_count, transaction_count }) =>
  min_count != null && [
    "Minimum count",
    whole(min_count),
    `${roundPercent(min_count / transaction_count)} of ${plural(transaction_count, "transaction")}`,
  ];

function againstChance({ observed, expected, p_value_more, p_value_fewer }) {
  const [side, p] = observed >= expected ? ["more", p_value_more] : ["fewer", p_value_fewer];
  return ["Itemsets by chance", whole(expected), `the data has ${side} (p = ${brief(p)})`];
}

const FIGURES = {
  rules: (summary) => [["Rules", whole(summary.result_count)], threshold(summary)],
  significance: (summary) => [
    [
      "Significant",
      whole(summary.significant_count),
      `of ${whole(summary.result_count)} tested, at alpha ${summary.alpha}`,
    ],
    summary.pattern_count && againstChance(summary.pattern_count),
    ["Samples", whole(summary.samples), `${summary.null_model} model, seed ${summary.seed}`],
  ],
  summarize: ({ result_count, stopped_because, bits_before, bits_after }) => [
    ["Itemsets", whole(result_count), STOPS[stopped_because]],
    ["Bits before", whole(bits_before), "with single items only"],
    [
      "Bits after",
      whole(bits_after),
      bits_before > 0 && `${roundPercent(bits_after / bits_before)} of before`,
    ],
  ],
  recount: ({ verdict_counts: counts }) => [
    ["Hold", whole(counts.holds), "lift is clear of 1, and no weaker"],
    ["Weaker", whole(counts.weaker), "lift is clearly nearer 1 than it was"],
    ["Too few", whole(counts.too_few), "not enough cases to tell"],
  ],
  threshold_scan: (summary) => [
    ["Thresholds", whole(summary.result_count), STOPS[summary.stopped_because]],
    threshold(summary),
  ],
};
const itemsetFigures = (summary) => [["Itemsets", whole(summary.result_count)], threshold(summary)];

export function summaryOf({ kind, summary, started_at, finished_at }) {
  const seconds = (new Date(finished_at) - new Date(started_at)) / 1000;
  const { unmatched_items, unmatched_item_count, unmatched_row_count, unmatched_count } = summary;
  return [
    figures([...(FIGURES[kind] ?? itemsetFigures)(summary), ["Time", duration(seconds)]]),
    unmatched_item_count > 0 &&
      notice(
        "info",
        `This dataset lacks ${plural(unmatched_item_count, "item")}, found in ${plural(unmatched_row_count, "row")}: `,
        chips(unmatched_items, 6),
      ),
    unmatched_count > 0 &&
      notice(
        "info",
        `Not tested, since this dataset lacks one of their items: ${plural(unmatched_count, "itemset")}.`,
      ),
    summary.group_limit_reached &&
      notice("info", "Some itemsets were passed over, since they overlapped too many of those chosen."),
  ];
}
