// The side panel that finds an itemset's row, or says why it has none.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { exactPercent, listed, measure, plural, quoted, whole } from "../core/format.js";
import { scopeOf } from "../core/jobs.js";
import { lookUp } from "../dataset/facts.js";
import { askAbout } from "../widgets/ask.js";
import { pattern, table } from "../widgets/layout.js";
import { dialog } from "../widgets/overlays.js";
import { notice } from "../widgets/states.js";
import { columnNamed } from "./columns.js";
import { factsFor, measures, namesOf } from "./row.js";

const MOST_RULES = 20;
const MOST_SPLIT = 6; // items; each split takes two look-ups

const named = (items) => listed(items.map(quoted));

// For the reasons whose sentence from the server names a parameter. Each takes the answer and the job's summary.
const REASONS = {
  too_rare: ({ count }, { min_count }) =>
    count < min_count &&
    `It is in ${plural(count, "transaction")}, and the threshold is ${whole(min_count)}.`,
  too_short: (_, { min_length }) => min_length && `The job lists only rows of ${min_length} or more items.`,
  too_long: (_, { max_length }) => `The job lists only rows of at most ${plural(max_length, "item")}.`,
  excluded({ items }, { exclude_items = [], include_items }) {
    const removed = items.filter((item) => exclude_items.includes(item));
    return removed.length
      ? `The job leaves out ${named(removed)}.`
      : `Every row must hold ${named(include_items)}.`;
  },
  few_customers: ({ expected_count }, { min_customers }) =>
    expected_count == null && `Fewer than ${whole(min_customers)} customers hold it.`,
  explained: ({ count, least_ratio, parts }, { min_ratio }) =>
    `It is in ${plural(count, "transaction")}. ${parts.length ? `${named(parts[1])} meeting ${named(parts[0])} by chance` : "Chance"} would give about ${measure(count / least_ratio)}, and it is not clearly ${min_ratio} times that.`,
  outranked: () =>
    "It is more than chance, but other sets ranked higher. Ask for more bundles in the settings.",
};

const isOutside = (items, allowed) => allowed?.length > 0 && !items.every((item) => allowed.includes(item));

function failedCondition({ antecedent, consequent, confidence, lift }, spec) {
  if (confidence < spec.min_confidence) return `Confidence is under ${exactPercent(spec.min_confidence)}`;
  if (lift < spec.min_lift) return `Lift is under ${spec.min_lift}`;
  if (antecedent.length > spec.max_antecedent_length) return "The “if” side is too long";
  if (isOutside(antecedent, spec.antecedent_items)) return "An item is not allowed on the “if” side";
  if (isOutside(consequent, spec.consequent_items)) return "Its item is not allowed on the “then” side";
  const others = [
    spec.source_job_id && "the earlier job did not pass on these items",
    spec.basis !== "all" && `it is not a ${spec.basis} rule`,
  ];
  return `It passes the thresholds, but ${others.filter(Boolean).join(", or ") || "is not listed"}`;
}

/** The rules with one "then" item are the most confident that these items can make. */
async function failedRules(job, { items, count }) {
  const figuresOf = (some) => lookUp(scopeOf(job), { items: some, limit: 0 });
  const rules = [];
  for (const item of items) {
    const [antecedent, consequent] = [items.filter((other) => other !== item), [item]];
    const [left, right] = await Promise.all([antecedent, consequent].map(figuresOf));
    rules.push({
      antecedent,
      consequent,
      confidence: count / left.count,
      lift: count / left.count / right.support,
    });
  }
  const cell = (rule) => [pattern(rule), h("small", failedCondition(rule, job.spec))];
  return table([{ label: "Rule", cell }, ...["confidence", "lift"].map(columnNamed)], rules);
}

export function showLookUp(job) {
  async function answer(items) {
    const outcome = await post(`jobs/${job.id}/lookup`, { items });
    const { found, row, rules, reason, detail } = outcome;
    if (!found)
      return [
        notice(
          "info",
          h("strong", "Not in this result. "),
          REASONS[reason]?.(outcome, job.summary) || detail,
        ),
        reason === "no_rule" &&
          job.kind === "rules" &&
          items.length <= MOST_SPLIT &&
          (await failedRules(job, outcome)),
        (job.kind !== "recount" || outcome.count > 0) && (await factsFor(job, items)),
      ];
    const columns = [{ label: "Rule", cell: pattern }, ...["confidence", "lift"].map(columnNamed)];
    const rest =
      rules?.length > MOST_RULES && h("small", `The first ${MOST_RULES} of ${whole(rules.length)}.`);
    return [
      notice("good", h("strong", "In this result.")),
      rules ? [table(columns, rules.slice(0, MOST_RULES)), rest] : measures(row),
    ];
  }
  dialog(
    "dialog.drawer",
    "Look up",
    h("p.muted", "Name some items, to see their row or why they have none."),
    askAbout(namesOf(job), "Items to look up", answer),
  );
}
