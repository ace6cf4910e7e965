// What a job can be for, and which fields of a spec each goal takes.

import { PATTERN_KINDS } from "../core/job-names.js";
import { SCOPE, SEARCH_LIMITS } from "../core/jobs.js";
import { SIDES } from "./comparison.js";
import { algorithmsFor } from "./options.js";
import { THRESHOLDS } from "./threshold.js";

export const GOALS = {
  bundles: ["Bundles", "A few sets that are worth a trial."],
  itemsets: ["Itemsets", "Items that often occur together."],
  rules: ["Rules", "If these items, then those."],
  significance: ["Significance", "Which itemsets are beyond chance."],
  summarize: ["Summary", "The few itemsets that say the most."],
  recount: ["Recount", "Whether known patterns hold here."],
};

const BASES = {
  all: ["All rules", "Every rule that passes the thresholds."],
  productive: ["Productive", "Only those more confident than any simpler rule with the same outcome."],
  minimal: ["Minimal", "The shortest “if” with the longest “then”. The others follow from these."],
};
const METHODS = {
  max_entropy: ["By surprise", "Each itemset is the one least expected from those before it."],
  compression: ["By compression", "The itemsets that let the data be written most briefly."],
};
const patterns = { name: "patterns", title: "Kind of itemset", choices: PATTERN_KINDS };
const ALWAYS = ["name", "time_limit", "max_results"];
const findsItemsets = (job) => job.makes === "itemsets" && job.kind !== "contrast";
const listsPatterns = (job) => !["threshold_scan", "recommend"].includes(job.kind);
const fromSource = (values, ...names) => (values.source_job_id ? names : []);

export const DEFAULTS = { goal: "itemsets", patterns: "closed", basis: "all", method: "max_entropy" };

// For each goal, from the values so far: a `variant` to pick, whether it `searches` (and so needs a threshold),
// the `main` fields and `more` of them, those that are `idle` for now, and which jobs it `reads`.
// `sides` are the fields of a comparison.
const PLANS = {
  bundles: () => ({
    main: ["max_bundles", "similar_items"],
    more: [...SEARCH_LIMITS, "min_ratio", "max_overlap", "alpha", "within", "seed"],
  }),
  contrast: () => ({
    sides: SIDES,
    more: [...SEARCH_LIMITS, ...THRESHOLDS, "patterns", "alpha", "with_context"],
  }),
  itemsets: (values) => ({
    variant: patterns,
    searches: values.patterns,
    takesTop: values.patterns !== "maximal",
    more: [...SEARCH_LIMITS, algorithmsFor(values.patterns).length > 0 && "algorithm", "with_context"],
  }),
  rules: (values) => ({
    variant: { name: "basis", title: "Kind of rule", choices: BASES },
    searches: !values.source_job_id && "frequent",
    takesTop: true,
    idle: fromSource(values, ...SCOPE),
    main: ["min_confidence", "min_lift"],
    more: [
      "max_antecedent_length",
      "max_consequent_length",
      ...SEARCH_LIMITS,
      "antecedent_items",
      "consequent_items",
      "source_job_id",
      ...fromSource(values, ...THRESHOLDS),
      "with_context",
    ],
    reads: (job, isHere) => isHere && findsItemsets(job),
  }),
  significance(values) {
    const searches = !values.source_job_id && !values.itemsets && values.patterns;
    return {
      variant: searches && patterns,
      searches,
      idle: [
        ...(searches ? [] : SEARCH_LIMITS.filter((name) => name !== "exclude_items")),
        ...fromSource(values, "level"),
      ],
      main: ["samples", "alpha"],
      more: [
        ...SEARCH_LIMITS,
        "known_itemsets",
        "known_tiles",
        "itemsets",
        "source_job_id",
        "null_model",
        "within",
        "seed",
      ],
      reads: (job, isHere) => listsPatterns(job) && (!isHere || job.summary.where),
    };
  },
  summarize: (values) => ({
    variant: { name: "method", title: "Method", choices: METHODS },
    main: ["max_patterns", values.method === "max_entropy" && "known_itemsets"],
    more: ["min_support", "min_count", "max_length", "exclude_items"],
  }),
  recount: (values) => ({
    main: ["source_job_id", "itemsets"],
    more: ["within"],
    idle: fromSource(values, "level"),
    reads: listsPatterns,
  }),
  // These two are offered on a result.
  recommend: () => ({
    main: ["source_job_id", "limit", "by", "fill", "evaluate"],
    more: ["seed"],
    idle: ["level"],
    reads: (job) => job.makes === "rules" || job.kind === "recount",
  }),
  expand: () => ({
    main: ["source_job_id"],
    more: ["with_context"],
    idle: SCOPE,
    reads: (job, isHere) => isHere && ["closed", "maximal", "non_derivable"].includes(job.kind),
  }),
};

export function planFor(values) {
  const { main = [], more = [], reads = () => false, ...plan } = PLANS[values.goal](values);
  return {
    idle: [],
    sides: [],
    ...plan,
    reads,
    main: main.filter(Boolean),
    more: [...more.filter(Boolean), ...ALWAYS],
  };
}
