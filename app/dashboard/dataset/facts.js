// What a dataset says about one itemset.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent, whole } from "../core/format.js";
import { chips, figures } from "../widgets/layout.js";

export async function factsAbout(datasetId, items) {
  const found = await post(`datasets/${datasetId}/lookup`, { items });
  const implied = found.closure?.filter((item) => !found.items.includes(item));
  const bounds = `${whole(found.lower_bound)} to ${whole(found.upper_bound)}`;
  return figures(
    [
      ["Transactions", `${whole(found.count)} (${percent(found.support)})`],
      implied && ["Always comes with", implied.length ? chips(implied) : "No other item, so it is closed"],
      [
        "Generator",
        found.is_generator
          ? "Yes: dropping any item raises the count"
          : "No: a smaller itemset has the same count",
      ],
      [
        "Its subsets allow",
        found.is_derivable ? "This count only, so it is derivable" : `A count from ${bounds}`,
      ],
      found.count > 0 && ["Example transactions", h("span.ids", found.transactions.join(", "))],
    ],
    "dl.facts",
  );
}
