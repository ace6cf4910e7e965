// An item picker whose answer follows as soon as the items change.

import { fill, h } from "../core/dom.js";
import { itemPicker } from "./item-picker.js";
import { region } from "./states.js";

/** `answer(items)` resolves to what to show. The element's `again()` asks once more. */
export function askAbout(scope, label, answer) {
  const shown = h("", { "aria-live": "polite" });
  let items = [];
  const again = () => fill(shown, items.length > 0 && region(() => answer(items)));
  function onChange(chosen) {
    items = chosen;
    again();
  }
  return Object.assign(h(".stack", itemPicker({ scope, label, onChange }), shown), { again });
}
