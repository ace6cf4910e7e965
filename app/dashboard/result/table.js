// One page of a result, with headers that sort and a pager.

import { h } from "../core/dom.js";
import { whole } from "../core/format.js";
import { select } from "../widgets/fields.js";
import { cellTag, table } from "../widgets/layout.js";

const SIZES = [25, 100, 500].map((size) => [size, `${size} a page`]);
export const FIRST_SIZE = SIZES[0][0];

function sortingHeader(column, sort, onSort) {
  if (!column.name) return h("th", column.label);
  const direction = { [column.name]: "ascending", [`-${column.name}`]: "descending" }[sort];
  const next = { descending: column.name, ascending: null }[direction];
  const onclick = () => onSort(direction ? next : `-${column.name}`);
  return h(
    cellTag("th", column),
    { "aria-sort": direction },
    h("button.sort", { title: column.meaning, "data-focus": column.name, onclick }, column.label),
  );
}

/** Tab enters the table once, and the arrow keys move within it. */
function rowAttributes(row, isFirst, onPick) {
  function onkeydown(event) {
    const neighbour = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    if (event.key !== "Enter" && !neighbour) return;
    event.preventDefault();
    if (neighbour) event.currentTarget[neighbour]?.focus();
    else onPick(row);
  }
  return {
    class: "pickable",
    tabindex: isFirst ? 0 : -1,
    onkeydown,
    onclick: () => getSelection().isCollapsed && onPick(row),
  };
}

export const resultTable = (columns, rows, sort, onSort, onPick) =>
  table(columns, rows, {
    header: (column) => sortingHeader(column, sort, onSort),
    rowAttributes: (row) => (onPick ? rowAttributes(row, row === rows[0], onPick) : {}),
  });

/** `total` is null when the server has not worked it out. */
export function pager({ data, total, next_cursor }, { offset, limit }, onMove) {
  const [page, pages] = [Math.floor(offset / limit) + 1, total == null ? null : Math.ceil(total / limit)];
  const turnTo = (wanted) =>
    onMove({ offset: (Math.min(Math.max(Math.floor(wanted), 1), pages ?? Infinity) - 1) * limit, limit });
  const turn = (text, by, isPossible) =>
    h("button", { disabled: !isPossible, "data-focus": text, onclick: () => turnTo(page + by) }, text);
  const jump = h("input.page", {
    type: "number",
    min: 1,
    value: page,
    "aria-label": "Page",
    "data-focus": "page",
    onchange: () => turnTo(Number(jump.value)),
  });
  return h(
    "nav.spread",
    { "aria-label": "Pages" },
    h(
      "span.muted",
      { role: "status" },
      `Rows ${whole(offset + 1)}–${whole(offset + data.length)}${total == null ? "" : ` of ${whole(total)}`}`,
    ),
    h(
      ".row",
      select(SIZES, { "aria-label": "Rows in a page", "data-focus": "size" })({
        value: limit,
        set: (size) => onMove({ offset: 0, limit: size }),
      }),
      turn("Previous", -1, offset > 0),
      jump,
      pages && h("span.muted", `of ${whole(pages)}`),
      turn("Next", 1, next_cursor),
    ),
  );
}
