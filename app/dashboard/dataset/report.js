// What reading a file found: for a preview and for a dataset alike.

import { h } from "../core/dom.js";
import { brief, plural, whole, words } from "../core/format.js";
import { labelOf } from "../core/labels.js";
import { card, chips, figures, fold, table } from "../widgets/layout.js";

export const datasetFigures = ({ transaction_count, item_count, report }) =>
  figures([
    [
      "Transactions",
      whole(transaction_count),
      report.lengths.empty > 0 && `${whole(report.lengths.empty)} of them empty`,
    ],
    report.context.customer_count != null && ["Customers", whole(report.context.customer_count)],
    ["Distinct items", whole(item_count)],
    ["Mean length", brief(report.lengths.mean), "items in a transaction"],
    ["Lines kept", whole(report.lines.kept), `of ${whole(report.lines.read)}`],
  ]);

function reason({ outcome, reason: why, count, examples }) {
  const columns = [
    { label: "Line", cell: ({ line }) => whole(line) },
    { label: "Example", cell: ({ text }) => text },
  ];
  return fold(`${words(outcome)}, ${plural(count, "line")}: ${why}`, false, table(columns, examples));
}

const CODED_OPTIONS = ["layout", "date_order"];
const optionInWords = ([name, value]) => [
  labelOf(name),
  CODED_OPTIONS.includes(name) ? words(value) : ({ true: "Yes", false: "No" }[value] ?? value),
];

const isSet = ([, value]) => value != null && value.length !== 0;
const pairs = (entries) =>
  figures(
    entries.map(([name, value]) => [name, [value].flat().join(", ")]),
    "dl.facts",
  );

export function reportOf(report) {
  const { lines, reasons, notes, merged_labels, merged_label_count, bin_edges, options } = report;
  const sentences = [
    lines.kept === lines.read && `All ${plural(lines.read, "line")} were kept.`,
    report.repeated_items > lines.repeats && // those have a section of their own
      `${plural(report.repeated_items, "mention")} repeated an item within its transaction, which counts once.`,
    report.missing_values && `${plural(report.missing_values, "cell")} held a value that means no item.`,
    report.appended &&
      `The last file added ${plural(report.appended.added, "transaction")}. Already there: ${whole(report.appended.repeated)} whole, and ${whole(report.appended.continued)} in part.`,
    ...notes,
  ];
  const edges = Object.entries(bin_edges).filter(isSet);
  return card(
    "Reading report",
    sentences.filter(Boolean).map((sentence) => h("p", sentence)),
    h(
      "",
      reasons.map(reason),
      merged_label_count > 0 &&
        fold(
          `${plural(merged_label_count, "label")} with several spellings`,
          false,
          merged_labels.map(({ spellings }) => chips(spellings)),
        ),
      edges.length > 0 && fold("Where numbers were cut", false, pairs(edges)),
      fold(
        "Options used",
        false,
        pairs(
          Object.entries(options)
            .filter(isSet)
            .filter(([name, value]) => name !== "item_table" && String(value))
            .map(optionInWords),
        ),
      ),
    ),
  );
}
