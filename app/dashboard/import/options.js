// Every option of the reader, for when what it worked out is not what was meant.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { checkboxes, field, items, select, text } from "../widgets/fields.js";

export const LAYOUTS = {
  baskets: "A line is a transaction",
  long: "A line is an item",
  one_hot: "A column is an item",
  table: "A table of attributes",
};

const MOST_CHECKBOXES = 40; // past this, columns are typed

export function readingOptions(options, { columns, report }, datasets, onChange) {
  const used = report?.options ?? {};
  const pairs = (values, name = String) => values.map((value) => [value, name(value)]);
  const oneOf = (name, label, choices) => {
    const found = !options[name] && choices.find(([value]) => value === String(used[name]))?.[1];
    return field(options, name, label, select([[null, found ? `Auto: ${found}` : "Auto"], ...choices]), {
      onChange,
    });
  };
  const typed = (name, label, attributes) =>
    field(options, name, label, text({ placeholder: used[name] ?? "Auto", ...attributes }), { onChange });
  const someColumns = (name, label) => {
    const control =
      columns.length && columns.length <= MOST_CHECKBOXES
        ? checkboxes(pairs(columns))
        : items(null, "Type a column, then Enter");
    return field(options, name, label, control, {
      onChange,
      wide: true,
      hint: !options[name] && used[name]?.length > 0 && `Auto: ${used[name].join(", ")}`,
    });
  };
  const yesOrNo = [
    ["true", "Yes"],
    ["false", "No"],
  ];
  return h(
    ".fields",
    oneOf("layout", "Layout", Object.entries(LAYOUTS)),
    field(
      options,
      "like",
      "Read it like",
      select([[null, "No other dataset"], ...datasets.map(({ id, name }) => [id, name])]),
      { onChange },
    ),
    someColumns("transaction_column", "Columns that name a transaction"),
    oneOf("item_column", "Item column", pairs(columns)),
    oneOf("label_column", "Column of names", pairs(columns)),
    oneOf("quantity_column", "Quantity column", [["", "None"], ...pairs(columns)]),
    typed("item_separator", "Between items in a cell"),
    someColumns("column", "Take items only from"),
    someColumns("ignore_column", "Take no items from"),
    field(options, "missing", "Values that mean no item", items(null, "Type a value, then Enter"), {
      onChange,
      wide: true,
    }),
    oneOf("case", "Letter case", pairs(["merge", "keep"], words)),
    typed("bins", "Ranges for numbers", { type: "number", min: 2, max: 100 }),
    oneOf("header", "Header line", yesOrNo),
    typed("skip_lines", "Lines above the table", { type: "number", min: 0 }),
    oneOf("delimiter", "Delimiter", pairs(["comma", "semicolon", "tab", "pipe", "space", "none"], words)),
    typed("encoding", "Encoding", { placeholder: "utf-8" }),
    oneOf("date_order", "Dates", pairs(["day_first", "month_first"], words)),
    oneOf("decimal", "Decimal mark", pairs(["point", "comma"], words)),
    oneOf("fill_down", "Fill blank ids from above", yesOrNo),
    typed("sheet", "Worksheet"),
  );
}
