// Plots with a point for each row of a result. Each takes the rows, a caption, and what a click on a point does.

import { measure, percent, plural, whole } from "../core/format.js";
import { verdictOf, verdictsFor } from "../result/verdicts.js";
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

/** A log scale has no zero or infinity. `at(row)` puts those a step outside the other values. */
function onLogScale(rows, valueOf) {
  const usable = rows.map(valueOf).filter((value) => value > 0 && value < Infinity);
  const [floor, ceiling] = [Math.min(...usable, 1) / 2, Math.max(...usable, 1) * 2];
  return {
    at: (row) => Math.min(valueOf(row) || floor, ceiling),
    isOff: (row) => !valueOf(row) || valueOf(row) === Infinity,
  };
}

/** Two figures of each row against each other, coloured by its verdict. An axis is [title, valueOf]. */
function byVerdict(title, [xTitle, xOf], [yTitle, yOf], facts, rows, caption, onPick) {
  const [x, y] = [onLogScale(rows, xOf), onLogScale(rows, yOf)];
  const isOff = (row) => x.isOff(row) || y.isOff(row);
  const verdicts = new Map(
    [...verdictsFor(rows[0]), ...rows.map(verdictOf)].map(({ label, tone }) => [label, tone]),
  );
  function group([name, tone], colours) {
    const keep = (row) => verdictOf(row).label === name;
    const symbol = rows
      .filter(keep)
      .map((row) => (isOff(row) ? "x" : name === "Too few" ? "circle-open" : "circle"));
    const color = colours[{ plain: "faint", info: "cool" }[tone] ?? tone];
    return { name, ...points(rows, x.at, y.at, facts, { color, symbol }, keep) };
  }
  const describe = (colours) => ({
    traces: [
      diagonal(rows.map(y.at), colours),
      ...[...verdicts].reverse().map((each) => group(each, colours)),
    ],
    x: logAxis(xTitle, [...rows.map(x.at), ...rows.map(y.at)]),
    y: logAxis(yTitle, rows.map(y.at)),
    showlegend: true,
  });
  const off = rows.filter(isOff).length;
  const crosses = off
    ? ` Crosses at the edge mark the ${plural(off, "row")} with a count of zero, seen or expected.`
    : "";
  return scatter(
    title,
    describe,
    rows,
    `${caption} On the dotted line, the two are equal.${crosses}`,
    onPick,
  );
}

export const observedAgainstExpected = (...given) =>
  byVerdict(
    "Observed against expected",
    ["Count expected by chance", (row) => row.expected_count],
    ["Observed count", (row) => row.count],
    (row) => `Observed ${whole(row.count)}, expected ${measure(row.expected_count)}`,
    ...given,
  );

export const ratioThenAndNow = (...given) =>
  byVerdict(
    "Times chance, before and here",
    ["Ratio before", (row) => row.source_ratio ?? (row.source_count && Infinity)],
    ["Ratio here", (row) => row.ratio ?? (row.count && Infinity)],
    (row) => `Ratio ${measure(row.source_ratio)} before, ${measure(row.ratio)} here`,
    ...given,
  );
