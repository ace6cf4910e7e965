// The items of the leading rules around a ring, with an arrow from each "if" item to each "then" item.

import { newId, svg } from "../core/dom.js";
import { plural, shortened } from "../core/format.js";
import { figure } from "./plot.js";

const MOST_ARROWS = 80; // more would make a hairball
const MOST_ITEMS = 26; // thirteen labels a side stay legible
const [HEIGHT, RING, LETTER_WIDTH] = [260, 96, 7.4]; // in units of the drawing
const LABEL_LENGTH = 24;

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
function ringOrder(edges) {
  const order = new Set();
  function visit(item) {
    if (order.has(item)) return;
    order.add(item);
    for (const [other, targets] of edges) if (targets.has(item) && edges.get(item).has(other)) visit(other);
  }
  for (const item of edges.keys()) visit(item);
  return [...order];
}

/** Down the right side and up the left, at even heights, so that labels never collide. */
function place(at, count) {
  const perSide = Math.ceil(count / 2);
  const side = at < perSide ? 1 : -1;
  const height = side * ((2 * ((at % perSide) + 0.5)) / perSide - 1);
  return { side, x: side * RING * Math.sqrt(1 - 0.8 * height ** 2), y: (height * HEIGHT) / 2 };
}

function arrow(from, to, marker) {
  const pull = Math.max(0.66 - Math.hypot(from.x - to.x, from.y - to.y) / 300, 0) / 2;
  const [x, y] = [(from.x + to.x) * pull, (from.y + to.y) * pull];
  return svg("path.edge", {
    d: `M${from.x} ${from.y}Q${x} ${y} ${to.x} ${to.y}`,
    "marker-end": `url(#${marker})`,
  });
}

export function itemGraph(rules, onPick) {
  const { edges, taken } = leadingRules(rules);
  if (!taken) return null;
  const places = new Map(ringOrder(edges).map((item, at) => [item, place(at, edges.size)]));
  const id = newId();
  const head = svg(
    "marker",
    { id, viewBox: "0 0 8 8", refX: 13, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
    svg("path", { d: "M0 0 8 4 0 8z" }),
  );
  function node([item, { x, y, side }]) {
    const pick = () => onPick(item);
    return svg(
      "g.node",
      { role: "button", tabindex: 0, onclick: pick, onkeydown: (event) => event.key === "Enter" && pick() },
      svg("title", item),
      [...edges.get(item)].map((to) => arrow(places.get(item), places.get(to), id)),
      svg("circle", { cx: x, cy: y, r: 4 }),
      svg(
        "text",
        { x: x + side * 10, y, "text-anchor": side > 0 ? "start" : "end" },
        shortened(item, LABEL_LENGTH),
      ),
    );
  }
  const longest = Math.min(Math.max(...[...edges.keys()].map((item) => item.length)), LABEL_LENGTH);
  const reach = RING + 10 + longest * LETTER_WIDTH;
  const drawing = svg(
    "svg.graph",
    { viewBox: `${-reach} ${-HEIGHT / 2} ${2 * reach} ${HEIGHT}`, "aria-label": "Item graph" },
    head,
    [...places].map(node),
  );
  return figure(
    "Item graph",
    drawing,
    `The first ${plural(taken, "rule")} of the table. Click an item to keep its rules.`,
  );
}
