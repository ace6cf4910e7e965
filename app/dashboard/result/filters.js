// The controls above a result's table. Each edits the query that goes to the API.

import { fill, h } from "../core/dom.js";
import { exactPercent, words } from "../core/format.js";
import { field, items, number, percentage, select } from "../widgets/fields.js";
import { itemPicker } from "../widgets/item-picker.js";
import { dialog } from "../widgets/overlays.js";
import { form } from "../widgets/states.js";
import { columnNamed, itemsOf, measuresOf } from "./columns.js";

const LENGTHS = [[null, "Any length"], ...[2, 3, 4, 5].map((length) => [length, `${length} or more items`])];
const OVERLAPS = [
  [null, "Allow near-copies"],
  [0, "No item shared"],
  [1, "At most 1 shared"],
  [2, "At most 2 shared"],
  [3, "At most 3 shared"],
];
const CHOICES = {
  significant: [
    [null, "Any verdict"],
    [true, "Significant"],
    [false, "Could be chance"],
  ],
  verdict: [
    [null, "Any verdict"],
    ["holds", "Holds"],
    ["weaker", "Weaker"],
    ["too_few", "Too few"],
  ],
};
const ITEM_FILTERS = {
  excludes: "Without",
  antecedent_contains: "“If” side has",
  consequent_contains: "“Then” side has",
};

function inWords(name, value) {
  if (name in ITEM_FILTERS) return `${ITEM_FILTERS[name]} ${[value].flat().join(", ")}`;
  const [, bound, columnName] = name.match(/^(min|max)_(\w+)$/) ?? [];
  if (!bound) return `${words(name)}: ${value}`;
  const { label, isShare } = columnNamed(columnName);
  return `${label} ${bound === "min" ? "≥" : "≤"} ${isShare ? exactPercent(Number(value)) : value}`;
}

function moreFilters(filters, sample, { datasetId, shown }, apply) {
  const draft = { ...filters };
  function range(name) {
    const { label, isShare } = columnNamed(name);
    const end = (bound, placeholder) => {
      const attributes = { placeholder, "aria-label": `${label} ${placeholder}`, min: null, step: "any" };
      return (isShare ? percentage : number)(attributes)({
        value: draft[`${bound}_${name}`],
        set: (value) => (draft[`${bound}_${name}`] = value),
      });
    };
    return h(".range", h("span", label), end("min", "at least"), end("max", "at most"));
  }
  const lists = Object.keys(ITEM_FILTERS).filter((name) => name === "excludes" || sample.antecedent);
  const numbers = [...new Set([...shown(), ...measuresOf(sample)])].filter(
    (name) => columnNamed(name).numeric,
  );
  const layOut = (button) => [
    lists.map((name) => field(draft, name, ITEM_FILTERS[name], items(datasetId))),
    h(".stack.tight", ["length", ...numbers].map(range)),
    h(".row.sticky", button),
  ];
  function submit() {
    element.close();
    apply(draft);
  }
  const element = dialog("dialog.drawer", "Filters", form("Apply", submit, layOut));
}

/**
 * `sample` is any row of the result, and `shown()` names the table's columns.
 * `onChange` gets the new filters; the element's `show` draws given ones.
 */
export function filterBar(sample, { datasetId, shown }, onChange) {
  const element = h(".stack.tight");
  if (!itemsOf(sample)) return Object.assign(element, { show() {} });

  function show(filters) {
    const pills = h(".row");
    const set = (name) => (value) => {
      filters = { ...filters, [name]: value };
      fill(pills, others().map(pill));
      onChange(filters);
    };
    function apply(changed) {
      show(changed);
      onChange(changed);
    }
    const menus = [
      ...Object.entries(CHOICES)
        .filter(([name]) => name in sample)
        .map(([name, choices]) => [name, choices, "Verdict"]),
      ["min_length", LENGTHS, "Length"],
      ["max_overlap", OVERLAPS, "Overlap", "Skips a row that shares more items than this with one above it"],
    ];
    const isInMenu = (name) =>
      menus.some(
        ([each, choices]) =>
          each === name && choices.some(([value]) => String(value) === String(filters[name])),
      );
    const others = () =>
      Object.entries(filters).filter(
        ([name, value]) => value != null && name !== "contains" && !isInMenu(name),
      );
    const pill = ([name, value]) =>
      h(
        "button.pill",
        { title: "Remove this filter", onclick: () => apply({ ...filters, [name]: null }) },
        inWords(name, value),
        " ×",
      );
    fill(
      element,
      h(
        ".toolbar",
        itemPicker({
          datasetId,
          items: filters.contains,
          label: "Rows with these items",
          placeholder: "Find rows with an item",
          onChange: set("contains"),
        }),
        menus.map(([name, choices, label, title]) =>
          select(choices, { "aria-label": label, title })({ value: filters[name], set: set(name) }),
        ),
        h("button", { onclick: () => moreFilters(filters, sample, { datasetId, shown }, apply) }, "Filters"),
      ),
      fill(pills, others().map(pill)),
    );
  }
  return Object.assign(element, { show });
}
