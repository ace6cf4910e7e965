// A result in a few figures.

import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import {
  brief,
  duration,
  exactPercent,
  listed,
  percent,
  plural,
  roundPercent,
  whole,
} from "../core/format.js";
import { sidesOf } from "../core/job-names.js";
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

function againstChance({ observed, expected, p_value_more, p_value_fewer }, alpha) {
  const [side, p] = observed >= expected ? ["more", p_value_more] : ["fewer", p_value_fewer];
  return [
    "Itemsets by chance",
    whole(expected),
    `the data has ${whole(observed)}${p == null ? "" : `, which ${p > alpha ? "could be chance" : `is ${side}`} (p = ${brief(p)})`}`,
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

export const strataOf = ({ within = [] }) =>
  within.map((name) => (name === "has_customer" ? "whether the customer is known" : name));

function heldFixed({ summary, spec, dataset }) {
  const kept = [
    summary.null_model === "swap"
      ? "each item's count and each transaction's length"
      : "the values of each column",
    summary.within?.length > 0 && `separately by ${listed(strataOf(summary))}`,
    (spec.known_itemsets || spec.known_tiles) && "and what you named as known",
  ];
  return h(
    "p.muted",
    h("strong", "Held fixed in the randomized copies: "),
    kept.filter(Boolean).join(", "),
    ".",
    summary.held_fixed && dataset.context.customer && " A customer's repeats count for less.",
  );
}

/** Items are matched by what the item column holds, so codes never match names. */
function unlikeReading({ dataset, source }) {
  const [here, there] = [dataset, source?.dataset].map((each) => each?.report.options.item_column);
  if (!here || !there || here.toLowerCase() === there.toLowerCase()) return null;
  const href = link("import", { like: source.dataset_id, recount: source.id });
  return h(
    "p",
    `Items are matched by the column that they were read from: “${there}” there, and “${here}” here. If one has codes and the other names, `,
    h("a", { href }, "read this file like the other"),
    ".",
  );
}

function fairness({ left_out_count, evaluated_count, hit_rate, popular_hit_rate }) {
  if (evaluated_count === 0 && left_out_count === 0)
    return notice("info", "No transaction has two items, so none could be hidden for a hit rate.");
  if (evaluated_count === 0)
    return notice(
      "warn",
      h("strong", "There is no hit rate. "),
      "The rules were found in the same transactions, which would flatter them. To get one, evaluate them on later orders, under “Recommend for all” on the rules.",
    );
  return (
    hit_rate != null &&
    notice(
      hit_rate > popular_hit_rate ? "good" : "warn",
      `On transactions that they had not seen, the rules scored ${hit_rate > popular_hit_rate ? "higher" : "no higher"} than a list of best sellers.`,
      left_out_count > 0 &&
        ` Left out of the rate, since the rules were found in them: ${plural(left_out_count, "transaction")}.`,
    )
  );
}

const tested = (summary) => [
  summary.productive_count != null && [
    "Productive",
    whole(summary.productive_count),
    "significant, and every item adds something",
  ],
  [
    "Significant",
    whole(summary.significant_count),
    `of ${whole(summary.result_count)} tested, at a risk of ${exactPercent(summary.alpha)}`,
  ],
];

const FIGURES = {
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
    summary.pattern_count && againstChance(summary.pattern_count, summary.alpha),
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
  recommend: (summary) => [
    ["Recommendations", whole(summary.result_count), `for ${plural(summary.scored_count, "transaction")}`],
    ["From rules", whole(summary.result_count - summary.popular_count), "the rest are best sellers"],
    summary.hit_rate != null && [
      "Hit rate",
      percent(summary.hit_rate),
      `of ${plural(summary.evaluated_count, "hidden item")} were on the list`,
    ],
    summary.hit_rate != null && ["Best sellers alone", percent(summary.popular_hit_rate), "the rate to beat"],
  ],
  threshold_scan: (summary) => [
    ["Thresholds", whole(summary.result_count), STOPS[summary.stopped_because]],
    threshold(summary),
  ],
};
const itemsetFigures = (summary) => [["Itemsets", whole(summary.result_count)], threshold(summary)];

export function summaryOf(job) {
  const { kind, summary, started_at, finished_at } = job;
  const seconds = (new Date(finished_at) - new Date(started_at)) / 1000;
  const { unmatched_items, unmatched_item_count, unmatched_row_count, unmatched_count } = summary;
  return [
    figures([...(FIGURES[kind] ?? itemsetFigures)(summary), ["Time", duration(seconds)]]),
    kind === "significance" && heldFixed(job),
    kind === "recommend" && fairness(summary),
    kind === "contrast" &&
      summary.result_count > 0 &&
      !summary.significant_count &&
      notice(
        "info",
        h("strong", "No difference is beyond chance. "),
        "The rows below are the nearest to it.",
        job.dataset.context.customer && " Many orders from a few customers count for little.",
      ),
    summary.unknown_item_count > 0 &&
      notice(
        "info",
        `The rules' dataset lacks ${whole(summary.unknown_item_count)} of the items here.`,
        unlikeReading(job),
      ),
    sharing(summary),
    unmatched_item_count > 0 &&
      notice(
        "info",
        `No match here for ${plural(unmatched_item_count, "item")}, found in ${plural(unmatched_row_count, "row")}: `,
        chips(unmatched_items, 6),
        unlikeReading(job),
      ),
    unmatched_count > 0 &&
      notice(
        "info",
        `Not tested, since this dataset lacks one of their items: ${plural(unmatched_count, "itemset")}.`,
        unlikeReading(job),
      ),
    summary.group_limit_reached &&
      notice("info", "Some itemsets were passed over, since they overlapped too many of those chosen."),
  ];
}
