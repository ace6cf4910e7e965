// The job form. The address holds its spec, so other pages can fill it in.

import { link, remember } from "../core/address.js";
import { get, listOf } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { FIRST_CONFIDENCE, PATTERN_KINDS, pick, SEARCH_LIMITS, start } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { DEFAULTS, GOALS, planFor } from "../form/goals.js";
import { optionsFor } from "../form/options.js";
import { thresholdChooser, THRESHOLDS } from "../form/threshold.js";
import { showCurl } from "../widgets/curl.js";
import { cards, field } from "../widgets/fields.js";
import { fold, heading } from "../widgets/layout.js";
import { empty, form } from "../widgets/states.js";

function valuesOf({ kind = DEFAULTS.patterns, algorithm, ...spec }) {
  const values = { ...DEFAULTS, ...spec, ...(kind in PATTERN_KINDS ? { patterns: kind } : { goal: kind }) };
  if (kind !== "rules") values.min_confidence = FIRST_CONFIDENCE;
  return algorithm === "auto" ? values : { ...values, algorithm };
}

export async function newJobPage(query, datasetId) {
  if (!mayWrite()) return empty("This key is read-only", "It can read results, but not start jobs.");
  const [dataset, datasets, jobs] = await Promise.all([
    get(`datasets/${datasetId}`),
    listOf("datasets"),
    listOf("jobs", { status: "succeeded" }),
  ]);
  const values = valuesOf(JSON.parse(query.spec ?? "{}"));
  // A search's threshold is kept apart, so that a summary does not inherit it.
  const threshold = planFor(values).searches ? pick(values, THRESHOLDS) : {};
  for (const name in threshold) delete values[name];

  function spec() {
    const { variant, searches, main, more, idle } = planFor(values);
    const given = {
      ...(searches && threshold),
      ...pick(
        values,
        [...main, ...more].filter((name) => !idle.includes(name)),
      ),
    };
    if (values.goal === "itemsets") return { kind: values.patterns, ...given };
    return { kind: values.goal, ...(variant && pick(values, [variant.name])), ...given };
  }
  const request = () => ({ dataset_id: datasetId, ...spec() });
  const save = () => remember({ spec: JSON.stringify(spec()) });
  const search = () => ({
    dataset_id: datasetId,
    patterns: planFor(values).searches || "frequent",
    ...pick(values, SEARCH_LIMITS),
  });

  const chooser = thresholdChooser(threshold, dataset, search, save);
  const [variants, thresholds, settings] = [
    h("section.card"),
    h("fieldset.card", h("h2", "Threshold"), chooser),
    h("section.card"),
  ];
  const fields = new Map();
  let typing;

  function showSearch() {
    const { variant, searches, takesTop, idle } = planFor(values);
    for (const [name, element] of fields) element.hidden = idle.includes(name);
    function choose(choice) {
      values[variant.name] = choice;
      delete values.algorithm;
      showSettings();
      changed();
    }
    variants.hidden = !variant;
    if (variant && variants.dataset.name !== variant.name)
      fill(
        variants,
        h("h2", variant.title),
        cards(variant.title, variant.choices, values[variant.name], choose),
      );
    variants.dataset.name = variant?.name;
    thresholds.hidden = thresholds.disabled = !searches;
    if (searches) chooser.update(Boolean(takesTop));
  }

  function showSettings() {
    const { main, more, reads } = planFor(values);
    const sources = jobs.filter((job) => reads(job, job.dataset_id === datasetId));
    const options = optionsFor({ datasetId, patterns: values.patterns, sources, datasets });
    function onChange() {
      save();
      clearTimeout(typing);
      typing = setTimeout(() => settings.isConnected && showSearch(), 400); // each scan is a job, so not one a keystroke
    }
    const draw = (name) => {
      const [label, control, hint, wide] = options[name];
      fields.set(name, field(values, name, label, control, { hint, wide, onChange }));
      return fields.get(name);
    };
    const isOpen = Boolean(settings.querySelector("[open]")) || more.some((name) => values[name] != null);
    fill(
      settings,
      main.length > 0 && h(".fields", main.map(draw)),
      fold("More options", isOpen, h(".fields", more.map(draw))),
    );
  }

  function changed() {
    showSearch();
    save();
  }

  function chooseGoal(goal) {
    values.goal = goal;
    delete values.source_job_id;
    showSettings();
    changed();
  }

  showSettings();
  showSearch();
  const curl = h(
    "button.quiet",
    {
      type: "button",
      onclick: () => showCurl({ title: "Run this job", path: "jobs", query: { wait: 60 }, body: request() }),
    },
    "Copy as curl",
  );
  const layOut = (button, error) => [
    cards("Goal", GOALS, values.goal, chooseGoal, ".cards.goals"),
    variants,
    thresholds,
    settings,
    error,
    h(".row.sticky", button, curl),
  ];
  return [
    heading("Find patterns", {
      trail: [
        ["Datasets", link("")],
        [dataset.name, link(`datasets/${datasetId}`)],
      ],
      subtitle: `${plural(dataset.transaction_count, "transaction")} · ${plural(dataset.item_count, "item")}`,
    }),
    form("Run", () => start(request()), layOut),
  ];
}
