// What some known supports imply about another. No dataset is involved.

import { remember } from "../core/address.js";
import { post, refusal } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { listed, measure, quoted, roundPercent } from "../core/format.js";
import { showCurl } from "../widgets/curl.js";
import { field, percentage, several } from "../widgets/fields.js";
import { itemPicker } from "../widgets/item-picker.js";
import { card, figures, heading } from "../widgets/layout.js";
import { form, notice } from "../widgets/states.js";

const EXAMPLE = {
  known: [
    { items: ["bread", "butter"], support: 0.7 },
    { items: ["butter", "jam"], support: 0.5 },
  ],
  items: ["bread", "butter", "jam"],
};

/** There is no dataset whose names could hold a comma, so a comma parts two items. */
const typedItems = ({ value, set, id, label }) =>
  itemPicker({
    id,
    label,
    items: value,
    onChange: set,
    placeholder: "Type items, then Enter",
    split: (text) => text.split(",").map((item) => item.trim()),
  });

function knownSupport({ value = {}, set, id }) {
  const change = (part) => set((value = { ...value, ...part }));
  return h(
    ".pair",
    typedItems({
      id,
      value: value.items,
      label: "Known itemset",
      set: (chosen) => change({ items: chosen }),
    }),
    percentage({ "aria-label": "Its support", required: true })({
      value: value.support,
      set: (support) => change({ support }),
    }),
  );
}

export function boundsPage(query) {
  const body = query.ask ? JSON.parse(query.ask) : structuredClone(EXAMPLE);
  const answer = h(".stack", { "aria-live": "polite" });
  const onChange = () => fill(answer);
  async function solve() {
    const known = body.known ?? [];
    if (known.some(({ items }) => !items?.length))
      throw refusal("Name the items of each known support, or remove it.");
    if (!body.items) throw refusal("Name the items to ask about.");
    const strangers = body.items.filter((item) => !known.some(({ items }) => items.includes(item)));
    remember({ ask: JSON.stringify(body) });
    const found = await post("bounds", { ...body, known });
    const range = [
      ["At least", roundPercent(found.lower)],
      ["At most", roundPercent(found.upper)],
    ];
    fill(
      answer,
      strangers.length > 0 &&
        notice(
          "warn",
          `No known support has ${listed(strangers.map(quoted))}, so little can be deduced. Check the spelling.`,
        ),
      figures([
        ...range,
        [
          "Best guess",
          roundPercent(found.max_entropy),
          `by maximum entropy, ${measure(found.entropy_bits)} bits`,
        ],
      ]),
    );
  }
  const layOut = (button, error) => [
    field(body, "known", "Known supports", several(knownSupport, "support"), { onChange }),
    field(body, "items", "Itemset to ask about", typedItems, { onChange }),
    error,
    h(
      ".row",
      button,
      h(
        "button.quiet",
        { type: "button", onclick: () => showCurl({ title: "Ask for the bounds", path: "bounds", body }) },
        "Copy as curl",
      ),
    ),
  ];
  return [
    heading("Bounds", {
      subtitle:
        "From supports that you know, deduce how common another itemset can be. No dataset is needed.",
    }),
    card(null, form("Deduce", solve, layOut)),
    answer,
  ];
}
