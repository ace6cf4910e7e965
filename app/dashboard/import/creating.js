// Making the dataset from its files.

import { go, keep, kept } from "../core/address.js";
import { remove, request } from "../core/api.js";
import { start } from "../core/jobs.js";

/** An attempt lasts until the options change, so that trying again after a lost reply makes no second dataset. */
export const forgetAttempt = () => keep({ attempt: null });

/** Each further file makes a dataset of all so far. Those between are deleted at the end, when no retry needs them. */
export async function createDataset({ further = [], recount, ...options }) {
  const attempt = kept().attempt ?? crypto.getRandomValues(new Uint32Array(4)).join("-"); // plain HTTP has no randomUUID
  keep({ attempt });
  const create = (query, step) =>
    request("POST", "datasets", { query, headers: { "Idempotency-Key": `${attempt}-${step}` } });
  const made = [await create(options, 0)];
  async function tidy() {
    if (made.length > 1) forgetAttempt();
    await Promise.all(made.slice(0, -1).map(({ id }) => remove(`datasets/${id}`)));
  }
  for (const [at, upload_id] of further.entries()) {
    const next = { upload_id, append_to: made.at(-1).id, name: options.name, where: options.where };
    try {
      made.push(await create(next, at + 1));
    } catch (error) {
      if (error.status !== 422) throw error;
      await tidy();
      return go("import", { ...next, further: further.slice(at + 1), recount }); // to show what is wrong with it
    }
  }
  await tidy();
  const { id } = made.at(-1);
  if (recount) await start({ kind: "recount", dataset_id: id, source_job_id: recount[0] });
  else go(`datasets/${id}`);
}
