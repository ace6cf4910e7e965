// The `where` option, as a column, a comparison and a value.

import { COMPARISONS, splitCondition } from "../core/conditions.js";
import { h } from "../core/dom.js";
import { field, select, several, text } from "../widgets/fields.js";

const condition =
  ({ columns, rows }) =>
  ({ value = "", set, id }) => {
    const { column = columns[0], comparison = "=", value: wanted } = splitCondition(value);
    const parts = { column, comparison, wanted };
    const example = () => rows[0]?.[columns.indexOf(parts.column)] ?? "Value";
    const part = (name, control, controlId) =>
      control({
        id: controlId,
        value: parts[name],
        set(changed) {
          parts[name] = changed;
          input.placeholder = example();
          if (parts.wanted || name === "wanted")
            set(parts.wanted && parts.column + parts.comparison + parts.wanted);
        },
      });
    const input = part("wanted", text({ "aria-label": "Value", placeholder: example() }));
    return h(
      ".condition",
      part(
        "column",
        select(
          columns.map((name) => [name, name]),
          { "aria-label": "Column" },
        ),
        id,
      ),
      part("comparison", select(Object.entries(COMPARISONS), { "aria-label": "Comparison" })),
      input,
    );
  };

export const conditions = (options, preview, onChange) =>
  preview.columns.length
    ? field(options, "where", "Lines where", several(condition(preview), "condition"), {
        onChange,
        hint: "Write a date as 2025-07-01. One file can give several datasets: a period, a store, a country.",
      })
    : h("p.muted", "This file has no columns to choose lines by.");
