// One job: its progress, why it failed, or its result.

import { link } from "../core/address.js";
import { get, isFinished, unlessGone } from "../core/api.js";
import { h } from "../core/dom.js";
import { describe, nameOf, titleOf } from "../core/job-names.js";
import { jobLink, startNext } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { bundlesOf } from "../result/bundles.js";
import { explorer } from "../result/explorer.js";
import { nextSteps } from "../result/next-steps.js";
import { progressOf, setbackOf } from "../result/status.js";
import { summaryOf } from "../result/summary.js";
import { heading } from "../widgets/layout.js";

/** The job that this one read, with its dataset. It may have been deleted since. */
async function sourceOf({ spec }) {
  const source = spec.source_job_id && (await get(`jobs/${spec.source_job_id}`).catch(unlessGone));
  return source && { ...source, dataset: await get(`datasets/${source.dataset_id}`) };
}

function originOf(job) {
  const { source } = job;
  if (!job.spec.source_job_id) return null;
  if (!source) return "from a job that has been deleted";
  const title = source.name ?? titleOf(source.kind).toLowerCase();
  return ["from ", h("a", { href: jobLink(source) }, `${title} of ${source.dataset.name}`)];
}

/** The parts of this page take a job with its `dataset` and `source`. */
export async function jobPage(query, id) {
  const found = await get(`jobs/${id}`);
  const next = await startNext(found);
  if (next) return void location.replace(jobLink(next));
  const [dataset, source] = await Promise.all([get(`datasets/${found.dataset_id}`), sourceOf(found)]);
  const job = { ...found, dataset, source };
  const { where, level } = job.summary ?? {};
  const subtitle = [
    job.name && titleOf(job.kind),
    describe({ where, level, ...job.spec }),
    originOf(job),
  ].filter(Boolean);
  const top = heading(nameOf(job), {
    trail: [
      ["Datasets", link("")],
      [dataset.name, link(`datasets/${dataset.id}`)],
    ],
    subtitle: subtitle.map((part, at) => [at > 0 && " · ", part]),
    actions: mayWrite() && isFinished(job) && nextSteps(job),
  });
  if (!isFinished(job)) return [top, progressOf(job)];
  if (job.status !== "succeeded") return [top, setbackOf(job)];
  if (job.kind === "bundles") return [top, await bundlesOf(job, query)];
  return [top, summaryOf(job), await explorer(job, query)];
}
