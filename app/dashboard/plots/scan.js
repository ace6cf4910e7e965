// The curve of a threshold scan.

import { plural, roundPercent, whole } from "../core/format.js";
import { hover, logAxis, plot } from "./plot.js";

/** `chosen()` gives the support to mark, if any. */
export function scanCurve(rungs, onPick, chosen = () => null) {
  const [x, y] = [rungs.map((rung) => rung.threshold_support), rungs.map((rung) => rung.result_count)];
  const facts = (rung) =>
    hover(
      `Support ${roundPercent(rung.threshold_support)} (${plural(rung.threshold_count, "transaction")})`,
      `${whole(rung.result_count)} itemsets`,
    );
  function describe(colours) {
    const at = chosen();
    const isInView = at >= Math.min(...x) / 2 && at <= Math.max(...x) * 2;
    return {
      traces: [
        {
          type: "scatter",
          mode: "lines+markers",
          x,
          y,
          customdata: [...rungs.keys()],
          hovertext: rungs.map(facts),
          line: { color: colours.cool, width: 2 },
          marker: {
            size: x.map((support) => (support === at ? 13 : 7)),
            opacity: 1,
            line: { width: 0 },
            color: x.map((support) => (support === at ? colours.accent : colours.cool)),
          },
        },
      ],
      x: logAxis("Minimum support", x, ".3~p"),
      y: logAxis("Itemsets", y, ".3~s"),
      shapes: isInView
        ? [
            {
              type: "line",
              x0: at,
              x1: at,
              yref: "paper",
              y0: 0,
              y1: 1,
              line: { color: colours.accent, width: 1.5, dash: "dot" },
            },
          ]
        : [],
      hovermode: "x",
      hoverdistance: -1,
    };
  }
  return plot("Number of itemsets at each threshold", describe, onPick && ((at) => onPick(rungs[at])));
}
