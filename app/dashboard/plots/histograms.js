// Bars over ranges of whole numbers.

import { plural, whole } from "../core/format.js";
import { figure, hover, plot } from "./plot.js";

const range = ({ low, high }) => (low === high ? whole(low) : `${whole(low)}–${whole(high)}`);

/** Bars are drawn side by side and equally wide, since the last may hold a long tail. */
export function transactionLengths({ histogram, min, median, max }) {
  const isTail = (bar) => bar.high - bar.low > histogram[0].high - histogram[0].low;
  const describe = (colours) => ({
    traces: [
      {
        type: "bar",
        x: histogram.map(range),
        y: histogram.map((bar) => bar.transactions),
        hovertext: histogram.map((bar) =>
          hover(`${range(bar)} items`, plural(bar.transactions, "transaction")),
        ),
        marker: { color: histogram.map((bar) => (isTail(bar) ? colours.faint : colours.cool)) },
      },
    ],
    x: { title: "Items in a transaction", type: "category", nticks: 8, showgrid: false, tickangle: 0 },
    y: { title: "Transactions", tickformat: ",~r" },
    bargap: 0.15,
  });
  const caption = `All transactions: from ${whole(min)} to ${plural(max, "item")}, with a median of ${median}.`;
  const tail = isTail(histogram.at(-1)) && ` The grey bar holds ${range(histogram.at(-1))}.`;
  return figure("Transaction lengths", plot("Transaction lengths", describe), [caption, tail]);
}

export function nullHistogram({ histogram, observed }, samples) {
  const [low, high] = [Math.min(histogram[0].low, observed), Math.max(histogram.at(-1).high, observed)];
  const margin = (high - low) * 0.06 + 1;
  const describe = (colours) => ({
    traces: [
      {
        type: "bar",
        x: histogram.map((bar) => (bar.low + bar.high) / 2),
        y: histogram.map((bar) => bar.samples),
        width: histogram.map((bar) => bar.high - bar.low + 1),
        hovertext: histogram.map((bar) => hover(`${range(bar)} itemsets`, plural(bar.samples, "sample"))),
        // The outline keeps the bars visible when the observed count is far away.
        marker: { color: colours.cool, line: { color: colours.cool, width: 1 } },
      },
    ],
    x: { title: "Itemsets of two or more items", range: [low - margin, high + margin], tickformat: ",~r" },
    y: { title: "Samples", tickformat: ",~r" },
    shapes: [
      {
        type: "line",
        x0: observed,
        x1: observed,
        yref: "paper",
        y0: 0,
        y1: 1,
        line: { color: colours.accent, width: 2 },
      },
    ],
    annotations: [
      {
        x: observed,
        y: 1,
        yref: "paper",
        yanchor: "top",
        xanchor: observed > (low + high) / 2 ? "right" : "left",
        borderpad: 6,
        showarrow: false,
        text: `Observed: ${whole(observed)}`,
        font: { color: colours.accent },
      },
    ],
  });
  const title = "Itemsets found by chance";
  return figure(
    title,
    plot(title, describe),
    `What the same search found in each of all ${plural(samples, "randomized sample")}.`,
  );
}
