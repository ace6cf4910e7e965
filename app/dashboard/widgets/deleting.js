// Deleting a dataset or a job, after saying what goes with it.

import { go } from "../core/address.js";
import { firstOf, isFinished, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural, whole } from "../core/format.js";
import { nameOf } from "../core/job-names.js";
import { isListed, jobEntry } from "./lists.js";
import { confirmDelete } from "./overlays.js";

const MOST_NAMED = 5;

const allJobs = async () => (await firstOf("jobs", {}, Infinity, isListed)).data;

const named = (sentence, jobs) =>
  jobs.length > 0 && [
    h("p", `${sentence}: ${plural(jobs.length, "job")}.`),
    h(
      "ul.named",
      jobs.slice(0, MOST_NAMED).map((job) => h("li", jobEntry(job))),
      jobs.length > MOST_NAMED && h("li.muted", `and ${whole(jobs.length - MOST_NAMED)} more`),
    ),
  ];

/** The server refuses while another job reads one of `going`. */
function consequences(going, jobs) {
  const ids = new Set(going.map(({ id }) => id));
  const readers = jobs.filter((job) => ids.has(job.spec.source_job_id) && !ids.has(job.id));
  return [
    named(
      "Still under way, and must end or be cancelled first",
      readers.filter((job) => !isFinished(job)),
    ),
    named("Made from it, and kept without their source", readers.filter(isFinished)),
    h("p", "This cannot be undone."),
  ];
}

export async function deleteDataset({ id, name }) {
  const jobs = await allJobs();
  const own = jobs.filter((job) => job.dataset_id === id);
  confirmDelete(`“${name}”`, [named("Deleted with it, results and all", own), consequences(own, jobs)], () =>
    remove(`datasets/${id}`, { cascade: true }).then(() => go("")),
  );
}

export async function deleteJob(job) {
  confirmDelete(
    `“${nameOf(job)}”`,
    [h("p", "Its result goes with it."), consequences([job], await allJobs())],
    () => remove(`jobs/${job.id}`).then(() => go(`datasets/${job.dataset_id}`)),
  );
}
