// How many rows a threshold would give.

import { request } from "../core/api.js";
import { whole } from "../core/format.js";

const TRIAL = { name: "Count for the form", time_limit: 3, max_results: 200_000 };
const TRIAL_WAIT_SECONDS = 10;

/**
 * From a scan's `rungs`: { text, least }, or null if they do not tell. A lower threshold gives at least as many
 * rows, except of maximal itemsets, where a few long ones may take the place of many.
 */
export function fromScan(rungs, count, kind) {
  const above = rungs.findLast((rung) => rung.threshold_count >= count);
  const below = rungs.find((rung) => rung.threshold_count <= count);
  if (!rungs.length || (kind === "maximal" && above !== below)) return null;
  const [least, most] = [above?.result_count ?? 0, below?.result_count];
  if (least === most) return { least, text: whole(least) };
  if (!below) return { least, text: `At least ${whole(least)}` };
  return { least, text: `${whole(least)} to ${whole(most)}` };
}

/** No scan counts rules, so the job itself is run, briefly, and deleted. Resolves to null if it was too large. */
export async function countByTrial(spec) {
  const signal = new AbortController().signal; // it must be cleared up even if the user has moved on
  const body = { ...spec, ...TRIAL, with_context: null };
  const job = await request("POST", "jobs", { body, query: { wait: TRIAL_WAIT_SECONDS }, signal });
  await request("DELETE", `jobs/${job.id}`, { query: { cascade: true }, signal });
  return job.summary?.result_count ?? null;
}
