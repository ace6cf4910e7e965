// The controls above a result's table. Each edits the query that goes to the API.

import { fill, h, refill } from "../core/dom.js";
import { exactPercent, words } from "../core/format.js";
import { checkboxes, field, items, number, oneItem, percentage, select, text } from "../widgets/fields.js";
import { itemPicker } from "../widgets/item-picker.js";
import { dialog, menu } from "../widgets/overlays.js";
import { form } from "../widgets/states.js";
import { columnNamed, itemsOf, measuresOf } from "./columns.js";
import { RECOUNT_VERDICTS, SIGNIFICANT, verdictsFor } from "./verdicts.js";

const LENGTHS = [[null, "Any length"], ...[2, 3, 4, 5].map((length) => [length, `${length} or more items`])];
const OVERLAPS = [
  [null, "Allow near-copies"],
  [0, "No item shared"],
  [1, "At most 1 shared"],
  [2, "At most 2 shared"],
  [3, "At most 3 shared"],
];
const TEST_FLAGS = ["significant", "productive", "known"];
const ITEM_FILTERS = {
  excludes: "Without",
  antecedent_contains: "“If” side has",
  consequent_contains: "“Then” side has",
};

function inWords(name, value) {
  if (name in ITEM_FILTERS) return `${ITEM_FILTERS[name]} ${[value].flat().join(", ")}`;
  const [, bound, columnName] = name.match(/^(min|max)_(\w+)$/) ?? [];
  if (!bound) return `${words(name)}: ${{ true: "yes", false: "no" }[value] ?? value}`;
  const { label, isShare } = columnNamed(columnName);
  return `${label} ${bound === "min" ? "≥" : "≤"} ${isShare ? exactPercent(Number(value)) : value}`;
}

/** A recount's verdict is one column, so any of its values can be ticked together. */
function recountVerdicts(current, change) {
  const choices = RECOUNT_VERDICTS.map(({ label, filters }) => [filters.verdict, label]);
  const chosen = () => current().verdict ?? [];
  const label = () =>
    choices
      .filter(([verdict]) => chosen().includes(verdict))
      .map(([, text]) => text)
      .join(", ") || "Any verdict";
  function set(verdict) {
    change({ verdict: verdict.length ? verdict : null });
    fill(button, label());
  }
  const [button, panel] = menu(label(), () => checkboxes(choices)({ value: chosen(), set }));
  return [button, panel];
}

/** A test's verdict is several flags. Gives [filters, text] pairs. */
const testVerdicts = (sample) => [
  [{}, "Any verdict"],
  ...("productive" in sample ? [[SIGNIFICANT.filters, "All significant"]] : []),
  ...verdictsFor(sample).map(({ filters, label }) => [filters, label]),
];

function moreFilters(filters, sample, { scope, shown }, apply) {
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
    lists.map((name) => field(draft, name, ITEM_FILTERS[name], items(scope))),
    h(".stack.tight", ["length", ...numbers].map(range)),
    h(".row.sticky", button),
  ];
  function submit() {
    element.close();
    apply(draft);
  }
  const element = dialog("dialog.drawer", "Filters", form("Apply", submit, layOut));
}

function offerFilters(scope, onChange) {
  const element = h(".fields");
  function show(given) {
    const filters = { ...given };
    const draw = (name, label, control) =>
      field(filters, name, label, control, { onChange: () => onChange({ ...filters }) });
    fill(
      element,
      draw("transaction", "Transaction", text({ placeholder: "Any" })),
      draw("item_contains", "Recommended item", oneItem(scope)),
      draw(
        "popular",
        "Source",
        select([
          [null, "Rules and best sellers"],
          [false, "Rules only"],
          [true, "Best sellers only"],
        ]),
      ),
    );
  }
  return Object.assign(element, { show });
}

/**
 * `sample` is any row of the result, and `shown()` names the table's columns.
 * `onChange` gets the new filters; the element's `show` draws given ones.
 */
export function filterBar(sample, { scope, shown }, onChange) {
  const element = h(".stack.tight");
  if ("rank" in sample) return offerFilters(scope, onChange);
  if (!itemsOf(sample)) return Object.assign(element, { show() {} });

  function show(filters) {
    const pills = h(".row");
    function change(part) {
      filters = { ...filters, ...part };
      fill(pills, others().map(pill));
      onChange(filters);
    }
    const set = (name) => (value) => change({ [name]: value });
    function apply(changed) {
      show(changed);
      onChange(changed);
    }
    // A single item is no near-copy of anything, so they would fill the list.
    function setOverlap(max_overlap) {
      if (max_overlap === null || filters.min_length || !sample.items) change({ max_overlap });
      else apply({ ...filters, max_overlap, min_length: 2 });
    }
    const tests = "significant" in sample ? testVerdicts(sample) : [];
    const chosenTest = () =>
      tests.findIndex(([flags]) =>
        TEST_FLAGS.every((name) => String(flags[name]) === String(filters[name] ?? undefined)),
      );
    const setTest = (at) => change(Object.fromEntries(TEST_FLAGS.map((name) => [name, tests[at][0][name]])));
    const isAmong = (choices, name) => choices.some(([value]) => String(value) === String(filters[name]));
    const isInMenu = (name) =>
      name === "verdict" ||
      (TEST_FLAGS.includes(name) && chosenTest() >= 0) ||
      isAmong({ min_length: LENGTHS, max_overlap: OVERLAPS }[name] ?? [], name);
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
    refill(
      element,
      h(
        ".toolbar",
        itemPicker({
          scope,
          items: filters.contains,
          label: "Rows with these items",
          placeholder: "Find rows with an item",
          onChange: set("contains"),
        }),
        "verdict" in sample && recountVerdicts(() => filters, change),
        tests.length > 0 &&
          select(
            tests.map(([, text], at) => [at, text]),
            { "aria-label": "Verdict" },
          )({ value: chosenTest(), set: setTest }),
        select(LENGTHS, { "aria-label": "Length" })({ value: filters.min_length, set: set("min_length") }),
        select(OVERLAPS, {
          "aria-label": "Overlap",
          title: "Skips a row that shares more items than this with one above it",
          "data-focus": "overlap",
        })({ value: filters.max_overlap, set: setOverlap }),
        h("button", { onclick: () => moreFilters(filters, sample, { scope, shown }, apply) }, "Filters"),
      ),
      fill(pills, others().map(pill)),
    );
  }
  return Object.assign(element, { show });
}
