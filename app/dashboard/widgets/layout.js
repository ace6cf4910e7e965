// The parts that pages are made of.

import { h } from "../core/dom.js";
import { percent, whole } from "../core/format.js";

/** `trail` holds [text, href] pairs. */
export function heading(title, { trail = [], subtitle, actions } = {}) {
  document.title = `${title} · Itemsmith`;
  return h(
    "header.heading",
    h(
      "",
      trail.length > 0 &&
        h(
          "nav.trail",
          { "aria-label": "Breadcrumb" },
          trail.map(([text, href]) => h("a", { href }, text)),
        ),
      h("h1", title),
      subtitle && h("p.muted", subtitle),
    ),
    actions && h(".row", actions),
  );
}

export const card = (title, ...contents) => h("section.card", title && h("h2", title), ...contents);

export const fold = (title, open, ...contents) =>
  h("details.fold", { open }, h("summary", title), h(".stack", ...contents));

/** Each figure is [label, value, note]. */
export const figures = (list, selector = "dl.figures") =>
  h(
    selector,
    list
      .filter(Boolean)
      .map(([label, value, note]) => h("", h("dt", label), h("dd", value), note && h("dd.note", note))),
  );

/** Each of `rows` is { label, count, share }, the largest first. */
export const bars = (rows) =>
  h(
    "ol.bars",
    rows.map(({ label, count, share }) =>
      h(
        "li",
        h("bdi", label),
        h("span.track", h("span", { style: { width: `${(100 * count) / rows[0].count}%` } })),
        h("span.number", whole(count)),
        h("span.number.muted", percent(share)),
      ),
    ),
  );

export const badge = (text, tone) => h(`span.badge.${tone}`, text);

export const chips = (items, most = 60) =>
  h(
    "span.chips",
    items.slice(0, most).map((item) => h("bdi.chip", item)),
    items.length > most && h("span.muted", `and ${items.length - most} more`),
  );

/** An itemset, or both sides of a rule. */
export const pattern = (row) =>
  row.items
    ? chips(row.items)
    : h("span.chips", chips(row.antecedent), h("span.arrow", "→"), chips(row.consequent));

/** A column is { label, cell(row), numeric, minor }. A narrow screen leaves out the minor ones. */
export function table(
  columns,
  rows,
  { rowAttributes = () => ({}), header = (column) => h(cellTag("th", column), column.label) } = {},
) {
  const line = (row) =>
    h(
      "tr",
      rowAttributes(row),
      columns.map((column) => h(cellTag("td", column), { "data-label": column.label }, column.cell(row))),
    );
  return h(".scroller", h("table", h("thead", h("tr", columns.map(header))), h("tbody", rows.map(line))));
}

export const cellTag = (tag, column) =>
  `${tag}${column.numeric ? ".number" : ""}${column.minor ? ".minor" : ""}`;
