// The refusals of a file that one click mends.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { entry, menu } from "../widgets/overlays.js";

/** `set(option, value)` reads the file again. */
export function mendsFor({ reason, parameters, choices, labels }, set) {
  if (reason === "header_only" && parameters.includes("header"))
    return h("button", { onclick: () => set("header", "false") }, "Read it as data");
  if (reason !== "wrong_encoding") return null;
  const choice = (encoding, at) =>
    h("button.closes", { onclick: () => set(parameters[0], encoding) }, entry(words(labels[at]), encoding));
  return menu("Choose its encoding", () => choices.map(choice), "button.primary");
}
