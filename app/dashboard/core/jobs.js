// What the kinds of job are called, and how to start one.

import { go, link } from "./address.js";
import { post } from "./api.js";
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

export const pick = (spec, names) =>
  Object.fromEntries(names.filter((name) => spec[name] != null).map((name) => [name, spec[name]]));

/** What narrows a search, apart from its threshold. */
export const SEARCH_LIMITS = [
  "min_length",
  "max_length",
  "include_items",
  "exclude_items",
  "distinct",
  "min_customers",
];

/** What chooses the transactions and their items. */
export const SCOPE = ["where", "level"];

/** The part of its dataset that a succeeded job is about, which it may have from its source. */
export const scopeOf = ({ dataset_id, summary }) => ({ dataset_id, ...pick(summary, SCOPE) });

export const hasFigures = ({ context }) => Boolean(context.customer || context.amount);

/** The measures by which rules can rank the items that they recommend. */
export const RANKINGS = ["confidence", "lift", "support", "leverage", "conviction"];

/** Offered at first, and used by one-click rules: the "then" side follows at least half the time. */
export const FIRST_CONFIDENCE = 0.5;

export const jobLink = (job) => link(`jobs/${job.id}`);

export const formLink = ({ dataset_id, ...spec }) =>
  link(`datasets/${dataset_id}/new`, { spec: JSON.stringify(spec) });

const NEXT = "after ";

/** The short wait takes a quick job straight to its result. `next` is a job to run on that result. */
export async function start(spec, next) {
  const job = await post("jobs", spec, { wait: 0.5 });
  if (next) sessionStorage[NEXT + job.id] = JSON.stringify(next);
  go(`jobs/${job.id}`);
}

/** Starts what `start` was told to run on this job's result, once. Resolves to that job, if there is one. */
export async function startNext(job) {
  const next = sessionStorage[NEXT + job.id];
  if (!next || job.status !== "succeeded") return null;
  delete sessionStorage[NEXT + job.id];
  return job.summary.result_count
    ? post("jobs", { ...JSON.parse(next), source_job_id: job.id }, { wait: 0.5 })
    : null;
}

export const UNCHOSEN = { time_limit: 86_400, max_results: 10_000_000 };

/** A job's spec without the server's defaults, which would only clutter the form. */
export const chosenSpec = ({ spec: { name: _, ...spec } }) =>
  Object.fromEntries(Object.entries(spec).filter(([name, value]) => UNCHOSEN[name] !== value));

/** Rules whose source has been deleted can still be searched for, where it searched. */
export function repeatableSpec(job, source) {
  const spec = chosenSpec(job);
  if (source || !spec.source_job_id || job.kind !== "rules" || !job.summary) return spec;
  const isGiven = spec.min_support || spec.min_count || spec.top_k;
  return { ...spec, ...pick(job.summary, isGiven ? SCOPE : [...SCOPE, "min_count"]) };
}
