// Counts over the months.

import { h } from "../core/dom.js";
import { calendar, percent, plural, whole } from "../core/format.js";
import { figure, hover, plot } from "./plot.js";

const STUB = 0.1; // of the usual month's transactions
const MOST_MONTHS = 120; // a stray date of 1900 must not flatten the rest

/** Every month from `first` to `last`, such as "2025-12". */
export function monthsBetween(first, last) {
  const number = (month) => month.slice(0, 4) * 12 + (month.slice(5, 7) - 1);
  const start = Math.max(number(first), number(last) - MOST_MONTHS + 1);
  return Array.from(
    { length: number(last) - start + 1 },
    (_, at) => `${Math.floor((start + at) / 12)}-${String(((start + at) % 12) + 1).padStart(2, "0")}`,
  );
}

const DAY_MILLISECONDS = 86_400_000;
const NEARLY_WHOLE = 0.8; // a shop may be shut on a month's first or last days

/** The share of the days from the month `first` to the month `last` that lie within a dataset's dates. */
export function coverage({ first_date, last_date }, first, last = first) {
  const [start, end] = [Date.parse(first), Date.UTC(last.slice(0, 4), last.slice(5))];
  const [from, to] = [Date.parse(first_date), Date.parse(last_date) + DAY_MILLISECONDS];
  return (Math.min(to, end) - Math.max(from, start)) / (end - start);
}

export const isPartial = (...given) => coverage(...given) < NEARLY_WHOLE;

/** The API leaves out months with no transactions, which would hide a gap. */
function withGaps(counts) {
  const dated = new Map(counts.filter(({ month }) => month).map((each) => [each.month, each]));
  const known = [...dated.keys()];
  return monthsBetween(known[0], known.at(-1)).map(
    (month) => dated.get(month) ?? { month, count: 0, transaction_count: 0, support: 0 },
  );
}

export function transactionsByMonth(counts, context, note) {
  const { first_date, last_date } = context;
  const months = withGaps(counts);
  const partial = months.map(({ month }) => isPartial(context, month));
  const describe = (colours) => ({
    traces: [
      {
        type: "bar",
        x: months.map(({ month }) => calendar(month)),
        y: months.map(({ count }) => count),
        hovertext: months.map(({ month, count }) => hover(calendar(month), plural(count, "transaction"))),
        marker: { color: colours.cool, opacity: partial.map((is) => (is ? 0.4 : 1)) },
      },
    ],
    x: { type: "category", nticks: innerWidth < 600 ? 4 : 10, showgrid: false, tickangle: 0 },
    y: { title: "Transactions", tickformat: ",~r" },
    bargap: 0.15,
  });
  const title = "Transactions over time";
  const isCut = months[0].month !== counts[0].month;
  return figure(title, plot(title, describe), [
    `From ${calendar(first_date)} to ${calendar(last_date)}.`,
    partial.includes(true) && " A pale bar is only part of a month.",
    isCut && ` The last ${MOST_MONTHS} months are shown.`,
    note,
  ]);
}

/** A few hours of a first or last month would look like a slump, or like a peak that flattens the rest. */
function withoutStubs(months) {
  const sizes = months.map(({ transaction_count }) => transaction_count);
  const least = STUB * sizes.toSorted((a, b) => a - b)[sizes.length >> 1];
  return months.filter((_, at) => sizes[at] >= least || (at > 0 && at < months.length - 1));
}

/** An itemset's share of each month's transactions, small enough for a card. `counts` is a look-up's. */
export function course(counts) {
  if (!counts?.some(({ month }) => month)) return null;
  const months = withoutStubs(withGaps(counts));
  const peak = Math.max(...months.map(({ support }) => support));
  const bar = ({ month, count, transaction_count, support }) =>
    h(
      "span",
      { title: `${calendar(month)}: ${whole(count)} of ${plural(transaction_count, "transaction")}` },
      h("span", { style: { height: `${peak && (100 * support) / peak}%` } }),
    );
  return h(
    "figure.course",
    h(".months", { role: "img", "aria-label": "Its share of each month's transactions" }, months.map(bar)),
    h(
      "figcaption",
      h("span", calendar(months[0].month)),
      h("span", `Monthly share, up to ${percent(peak)}`),
      h("span", calendar(months.at(-1).month)),
    ),
  );
}
