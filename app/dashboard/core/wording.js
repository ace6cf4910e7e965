// The server writes for callers of its API, so an error is worded here from its fields.

import { Problem } from "./api.js";
import { CAUSES, whatToCheck } from "./causes.js";
import { h } from "./dom.js";

function sentenceFor(error) {
  const { code, reason, detail, parameters = [] } = error;
  const worded = (cause) => (cause instanceof Function ? cause(error) : cause);
  if (error.cause) return error.cause + whatToCheck(error); // the reader's, which names no parameter
  if (CAUSES[reason]) return worded(CAUSES[reason]);
  // A sentence that concerns no parameter names none.
  if (!parameters.length) return detail;
  return worded(CAUSES[code]) ?? `The server could not do this.${whatToCheck(error)}`;
}

/** An error, or a job's `error`, for the screen. */
export function explained(error) {
  if (error instanceof Error && !(error instanceof Problem)) {
    console.error(error);
    return h("p", "Something went wrong on this page. Reload it, and try again.");
  }
  return h("p", sentenceFor(error));
}

/** Marks the fields that a refusal is about, and opens the sections that hide them. */
export function markFaulty(scope, parameters = []) {
  for (const each of scope.querySelectorAll(".field[data-name]"))
    if (each.classList.toggle("faulty", parameters.includes(each.dataset.name)))
      each.closest("details")?.setAttribute("open", "");
}
