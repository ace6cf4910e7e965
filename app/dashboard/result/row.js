// The side panel for one row of a result.

import { listOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent, whole } from "../core/format.js";
import { sidesOf } from "../core/job-names.js";
import { chosenSpec, formLink, scopeOf } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { factsAbout } from "../dataset/facts.js";
import { figures, fold, pattern } from "../widgets/layout.js";
import { dialog } from "../widgets/overlays.js";
import { region } from "../widgets/states.js";
import { columnNamed, itemsOf, measuresOf } from "./columns.js";

export function measures(row) {
  const line = ({ label, meaning, cell }) => [h("span", { title: meaning }, label), cell(row)];
  return figures(measuresOf(row).map(columnNamed).map(line), "dl.facts");
}

/** Where a result's item names are from: recounts and recommendations keep those of their source. */
export const namesOf = (job) =>
  ["recount", "recommend"].includes(job.kind) && job.source
    ? { ...scopeOf(job), dataset_id: job.source.dataset_id }
    : scopeOf(job);

/** The job's own dataset may name the same items differently, so it is asked by key. */
export async function factsFor(job, labels) {
  const { dataset_id, level } = namesOf(job);
  async function keyOf(label) {
    const matches = await listOf(`datasets/${dataset_id}/items`, { search: label.slice(0, 200) });
    return matches.find(({ item }) => item === label)?.key ?? label;
  }
  return factsAbout(
    scopeOf(job),
    level || dataset_id === job.dataset_id ? labels : await Promise.all(labels.map(keyOf)),
  );
}

function ruleInWords({ count, antecedent_count, confidence, consequent_support }) {
  return h(
    "p",
    `Of the ${whole(antecedent_count)} transactions with the left side, ${whole(count)} hold the right side too. `,
    `That is ${percent(confidence)}, against ${percent(consequent_support)} of all transactions.`,
  );
}

function differenceInWords({ summary }, row) {
  const [group, other] = sidesOf(summary);
  const side = (name, count, total) =>
    `${name}: ${whole(count)} of ${whole(total)} transactions (${percent(count / total)})`;
  return h(
    "p",
    `For ${side(group, row.count, summary.transaction_count)}. For ${side(other, row.other_count, summary.other_transaction_count)}.`,
  );
}

/** To the same job with this itemset taken as known, so that what it explains is no longer reported. */
function knowingLink(job, { items, known }) {
  const spec = chosenSpec(job);
  const takesKnowledge = job.summary.null_model === "swap" || spec.method === "max_entropy";
  if (!mayWrite() || !takesKnowledge || known || !(items?.length > 1)) return null;
  const href = formLink({ ...spec, known_itemsets: [...(spec.known_itemsets ?? []), items] });
  return h("a.button", { href, title: "Run again without what it explains" }, "I know this already");
}

/** `keep(items)`, if given, narrows the table to the rows that hold them. */
export function showRow(job, row, keep) {
  function narrow() {
    panel.close();
    keep(itemsOf(row));
  }
  const isWider = job.kind === "contrast" || job.summary.shared_transaction_count > 0;
  const panel = dialog(
    "dialog.drawer",
    job.kind === "bundles" ? "Bundle" : row.items ? "Itemset" : "Rule",
    pattern(row),
    row.confidence != null && ruleInWords(row),
    job.kind === "contrast" && differenceInWords(job, row),
    h(".row", keep && h("button", { onclick: narrow }, "Show rows with these items"), knowingLink(job, row)),
    fold("All figures of this row", false, measures(row)),
    h("h3", isWider ? "In the dataset, which is more than this row counts" : "In the dataset"),
    row.count === 0 && !row.other_count
      ? h("p.muted", "None of these transactions holds these items.")
      : region(() => factsFor(job, itemsOf(row))),
  );
}
