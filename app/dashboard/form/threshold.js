// Choosing a threshold: by a click on the scan's curve, or by typing it.

import { follow, listOf, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural, roundPercent, whole } from "../core/format.js";
import { pick, titleOf } from "../core/jobs.js";
import { scanCurve } from "../plots/scan.js";
import { field, number, percentage, select } from "../widgets/fields.js";
import { region } from "../widgets/states.js";

export const THRESHOLDS = ["min_support", "min_count", "top_k"];

const [QUICK_SECONDS, DEEP_SECONDS] = [1.5, 10];
const COMFORTABLE_COUNT = 2500; // enough to hold a finding, and few enough to test a thousand times over
const MEASURES = {
  min_support: "Share of transactions",
  min_count: "Number of transactions",
  top_k: "Number of rows wanted",
};

/** An earlier scan serves if it went at least as far, since a dataset never changes. */
async function scan(wanted, seconds) {
  const fields = [
    "patterns",
    "min_support",
    "min_count",
    "min_length",
    "max_length",
    "include_items",
    "exclude_items",
  ];
  const serves = ({ spec, status }) =>
    !["failed", "cancelled"].includes(status) &&
    spec.time_limit >= seconds &&
    JSON.stringify(pick(spec, fields)) === JSON.stringify(pick(wanted, fields));
  const earlier = (await listOf("jobs", { dataset_id: wanted.dataset_id, kind: "threshold_scan" })).find(
    serves,
  );
  const job = await follow(
    earlier ?? (await post("jobs", { ...wanted, kind: "threshold_scan", time_limit: seconds })),
    () => {},
  );
  if (job.status !== "succeeded") throw new Error(job.error?.detail ?? "The scan was cancelled.");
  return { job, rungs: (await listOf(`jobs/${job.id}/results`)).filter((rung) => rung.result_count > 0) };
}

/** Keeps one of THRESHOLDS in `values`. `search()` gives the spec to scan; call `update` when that may have changed. */
export function thresholdChooser(values, dataset, search, onChange) {
  let measure = THRESHOLDS.find((name) => values[name] != null) ?? "min_support";
  let [isChosen, takesTop, seconds, rungs, curve, scanned] = [
    values[measure] != null,
    true,
    QUICK_SECONDS,
    [],
    null,
    null,
  ];
  const [inputs, outlook, chart] = [h(".stack"), h("p.outlook", { "aria-live": "polite" }), h("")];
  const support = () => values.min_support ?? values.min_count / dataset.transaction_count;

  function showOutlook() {
    const count =
      values.min_count ?? Math.ceil(Number((values.min_support * dataset.transaction_count).toPrecision(14)));
    const [above, below] = [
      rungs.findLast((rung) => rung.threshold_count >= count),
      rungs.find((rung) => rung.threshold_count <= count),
    ];
    const ends = [above, below]
      .filter(Boolean)
      .map((rung) => rung.result_count)
      .sort((a, b) => a - b)
      .map(whole);
    const amount =
      above === below
        ? ends[0]
        : above && below
          ? ends.join(" to ")
          : `${above ? "Over" : "At most"} ${ends[0]}`;
    const noun = titleOf(search().patterns).toLowerCase();
    fill(
      outlook,
      count > 0 && [
        ends.length > 0 && h("strong", `${amount} ${noun}`),
        h("small", `in at least ${plural(count, "transaction")} (${roundPercent(support())})`),
      ],
    );
    curve?.redraw();
  }

  function set(name, value) {
    for (const each of THRESHOLDS) delete values[each];
    measure = name;
    if (value != null) values[name] = value;
    drawInputs();
    showOutlook();
    onChange();
  }

  const use = (rung) =>
    measure === "min_count" ? set(measure, rung.threshold_count) : set("min_support", rung.threshold_support);

  function drawInputs() {
    const choices = Object.entries(MEASURES).filter(([name]) => takesTop || name !== "top_k");
    function typed() {
      isChosen = true;
      showOutlook();
      onChange();
    }
    function measureBy(name) {
      isChosen = true;
      set(name, null);
      inputs.querySelector("input").focus();
    }
    const control = measure === "min_support" ? percentage({ required: true }) : number({ required: true });
    const label = {
      min_support: "Minimum support",
      min_count: "Minimum count",
      top_k: "At least this many rows",
    }[measure];
    fill(
      inputs,
      field(values, measure, label, control, { onChange: typed }),
      select(choices, { "aria-label": "Threshold by" })({ value: measure, set: measureBy }),
    );
  }

  async function load(isLatest) {
    const found = await scan(search(), seconds);
    if (!isLatest()) return null;
    rungs = found.rungs;
    function onPick(rung) {
      isChosen = true;
      use(rung);
    }
    curve = rungs.length ? scanCurve(rungs, onPick, support) : null;
    const tooMany = rungs.findIndex((rung) => rung.result_count > COMFORTABLE_COUNT);
    const isInUse = isChosen || inputs.contains(document.activeElement);
    if (!isInUse && rungs.length) use(rungs.at(tooMany < 0 ? -1 : Math.max(tooMany - 1, 0)));
    showOutlook();
    function deepen() {
      seconds = DEEP_SECONDS;
      rescan();
    }
    const canDeepen =
      found.job.summary.stopped_because === "time_limit" && found.job.spec.time_limit < DEEP_SECONDS;
    const words = curve
      ? "Exact counts at each threshold. Click the curve to choose one. "
      : "The scan found no itemsets. ";
    return [
      curve,
      h(
        "small",
        words,
        canDeepen && h("button.link", { type: "button", onclick: deepen }, `Scan deeper (${DEEP_SECONDS} s)`),
      ),
    ];
  }

  function rescan() {
    [rungs, curve] = [[], null];
    fill(outlook);
    if (chart.firstChild) chart.firstChild.refresh();
    else
      fill(
        chart,
        region(load, { waiting: "Counting itemsets at each threshold (a first start takes up to a minute)" }),
      );
  }

  function update(allowsTop) {
    if (takesTop !== allowsTop) {
      takesTop = allowsTop;
      if (measure === "top_k") {
        [isChosen, scanned] = [false, null];
        set("min_support", null);
      } else drawInputs();
    }
    if (scanned !== (scanned = JSON.stringify(search()))) rescan();
  }

  drawInputs();
  return Object.assign(h(".threshold", h(".stack", inputs, outlook), chart), { update });
}
