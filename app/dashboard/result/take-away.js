// Exports, and the requests behind the table.

import { apiUrl } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { chosenSpec } from "../core/jobs.js";
import { showCurl } from "../widgets/curl.js";
import { entry, menu } from "../widgets/overlays.js";

const EXCEL_ROWS = 1_048_575;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON Lines", spmf: "SPMF" };

/** `current()` gives the table's `selection` (filters and order), its `position` and its `total`. */
export function exportMenu(job, current) {
  const path = `jobs/${job.id}/export`;
  let isPageOnly = false;
  function entries() {
    const { selection, position, total } = current();
    const list = h("");
    // With no `download` attribute a refusal is shown, where it would be a failed download without a reason.
    const files = () =>
      Object.entries(FORMATS)
        .filter(([format]) => format !== "spmf" || job.makes !== "thresholds")
        .map(([format, name]) =>
          format === "xlsx" && !isPageOnly && total > EXCEL_ROWS
            ? h("button", { disabled: true }, entry(name, "Too many rows for a worksheet"))
            : h(
                "a",
                { href: apiUrl(path, { format, ...selection, ...(isPageOnly && position) }) },
                entry(name),
              ),
        );
    function onchange({ target }) {
      isPageOnly = target.checked;
      list.replaceChildren(...files());
    }
    list.append(...files());
    const requests = [
      { title: "This page of rows", path: `jobs/${job.id}/results`, query: { ...selection, ...position } },
      { title: "All of them, as a file", path, query: { format: "csv", ...selection }, save: true },
      { title: "Run this job again", path: "jobs", query: { wait: 60 }, body: chosenSpec(job) },
    ];
    return [
      h("p.muted", `${total == null ? "All rows" : plural(total, "row")}, as filtered and sorted`),
      list,
      h("label.choice", h("input", { type: "checkbox", checked: isPageOnly, onchange }), "This page only"),
      h("button.closes", { onclick: () => showCurl(...requests) }, entry("Copy as curl")),
    ];
  }
  return menu("Export", entries);
}
