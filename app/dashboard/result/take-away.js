// Exports, and the requests behind the table.

import { apiUrl, fetchFile } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { chosenSpec } from "../core/jobs.js";
import { showCurl } from "../widgets/curl.js";
import { checkbox } from "../widgets/fields.js";
import { entry, menu } from "../widgets/overlays.js";
import { action } from "../widgets/states.js";

const EXCEL_ROWS = 1_048_575;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON Lines", spmf: "SPMF" };
const BYTE_ORDER_MARK = "\ufeff";
const SAVING_MILLISECONDS = 60_000;

/**
 * Excel takes CSV for UTF-8 only after a byte-order mark, so a file that it could open gets one. Any other file
 * streams to disk, but is asked for first, since a browser gives no reason for a download that is refused.
 */
async function save(job, query, count) {
  const path = `jobs/${job.id}/export`;
  const isForExcel = query.format === "csv" && !(count > EXCEL_ROWS);
  const contents = await fetchFile(path, query, { probe: !isForExcel });
  const href = isForExcel
    ? URL.createObjectURL(new Blob([BYTE_ORDER_MARK, contents], { type: "text/csv" }))
    : apiUrl(path, query);
  h("a", { href, download: `${job.kind}-${job.id}.${query.format}` }).click();
  if (isForExcel) setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
}

/** `current()` gives the table's `selection` (filters and order), its `total`, and its `position` if it has pages. */
export function exportMenu(job, current) {
  const ticked = { page: false, codes: false };
  const hasCodes = job.dataset.report.options.label_column || job.dataset.report.item_table;
  const formats = Object.entries(FORMATS).filter(
    ([format]) => format !== "spmf" || !["threshold_scan", "recommend"].includes(job.kind),
  );
  function entries() {
    const { selection, position, total } = current();
    const list = h("");
    function draw() {
      const count = ticked.page ? Math.min(position.limit, (total ?? Infinity) - position.offset) : total;
      const query = { ...selection, ...(ticked.page && position), items: ticked.codes ? "key" : null };
      const amount = count == null ? "All rows" : `${total == null ? "Up to " : ""}${plural(count, "row")}`;
      const file = ([format, name]) =>
        format === "xlsx" && count > EXCEL_ROWS
          ? h("button", { disabled: true }, entry(name, "Too many rows for a worksheet"))
          : action("button", entry(name), () =>
              save(job, { format, ...query }, count).then(() => panel.hidePopover()),
            );
      return fill(list, h("p.muted", amount, position && ", as filtered and sorted"), formats.map(file));
    }
    function tick(name, label) {
      function set(is) {
        ticked[name] = is;
        draw();
      }
      return checkbox(label)({ value: ticked[name], set });
    }
    const requests = [
      { title: "This page of rows", path: `jobs/${job.id}/results`, query: { ...selection, ...position } },
      {
        title: "All of them, as a file",
        path: `jobs/${job.id}/export`,
        query: { format: "csv", ...selection },
        save: true,
      },
      { title: "Run this job again", path: "jobs", query: { wait: 60 }, body: chosenSpec(job) },
    ];
    return [
      draw(),
      position && tick("page", "This page only"),
      hasCodes && tick("codes", "Product codes in place of names"),
      h("button.closes", { onclick: () => showCurl(...requests) }, entry("Copy as curl")),
    ];
  }
  const [button, panel] = menu("Export", entries);
  return [button, panel];
}
