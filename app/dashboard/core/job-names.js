// What the screen calls a job, its kind and its settings.

import { conditionsInWords } from "./conditions.js";
import { exactPercent, plural, whole, words } from "./format.js";

export const PATTERN_KINDS = {
  frequent: ["Frequent", "Every itemset that reaches the threshold. Complete, and often huge."],
  closed: ["Closed", "Only those that lose transactions with any item added. Fewer rows, nothing lost."],
  maximal: [
    "Maximal",
    "Only the largest frequent itemsets. The shortest list, without their subsets' counts.",
  ],
  generators: [
    "Generators",
    "The smallest itemsets for their transactions: dropping any item raises the count.",
  ],
  non_derivable: ["Non-derivable", "Only those whose count cannot be deduced from their subsets' counts."],
  disjunction_free: ["Disjunction-free", "Those in which the other items imply no item, nor one of two."],
};

const TITLES = {
  bundles: "Bundles",
  contrast: "Comparison",
  generators: "Generators",
  rules: "Association rules",
  significance: "Significance test",
  summarize: "Summary",
  threshold_scan: "Threshold scan",
  recount: "Recount",
  recommend: "Recommendations",
  expand: "Expanded itemsets",
};

export const KINDS = [...new Set([...Object.keys(TITLES), ...Object.keys(PATTERN_KINDS)])];

export const titleOf = (kind) =>
  TITLES[kind] ?? (kind in PATTERN_KINDS ? `${PATTERN_KINDS[kind][0]} itemsets` : words(kind));

export const nameOf = (job) => job.name ?? titleOf(job.kind);

const named = (items) => (items.length > 3 ? plural(items.length, "item") : items.join(", "));

/** What a comparison calls its two sides. */
export const sidesOf = ({ group, against, target }) => [
  target ?? conditionsInWords(group),
  against?.length ? conditionsInWords(against) : "the rest",
];

const BUNDLE_LENGTH = 4; // unless another is chosen

const unless = (usual, phrase) => (value) => value !== usual && phrase(value);

const PHRASES = {
  group: (_, spec) => sidesOf(spec).join(" against "),
  target: (_, spec) => sidesOf(spec).join(" against "),
  where: conditionsInWords,
  level: (column) => `by ${column}`,
  patterns: (kind, spec) =>
    spec.kind !== "contrast" && !spec.itemsets && !spec.source_job_id && titleOf(kind).toLowerCase(),
  method: (method) => (method === "compression" ? "by compression" : "by surprise"),
  itemsets: (sets) => plural(sets.length, "named itemset"),
  min_support: (support) => `support ≥ ${exactPercent(support)}`,
  min_count: (count) => `count ≥ ${whole(count)}`,
  top_k: (count) => `top ${whole(count)}`,
  min_confidence: (confidence) => `confidence ≥ ${exactPercent(confidence)}`,
  min_lift: (lift) => `lift ≥ ${lift}`,
  basis: (basis) => basis !== "all" && `${basis} rules only`,
  min_length: (length) => `${length} or more items`,
  max_length: (length, { kind }) =>
    (kind !== "bundles" || length !== BUNDLE_LENGTH) && `at most ${plural(length, "item")}`,
  max_antecedent_length: (length) => `at most ${plural(length, "item")} in “if”`,
  max_consequent_length: (length) => `at most ${plural(length, "item")} in “then”`,
  distinct: (column) => `one item from each ${column}`,
  min_customers: (count) => `${whole(count)} or more customers`,
  max_bundles: unless(10, (count) => `the best ${whole(count)}`),
  min_ratio: unless(1.2, (ratio) => `${ratio} times chance or more`),
  similar_items: unless("skip", () => "with similar items"),
  max_overlap: unless(0, (count) => `sharing up to ${plural(count, "item")}`),
  alpha: unless(0.05, (alpha) => `risk ${exactPercent(alpha)}`),
  include_items: (items) => `with ${named(items)}`,
  exclude_items: (items) => `without ${named(items)}`,
  antecedent_items: (items) => `if only ${named(items)}`,
  consequent_items: (items) => `then only ${named(items)}`,
  known_itemsets: (sets) =>
    sets.length > 3
      ? plural(sets.length, "known itemset")
      : `knowing ${sets.map((set) => set.join(" + ")).join("; ")}`,
  known_tiles: (tiles) => plural(tiles.length, "known tile"),
  limit: (count) => `${plural(count, "item")} each`,
  by: (measure) => `ranked by ${words(measure).toLowerCase()}`,
  samples: (count) => plural(count, "sample"),
  algorithm: (algorithm) => algorithm !== "auto" && algorithm,
};

/** A spec in a few words. */
export const describe = (spec) =>
  Object.entries(PHRASES)
    .map(([name, phrase]) => spec[name] != null && spec[name].length !== 0 && phrase(spec[name], spec))
    .filter(Boolean)
    .join(" · ");
