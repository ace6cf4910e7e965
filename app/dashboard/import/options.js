// Every option of the reader, for when what it worked out is not what was meant.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { checkboxes, field, items, select, text } from "../widgets/fields.js";

const LAYOUTS = {
  baskets: "A line is a transaction",
  long: "A line is an item",
  one_hot: "A column is an item",
  table: "A table of attributes",
};
const DELIMITERS = { ",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space", "": "none" };
const YES_OR_NO = [
  ["true", "Yes"],
  ["false", "No"],
];
const NONE = ["", "None"];
const MOST_CHECKBOXES = 40; // past this, columns are typed

/** The options that decide what the columns are, and those that name columns or depend on them. */
export const SHAPING = ["file", "sheet", "delimiter", "skip_lines", "header"];
export const OF_COLUMNS = [
  ...["layout", "transaction_column", "item_column", "label_column", "quantity_column", "item_separator"],
  ...["column", "ignore_column", "where", "fill_down"],
  ...["customer_column", "date_column", "amount_column", "price_column", "segment_column", "category_column"],
];

const pairs = (values, name = String) => values.map((value) => [value, name(value)]);

/** Makers of fields that say, while an option is left to the reader, what it found. */
function fieldsFor(options, { columns, report }, onChange) {
  const { header, delimiter, sheet } = report?.file ?? {};
  const used = { ...report?.options, header, sheet, delimiter: DELIMITERS[delimiter] };
  const changed = (name) => () => onChange(name);
  function oneOf(name, label, choices) {
    const found =
      report &&
      options[name] == null &&
      (choices.find(([value]) => value === String(used[name]))?.[1] ?? (name.endsWith("_column") && "none"));
    return field(options, name, label, select([[null, found ? `Auto: ${found}` : "Auto"], ...choices]), {
      onChange: changed(name),
    });
  }
  const typed = (name, label, attributes) =>
    field(
      options,
      name,
      label,
      text({ placeholder: used[name] ? `Auto: ${used[name]}` : "Auto", ...attributes }),
      { onChange: changed(name) },
    );
  const typedList = (name, label, placeholder) =>
    field(options, name, label, items(null, placeholder), { onChange: changed(name), wide: true });
  /** Those found are ticked. An empty value says "none", where no value would mean "find them again". */
  function someColumns(name, label, takesNone, more = []) {
    const found = (used[name] ?? []).filter(Boolean);
    const names = [...new Set([...columns, ...found, ...more])];
    const list =
      names.length && names.length <= MOST_CHECKBOXES
        ? checkboxes(pairs(names))
        : items(null, "Type a column, then Enter");
    const control = ({ value = found, set, id }) =>
      list({
        id,
        value: value.filter(Boolean),
        set: (chosen) => set(chosen.length || !takesNone ? chosen : [""]),
      });
    return field(options, name, label, control, { onChange: changed(name), wide: true });
  }
  const oneColumn = (name, label) => oneOf(name, label, [NONE, ...pairs(columns)]);
  return { oneOf, oneColumn, typed, typedList, someColumns };
}

/** Who, when, where and how much. */
export function roleOptions(options, found, onChange) {
  const { oneColumn, someColumns } = fieldsFor(options, found, onChange);
  return h(
    ".fields",
    oneColumn("customer_column", "Customer"),
    oneColumn("date_column", "Date"),
    oneColumn("price_column", "Price of one"),
    oneColumn("amount_column", "Or the line's total"),
    someColumns("segment_column", "Segments, such as a store", true),
    someColumns("category_column", "Categories of items", true, options.category_column?.filter(Boolean)),
  );
}

export function readingOptions(options, found, datasets, onChange) {
  const { oneOf, oneColumn, typed, typedList, someColumns } = fieldsFor(options, found, onChange);
  const { columns } = found;
  const others = [[null, "No other dataset"], ...datasets.map(({ id, name }) => [id, name])];
  return h(
    ".fields",
    oneOf("layout", "Layout", Object.entries(LAYOUTS)),
    !options.append_to && field(options, "like", "Read it like", select(others), { onChange }),
    someColumns("transaction_column", "Columns that name a transaction", true),
    oneOf("item_column", "Item column", pairs(columns)),
    oneOf("label_column", "Column of names", pairs(columns)),
    oneColumn("quantity_column", "Quantity column"),
    typed("item_separator", "Between items in a cell"),
    someColumns("column", "Take items only from"),
    someColumns("ignore_column", "Take no items from"),
    typedList("missing", "Values that mean no item", "Type a value, then Enter"),
    oneOf("case", "Letter case", pairs(["merge", "keep"], words)),
    typed("bins", "Ranges for numbers", { type: "number", min: 2, max: 100 }),
    oneOf("header", "Header line", YES_OR_NO),
    typed("skip_lines", "Lines above the table", { type: "number", min: 0 }),
    oneOf("delimiter", "Delimiter", pairs(Object.values(DELIMITERS), words)),
    typed("encoding", "Encoding", { placeholder: "utf-8" }),
    oneOf("date_order", "Dates", pairs(["day_first", "month_first"], words)),
    oneOf("decimal", "Decimal mark", pairs(["point", "comma"], words)),
    oneOf("fill_down", "Fill blank ids from above", YES_OR_NO),
    typed("sheet", "Worksheet"),
    typed("file", "File in the archive"),
    typed("trim", "Trim from each label", { placeholder: "Nothing" }),
    typed("time_zone", "Time zone", { placeholder: "Such as Europe/Paris" }),
    options.item_table &&
      typed("item_table_encoding", "Encoding of the product list", { placeholder: "utf-8" }),
  );
}
