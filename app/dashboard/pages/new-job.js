// The job form. The address holds its spec, so other pages can fill it in.

import { link, remember } from "../core/address.js";
import { get, listOf, refusal, unlessGone } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { plural, whole } from "../core/format.js";
import { PATTERN_KINDS, titleOf } from "../core/job-names.js";
import { FIRST_CONFIDENCE, hasFigures, pick, SCOPE, SEARCH_LIMITS, start, UNCHOSEN } from "../core/jobs.js";
import { labelOf } from "../core/labels.js";
import { mayWrite } from "../core/session.js";
import { faultOf } from "../form/checks.js";
import { comparison } from "../form/comparison.js";
import { DEFAULTS, GOALS, planFor } from "../form/goals.js";
import { algorithmsFor, optionsFor } from "../form/options.js";
import { partFields, topicsOf } from "../form/part.js";
import { thresholdChooser, THRESHOLDS } from "../form/threshold.js";
import { showCurl } from "../widgets/curl.js";
import { cards, field } from "../widgets/fields.js";
import { fold, heading } from "../widgets/layout.js";
import { empty, form, notice } from "../widgets/states.js";

const TYPING_MILLISECONDS = 400; // each scan is a job, so not one a keystroke
const OF_ONE_GOAL = ["source_job_id", "itemsets", ...THRESHOLDS]; // these mean something else for another
const NAMING_ITEMS = [
  "include_items",
  "exclude_items",
  "antecedent_items",
  "consequent_items",
  "itemsets",
  "known_itemsets",
  "known_tiles",
  "target",
];

function valuesOf({ kind = DEFAULTS.patterns, ...spec }, dataset) {
  const values = {
    ...DEFAULTS,
    with_context: hasFigures(dataset),
    ...spec,
    ...(kind in PATTERN_KINDS ? { patterns: kind } : { goal: kind }),
  };
  if (kind !== "rules") values.min_confidence = FIRST_CONFIDENCE;
  if (values.algorithm === "auto") delete values.algorithm;
  return values;
}

/** Rules and tests are of two or more items, and a test leaves out those that every transaction holds. */
function searchFor(values, { id, report }) {
  const search = {
    dataset_id: id,
    patterns: planFor(values).searches || "frequent",
    ...pick(values, [...SEARCH_LIMITS, ...SCOPE]),
  };
  if (values.goal !== "itemsets" && search.max_length !== 1)
    search.min_length = Math.max(search.min_length ?? 2, 2);
  const everywhere = report.top_items.filter(
    ({ item, support }) => support === 1 && !values.include_items?.includes(item),
  );
  if (values.goal === "significance" && !values.level && everywhere.length)
    search.exclude_items = [...(search.exclude_items ?? []), ...everywhere.map(({ item }) => item)];
  return search;
}

