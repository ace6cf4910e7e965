// What some known supports imply about another. No dataset is involved.

import { remember } from "../core/address.js";
import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { measure, roundPercent } from "../core/format.js";
import { showCurl } from "../widgets/curl.js";
import { field, items, percentage, several } from "../widgets/fields.js";
import { itemPicker } from "../widgets/item-picker.js";
import { card, figures, heading } from "../widgets/layout.js";
import { form } from "../widgets/states.js";

const EXAMPLE = {
  known: [
    { items: ["bread", "butter"], support: 0.7 },
    { items: ["butter", "jam"], support: 0.5 },
  ],
  items: ["bread", "butter", "jam"],
};
const PLACEHOLDER = "Type an item, then Enter";

function knownSupport({ value = {}, set, id }) {
  const change = (part) => set((value = { ...value, ...part }));
  return h(
    ".pair",
    itemPicker({
      id,
      items: value.items,
      label: "Known itemset",
      placeholder: PLACEHOLDER,
      onChange: (chosen) => change({ items: chosen }),
    }),
    percentage({ "aria-label": "Its support", required: true })({
      value: value.support,
      set: (support) => change({ support }),
    }),
  );
}

export function boundsPage(query) {
  const body = query.ask ? JSON.parse(query.ask) : structuredClone(EXAMPLE);
  const answer = h("", { "aria-live": "polite" });
  const onChange = () => fill(answer);
  async function solve() {
    remember({ ask: JSON.stringify(body) });
    const found = await post("bounds", { known: [], ...body });
    const range = [
      ["At least", roundPercent(found.lower)],
      ["At most", roundPercent(found.upper)],
    ];
    fill(
      answer,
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
    field(body, "items", "Itemset to ask about", items(null, PLACEHOLDER), { onChange }),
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
