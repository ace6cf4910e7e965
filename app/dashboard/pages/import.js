// From an uploaded file to a dataset. The address holds the API's own query, plus `recount`, a job to check on it.

import { go, link, remember } from "../core/address.js";
import { get, listOf, post } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { shortened } from "../core/format.js";
import { start } from "../core/jobs.js";
import { conditions } from "../import/conditions.js";
import { readingOptions } from "../import/options.js";
import { previewOf } from "../import/preview.js";
import { questionsOf } from "../import/questions.js";
import { dropZone } from "../widgets/drop-zone.js";
import { field, text } from "../widgets/fields.js";
import { card, fold, heading } from "../widgets/layout.js";
import { failure, form, notice, region } from "../widgets/states.js";

const NAME_LENGTH = 200;
const ENCODINGS = ["cp1252", "utf-16"]; // those that the reader's message suggests

export async function importPage({ recount, ...options }) {
  const model = options.like && (await get(`datasets/${options.like}`));
  const subtitle = model && `It is read like “${model.name}”, so that the two can be compared.`;
  const top = heading(options.upload_id ? "Check the reading" : "Add a dataset", {
    trail: [["Datasets", link("")]],
    subtitle,
  });
  if (!options.upload_id) return [top, dropZone({ query: { ...options, recount } })];

  const [datasets, uploads] = await Promise.all([listOf("datasets"), listOf("uploads")]);
  const fileName = uploads.find(({ id }) => id === String(options.upload_id))?.name ?? "Untitled";
  // Parts of one file need names that tell them apart.
  const defaultName = () => shortened([fileName, ...(options.where ?? [])].join(", "), NAME_LENGTH);
  const name = field(options, "name", "Name", text({ maxlength: NAME_LENGTH, placeholder: defaultName() }));
  const asked = new Map(); // every question so far, so that an answer can be changed
  const [questions, part, more] = [h(".stack"), h(""), h("")];
  let [columns, open, isDrawn] = [[], [], false];
  const drawQuestions = () => refill(questions, questionsOf(asked, open, options, changed));

  function changed() {
    remember({ ...options, recount });
    name.querySelector("input").placeholder = defaultName();
    drawQuestions();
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

  function readAs(encoding) {
    function onclick() {
      options.encoding = encoding;
      changed();
    }
    return h("button", { onclick }, `Read as ${encoding}`);
  }

  const preview = region(
    async (isLatest) => {
      const found = await post("datasets/preview", null, options);
      if (!isLatest()) return null;
      open = found.questions;
      drawQuestions();
      drawSettings(found);
      return previewOf(found);
    },
    {
      waiting: "Reading the file",
      onFailure(error, retry) {
        if (!isDrawn) drawSettings({ columns, rows: [] });
        const encodings = error.message.includes("`encoding`") && ENCODINGS.map(readAs);
        return failure(
          error,
          encodings || retry,
          h("a.button", { href: link("import", { like: options.like, recount }) }, "Send another file"),
        );
      },
    },
  );

  async function create() {
    if (open.some(({ parameter }) => !options[parameter]?.length))
      throw new Error("Answer the open questions first.");
    const dataset = await post("datasets", null, { name: defaultName(), ...options });
    if (recount) await start({ kind: "recount", dataset_id: dataset.id, source_job_id: recount[0] });
    else go(`datasets/${dataset.id}`);
  }

  const layOut = (button, error) => [name, part, more, error, h(".stack.sticky", button)];
  const hint =
    model && !options.where && notice("info", "Choose the lines to keep, such as a period or a store.");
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
