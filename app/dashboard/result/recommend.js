// The side panel that says what to add to a basket.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { measure, percent } from "../core/format.js";
import { RANKINGS } from "../core/jobs.js";
import { askAbout } from "../widgets/ask.js";
import { select } from "../widgets/fields.js";
import { chips, table } from "../widgets/layout.js";
import { dialog } from "../widgets/overlays.js";
import { empty, notice } from "../widgets/states.js";
import { namesOf } from "./row.js";

export function showRecommendations(job) {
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
  const basket = askAbout(namesOf(job), "Items in the basket", answer);
  function rankBy(name) {
    by = name;
    basket.again();
  }
  const ranking = select(
    RANKINGS.map((name) => [name, `Rank by ${name}`]),
    { "aria-label": "Ranking" },
  )({ value: by, set: rankBy });
  dialog(
    "dialog.drawer",
    "Recommend",
    h(".spread", h("p.muted", "Fill a basket, to see what to add."), ranking),
    basket,
  );
}
