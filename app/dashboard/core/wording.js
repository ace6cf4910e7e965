// The server writes for callers of its API, so an error is worded here from its fields.

import { Problem } from "./api.js";
import { CAUSES, whatToCheck } from "./causes.js";
import { h } from "./dom.js";

function sentenceFor(error) {
  const cause = CAUSES[error.reason] ?? CAUSES[error.code];
  if (cause) return cause instanceof Function ? cause(error) : cause;
  // A sentence that concerns no parameter names none.
  return error.parameters?.length ? `The server could not do this.${whatToCheck(error)}` : error.detail;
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
