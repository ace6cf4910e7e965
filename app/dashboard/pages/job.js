// One job: its progress, why it failed, or its result.

import { go, link } from "../core/address.js";
import { get, isFinished, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { describe, jobLink, titleOf } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { explorer } from "../result/explorer.js";
import { nextSteps } from "../result/next-steps.js";
import { progressOf, setbackOf } from "../result/status.js";
import { summaryOf } from "../result/summary.js";
import { heading } from "../widgets/layout.js";
import { confirmDelete } from "../widgets/overlays.js";

/** The job that this one read, which may have been deleted since. */
async function sourceOf({ spec }) {
  if (!spec.source_job_id) return null;
  const source = await get(`jobs/${spec.source_job_id}`).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );
  return source && { ...source, dataset: await get(`datasets/${source.dataset_id}`) };
}

export async function jobPage(query, id) {
  const job = await get(`jobs/${id}`);
  const [dataset, source] = await Promise.all([get(`datasets/${job.dataset_id}`), sourceOf(job)]);
  const drop = () =>
    confirmDelete("this job", "Its result goes with it. This cannot be undone.", () =>
      remove(`jobs/${id}`).then(() => go(`datasets/${dataset.id}`)),
    );
  const settings = describe(job.spec);
  const origin = source && [
    settings && " · ",
    "from ",
    h("a", { href: jobLink(source) }, `${titleOf(source.kind).toLowerCase()} of ${source.dataset.name}`),
  ];
  const top = heading(titleOf(job.kind), {
    trail: [
      ["Datasets", link("")],
      [dataset.name, link(`datasets/${dataset.id}`)],
    ],
    subtitle: [settings, origin],
    actions: mayWrite() &&
      isFinished(job) && [
        h("button.quiet", { onclick: drop }, "Delete"),
        job.status === "succeeded" && nextSteps(job, dataset),
      ],
  });
  if (!isFinished(job)) return [top, progressOf(job)];
  if (job.status !== "succeeded") return [top, setbackOf(job)];
  return [
    top,
    summaryOf(job),
    await explorer(job, query, job.kind === "recount" && source ? source.dataset_id : job.dataset_id),
  ];
}