export async function newJobPage(query, datasetId) {
  if (!mayWrite()) return empty("This key is read-only", "It can read results, but not start jobs.");
  const given = JSON.parse(query.spec ?? "{}");
  const [dataset, datasets, recent, source] = await Promise.all([
    get(`datasets/${datasetId}`),
    listOf("datasets"),
    listOf("jobs", { status: "succeeded" }),
    given.source_job_id && get(`jobs/${given.source_job_id}`).catch(unlessGone),
  ]);
  const jobs = source && !recent.some(({ id }) => id === source.id) ? [source, ...recent] : recent;
  const isOrphan = Boolean(given.source_job_id) && !source;
  if (isOrphan) delete given.source_job_id;
  const values = valuesOf(given, dataset);
  // A search's threshold is kept apart, so that a summary does not inherit it.
  const threshold = planFor(values).searches ? pick(values, THRESHOLDS) : {};
  for (const name in threshold) delete values[name];
  const left = new Map(); // what the user had set under each goal and level, for when they come back to it

  function spec() {
    const { variant, searches, sides, main, more, idle } = planFor(values);
    const fits = (name) =>
      name !== "algorithm" || algorithmsFor(values.patterns).some(([each]) => each === values.algorithm);
    const names = [...sides, ...SCOPE, ...main, ...more].filter((name) => !idle.includes(name) && fits(name));
    const chosen = { ...(searches && threshold), ...pick(values, names) };
    if (!hasFigures(dataset)) delete chosen.with_context;
    if (values.goal === "itemsets") return { kind: values.patterns, ...chosen };
    return { kind: values.goal, ...(variant && pick(values, [variant.name])), ...chosen };
  }
  const request = () => ({ dataset_id: datasetId, ...spec() });
  const save = () => remember({ spec: JSON.stringify(spec()) });
  const itemScope = () => ({
    dataset_id: datasetId,
    level: (jobs.find(({ id }) => id === values.source_job_id)?.summary ?? values).level,
  });

  const chooser = thresholdChooser(
    threshold,
    dataset,
    { search: () => searchFor(values, dataset), spec: request },
    save,
  );
  const sides = values.goal === "contrast" && comparison(values, dataset.context, itemScope, save);
  const [variants, part, thresholds, settings] = [
    h("section.card"),
    h("section.card"),
    h("fieldset.card", h("h2", "Threshold"), chooser),
    h("section.card"),
  ];
  const fields = new Map();
  let [typing, level] = [null, values.level];

  function swap(names, from, to) {
    left.set(from, pick(values, names));
    for (const name of names) delete values[name];
    Object.assign(values, left.get(to));
  }

  function showSearch() {
    const { variant, searches, takesTop, idle } = planFor(values);
    for (const [name, element] of fields) element.hidden = idle.includes(name);
    part.hidden = idle.includes("where") || !part.querySelector(".field:not([hidden])");
    function choose(choice) {
      values[variant.name] = choice;
      redraw();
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

  function onChange() {
    save();
    clearTimeout(typing);
    typing = setTimeout(() => settings.isConnected && showSearch(), TYPING_MILLISECONDS);
  }

  function chooseLevel() {
    swap(NAMING_ITEMS, `level ${level}`, `level ${(level = values.level)}`);
    if (sides) sides.redraw();
    redraw();
  }

  function showSettings() {
    const { main, more, reads } = planFor(values);
    const sources = jobs.filter(
      (job) => job.id === values.source_job_id || reads(job, job.dataset_id === datasetId),
    );
    const options = optionsFor({ dataset, scope: itemScope(), values, sources, datasets });
    function draw(name) {
      if (!options[name]) return null;
      const [control, hint, flag] = options[name];
      const changed = { level: chooseLevel, source_job_id: redraw }[name] ?? onChange;
      fields.set(
        name,
        field(values, name, labelOf(name), control, { hint, [flag]: true, onChange: changed }),
      );
      return fields.get(name);
    }
    const isSet = (name) => values[name] != null && !["with_context", "patterns"].includes(name);
    const isOpen = Boolean(settings.querySelector("[open]")) || more.some(isSet);
    const isTucked = sides && !part.querySelector("[open]") && !SCOPE.some(isSet);
    const scope = h(
      ".fields",
      partFields(values, "where", dataset.context, { about: topicsOf(dataset.context), onChange }),
      draw("level"),
    );
    refill(
      part,
      sides
        ? fold("Within a part of the dataset, or by category", !isTucked, scope)
        : [h("h2", "Transactions"), scope],
    );
    refill(
      settings,
      main.length > 0 && h(".fields", main.map(draw)),
      fold("More options", isOpen, h(".fields", more.map(draw))),
    );
  }

  function redraw() {
    showSettings();
    showSearch();
    save();
  }

  function chooseGoal(goal) {
    swap(OF_ONE_GOAL, values.goal, (values.goal = goal));
    redraw();
  }

  function run() {
    const fault = faultOf(spec());
    if (fault) throw refusal(fault);
    const [least, most] = [
      planFor(values).searches ? chooser.leastRows() : 0,
      values.max_results ?? UNCHOSEN.max_results,
    ];
    if (least > most)
      throw refusal(
        `This threshold gives at least ${whole(least)} rows, and the job would fail at ${whole(most)}. Raise the threshold, or limit the number of items.`,
      );
    return start(request());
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
  const hasGoals = values.goal in GOALS;
  const layOut = (button, error) => [
    isOrphan &&
      notice("info", "The job that this one read has been deleted, so these settings no longer name it."),
    hasGoals && cards("Goal", GOALS, values.goal, chooseGoal, ".cards.goals"),
    sides,
    variants,
    part,
    thresholds,
    settings,
    error,
    h(".row.sticky", button, curl),
  ];
  return [
    heading(hasGoals ? "Find patterns" : sides ? "Compare" : titleOf(values.goal), {
      trail: [
        ["Datasets", link("")],
        [dataset.name, link(`datasets/${datasetId}`)],
      ],
      subtitle: `${plural(dataset.transaction_count, "transaction")} · ${plural(dataset.item_count, "item")}`,
    }),
    form(sides ? "Compare" : "Run", run, layOut),
  ];
}
