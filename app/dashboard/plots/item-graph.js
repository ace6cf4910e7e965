// The items of the leading rules in two columns, with an arrow from each "if" item to each "then" item.

import { leaving } from "../core/api.js";
import { fill, h, newId, svg } from "../core/dom.js";
import { plural } from "../core/format.js";
import { figure } from "./plot.js";

const MOST_ARROWS = 80; // more would make a hairball
const MOST_ITEMS = 20; // ten labels a side

/** Takes rules from the top while their items fit. `edges` maps an item to those it points to. */
function leadingRules(rules) {
  const edges = new Map();
  let taken = 0;
  for (const { antecedent, consequent } of rules) {
    const added = [...antecedent, ...consequent].filter((item) => !edges.has(item));
    const arrows = [...edges.values()].reduce((sum, targets) => sum + targets.size, 0);
    if (edges.size + added.length > MOST_ITEMS || arrows >= MOST_ARROWS) break;
    for (const item of added) edges.set(item, new Set());
    for (const from of antecedent) for (const to of consequent) edges.get(from).add(to);
    taken += 1;
  }
  return { edges, taken };
}

/** Depth first along arrows that go both ways, so that the items of a bundle sit side by side. */
function neighbourOrder(edges) {
  const order = new Set();
  function visit(item) {
    if (order.has(item)) return;
    order.add(item);
    for (const [other, targets] of edges) if (targets.has(item) && edges.get(item).has(other)) visit(other);
  }
  for (const item of edges.keys()) visit(item);
  return [...order];
}

/** Down the right side and up the left. */
function place(at, perSide) {
  return at < perSide ? { column: 3, row: at + 1 } : { column: 1, row: 2 * perSide - at };
}

/** An arrow within one side bows towards the middle, the more so the further it goes. */
function arrow(from, to, width, marker) {
  const bow = from.x === to.x ? Math.min(0.25 + Math.abs(from.y - to.y) / 200, 1) : 0;
  const x = (from.x + to.x) / 2 + (width / 2 - from.x) * bow * 1.6;
  return svg("path.edge", {
    d: `M${from.x} ${from.y}Q${x} ${(from.y + to.y) / 2} ${to.x} ${to.y}`,
    "marker-end": `url(#${marker})`,
  });
}

/** The labels are HTML, so that they wrap and keep their size. The arrows are drawn to where they fall. */
export function itemGraph(rules, onPick) {
  const { edges, taken } = leadingRules(rules);
  if (!taken) return null;
  const [perSide, id] = [Math.ceil(edges.size / 2), newId()];
  const drawing = svg("svg", { "aria-hidden": true });
  const middle = h(".arrows", { style: { gridRow: `1 / span ${perSide}` } }, drawing);
  const groups = new Map();
  function label(item, at) {
    const { column, row } = place(at, perSide);
    const light = (isLit) => () => groups.get(item)?.classList.toggle("lit", isLit);
    const events = {
      onclick: () => onPick(item),
      onmouseenter: light(true),
      onfocus: light(true),
      onmouseleave: light(false),
      onblur: light(false),
    };
    return [
      item,
      h(
        column === 1 ? "button.bare.left" : "button.bare",
        { style: { gridArea: `${row} / ${column}` }, ...events },
        h("bdi", item),
      ),
    ];
  }
  const labels = new Map(neighbourOrder(edges).map(label));
  function draw() {
    const width = middle.clientWidth;
    function spot(item) {
      const { offsetTop, offsetHeight, classList } = labels.get(item);
      return { x: classList.contains("left") ? 4 : width - 4, y: offsetTop + offsetHeight / 2 };
    }
    for (const [item, targets] of edges)
      groups.set(
        item,
        svg(
          "g",
          [...targets].map((to) => arrow(spot(item), spot(to), width, id)),
          svg("circle", { cx: spot(item).x, cy: spot(item).y, r: 4 }),
        ),
      );
    const head = {
      id,
      viewBox: "0 0 8 8",
      refX: 13,
      refY: 4,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    };
    fill(drawing, svg("marker", head, svg("path", { d: "M0 0 8 4 0 8z" })), [...groups.values()]);
  }
  const sizes = new ResizeObserver(draw);
  sizes.observe(middle);
  leaving().addEventListener("abort", () => sizes.disconnect());
  return figure(
    "Item graph",
    h(".graph", middle, [...labels.values()]),
    `The first ${plural(taken, "rule")} of the table. Click an item to keep its rules.`,
  );
}
