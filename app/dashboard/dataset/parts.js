// Ways to a dataset that can be compared with this one.

import { link } from "../core/address.js";
import { listOf } from "../core/api.js";
import { conditionsInWords } from "../core/conditions.js";
import { h } from "../core/dom.js";
import { entry } from "../widgets/overlays.js";

/** Menu entries. The server keeps a file for a day, so within that time it need not be sent again. */
export async function comparableEntries(dataset, query) {
  const kept = (await listOf("uploads")).find((upload) => upload.sha256 === dataset.sha256);
  const to = (more) => ({ href: link("import", { like: dataset.id, ...more, ...query }) });
  return [
    kept &&
      h(
        "a",
        to({ upload_id: kept.id }),
        entry("Another part of the same file", "A period, a store, a country"),
      ),
    h("a", to(), entry("A new file", "Read in the same way as this one")),
  ];
}

/** The `where` conditions that a dataset's name does not show already. */
export const conditionsOf = ({ name, report }) =>
  report.options.where
    .filter((condition) => !name.includes(condition))
    .map((condition) => conditionsInWords([condition]));
