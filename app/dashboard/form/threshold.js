// Choosing a threshold: by a click on the scan's curve, or by typing it.

import { follow, listOf, post, Problem, refusal } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural, roundPercent, whole } from "../core/format.js";
import { titleOf } from "../core/job-names.js";
import { pick, SCOPE, SEARCH_LIMITS } from "../core/jobs.js";
import { scanCurve } from "../plots/scan.js";
import { field, number, percentage, select } from "../widgets/fields.js";
import { region } from "../widgets/states.js";
import { countByTrial, fromScan, MOST_COUNTED } from "./outlook.js";

export const THRESHOLDS = ["min_support", "min_count", "top_k"];

const [QUICK_SECONDS, DEEP_SECONDS] = [1.5, 10];
const TYPING_MILLISECONDS = 500;
const COMFORTABLE_COUNT = 2500; // enough to hold a finding, and few enough to test a thousand times over
const MEASURES = {
  min_support: ["Share of transactions", "Minimum support"],
  min_count: ["Number of transactions", "Minimum count"],
  top_k: ["Number of rows wanted", "At least this many rows"],
};

/** An earlier scan serves if it went at least as far, since a dataset never changes. */
async function scan(wanted, seconds) {
  const fields = ["patterns", ...THRESHOLDS, ...SEARCH_LIMITS, ...SCOPE];
  const serves = ({ spec, status }) =>
    !["failed", "cancelled"].includes(status) &&
    spec.time_limit >= seconds &&
    JSON.stringify(pick(spec, fields)) === JSON.stringify(pick(wanted, fields));
  const earlier = (await listOf("jobs", { dataset_id: wanted.dataset_id, kind: "threshold_scan" })).find(
    serves,
  );
  const job = await follow(
    earlier ?? (await post("jobs", { ...wanted, kind: "threshold_scan", time_limit: seconds })),
  );
  if (job.status !== "succeeded")
    throw job.error ? new Problem(job.error) : refusal("The scan was cancelled.");
  return { job, rungs: await listOf(`jobs/${job.id}/results`) };
}

/** The shortest share that comes to exactly this count. */
function shareFor(count, total) {
  for (let scale = 100; ; scale *= 10) {
    const share = Math.floor((count * scale) / total) / scale;
    if (countFor(share, total) >= count) return Math.min(share, 1);
  }
}

const countFor = (share, total) => Math.ceil(Number((share * total).toPrecision(14)));

/**
 * Keeps one of THRESHOLDS in `values`. `search()` gives the spec to scan, and `spec()` that of the job.
 * Call the element's `update` when either may have changed. Its `leastRows()` is what the job is sure to give.
 */
