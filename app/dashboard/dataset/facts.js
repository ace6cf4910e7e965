// What a dataset says about one itemset, and the transactions behind it.

import { post } from "../core/api.js";
import { conditionsInWords } from "../core/conditions.js";
import { fill, h } from "../core/dom.js";
import { calendar, money, percent, plural, whole } from "../core/format.js";
import { course } from "../plots/months.js";
import { chips, figures, fold } from "../widgets/layout.js";
import { action } from "../widgets/states.js";

const OTHER_ITEMS = 8; // of a transaction, until all are asked for

/** `scope` is { dataset_id, where, level }. */
export const lookUp = ({ dataset_id, ...scope }, question) =>
  post(`datasets/${dataset_id}/lookup`, { ...scope, examples: 0, ...question });

function transaction({ id, date, customer, segments, items, amounts }, wanted) {
  const isWanted = (item) => wanted.includes(item);
  const chip = (item) => h(isWanted(item) ? "bdi.chip.marked" : "bdi.chip", item);
  const [others, contents] = [items.filter((item) => !isWanted(item)), h("span.chips")];
  const show = (most) =>
    fill(
      contents,
      [...items.filter(isWanted), ...others.slice(0, most)].map(chip),
      others.length > most &&
        h("button.link", { onclick: () => show(Infinity) }, `and ${whole(others.length - most)} more`),
    );
  const facts = [
    date && calendar(date),
    customer && `customer ${customer}`,
    ...Object.entries(segments).map(([name, value]) => (/^\d+$/.test(value) ? `${name} ${value}` : value)),
    amounts && `spent ${money(amounts.reduce((a, b) => a + b, 0))}`,
  ];
  return h(
    "li",
    h("", h("strong", h("bdi", id)), " ", h("small", facts.filter(Boolean).join(" · "))),
    show(OTHER_ITEMS),
  );
}

function transactionsOf(scope, first) {
  const [list, footer] = [h("ol.transactions"), h(".spread")];
  function add({ contents, next_cursor: cursor }) {
    list.append(...contents.map((each) => transaction(each, first.items)));
    const more = async () => add(await lookUp(scope, { items: first.items, cursor, limit: 50 }));
    fill(
      footer,
      h("small", `${whole(list.children.length)} of ${plural(first.count, "transaction")}`),
      cursor && action("button", "Show more", more),
    );
  }
  add(first);
  return [list, footer];
}

function theory(found) {
  const implied = found.closure?.filter((item) => !found.items.includes(item));
  const bounds = `${whole(found.lower_bound)} to ${whole(found.upper_bound)}`;
  return figures(
    [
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
    ],
    "dl.facts",
  );
}

export async function factsAbout(scope, items) {
  const found = await lookUp(scope, { items });
  return [
    figures(
      [
        scope.where && ["Limited to", conditionsInWords(scope.where)],
        ["Transactions", `${whole(found.count)} (${percent(found.support)})`],
        found.customer_count > 0 && [
          "Customers",
          `${whole(found.customer_count)}; the keenest made ${percent(found.top_customer_share)} of the transactions`,
        ],
        found.amount != null && ["Spent on these items", money(found.amount)],
      ],
      "dl.facts",
    ),
    found.count > 0 && course(found.by_month),
    fold("Closure and bounds", false, theory(found)),
    found.count > 0 && transactionsOf(scope, found),
  ];
}
