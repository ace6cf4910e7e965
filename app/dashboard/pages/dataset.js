// One dataset: what it holds, how it was read, and its jobs.

import { go, link } from "../core/address.js";
import { get, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, moment, percent, whole } from "../core/format.js";
import { mayWrite } from "../core/session.js";
import { factsAbout } from "../dataset/facts.js";
import { comparableEntries, conditionsOf } from "../dataset/parts.js";
import { datasetFigures, reportOf } from "../dataset/report.js";
import { transactionLengths } from "../plots/histograms.js";
import { askAbout } from "../widgets/ask.js";
import { card, heading } from "../widgets/layout.js";
import { jobList } from "../widgets/lists.js";
import { confirmDelete, menu } from "../widgets/overlays.js";
import { empty } from "../widgets/states.js";

function topItems(items) {
  const bar = ({ item, count, support }) =>
    h(
      "li",
      h("bdi", { title: item }, item),
      h("span.track", h("span", { style: { width: `${(100 * count) / items[0].count}%` } })),
      h("span.number", whole(count)),
      h("span.number.muted", percent(support)),
    );
  return card("Top items", h("ol.bars", items.slice(0, 10).map(bar)));
}

export async function datasetPage(_, id) {
  const dataset = await get(`datasets/${id}`);
  const { report } = dataset;
  const find = h("a.button.primary", { href: link(`datasets/${id}/new`) }, "Find patterns");
  const drop = () =>
    confirmDelete(`“${dataset.name}”`, "Its jobs and their results go with it. This cannot be undone.", () =>
      remove(`datasets/${id}`, { cascade: true }).then(() => go("")),
    );
  return [
    heading(dataset.name, {
      trail: [["Datasets", link("")]],
      subtitle: [
        ...conditionsOf(dataset),
        `Added ${moment(dataset.created_at)}`,
        bytes(dataset.size_bytes),
      ].join(" · "),
      actions: mayWrite() && [
        h("button.quiet", { onclick: drop }, "Delete"),
        menu("Compare", async () => [
          h("p.muted", "Add a dataset to compare with, from:"),
          await comparableEntries(dataset),
        ]),
        find,
      ],
    }),
    datasetFigures(dataset),
    h(".columns", topItems(report.top_items), transactionLengths(report.lengths)),
    card(
      "Jobs",
      jobList(
        { dataset_id: id },
        empty("No jobs yet", "“Find patterns” lists itemsets, makes rules, or tests them against chance."),
      ),
    ),
    h(
      ".columns.ragged",
      card(
        "Look up an itemset",
        h("p.muted", "Any items, frequent together or not."),
        askAbout(id, "Items to look up", (items) => factsAbout(id, items)),
      ),
      reportOf(report),
    ),
  ];
}
