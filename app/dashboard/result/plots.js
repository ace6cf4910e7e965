// Which plots a result gets, and the words that say which rows they show.

import { h } from "../core/dom.js";
import { plural, whole } from "../core/format.js";
import { sidesOf } from "../core/job-names.js";
import { differences } from "../plots/differences.js";
import { nullHistogram } from "../plots/histograms.js";
import { itemGraph } from "../plots/item-graph.js";
import { figure } from "../plots/plot.js";
import { scanCurve } from "../plots/scan.js";
import {
  ratioThenAndNow,
  observedAgainstExpected,
  supportAgainstConfidence,
  supportByLength,
} from "../plots/scatter.js";

export const hasPlots = ({ kind }) => !["bundles", "summarize", "recommend"].includes(kind);

export const MOST_POINTS = 2000; // more would only hide each other, and slow the page

function figuresFor({ kind, summary }, rows, caption, { onRow, onItem }) {
  switch (kind) {
    case "rules":
      return [supportAgainstConfidence(rows, caption, onRow), itemGraph(rows, onItem)];
    case "significance":
      return [
        observedAgainstExpected(rows, caption, onRow),
        summary.pattern_count && nullHistogram(summary.pattern_count, summary.samples),
      ];
    case "recount":
      if (!("ratio" in rows[0])) return null; // release 0.1.0 judged by lift
      return (rows.some((row) => row.source_ratio) ? ratioThenAndNow : observedAgainstExpected)(
        rows,
        caption,
        onRow,
      );
    case "contrast":
      return differences(rows, sidesOf(summary), onRow);
    case "threshold_scan":
      return figure("Itemsets by threshold", scanCurve(rows), caption);
    default:
      return rows[0].support != null && supportByLength(rows, caption, onRow);
  }
}

export function plotsOf(job, { data: rows, total, next_cursor }, picks) {
  if (!rows.length) return null;
  const isFiltered = total !== job.summary.result_count;
  const outOf = total == null ? "" : ` of the ${whole(total)}`;
  const some = `The first ${whole(rows.length)}${outOf} rows of the table, in its order.`;
  const caption = next_cursor
    ? some
    : `All ${plural(total, "row")}${isFiltered ? " that pass the filters" : ""}.`;
  const figures = figuresFor(job, rows, caption, picks);
  return figures && h(".columns", figures);
}
