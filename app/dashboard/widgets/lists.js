// Lists of jobs and datasets, which grow a page at a time.

import { keep, kept, link } from "../core/address.js";
import { firstOf, isFinished } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment, roundPercent, whole, words } from "../core/format.js";
import { describe, nameOf, titleOf } from "../core/job-names.js";
import { jobLink } from "../core/jobs.js";
import { conditionsOf } from "../dataset/parts.js";
import { badge, table } from "./layout.js";
import { action, region } from "./states.js";

const STEP = 50;
const REFRESH_MILLISECONDS = 2000;
const TONES = { queued: "plain", running: "info", succeeded: "good", failed: "bad", cancelled: "plain" };

const statusBadge = (job) =>
  badge(
    job.status === "running"
      ? `Running ${roundPercent(Math.floor(job.progress * 100) / 100)}`
      : words(job.status),
    TONES[job.status],
  );

const titled = (href, title, note) => [
  h("a.title", { href, "data-focus": href }, title),
  note && h("small", note),
];

function growing(path, query, draw, { first = STEP, passes, isChanging = () => false } = {}) {
  let [limit, timer] = [kept()[path] ?? first, null];
  const list = region(async () => {
    const page = await firstOf(path, query, limit, passes);
    clearTimeout(timer);
    if (page.data.some(isChanging))
      timer = setTimeout(() => list.isConnected && list.refresh(), REFRESH_MILLISECONDS);
    function more() {
      keep({ [path]: (limit = Math.max(limit * 4, STEP)) });
      return list.refresh();
    }
    return [draw(page.data), page.hasMore && action("button.link", "Show more", more)];
  });
  list.classList.add("steady");
  return list;
}

/** The form's own threshold scans are left out unless asked for. */
export const isListed = (job) => job.kind !== "threshold_scan";

const noteOn = (job) => [job.name && titleOf(job.kind), describe(job.spec)].filter(Boolean).join(" · ");

export const jobEntry = (job) => titled(jobLink(job), nameOf(job), noteOn(job));

/** `search` is any part of what a line says of its job. `datasetNames` adds a column, and `first` is how many to begin with. */
export function jobList({ search = "", ...query }, whenEmpty, { datasetNames, first }) {
  const columns = [
    { label: "Job", cell: jobEntry },
    datasetNames && { label: "Dataset", minor: true, cell: (job) => datasetNames.get(job.dataset_id) },
    { label: "Status", cell: statusBadge },
    { label: "Rows", minor: true, numeric: true, cell: (job) => whole(job.summary?.result_count) },
    { label: "Submitted", minor: true, numeric: true, cell: (job) => moment(job.created_at) },
  ].filter(Boolean);
  const passes = (job) =>
    (query.kind || isListed(job)) &&
    `${nameOf(job)} ${noteOn(job)}`.toLowerCase().includes(search.toLowerCase());
  const draw = (jobs) => (jobs.length ? table(columns, jobs) : whenEmpty);
  return growing("jobs", query, draw, { first, passes, isChanging: (job) => !isFinished(job) });
}

export function datasetList() {
  const columns = [
    {
      label: "Name",
      cell: (dataset) =>
        titled(link(`datasets/${dataset.id}`), dataset.name, conditionsOf(dataset).join(" · ")),
    },
    { label: "Transactions", numeric: true, cell: (dataset) => whole(dataset.transaction_count) },
    { label: "Items", minor: true, numeric: true, cell: (dataset) => whole(dataset.item_count) },
    { label: "Added", minor: true, numeric: true, cell: (dataset) => moment(dataset.created_at) },
  ];
  return growing("datasets", {}, (datasets) => table(columns, datasets));
}
