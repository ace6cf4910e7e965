// A comparison's leading rows, each as a ratio with its interval. It is HTML, so that long names can wrap.

import { h } from "../core/dom.js";
import { measure, percent, plural } from "../core/format.js";
import { verdictOf } from "../result/verdicts.js";
import { chips } from "../widgets/layout.js";
import { figure } from "./plot.js";

const MOST_ROWS = 12;

const ratioOf = (row) => row.ratio ?? Infinity;

function inWords(row) {
  if (!row.count || !row.other_count) return row.count ? "only here" : "never here";
  return row.ratio >= 1 ? `${measure(row.ratio)}× as common` : `${measure(1 / row.ratio)}× rarer`;
}

export function differences(all, [group, other], onPick) {
  const rows = all.slice(0, MOST_ROWS);
  const ends = rows.flatMap((row) => [row.ratio_lower, row.ratio, row.ratio_upper]).filter((end) => end > 0);
  const reach = 1.1 * Math.max(...ends.map((end) => Math.abs(Math.log(end))), Math.LN2);
  const place = (ratio) => 50 + 50 * Math.min(Math.max(Math.log(ratio) / reach, -1), 1);
  function line(row) {
    const [low, high] = [place(row.ratio_lower ?? 0), place(row.ratio_upper ?? Infinity)];
    const tone = verdictOf(row).tone === "plain" ? "plain" : ratioOf(row) >= 1 ? "more" : "info";
    return h(
      `li.${tone}`,
      h("button.bare", { onclick: () => onPick(row) }, chips(row.items)),
      h(
        "span.interval",
        {
          title: `95% interval: ${measure(row.ratio_lower)} to ${row.ratio_upper == null ? "∞" : measure(row.ratio_upper)}`,
        },
        h("span.span", { style: { left: `${low}%`, width: `${high - low}%` } }),
        h("span.dot", { style: { left: `${place(ratioOf(row))}%` } }),
      ),
      h(
        "span.number",
        h("strong", inWords(row)),
        h("small", `${percent(row.support)} against ${percent(row.other_support)}`),
      ),
    );
  }
  // Well inside the ends, so that the labels fit.
  const far = [1000, 100, 10, 5, 2].find((ratio) => Math.log(ratio) < 0.8 * reach) ?? 1.5;
  const ticks = [
    [1 / far, `÷${far}`],
    [1, "same"],
    [far, `×${far}`],
  ];
  const axis = h(
    "li.axis",
    h("span"),
    h(
      "span.ticks",
      ticks.map(([ratio, text]) => h("small", { style: { left: `${place(ratio)}%` } }, text)),
    ),
  );
  return figure(
    `What differs: ${group} against ${other}`,
    h("ol.differences", rows.map(line), axis),
    `The first ${plural(rows.length, "row")} of the table. A dot is the ratio of the two shares, and its line is a 95% interval. Grey ones could be chance.`,
  );
}
