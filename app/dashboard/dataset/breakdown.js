// The dataset page's pictures of when, where and what.

import { h } from "../core/dom.js";
import { plural, whole } from "../core/format.js";
import { transactionLengths } from "../plots/histograms.js";
import { transactionsByMonth } from "../plots/months.js";
import { bars, card } from "../widgets/layout.js";
import { overviewOf } from "./overview.js";

const MOST_BARS = 8;

export async function breakdownOf({ id, context, report, transaction_count }) {
  const hasContext = context.date || context.segments.length || context.categories.length;
  const { by_month, by_segment = {}, by_category = {} } = hasContext ? await overviewOf(id) : {};
  const ranking = (title, rows, total, note) =>
    card(
      title,
      bars(
        rows.slice(0, MOST_BARS).map(({ item, value = item, count }) => ({
          label: value ?? "Blank",
          count,
          share: count / transaction_count,
        })),
      ),
      h("small.last", note, total > MOST_BARS && ` The first ${MOST_BARS} of ${whole(total)}.`),
    );
  const rankings = (columns, note) =>
    Object.entries(columns).map(([name, { data, total }]) => ranking(`By ${name}`, data, total, note));
  const undated = by_month?.find(({ month }) => month === null)?.count;
  return [
    by_month?.some(({ month }) => month) &&
      transactionsByMonth(
        by_month,
        context,
        undated > 0 && ` ${plural(undated, "transaction")} with no date are not shown.`,
      ),
    h(
      ".columns",
      rankings(by_segment, "Transactions with each value."),
      rankings(by_category, "Transactions with any item of each."),
      ranking("Top items", report.top_items, 0, "Transactions with each of the commonest items."),
      transactionLengths(report.lengths),
    ),
  ];
}
