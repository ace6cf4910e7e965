// The server writes for callers of its API. Its sentences are shown whole or folded away, and never edited.

import { Problem } from "./api.js";
import { h } from "./dom.js";

const QUOTED = /(?<!\w)(['"]).*?\1(?!\w)/g; // the user's own names, which may look like anything
const API_WORDS = /\w_\w|`|\w=\w|an empty value|\w\.\d+\.\w|^[a-z]+: |cannot be read as [^.]*: /;

export const isPlain = (sentence) => !API_WORDS.test(sentence.replace(QUOTED, ""));

export const verbatim = (title, ...sentences) =>
  h(
    "details.verbatim",
    h("summary", title),
    sentences.map((sentence) => h("p", sentence)),
  );

// What to say where the server's own sentence will not do.
const BY_CODE = {
  ambiguous_input: "The file can be read in more than one way. Answer the open questions first.",
  in_use: "A job that is still under way reads a result that would go. Wait for it, or cancel it under Jobs.",
  input_limit: "The file is past one of this server's limits. Try a smaller part of it, or ask the operator.",
  internal_error: "Itemsmith has a fault. The server's log has the cause.",
  invalid_parameter: "These settings cannot be used on this data.",
  memory_limit: "This needs more memory than the server allows.",
  missing_context: "This needs a column that the dataset lacks, such as a date or a customer.",
  no_result: "The job has no result yet.",
  not_found: "This no longer exists, or belongs to another workspace.",
  overlap_limit: "Skipping near-copies takes too long this far down. Add a filter, or allow near-copies.",
  storage_limit: "The workspace is full. Delete some jobs, datasets or kept files.",
  too_large: "This is larger than the server takes.",
  too_large_for_format: "These rows do not fit this kind of file. Choose CSV or Parquet.",
  too_many_jobs: "Too many jobs are waiting. Try again when some have ended.",
  unauthorized: "This key is unknown, or has been revoked.",
  unknown_item: "One of the items that you named is not in the dataset. Choose items from the suggestions.",
  unreadable_input: "The file cannot be read in this way. Check the reading options.",
};

// Refusals that an ordinary choice in a form can meet, and that have no code of their own.
const BY_OPENING = {
  "No transaction meets": "No transaction is in that period and segment. Choose a wider part.",
  "No transaction is in the group": "No transaction is in the group that you chose.",
  "No transaction outside": "No transaction is left on the other side. Choose sides that differ.",
};

const sentenceFor = ({ code, detail }) =>
  Object.entries(BY_OPENING).find(([opening]) => detail.startsWith(opening))?.[1] ??
  BY_CODE[code] ??
  "The server could not do this.";

/** An error, or a job's `error`, for the screen. `instead` replaces the sentence for its code. */
export function explained(error, instead) {
  if (error instanceof Error && !(error instanceof Problem)) {
    console.error(error);
    return h("p", "Something went wrong on this page. Reload it, and try again.");
  }
  if (!instead && (!error.code || isPlain(error.detail))) return h("p", error.detail);
  return [h("p", instead ?? sentenceFor(error)), verbatim("Technical details", error.detail)];
}
