// The jobs that can follow from a result, each a click away.

import { listOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import {
  chosenSpec,
  FIRST_CONFIDENCE,
  formLink,
  PATTERN_KINDS,
  pick,
  SEARCH_LIMITS,
  start,
} from "../core/jobs.js";
import { comparableEntries, conditionsOf } from "../dataset/parts.js";
import { entry, menu } from "../widgets/overlays.js";
import { action } from "../widgets/states.js";

const MOST_DATASETS = 12; // the form reaches the others

export function nextSteps(job, dataset) {
  const { kind, spec, summary, dataset_id } = job;
  const edit = h(
    "a",
    { href: formLink(chosenSpec(job)) },
    entry("Change the settings", "Run it again as a new job"),
  );
  if (job.makes === "thresholds") return null;
  if (!summary.result_count) return h("a.button.primary", { href: edit.href }, "Change the settings");

  const fromThis = { dataset_id, source_job_id: job.id };
  const step = (selector, contents, next) => action(selector, contents, () => start(next));
  const isSearch = kind in PATTERN_KINDS || (kind === "rules" && !spec.source_job_id);
  const threshold = spec.min_support ? pick(spec, ["min_support"]) : pick(summary, ["min_count"]);
  const test = {
    dataset_id,
    kind: "significance",
    patterns: kind === "rules" ? "frequent" : kind,
    ...threshold,
    ...pick(spec, [...SEARCH_LIMITS, "where", "level"]),
  };
  const givesRules = job.makes === "itemsets" && kind !== "contrast" && summary.productive_count !== 0;
  const isWhole = ["min_length", "max_length", "include_items"].every((name) => !(name in summary));

  async function elsewhere(next) {
    const others = (await listOf("datasets")).filter(({ id }) => id !== dataset_id).slice(0, MOST_DATASETS);
    const note = (other) =>
      [...conditionsOf(other), plural(other.transaction_count, "transaction")].join(" · ");
    return others.map((other) =>
      step("button", entry(other.name, note(other)), { ...fromThis, kind: next, dataset_id: other.id }),
    );
  }
  const recounts = async () => [
    h("p.muted", "Check whether these hold in:"),
    await elsewhere("recount"),
    await comparableEntries(dataset, { recount: job.id }),
  ];
  async function more() {
    const tests =
      spec.source_job_id && ["recount", "significance"].includes(kind) ? [] : await elsewhere("significance");
    return [
      edit,
      ["closed", "maximal", "non_derivable"].includes(kind) &&
        isWhole &&
        step("button", entry("Expand", "Rebuild all frequent itemsets from these"), {
          ...fromThis,
          kind: "expand",
        }),
      kind !== "summarize" &&
        step("button", entry("Summarize the dataset", "The few itemsets that say the most"), {
          dataset_id,
          kind: "summarize",
          ...pick(spec, ["exclude_items"]),
        }),
      tests.length > 0 && [h("p.muted", "Test these against chance in:"), tests],
    ];
  }
  return [
    menu("More", more),
    menu("Recount", recounts, kind === "rules" ? "button.primary" : "button"),
    givesRules &&
      step(isSearch ? "button" : "button.primary", "Make rules", {
        ...fromThis,
        kind: "rules",
        basis: "productive",
        min_confidence: FIRST_CONFIDENCE,
      }),
    isSearch &&
      spec.max_length !== 1 &&
      step(kind === "rules" ? "button" : "button.primary", "Test significance", test),
  ];
}
