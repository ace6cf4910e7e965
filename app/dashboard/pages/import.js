// From an uploaded file to a dataset. The address holds the API's own query, plus `recount`, a job to check on it.

import { go, link, remember } from "../core/address.js";
import { get, newest, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { start } from "../core/jobs.js";
import { conditions } from "../import/conditions.js";
import { readingOptions } from "../import/options.js";
import { previewOf } from "../import/preview.js";
import { questionsOf } from "../import/questions.js";
import { dropZone } from "../widgets/drop-zone.js";
import { field, text } from "../widgets/fields.js";
import { card, fold, heading } from "../widgets/layout.js";
import { failure, form, notice, region } from "../widgets/states.js";

export async function importPage({ recount, ...options }) {
  const model = options.like && (await get(`datasets/${options.like}`));
  const subtitle = model && `It is read like “${model.name}”, so that the two can be compared.`;
  const top = heading(options.upload_id ? "Check the reading" : "Add a dataset", {
    trail: [["Datasets", link("")]],
    subtitle,
  });
  if (!options.upload_id) return [top, dropZone({ query: { ...options, recount } })];

  const datasets = await newest("datasets");
  const asked = new Map(); // every question so far, so that an answer can be changed
  const [questions, part, more] = [h(".stack"), h(""), h("")];
  let [columns, isDrawn, isOpen] = [[], false, false];

  function changed() {
    remember({ ...options, recount });
    preview.refresh();
  }

  function drawSettings(found) {
    if (!isDrawn || String(found.columns) !== String(columns)) {
      columns = found.columns;
      fill(
        part,
        fold("Keep only some lines", Boolean(options.where || model), conditions(options, found, changed)),
      );
    }
    if (!more.contains(document.activeElement)) {
      fill(
        more,
        fold(
          "More reading options",
          Boolean(more.querySelector("[open]")),
          readingOptions(options, found, datasets, changed),
        ),
      );
    }
    isDrawn = true;
  }

  const preview = region(
    async (isLatest) => {
      const found = await post("datasets/preview", null, options);
      if (!isLatest()) return null;
      isOpen = found.questions.length > 0;
      const focused = questions.contains(document.activeElement) && document.activeElement.dataset.focus;
      fill(questions, questionsOf(asked, found, options, changed));
      if (focused)
        questions.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
      drawSettings(found);
      return previewOf(found);
    },
    {
      waiting: "Reading the file",
      onFailure(error, retry) {
        if (!isDrawn) drawSettings({ columns, rows: [] });
        return failure(
          error,
          retry,
          h("a.button", { href: link("import", { like: options.like, recount }) }, "Send another file"),
        );
      },
    },
  );

  async function create() {
    if (isOpen && preview.ariaBusy !== "true") throw new Error("Answer the open questions first.");
    const dataset = await post("datasets", null, options);
    if (recount) await start({ kind: "recount", dataset_id: dataset.id, source_job_id: recount[0] });
    else go(`datasets/${dataset.id}`);
  }

  const layOut = (button, error) => [
    field(options, "name", "Name", text({ maxlength: 200 })),
    part,
    more,
    error,
    button,
  ];
  const hint =
    model &&
    !options.where &&
    notice("info", "Choose the lines to keep, such as a period or a store, and give the dataset a name.");
  return [
    top,
    hint,
    h(
      ".split",
      h(
        ".stack",
        questions,
        card(null, form(recount ? "Create and recount" : "Create dataset", create, layOut)),
      ),
      preview,
    ),
  ];
}
