// The datasets, and the way in for a new one.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { mayWrite } from "../core/session.js";
import { keptFiles } from "../import/kept-files.js";
import { dropZone } from "../widgets/drop-zone.js";
import { card, heading } from "../widgets/layout.js";
import { datasetList } from "../widgets/lists.js";
import { empty } from "../widgets/states.js";

const STEPS = [
  ["Bring a file", "It is read as it is. Where it could mean two things, you are asked."],
  ["Find bundles", "One click lists the sets of items that sell together beyond chance, with their money."],
  ["Dig deeper", "Compare periods or stores, make rules, check them on later orders, and export."],
];

export async function homePage() {
  if ((await get("datasets", { limit: 1 })).total)
    return [
      heading("Datasets"),
      mayWrite() && dropZone({ offersSample: true }),
      card(null, datasetList()),
      mayWrite() && keptFiles(),
    ];
  if (!mayWrite())
    return [
      heading("Datasets"),
      card(null, empty("No datasets yet", "This key is read-only, so someone else has to add one.")),
    ];
  return [
    heading("Find what goes together", {
      subtitle: "Start with your own file, or with 18 months of a made-up shop's orders.",
    }),
    dropZone({ offersSample: true }),
    h(
      "ol.steps",
      STEPS.map(([title, sentence]) => h("li", h("strong", title), h("p.muted", sentence))),
    ),
    keptFiles(),
  ];
}
