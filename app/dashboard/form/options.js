// The fields of a job spec: for each, a label, a control and a hint.

import { h } from "../core/dom.js";
import { listed, moment, words } from "../core/format.js";
import { describe, nameOf, PATTERN_KINDS } from "../core/job-names.js";
import { hasFigures, RANKINGS } from "../core/jobs.js";
import { checkbox, items, number, percentage, select, several, text } from "../widgets/fields.js";

const ALGORITHMS = {
  frequent: [
    ["apriori", "Apriori"],
    ["fpgrowth", "FP-growth"],
    ["eclat", "Eclat"],
    ["declat", "dEclat"],
  ],
  closed: [["charm", "CHARM"]],
};

export const algorithmsFor = (kind) => ALGORITHMS[kind] ?? [];

const tile =
  (scope) =>
  ({ value = {}, set, id }) => {
    function change(part) {
      value = { ...value, ...part };
      set(value.items?.length || value.transactions?.length ? value : null);
    }
    const setIds = (typed) =>
      change({
        transactions: typed
          ?.split(",")
          .map((each) => each.trim())
          .filter(Boolean),
      });
    return h(
      ".pair.even",
      items(scope)({ id, value: value.items, set: (chosen) => change({ items: chosen }) }),
      text({ placeholder: "Transaction ids, with commas between", "aria-label": "Transactions of the tile" })(
        { value: value.transactions?.join(", "), set: setIds },
      ),
    );
  };

/** What chance can be judged within. `given` may have come through the API. */
function strataChoices({ date, segments }, given) {
  const places = [[], ...segments.map((name) => [name])];
  const times = [[], ...(date ? ["quarter", "month", "week", "day"] : []).map((period) => [period])];
  const all = [
    ...times.flatMap((time) => places.map((place) => [...time, ...place])),
    ...(given ? [given] : []),
  ];
  const choices = new Map(
    all.map((names) => [
      String(names),
      [
        names,
        names.length ? `Each ${listed(names.map((name) => name.replaceAll("_", " ")))}` : "The whole dataset",
      ],
    ]),
  );
  return [[null, "Auto"], ...choices.values()];
}

/**
 * Each is [control, hint, a flag of `field`], or false if the dataset lacks what it needs.
 * `scope` is where items are found. `sources` holds the jobs that this one could read, and `datasets` their datasets.
 */
export function optionsFor({ dataset, scope, values, sources, datasets }) {
  const { context } = dataset;
  const [someItems, any] = [items(scope), number({ placeholder: "Any" })];
  const itemsets = several(someItems, "itemset");
  const datasetOf = (job) => datasets.find(({ id }) => id === job.dataset_id)?.name;
  const source = (job) => [
    job.id,
    [nameOf(job), datasetOf(job), describe(job.spec), moment(job.created_at)].filter(Boolean).join(" · "),
  ];
  const category = (blank) => select([[null, blank], ...context.categories.map((name) => [name, name])]);
  return {
    name: [text({ maxlength: 200, placeholder: "Optional" }), "To find the job by."],
    level: context.categories.length > 0 && [category("Item"), "A category stands in for its items."],
    distinct: context.categories.length > 0 && [category("No limit")],
    min_customers: context.customer && [any],
    with_context: hasFigures(dataset) && [checkbox("Count for each row")],
    within: (context.date || context.segments.length > 0) && [
      select(strataChoices(context, values.within)),
      null,
      "keepsEmpty",
    ],
    max_bundles: [number({ max: 1000, placeholder: 10 })],
    similar_items: [
      select([
        ["skip", "Not allowed"],
        ["keep", "Allowed"],
      ]),
      "Such as one mug in two colours.",
    ],
    min_ratio: [number({ min: 1.1, max: 1000, step: "any", placeholder: 1.2 })],
    max_overlap: [number({ min: 0, max: 6, placeholder: 0 })],
    patterns: [select(Object.entries(PATTERN_KINDS).map(([kind, [title]]) => [kind, title]))],
    top_k: [number({ placeholder: "Auto" })],
    limit: [number({ max: 10_000, placeholder: 5 })],
    by: [select([...new Set([...RANKINGS, values.by ?? RANKINGS[0]])].map((name) => [name, words(name)]))],
    fill: [
      select([
        ["popular", "With best sellers"],
        ["none", "Leave them short"],
      ]),
    ],
    evaluate: [checkbox("Measure the hit rate"), "Hides one item of each transaction."],
    min_confidence: [percentage({ placeholder: "Any" }), "How often the “then” side follows the “if” side."],
    min_lift: [
      number({ min: 0, step: "any", placeholder: "Any" }),
      "Above 1: more often than by coincidence.",
    ],
    samples: [number({ placeholder: 999 }), "Randomized copies of the data. Each is mined afresh."],
    alpha: [percentage({ placeholder: 5 }), "Over all itemsets together."],
    max_patterns: [number({ placeholder: "Auto" }), "It stops sooner if nothing more helps."],
    min_support: [percentage({ placeholder: "Auto" })],
    min_count: [number({ placeholder: "Auto" })],
    min_length: [any],
    max_length: [any],
    max_antecedent_length: [any],
    max_consequent_length: [any],
    include_items: [someItems, "All of these items.", "wide"],
    exclude_items: [someItems, "Removed from the data first, such as postage or bags.", "wide"],
    antecedent_items: [someItems, null, "wide"],
    consequent_items: [someItems, null, "wide"],
    known_itemsets: [itemsets, "What these explain is not reported.", "wide"],
    known_tiles: [
      several(tile(scope), "tile"),
      "Blocks of transactions by items, such as a promotion.",
      "wide",
    ],
    itemsets: [itemsets, "In place of a search.", "wide"],
    source_job_id: [select([[null, "None"], ...sources.map(source)]), null, "wide"],
    algorithm: [select([[null, "Auto"], ...algorithmsFor(values.patterns)]), "All give the same rows."],
    null_model: [
      select([
        [null, "Auto"],
        ["swap", "Swapping items between transactions"],
        ["columns", "Shuffling each column"],
      ]),
    ],
    seed: [number({ min: 0, placeholder: "Auto" })],
    time_limit: [number({ min: 0, step: "any", placeholder: "A day" })],
    max_results: [number({ placeholder: "10,000,000" })],
  };
}