export function thresholdChooser(values, dataset, { search, spec }, onChange) {
  let measure = THRESHOLDS.find((name) => values[name] != null) ?? "min_support";
  let [isChosen, takesTop, seconds] = [values[measure] != null, true, QUICK_SECONDS];
  let [rungs, curve, scanned, total, typing] = [[], null, null, dataset.transaction_count, null];
  const left = {}; // what each measure held when the user switched from it
  let wantedTop = false; // before a kind was chosen that takes no number of rows
  const trials = new Map(); // what each exact count gave
  const [inputs, outlook, chart] = [h(".stack"), h("p.outlook", { "aria-live": "polite" }), h("")];
  const count = () => values.min_count ?? countFor(values.min_support, total);
  const support = () => values.min_support ?? values.min_count / total;
  const isForRules = () => spec().kind === "rules";
  function trialKey() {
    const { patterns, ...limits } = search();
    return JSON.stringify(isForRules() ? spec() : { ...limits, kind: patterns, min_count: count() });
  }
  const fromRungs = () => !isForRules() && fromScan(rungs, count(), search().patterns);
  const estimate = () => count() > 0 && (trials.get(trialKey()) ?? fromRungs());

  async function countExactly() {
    const key = trialKey();
    trials.set(key, await countByTrial(JSON.parse(key)).catch(() => null));
    showOutlook();
  }

  function rowsInWords() {
    if (!isForRules() && !rungs.length) return null;
    const [known, noun] = [estimate(), isForRules() ? "rules" : titleOf(search().patterns).toLowerCase()];
    const isOpen = !known?.isExact && !(known?.least > MOST_COUNTED) && !trials.has(trialKey());
    if (isOpen) typing = setTimeout(() => outlook.checkVisibility() && countExactly(), TYPING_MILLISECONDS);
    if (known) return `${known.text} ${known.text === "1" ? noun.slice(0, -1) : noun}`;
    return isOpen ? `Counting the ${noun}…` : "Not counted in advance";
  }

  function showOutlook() {
    clearTimeout(typing);
    fill(
      outlook,
      count() > 0 && [
        h("strong", rowsInWords()),
        h("small", `in at least ${plural(count(), "transaction")} (${roundPercent(support())})`),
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

  /** A share and a number convert into each other, and one that still means the same comes back as it was typed. */
  function switchTo(name) {
    const wanted = count();
    left[measure] = values[measure];
    if (name === "top_k" || !(wanted > 0)) return set(name, left[name]);
    if (name === "min_count") return set(name, wanted);
    set(name, countFor(left[name], total) === wanted ? left[name] : shareFor(Math.round(wanted), total));
  }

  function drawInputs() {
    const choices = Object.entries(MEASURES)
      .filter(([name]) => takesTop || name !== "top_k")
      .map(([name, [text]]) => [name, text]);
    function typed() {
      isChosen = true;
      showOutlook();
      onChange();
    }
    function measureBy(name) {
      isChosen = true;
      wantedTop = false;
      switchTo(name);
      inputs.querySelector("input").focus();
    }
    const control = measure === "min_support" ? percentage({ required: true }) : number({ required: true });
    fill(
      inputs,
      field(values, measure, MEASURES[measure][1], control, { onChange: typed }),
      select(choices, { "aria-label": "Threshold by" })({ value: measure, set: measureBy }),
    );
  }

  async function load(isLatest) {
    const found = await scan(search(), seconds);
    if (!isLatest()) return null;
    [rungs, total] = [found.rungs, found.job.summary.transaction_count];
    const drawn = rungs.filter((rung) => rung.result_count > 0);
    function onPick(rung) {
      isChosen = true;
      use(rung);
    }
    curve = drawn.length ? scanCurve(drawn, onPick, support) : null;
    const tooMany = drawn.findIndex((rung) => rung.result_count > COMFORTABLE_COUNT);
    const isInUse = isChosen || inputs.contains(document.activeElement);
    if (!isInUse && drawn.length) use(drawn.at(tooMany < 0 ? -1 : Math.max(tooMany - 1, 0)));
    showOutlook();
    function deepen() {
      seconds = DEEP_SECONDS;
      rescan();
    }
    const canDeepen =
      found.job.summary.stopped_because === "time_limit" && found.job.spec.time_limit < DEEP_SECONDS;
    const what =
      search().min_length > 1 ? `itemsets of ${whole(search().min_length)} or more items` : "itemsets";
    const words = curve
      ? `The ${what} at each threshold. Click the curve to choose one. `
      : `The scan found no ${what}. `;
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
        [wantedTop, isChosen, scanned] = [true, left.min_support != null, null];
        switchTo("min_support");
      } else if (wantedTop) {
        [wantedTop, isChosen] = [false, true];
        switchTo("top_k");
      } else drawInputs();
    }
    if (scanned !== (scanned = JSON.stringify(search()))) rescan();
    showOutlook();
  }

  drawInputs();
  const leastRows = () => (scanned === JSON.stringify(search()) && estimate()?.least) || 0;
  return Object.assign(h(".threshold", h(".stack", inputs, outlook), chart), { update, leastRows });
}
