// One dataset: what it holds, how it was read, and its jobs.

import { link } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, moment } from "../core/format.js";
import { formLink, start } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { breakdownOf } from "../dataset/breakdown.js";
import { factsAbout } from "../dataset/facts.js";
import { comparableEntries, conditionsOf } from "../dataset/parts.js";
import { datasetFigures, reportOf } from "../dataset/report.js";
import { askAbout } from "../widgets/ask.js";
import { deleteDataset } from "../widgets/deleting.js";
import { card, heading } from "../widgets/layout.js";
import { jobList } from "../widgets/lists.js";
import { askForName, entry, menu } from "../widgets/overlays.js";
import { action, region } from "../widgets/states.js";

const FIRST_JOBS = 4;

function actionsOn(dataset) {
  const { id, name } = dataset;
  const rename = () => askForName(name, `datasets/${id}`);
  const more = async () => [
    h(
      "a",
      { href: link("import", { append_to: id }) },
      entry("Append files", "A new dataset of this one and later orders"),
    ),
    h("button.closes", { onclick: rename }, entry("Rename")),
    action("button.closes", entry("Delete"), () => deleteDataset(dataset)),
    h("p.muted", "Add a separate dataset, from:"),
    await comparableEntries(dataset),
  ];
  return [
    menu("More", more),
    h("a.button", { href: link(`datasets/${id}/new`) }, "Find patterns"),
    h("a.button", { href: formLink({ dataset_id: id, kind: "contrast" }) }, "Compare"),
    action("button.primary", "Find bundles", () => start({ dataset_id: id, kind: "bundles" })),
  ];
}

export async function datasetPage(_, id) {
  const dataset = await get(`datasets/${id}`);
  const scope = { dataset_id: id };
  const hint =
    mayWrite() &&
    "“Find bundles” lists the few sets of items that sell together beyond chance. It needs no settings.";
  return [
    heading(dataset.name, {
      trail: [["Datasets", link("")]],
      subtitle: [
        ...conditionsOf(dataset),
        `Added ${moment(dataset.created_at)}`,
        bytes(dataset.size_bytes),
      ].join(" · "),
      actions: mayWrite() && actionsOn(dataset),
    }),
    datasetFigures(dataset),
    card("Jobs", jobList(scope, h("p.muted", "No jobs yet. ", hint), { first: FIRST_JOBS })),
    region(() => breakdownOf(dataset)),
    h(
      ".columns.ragged",
      card(
        "Look up an itemset",
        h("p.muted", "Any items, frequent together or not."),
        askAbout(scope, "Items to look up", (items) => factsAbout(scope, items)),
      ),
      reportOf(dataset.report),
    ),
  ];
}
