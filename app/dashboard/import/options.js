// Every option of the reader, for when what it worked out is not what was meant.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { labelOf } from "../core/labels.js";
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
  function oneOf(name, choices) {
    const found =
      report &&
      options[name] == null &&
      (choices.find(([value]) => value === String(used[name]))?.[1] ?? (name.endsWith("_column") && "none"));
    return field(
      options,
      name,
      labelOf(name),
      select([[null, found ? `Auto: ${found}` : "Auto"], ...choices]),
      {
        onChange: changed(name),
      },
    );
  }
  const typed = (name, attributes) =>
    field(
      options,
      name,
      labelOf(name),
      text({ placeholder: used[name] ? `Auto: ${used[name]}` : "Auto", ...attributes }),
      { onChange: changed(name) },
    );
  const typedList = (name, placeholder) =>
    field(options, name, labelOf(name), items(null, placeholder), { onChange: changed(name), wide: true });
  /** Those found are ticked. An empty value says "none", where no value would mean "find them again". */
  function someColumns(name, takesNone, more = []) {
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
    return field(options, name, labelOf(name), control, { onChange: changed(name), wide: true });
  }
  const oneColumn = (name) => oneOf(name, [NONE, ...pairs(columns)]);
  return { oneOf, oneColumn, typed, typedList, someColumns };
}

/** Who, when, where and how much. */
export function roleOptions(options, found, onChange) {
  const { oneColumn, someColumns } = fieldsFor(options, found, onChange);
  return h(
    ".fields",
    oneColumn("customer_column"),
    oneColumn("date_column"),
    oneColumn("price_column"),
    oneColumn("amount_column"),
    someColumns("segment_column", true),
    someColumns("category_column", true, options.category_column?.filter(Boolean)),
  );
}

export function readingOptions(options, found, datasets, onChange) {
  const { oneOf, oneColumn, typed, typedList, someColumns } = fieldsFor(options, found, onChange);
  const { columns } = found;
  const others = [[null, "No other dataset"], ...datasets.map(({ id, name }) => [id, name])];
  return h(
    ".fields",
    oneOf("layout", Object.entries(LAYOUTS)),
    !options.append_to && field(options, "like", labelOf("like"), select(others), { onChange }),
    someColumns("transaction_column", true),
    oneOf("item_column", pairs(columns)),
    oneOf("label_column", pairs(columns)),
    oneColumn("quantity_column"),
    typed("item_separator"),
    someColumns("column"),
    someColumns("ignore_column"),
    typedList("missing", "Type a value, then Enter"),
    oneOf("case", pairs(["merge", "keep"], words)),
    typed("bins", { type: "number", min: 2, max: 100 }),
    oneOf("header", YES_OR_NO),
    typed("skip_lines", { type: "number", min: 0 }),
    oneOf("delimiter", pairs(Object.values(DELIMITERS), words)),
    typed("encoding", { placeholder: "utf-8" }),
    oneOf("date_order", pairs(["day_first", "month_first"], words)),
    oneOf("decimal", pairs(["point", "comma"], words)),
    oneOf("fill_down", YES_OR_NO),
    typed("sheet"),
    typed("file"),
    typed("trim", { placeholder: "Nothing" }),
    typed("time_zone", { placeholder: "Such as Europe/Paris" }),
    options.item_table && typed("item_table_encoding", { placeholder: "utf-8" }),
  );
}
