// Plots with a point for each row of a result. Each takes the rows, a caption, and what a click on a point does.

import { measure, percent, whole } from "../core/format.js";
import { figure, hover, logAxis, nameOf, plot } from "./plot.js";

const GOLDEN_RATIO = 0.618034; // its multiples spread points evenly, and the same way each time

function points(rows, x, y, facts, marker, keep = () => true) {
  const kept = [...rows.keys()].filter((at) => keep(rows[at]));
  return {
    type: "scatter",
    mode: "markers",
    x: kept.map((at) => x(rows[at], at)),
    y: kept.map((at) => y(rows[at])),
    hovertext: kept.map((at) => hover(...nameOf(rows[at]), facts(rows[at]))),
    customdata: kept,
    marker: { size: rows.length > 300 ? 5 : 7, opacity: 0.8, ...marker },
  };
}

function diagonal(values, colours) {
  const positive = values.filter((value) => value > 0);
  const [low, high] = [Math.min(...positive), Math.max(...positive)];
  // It is a curve where only one axis is logarithmic.
  const steps = Array.from({ length: 33 }, (_, step) => low * (high / low) ** (step / 32));
  return {
    type: "scatter",
    mode: "lines",
    x: steps,
    y: steps,
    hoverinfo: "skip",
    showlegend: false,
    zorder: 1,
    line: { color: colours.ink, dash: "dot", width: 1 },
  };
}

const scatter = (title, describe, rows, caption, onPick) =>
  figure(
    title,
    plot(title, describe, (at) => onPick(rows[at])),
    caption,
  );
const column = (rows, name) => rows.map((row) => row[name]);
const supportAxis = (rows) => logAxis("Support", column(rows, "support"), ".3~p");

export function supportByLength(rows, caption, onPick) {
  const spread = (row, at) => row.items.length + (((at * GOLDEN_RATIO) % 1) - 0.5) * 0.55;
  const facts = (row) => `Support ${percent(row.support)}, count ${whole(row.count)}`;
  const lengths = rows.map((row) => row.items.length);
  const [shortest, longest] = [Math.min(...lengths), Math.max(...lengths)];
  const describe = (colours) => ({
    traces: [points(rows, spread, (row) => row.support, facts, { color: colours.accent })],
    x: {
      title: "Items in the itemset",
      dtick: Math.ceil(longest / 20),
      range: [shortest - 0.6, longest + 0.6],
      showgrid: false,
    },
    y: supportAxis(rows),
  });
  return scatter("Support by length", describe, rows, caption, onPick);
}

export function supportAgainstConfidence(rows, caption, onPick) {
  const facts = (row) =>
    `Support ${percent(row.support)}, confidence ${percent(row.confidence)}, lift ${measure(row.lift)}`;
  const colorbar = { title: { text: "Lift", font: { size: 12 } }, thickness: 8, outlinewidth: 0, xpad: 4 };
  const describe = (colours) => ({
    traces: [
      points(
        rows,
        (row) => row.support,
        (row) => row.confidence,
        facts,
        {
          color: column(rows, "lift"),
          colorscale: [
            [0, colours.pale],
            [1, colours.accent],
          ],
          colorbar,
        },
      ),
    ],
    x: supportAxis(rows),
    y: { title: "Confidence", tickformat: ".3~p" },
  });
  return scatter("Support against confidence", describe, rows, caption, onPick);
}

export function observedAgainstExpected(rows, caption, onPick) {
  // A log scale has no zero, so an itemset that no sample held sits at the left edge.
  const least = Math.min(
    ...column(rows, "expected_count").filter(Boolean),
    ...column(rows, "count").filter(Boolean),
  );
  const expected = (row) => row.expected_count || least / 2;
  const facts = (row) => `Observed ${whole(row.count)}, expected ${measure(row.expected_count)}`;
  const group = (name, color, keep) => ({
    name,
    ...points(rows, expected, (row) => row.count, facts, { color }, keep),
  });
  const describe = (colours) => ({
    traces: [
      diagonal(column(rows, "count"), colours),
      group("Could be chance", colours.faint, (row) => !row.significant),
      group("Significant", colours.accent, (row) => row.significant),
    ],
    x: logAxis("Count expected by chance", [...rows.map(expected), ...column(rows, "count")]),
    y: logAxis("Observed count", column(rows, "count")),
    showlegend: true,
  });
  return scatter(
    "Observed against expected",
    describe,
    rows,
    `${caption} On the dotted line, the two are equal.`,
    onPick,
  );
}

export function liftThenAndNow(rows, caption, onPick) {
  const facts = (row) => `Lift ${measure(row.source_lift)} before, ${measure(row.lift)} here`;
  const group = (name, color, verdict) => ({
    name,
    ...points(
      rows,
      (row) => row.source_lift,
      (row) => row.lift,
      facts,
      { color },
      (row) => row.verdict === verdict,
    ),
  });
  const describe = (colours) => ({
    traces: [
      diagonal(column(rows, "source_lift"), colours),
      group("Too few", colours.faint, "too_few"),
      group("Holds", colours.cool, "holds"),
      group("Weaker", colours.accent, "weaker"),
    ],
    x: logAxis("Lift before", column(rows, "source_lift")),
    y: logAxis("Lift here", column(rows, "lift")),
    showlegend: true,
  });
  const unseen = rows.some((row) => !row.lift) ? " Rows that never occur here may be off the scale." : "";
  return scatter(
    "Lift before and here",
    describe,
    rows,
    `${caption} On the dotted line, nothing changed.${unseen}`,
    onPick,
  );
}
