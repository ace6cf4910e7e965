// From uploaded files to a dataset. The address holds the API's own query, plus `further`, the uploads to append,
// and `recount`, a job to check on the dataset.

import { go, keep, kept, link, remember } from "../core/address.js";
import { get, listOf, post, refusal, remove } from "../core/api.js";
import { fill, h, refill, released } from "../core/dom.js";
import { shortened } from "../core/format.js";
import { mayWrite } from "../core/session.js";
import { explained, markFaulty } from "../core/wording.js";
import { conditions } from "../import/conditions.js";
import { createDataset, forgetAttempt } from "../import/creating.js";
import { otherFiles } from "../import/files.js";
import { mendsFor } from "../import/mends.js";
import { OF_COLUMNS, readingOptions, roleOptions, SHAPING } from "../import/options.js";
import { gistOf, previewOf, rolesOf } from "../import/preview.js";
import { questionsOf } from "../import/questions.js";
import { dropZone } from "../widgets/drop-zone.js";
import { field, text } from "../widgets/fields.js";
import { card, fold, heading } from "../widgets/layout.js";
import { action, empty, form, notice, region } from "../widgets/states.js";

const NAME_LENGTH = 200;
const EITHER = { price_column: "amount_column", amount_column: "price_column" };

const isTypedIn = (element) =>
  element.contains(document.activeElement) && document.activeElement.matches("input:not([type=checkbox])");

export async function importPage(options) {
  if (!mayWrite()) return empty("This key is read-only", "It can read results, but not add datasets.");
  const modelId = options.append_to ?? options.like;
  const model = modelId && (await get(`datasets/${modelId}`));
  const subtitle =
    model &&
    (options.append_to
      ? `The new dataset is “${model.name}” and these orders. The old one stays as it is.`
      : `It is read like “${model.name}”, so that the two can be compared.`);
  const top = heading(
    options.upload_id ? "Check the reading" : options.append_to ? "Append files" : "Add a dataset",
    { trail: [["Datasets", link("")]], subtitle },
  );
  if (!options.upload_id) return [top, dropZone({ query: options })];

  const [datasets, uploads] = await Promise.all([listOf("datasets"), listOf("uploads")]);
  const names = new Map(uploads.map(({ id, name }) => [id, name]));
  const fileName = names.get(String(options.upload_id)) ?? "Untitled";
  // Datasets from one file, or from another dataset, need names that tell them apart.
  const stem = options.append_to ? `${model.name} + ${fileName}` : fileName;
  const defaultName = () =>
    shortened(
      [stem + (options.further ? ` and ${options.further.length} more` : ""), ...(options.where ?? [])].join(
        ", ",
      ),
      NAME_LENGTH,
    );
  const name = field(options, "name", "Name", text({ maxlength: NAME_LENGTH, placeholder: defaultName() }), {
    onChange: save,
  });
  const asked = kept().asked ?? {}; // every question so far, so that an answer can be changed
  const [questions, roles, part, more, gist] = [
    h(".stack"),
    h("section.card", { hidden: true }),
    h(""),
    h(""),
    h("small.gist", { "aria-live": "polite" }),
  ];
  let [columns, open, latest, lines] = [null, [], null, { columns: [], rows: [] }];
  const drawQuestions = () => refill(questions, questionsOf(asked, open, options, () => lines, changed));

  function save() {
    remember(options);
    forgetAttempt();
    name.querySelector("input").placeholder = defaultName();
  }

  async function changed(option) {
    if (SHAPING.includes(option)) {
      for (const stale of OF_COLUMNS) [options, asked].forEach((each) => delete each[stale]);
      columns = null;
    }
    delete options[EITHER[option]];
    save();
    preview.refresh();
    await released();
    drawQuestions();
  }

  /** A section is left alone while it is typed in, unless its columns are no longer the file's. */
  function drawSettings(found) {
    const isNew = String(found.columns) !== String(columns) || columns === null;
    columns = found.columns;
    const wasOpen = (section) => Boolean(section.querySelector("[open]"));
    if (isNew)
      fill(
        part,
        fold(
          "Keep only some lines",
          wasOpen(part) || Boolean(options.where || options.like),
          conditions(options, found, changed),
        ),
      );
    if (isNew || !isTypedIn(more))
      refill(
        more,
        fold("More reading options", wasOpen(more), readingOptions(options, found, datasets, changed)),
      );
    roles.hidden = !columns.length;
    if (isNew || !isTypedIn(roles))
      refill(
        roles,
        h("h2", "Who, when, where and how much"),
        found.report && rolesOf(found.report),
        fold("Change these", wasOpen(roles), roleOptions(options, found, changed)),
      );
  }

  function onFailure(error, retry) {
    open = [];
    drawQuestions();
    drawSettings({ columns: OF_COLUMNS.some((each) => options[each]) ? (columns ?? []) : [], rows: [] });
    markFaulty(settings, error.parameters);
    function set(option, value) {
      options[option] = value;
      changed(option);
    }
    fill(gist, h("span.fault", "The file cannot be read in this way."));
    const again = { like: options.like, append_to: options.append_to, recount: options.recount };
    const discard = () => remove(`uploads/${options.upload_id}`).then(() => go("import", again));
    return notice(
      "bad",
      explained(error),
      h(
        ".row",
        mendsFor(error, set),
        !error.code && retry,
        h("a.button", { href: link("import", again) }, "Send another file"),
        names.has(String(options.upload_id)) && action("button", "Remove this file", discard),
      ),
    );
  }

  const preview = region(
    async (isLatest) => {
      const { further: _, recount: _job, name: _name, ...query } = options;
      fill(gist, "Reading…");
      const found = await (latest = post("datasets/preview", null, query));
      await released();
      if (!isLatest()) return null;
      [open, lines] = [found.questions, found];
      for (const question of open) asked[question.parameter] = question;
      keep({ asked });
      drawQuestions();
      drawSettings(found);
      fill(gist, gistOf(found));
      return previewOf(found);
    },
    { waiting: "Reading the file", onFailure },
  );
  preview.classList.add("preview");

  async function create() {
    // A preview that failed is no reason not to try: the fault may have been the network's.
    if ((await latest.catch(() => null))?.questions.length) throw refusal("Answer the open questions first.");
    await createDataset({ name: defaultName(), ...options });
  }

  // The options are outside the form, so Enter in one shows its effect and creates nothing.
  const submit = form(options.recount ? "Create and recount" : "Create dataset", create, (button, error) => [
    error,
    h(".row", button, gist),
  ]);
  submit.classList.add("card", "sticky");
  const hint =
    options.like &&
    !options.where &&
    notice("info", "Choose the lines to keep, such as a period or a store.");
  const settings = h(
    ".stack",
    questions,
    roles,
    card("Other files", otherFiles(options, names, changed)),
    card(null, name, h("", part, more)),
    submit,
  );
  return [top, hint, h(".split", settings, preview)];
}
