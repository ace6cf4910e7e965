// The files that go with the first: a product list, and further orders to append.

import { fill, h } from "../core/dom.js";
import { sendFile } from "../widgets/drop-zone.js";
import { select } from "../widgets/fields.js";
import { busy } from "../widgets/states.js";

const [ORDERS, LIST] = ["further", "item_table"];
const USES = [
  [ORDERS, "More orders"],
  [LIST, "Product list"],
];

/** Keeps the uploads' ids in `options.further` and `options.item_table`. `names` has their names by id. */
export function otherFiles(options, names, onChange) {
  const element = h(".stack.tight");

  /** There is one product list, so one that it replaces is left out. */
  function use(id, purpose) {
    for (const name of [ORDERS, LIST]) {
      const others = (options[name] ?? []).filter((each) => each !== id);
      options[name] = name !== purpose ? others : name === LIST ? [id] : [...others, id];
      if (!options[name].length) delete options[name];
    }
    draw();
    onChange();
  }

  function adder(text, purpose) {
    async function send() {
      for (const file of [...input.files]) {
        const { id } = await sendFile(file, () => {});
        names.set(id, file.name);
        use(id, purpose);
      }
    }
    const input = h("input", {
      type: "file",
      hidden: true,
      multiple: purpose === ORDERS,
      "aria-label": text,
      onchange: () => busy(button, send),
    });
    const button = h("button", { onclick: () => input.click() }, text);
    return [button, input];
  }

  const line = (purpose) => (id) =>
    h(
      ".file",
      h("bdi", names.get(id) ?? "A file that is no longer kept"),
      select(USES, { "aria-label": `Use of ${names.get(id)}` })({
        value: purpose,
        set: (chosen) => use(id, chosen),
      }),
      h("button.quiet", { onclick: () => use(id, null), "aria-label": `Leave out ${names.get(id)}` }, "✕"),
    );

  const [lines, note] = [h(".stack.tight"), h("small")];
  function draw() {
    fill(
      lines,
      [LIST, ORDERS].map((purpose) => options[purpose]?.map(line(purpose))),
    );
    fill(
      note,
      options[ORDERS]
        ? "The preview shows the first file. The others are read in the same way, and an order in two files counts once."
        : "A product list gives names and categories by product code.",
    );
  }
  draw();
  return fill(
    element,
    lines,
    h(".row", adder("Add a product list", LIST), adder("Add more orders", ORDERS)),
    note,
  );
}
