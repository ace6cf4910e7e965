// A result in a few figures.

import { h } from "../core/dom.js";
import { brief, duration, exactPercent, plural, roundPercent, whole } from "../core/format.js";
import { sidesOf } from "../core/jobs.js";
import { chips, figures } from "../widgets/layout.js";
import { notice } from "../widgets/states.js";
import { RECOUNT_VERDICTS } from "./verdicts.js";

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
  return [
    "Itemsets by chance",
    whole(expected),
    `the data has ${whole(observed)}${p == null ? "" : `, which is ${side} (p = ${brief(p)})`}`,
  ];
}

const isUnjudged = ({ verdict_counts, result_count }) =>
  verdict_counts && result_count > 0 && !Object.values(verdict_counts).some(Boolean);

function sharing(summary) {
  const shared = summary.shared_transaction_count;
  if (isUnjudged(summary))
    return notice(
      "warn",
      h("strong", "No verdicts. "),
      shared > 0
        ? "These patterns were found in the very same transactions, so they are bound to look good. Recount them on another period, segment or dataset."
        : "A dataset behind these patterns has been deleted, so it is not known whether they were found in these same transactions.",
    );
  return (
    shared > 0 &&
    notice("info", `Left out, since the patterns were found in them: ${plural(shared, "transaction")}.`)
  );
}

const tested = (summary) => [
  ["Productive", whole(summary.productive_count), "significant, and every item adds something"],
  [
    "Significant",
    whole(summary.significant_count),
    `of ${whole(summary.result_count)} tested, at a risk of ${exactPercent(summary.alpha)}`,
  ],
];

const FIGURES = {
  bundles: (summary) => [
    ["Bundles", whole(summary.result_count), `of ${plural(summary.candidate_count, "set")} looked at`],
    ["Transactions", whole(summary.transaction_count)],
  ],
  contrast(summary) {
    const [group, other] = sidesOf(summary);
    return [
      ...tested(summary),
      ["Transactions in the group", whole(summary.transaction_count), group],
      ["On the other side", whole(summary.other_transaction_count), other],
    ];
  },
  rules: (summary) => [["Rules", whole(summary.result_count)], threshold(summary)],
  significance: (summary) => [
    ...tested(summary),
    summary.pattern_count && againstChance(summary.pattern_count),
    ["Samples", whole(summary.samples), `seed ${summary.seed}`],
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
  recount: (summary) =>
    isUnjudged(summary)
      ? [
          ["Rows", whole(summary.result_count)],
          ["Transactions", whole(summary.transaction_count)],
        ]
      : RECOUNT_VERDICTS.filter(({ filters }) => filters.verdict in summary.verdict_counts).map(
          ({ label, meaning, filters }) => [label, whole(summary.verdict_counts[filters.verdict]), meaning],
        ),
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
    summary.held_fixed && h("p.muted", h("strong", "Held fixed. "), summary.held_fixed),
    sharing(summary),
    unmatched_item_count > 0 &&
      notice(
        "info",
        `These transactions lack ${plural(unmatched_item_count, "item")}, found in ${plural(unmatched_row_count, "row")}: `,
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
