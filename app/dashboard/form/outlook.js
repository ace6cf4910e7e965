// How many rows a threshold would give.

import { request } from "../core/api.js";
import { whole } from "../core/format.js";

const TRIAL = { name: "Count for the form", time_limit: 3 };
const TRIAL_WAIT_SECONDS = 10;
const MOST_RULES_COUNTED = 200_000;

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

/** Runs a job briefly, gives it to `read`, and deletes it, even if the user has moved on. */
async function trial(spec, read) {
  const { signal } = new AbortController();
  const [body, query] = [{ ...spec, ...TRIAL }, { wait: TRIAL_WAIT_SECONDS }];
  const job = await request("POST", "jobs", { body, query, signal });
  try {
    return await read(job, () => request("GET", `jobs/${job.id}/results`, { signal }));
  } finally {
    await request("DELETE", `jobs/${job.id}`, { query: { cascade: true }, signal });
  }
}

/** As `fromScan`, by a scan whose last step is this very count. */
export const countItemsets = (search, count) =>
  trial({ ...search, kind: "threshold_scan", min_count: count }, async ({ summary }, rows) => {
    if (summary?.stopped_because !== "finished") return null;
    return exactly((await rows()).data.at(-1)?.result_count ?? 0);
  });

/** Likewise. Confidence and the kind of rule decide how many there are, so only making them can tell. */
export const countRules = (spec) =>
  trial({ ...spec, max_results: MOST_RULES_COUNTED, with_context: null }, ({ summary, error }) => {
    if (summary) return exactly(summary.result_count);
    const isOver = error?.reason === "too_many_rules";
    return isOver ? { least: MOST_RULES_COUNTED + 1, text: `Over ${whole(MOST_RULES_COUNTED)}` } : null;
  });
