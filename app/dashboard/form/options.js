// The fields of a job spec: for each, a label, a control and a hint.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { describe, titleOf } from "../core/jobs.js";
import { items, number, percentage, select, several, text } from "../widgets/fields.js";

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
  (datasetId) =>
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
      items(datasetId)({ id, value: value.items, set: (chosen) => change({ items: chosen }) }),
      text({ placeholder: "Transaction ids, with commas between", "aria-label": "Transactions of the tile" })(
        { value: value.transactions?.join(", "), set: setIds },
      ),
    );
  };

/** `sources` holds the jobs that this one could read, and `datasets` gives their datasets' names. */
export function optionsFor({ datasetId, patterns, sources, datasets }) {
  const [someItems, any] = [items(datasetId), number({ placeholder: "Any" })];
  const itemsets = several(someItems, "itemset");
  const nameOf = (job) => datasets.find(({ id }) => id === job.dataset_id)?.name;
  const source = (job) => [
    job.id,
    [titleOf(job.kind), nameOf(job), describe(job.spec), moment(job.created_at)].filter(Boolean).join(" · "),
  ];
  return {
    min_confidence: [
      "Minimum confidence",
      percentage({ placeholder: "Any" }),
      "How often the “then” side follows the “if” side.",
    ],
    min_lift: [
      "Minimum lift",
      number({ min: 0, step: "any", placeholder: "Any" }),
      "Above 1: more often than by coincidence.",
    ],
    samples: [
      "Samples",
      number({ placeholder: 999 }),
      "Randomized copies of the data. Each is mined afresh.",
    ],
    alpha: [
      "Risk of a false discovery",
      percentage({ placeholder: 5 }),
      "Over all itemsets together (alpha).",
    ],
    max_patterns: [
      "Most itemsets",
      number({ placeholder: "Auto" }),
      "It stops sooner if nothing more helps.",
    ],
    min_support: ["Minimum support", percentage({ placeholder: "Auto" })],
    min_count: ["Or minimum count", number({ placeholder: "Auto" })],
    min_length: ["Fewest items", any],
    max_length: ["Most items", any],
    max_antecedent_length: ["Most items on the “if” side", any],
    max_consequent_length: ["Most items on the “then” side", any],
    include_items: ["Must hold", someItems, "All of these items.", "wide"],
    exclude_items: ["Leave out", someItems, "Removed from the data first, such as postage or bags.", "wide"],
    antecedent_items: ["Only these on the “if” side", someItems, null, "wide"],
    consequent_items: ["Only these on the “then” side", someItems, null, "wide"],
    known_itemsets: [
      "Itemsets that you know already",
      itemsets,
      "What these explain is not reported.",
      "wide",
    ],
    known_tiles: [
      "Tiles that you know already",
      several(tile(datasetId), "tile"),
      "Blocks of transactions by items, such as a promotion.",
      "wide",
    ],
    itemsets: ["Itemsets named in advance", itemsets, "In place of a search.", "wide"],
    source_job_id: [
      "Take the patterns of an earlier job",
      select([[null, "None"], ...sources.map(source)]),
      null,
      "wide",
    ],
    algorithm: ["Algorithm", select([[null, "Auto"], ...algorithmsFor(patterns)]), "All give the same rows."],
    null_model: [
      "Randomize by",
      select([
        [null, "Auto"],
        ["swap", "Swapping items between transactions"],
        ["columns", "Shuffling each column"],
      ]),
    ],
    seed: ["Seed", number({ min: 0, placeholder: "Random" })],
    time_limit: ["Time limit, in seconds", number({ min: 0, step: "any", placeholder: "A day" })],
    max_results: ["Most rows before it fails", number({ placeholder: "10,000,000" })],
  };
}
