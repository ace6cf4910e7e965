// What can be done with a finished job, each a click away.

import { listOf } from "../core/api.js";
import { splitCondition } from "../core/conditions.js";
import { h } from "../core/dom.js";
import { calendar, plural } from "../core/format.js";
import { nameOf, PATTERN_KINDS } from "../core/job-names.js";
import {
  chosenSpec,
  FIRST_CONFIDENCE,
  formLink,
  hasFigures,
  pick,
  repeatableSpec,
  SCOPE,
  SEARCH_LIMITS,
  start,
} from "../core/jobs.js";
import { comparableEntries, conditionsOf } from "../dataset/parts.js";
import { deleteJob } from "../widgets/deleting.js";
import { askForName, entry, menu } from "../widgets/overlays.js";
import { action } from "../widgets/states.js";

const MOST_DATASETS = 12; // the form reaches the others
const EARLIER_SHARE = 2 / 3; // of the days, where a job is run again to leave later ones for a check

const step = (selector, contents, ...specs) => action(selector, contents, () => start(...specs));

/** The same search on the earlier days, and then `next` on the later ones, which it has not seen. */
function splitByDate(job, title, next) {
  const { first_date, last_date, date } = job.dataset.context;
  const where = job.spec.where ?? [];
  const isByDate = where.some((condition) =>
    ["date", "month", date?.toLowerCase()].includes(splitCondition(condition).column?.trim().toLowerCase()),
  );
  if (!first_date || first_date === last_date || isByDate || job.spec.source_job_id || job.spec.itemsets)
    return null;
  const [first, last] = [Date.parse(first_date), Date.parse(last_date)];
  const day = new Date(first + (last - first) * EARLIER_SHARE).toISOString().slice(0, 10);
  const { min_count, ...spec } = chosenSpec(job);
  const share = min_count && {
    min_support: Number((min_count / job.summary.transaction_count).toPrecision(3)),
  };
  return step(
    "button",
    entry(title, `Search again up to ${calendar(day)}, and use the days after`),
    { ...spec, ...share, where: [...where, `date<=${day}`] },
    { dataset_id: job.dataset_id, ...next, where: [...where, `date>${day}`] },
  );
}

/** Menu entries for `next`, a job that must run on other transactions than this one. */
async function elsewhere(job, next) {
  const { dataset_id, dataset, summary } = job;
  const fromThis = { ...next, source_job_id: job.id };
  const others = (await listOf("datasets")).filter(({ id }) => id !== dataset_id).slice(0, MOST_DATASETS);
  const note = (other) =>
    [...conditionsOf(other), plural(other.transaction_count, "transaction")].join(" · ");
  const entries = [
    splitByDate(job, "Later orders", next),
    summary.where &&
      h(
        "a",
        { href: formLink({ dataset_id, ...fromThis }) },
        entry("Another period or segment", `Of ${dataset.name}`),
      ),
    others.map((other) =>
      step("button", entry(other.name, note(other)), { ...fromThis, dataset_id: other.id }),
    ),
  ];
  return entries.flat().some(Boolean)
    ? entries
    : h("p", "There are none yet. Add a dataset, or limit a search to a period or segment.");
}

/** A test of the search behind a job, if it was one. */
function testOf({ kind, spec, summary, dataset_id }) {
  const isSearch = kind in PATTERN_KINDS || (kind === "rules" && !spec.source_job_id);
  const threshold = spec.min_support ? pick(spec, ["min_support"]) : pick(summary, ["min_count"]);
  const patterns = kind === "rules" ? "frequent" : kind;
  return (
    isSearch &&
    spec.max_length !== 1 && {
      dataset_id,
      kind: "significance",
      patterns,
      ...threshold,
      ...pick(spec, [...SEARCH_LIMITS, ...SCOPE]),
    }
  );
}

function forRules(job) {
  const { dataset_id } = job;
  const test = testOf(job);
  const sameRules = { ...chosenSpec(job), min_support: null, min_count: null, top_k: null };
  const tests = async () => [
    h("p.muted", "A verdict for each rule needs transactions that it was not found in:"),
    await elsewhere(job, { kind: "significance" }),
    test &&
      step(
        "button",
        entry(
          "Or keep the rules that pass here",
          "Test their itemsets, and make rules of the productive ones",
        ),
        test,
        sameRules,
      ),
  ];
  const recommend = { kind: "recommend", source_job_id: job.id };
  const offers = async () => [
    step("button", entry("Every transaction here", "A list for each, to export"), {
      ...recommend,
      dataset_id,
    }),
    h(
      "a",
      { href: formLink({ ...recommend, dataset_id }) },
      entry("With settings", "The length of the lists, a period, a ranking"),
    ),
    h("p.muted", "Evaluate them against best sellers, on:"),
    await elsewhere(job, { kind: "recommend", evaluate: true }),
  ];
  return [job.kind === "rules" && menu("Test significance", tests), menu("Recommend for all", offers)];
}

export function nextSteps(job) {
  const { kind, spec, summary, dataset_id, dataset } = job;
  const href = formLink(repeatableSpec(job, job.source));
  const rename = () => askForName(nameOf(job), `jobs/${job.id}`);
  const upkeep = () => [
    h("button.closes", { onclick: rename }, entry("Rename")),
    action("button.closes", entry("Delete"), () => deleteJob(job)),
  ];
  if (!summary || kind === "threshold_scan") return menu("More", upkeep);
  if (!summary.result_count || ["contrast", "recommend"].includes(kind))
    return [menu("More", upkeep), h("a.button", { href }, "Change the settings")];

  const fromThis = { dataset_id, source_job_id: job.id, with_context: hasFigures(dataset) };
  const isRules = (job.makes ?? job.source?.makes) === "rules";
  const test = !isRules && testOf(job);
  const isWhole = SEARCH_LIMITS.every((name) => name === "exclude_items" || !(name in summary));
  const recounts = async () => [
    h("p.muted", "Check whether these hold in:"),
    await elsewhere(job, { kind: "recount" }),
    await comparableEntries(dataset, { recount: job.id }),
  ];
  const more = async () => [
    h("a", { href }, entry("Change the settings", "Run it again as a new job")),
    ["closed", "maximal", "non_derivable"].includes(kind) &&
      isWhole &&
      step("button", entry("Expand", "Rebuild all frequent itemsets from these"), {
        ...fromThis,
        with_context: null,
        kind: "expand",
      }),
    kind !== "summarize" &&
      step("button", entry("Summarize the dataset", "The few itemsets that say the most"), {
        dataset_id,
        kind: "summarize",
        ...pick(spec, ["exclude_items"]),
        ...pick(summary, SCOPE),
      }),
    upkeep(),
    !isRules &&
      kind !== "recount" && [
        h("p.muted", "Test these against chance in:"),
        await elsewhere(job, { kind: "significance" }),
      ],
  ];
  return [
    menu("More", more),
    isRules && forRules(job),
    job.makes === "itemsets" &&
      summary.productive_count !== 0 &&
      step("button", "Make rules", {
        ...fromThis,
        kind: "rules",
        basis: "productive",
        min_confidence: FIRST_CONFIDENCE,
      }),
    menu("Recount", recounts, test ? "button" : "button.primary"),
    test && step("button.primary", "Test significance", test),
  ];
}
