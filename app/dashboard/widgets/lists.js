// Lists of jobs and datasets, which grow a page at a time.

import { link } from "../core/address.js";
import { get, isFinished } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment, roundPercent, whole, words } from "../core/format.js";
import { describe, jobLink, titleOf } from "../core/jobs.js";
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

function growing(path, query, draw, isChanging = () => false) {
  let [limit, timer] = [STEP, null];
  const list = region(async () => {
    const page = await get(path, { ...query, limit });
    clearTimeout(timer);
    if (page.data.some(isChanging))
      timer = setTimeout(() => list.isConnected && list.refresh(), REFRESH_MILLISECONDS);
    function more() {
      limit = Math.min(limit * 4, 10_000);
      return list.refresh();
    }
    return [draw(page.data), page.next_cursor && action("button.link", "Show more", more)];
  });
  list.classList.add("steady");
  return list;
}

/** The form's own threshold scans are left out. `datasetNames` adds a column. */
export function jobList(query, whenEmpty, datasetNames) {
  const columns = [
    { label: "Job", cell: (job) => titled(jobLink(job), titleOf(job.kind), describe(job.spec)) },
    datasetNames && { label: "Dataset", minor: true, cell: (job) => datasetNames.get(job.dataset_id) },
    { label: "Status", cell: statusBadge },
    { label: "Rows", minor: true, numeric: true, cell: (job) => whole(job.summary?.result_count) },
    { label: "Submitted", minor: true, numeric: true, cell: (job) => moment(job.created_at) },
  ].filter(Boolean);
  function draw(jobs) {
    const shown = jobs.filter((job) => query.kind || job.kind !== "threshold_scan");
    return shown.length ? table(columns, shown) : whenEmpty;
  }
  return growing("jobs", query, draw, (job) => !isFinished(job));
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
