// Side panels that answer a question about a result.

import { listOf, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { measure, percent, whole } from "../core/format.js";
import { chosenSpec, formLink } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { factsAbout } from "../dataset/facts.js";
import { askAbout } from "../widgets/ask.js";
import { select } from "../widgets/fields.js";
import { chips, figures, pattern, table } from "../widgets/layout.js";
import { dialog } from "../widgets/overlays.js";
import { empty, notice, region } from "../widgets/states.js";
import { columnNamed, itemsOf, measuresOf } from "./columns.js";

const MOST_RULES = 20;
const RANKINGS = ["confidence", "lift", "support", "leverage", "conviction"].map((name) => [
  name,
  `Rank by ${name}`,
]);

function measures(row) {
  const line = ({ label, meaning, cell }) => [h("span", { title: meaning }, label), cell(row)];
  return figures(measuresOf(row).map(columnNamed).map(line), "dl.facts");
}

/** A recount shows the labels of its source. Its own dataset may name the same items differently, so ask by key. */
async function factsFor(job, datasetId, labels) {
  async function keyOf(label) {
    const matches = await listOf(`datasets/${datasetId}/items`, { search: label.slice(0, 200) });
    return matches.find(({ item }) => item === label)?.key ?? label;
  }
  return factsAbout(
    job.dataset_id,
    datasetId === job.dataset_id ? labels : await Promise.all(labels.map(keyOf)),
  );
}

function ruleInWords({ count, antecedent_count, confidence, consequent_support }) {
  return h(
    "p",
    `Of the ${whole(antecedent_count)} transactions with the left side, ${whole(count)} hold the right side too. `,
    `That is ${percent(confidence)}, against ${percent(consequent_support)} of all transactions.`,
  );
}

/** To the same job with this itemset taken as known, so that what it explains is no longer reported. */
function knowingLink(job, { items }) {
  const spec = chosenSpec(job);
  if (
    !mayWrite() ||
    !(job.summary.null_model === "swap" || spec.method === "max_entropy") ||
    items.length < 2
  )
    return null;
  const href = formLink({ ...spec, known_itemsets: [...(spec.known_itemsets ?? []), items] });
  return h("a.button", { href, title: "Run again without what it explains" }, "I know this already");
}

/** `keep(items)` narrows the table to the rows that hold them. */
export function showRow(job, datasetId, row, keep) {
  function narrow() {
    panel.close();
    keep(itemsOf(row));
  }
  const panel = dialog(
    "dialog.drawer",
    row.items ? "Itemset" : "Rule",
    pattern(row),
    row.confidence != null && ruleInWords(row),
    h(".row", h("button", { onclick: narrow }, "Show rows with these items"), knowingLink(job, row)),
    h("h3", "In the dataset"),
    row.count === 0
      ? h("p.muted", "No transaction holds these items.")
      : region(() => factsFor(job, datasetId, itemsOf(row))),
    h("h3", "In this result"),
    measures(row),
  );
}

export function showLookUp(job, datasetId) {
  async function answer(items) {
    const { found, row, rules, detail } = await post(`jobs/${job.id}/lookup`, { items });
    if (!found)
      return [
        notice("info", h("strong", "Not in this result. "), detail),
        await factsFor(job, datasetId, items),
      ];
    const columns = [{ label: "Rule", cell: pattern }, ...["confidence", "lift"].map(columnNamed)];
    const rest =
      rules?.length > MOST_RULES && h("small", `The first ${MOST_RULES} of ${whole(rules.length)}.`);
    return [
      notice("good", h("strong", "In this result.")),
      rules ? [table(columns, rules.slice(0, MOST_RULES)), rest] : measures(row),
    ];
  }
  dialog(
    "dialog.drawer",
    "Look up",
    h("p.muted", "Name some items, to see their row or why they have none."),
    askAbout(datasetId, "Items to look up", answer),
  );
}

export function showRecommendations(job, datasetId) {
  let by = "confidence";
  async function answer(items) {
    const { data, unknown_items } = await post(`jobs/${job.id}/recommend`, { items, by });
    const columns = [
      {
        label: "Add",
        cell: ({ item, rule }) => [chips([item]), h("small", `because of ${rule.antecedent.join(", ")}`)],
      },
      { label: "Confidence", numeric: true, cell: ({ rule }) => percent(rule.confidence) },
      { label: "Lift", numeric: true, cell: ({ rule }) => measure(rule.lift) },
    ];
    return [
      unknown_items.length > 0 && notice("info", "Not in the dataset: ", chips(unknown_items)),
      data.length
        ? table(columns, data)
        : empty("No rule applies", "Add more items, or make rules at a lower threshold."),
    ];
  }
  const basket = askAbout(datasetId, "Items in the basket", answer);
  function rankBy(name) {
    by = name;
    basket.again();
  }
  const ranking = select(RANKINGS, { "aria-label": "Ranking" })({ value: by, set: rankBy });
  dialog(
    "dialog.drawer",
    "Recommend",
    h(".spread", h("p.muted", "Fill a basket, to see what to add."), ranking),
    basket,
  );
}
