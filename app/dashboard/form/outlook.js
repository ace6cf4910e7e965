// How many rows a threshold would give.

import { request } from "../core/api.js";
import { whole } from "../core/format.js";

export const MOST_COUNTED = 200_000;

const TRIAL = { name: "Count for the form", time_limit: 3, max_results: MOST_COUNTED };
const TRIAL_WAIT_SECONDS = 10;

const exactly = (least) => ({ least, isExact: true, text: whole(least) });

/**
 * From a scan's `rungs`: { text, least, isExact }, or null if they do not tell. A lower threshold gives at least
 * as many rows, except of maximal itemsets, where a few long ones may take the place of many.
 */
export function fromScan(rungs, count, kind) {
  const above = rungs.findLast((rung) => rung.threshold_count >= count);
  const below = rungs.find((rung) => rung.threshold_count <= count);
  if (!rungs.length || (kind === "maximal" && above !== below)) return null;
  const [least, most] = [above?.result_count ?? 0, below?.result_count];
  if (least === most) return exactly(least);
  return { least, text: below ? `${whole(least)} to ${whole(most)}` : `At least ${whole(least)}` };
}

/**
 * Likewise, for rules and for a threshold between a scan's steps, by running the job briefly and deleting it.
 * No scan could count rules for less, since each has to be made to tell whether it passes.
 */
export async function countByTrial(spec) {
  const { signal } = new AbortController(); // it must be cleared up even if the user has moved on
  const body = { ...spec, ...TRIAL, with_context: null };
  const job = await request("POST", "jobs", { body, query: { wait: TRIAL_WAIT_SECONDS }, signal });
  await request("DELETE", `jobs/${job.id}`, { query: { cascade: true }, signal });
  if (job.summary) return exactly(job.summary.result_count);
  const isOver = job.error?.reason === (spec.kind === "rules" ? "too_many_rules" : "result_limit");
  return isOver ? { least: MOST_COUNTED + 1, text: `Over ${whole(MOST_COUNTED)}` } : null;
}
