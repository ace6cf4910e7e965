// Specs, and starting a job with one.

import { go, link } from "./address.js";
import { post } from "./api.js";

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
