// The `where` option, as a column, a comparison and a value.

import { h } from "../core/dom.js";
import { field, select, several, text } from "../widgets/fields.js";

const COMPARISONS = [
  ["=", "is"],
  ["!=", "is not"],
  [">=", "≥"],
  [">", ">"],
  ["<=", "≤"],
  ["<", "<"],
];

const condition =
  ({ columns, rows }) =>
  ({ value = "", set, id }) => {
    const [, column = columns[0], comparison = "=", wanted] = value.match(/^(.*?)([!<>]=|[<>=])(.*)$/s) ?? [];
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
    // Enter shows the effect of a condition; it must not create the dataset.
    function onkeydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      input.dispatchEvent(new Event("change"));
    }
    const input = part("wanted", text({ "aria-label": "Value", placeholder: example(), onkeydown }));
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
      part("comparison", select(COMPARISONS, { "aria-label": "Comparison" })),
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
