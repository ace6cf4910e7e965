// The file's first lines, and the transactions that they become.

import { h } from "../core/dom.js";
import { calendar, plural } from "../core/format.js";
import { datasetFigures, reportOf } from "../dataset/report.js";
import { card, chips, figures, table } from "../widgets/layout.js";
import { empty } from "../widgets/states.js";

const [LINES, COLUMNS, ITEMS] = [5, 30, 8];

function firstLines({ columns, rows }) {
  const width = Math.min(Math.max(columns.length, ...rows.map((row) => row.length)), COLUMNS);
  const shown = Array.from({ length: width }, (_, at) => ({
    label: columns[at] ?? String(at + 1),
    cell: (row) => row[at],
  }));
  return h(".raw", table(shown, rows.slice(0, LINES)));
}

function firstTransactions({ transactions }) {
  const columns = [
    { label: "Transaction", cell: ({ id }) => id },
    { label: "Items", cell: ({ items }) => chips(items, ITEMS) },
  ];
  return table(columns, transactions.slice(0, LINES));
}

/** The reading in a line, for where the preview is out of sight. */
export const gistOf = ({ report, transaction_count, item_count }) =>
  report ? `${plural(transaction_count, "transaction")}, ${plural(item_count, "item")}` : "No reading yet";

export function rolesOf({ context }) {
  const { customer, date, amount, segments, categories, first_date, last_date } = context;
  const role = (label, ...columns) => [label, columns[0] ? chips(columns) : h("span.muted", "None")];
  const dates = first_date && [
    "Dates",
    [chips([date]), h("small", ` ${calendar(first_date)} to ${calendar(last_date)}`)],
  ];
  return figures(
    [
      role("Customer", customer),
      dates || role("Dates"),
      role("Money", amount),
      role("Segments", ...segments),
      role("Categories", ...categories),
    ],
    "dl.facts.roles",
  );
}

export const previewOf = (preview) => [
  preview.report && datasetFigures(preview),
  card("In the file", firstLines(preview)),
  card(
    preview.questions.length ? "The likeliest reading so far" : "As transactions",
    preview.report
      ? firstTransactions(preview)
      : empty("No reading yet", "Answer the questions to see the transactions."),
  ),
  preview.report && reportOf(preview.report),
];
