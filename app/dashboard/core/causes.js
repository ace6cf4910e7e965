// Why the server refused, in the screen's words. Each is by an error's `reason`, or else its `code`, and is a
// sentence, or makes one from the error's fields.

import { bytes, duration, exactPercent, listed, plural, quoted, whole } from "./format.js";
import { labelOf, SHARES } from "./labels.js";

const MOST_CHOICES = 8;

const either = (texts) => new Intl.ListFormat("en-GB", { type: "disjunction" }).format(texts);
const labels = (parameters) => parameters.map((name) => quoted(labelOf(name)));
const first = ({ parameters }) => labels(parameters)[0];
const some = (names) =>
  listed([
    ...names.slice(0, MOST_CHOICES).map(quoted),
    ...(names.length > MOST_CHOICES ? [`${whole(names.length - MOST_CHOICES)} more`] : []),
  ]);

/** For a cause that has no words here. */
export const whatToCheck = ({ parameters }) =>
  parameters.length ? ` Check ${either(labels(parameters))}.` : "";

const BOUNDS = { above: "above", at_least: "at least", below: "below", at_most: "at most" };

function invalidValue(error) {
  const [name] = error.parameters;
  if (!name) return "These settings cannot be used together.";
  const figure = SHARES.includes(name) ? exactPercent : (bound) => bound.toLocaleString("en-US");
  const bounds = Object.keys(BOUNDS)
    .filter((bound) => bound in error)
    .map((bound) => `${BOUNDS[bound]} ${figure(error[bound])}`);
  if (bounds.length) return `${first(error)} must be ${listed(bounds)}.`;
  if (error.longest) return `${first(error)} is too long: the most is ${whole(error.longest)}.`;
  return `${first(error)} does not take that value.`;
}

const OF_SETTINGS = {
  ambiguous_condition: ({ value }) =>
    `${quoted(value)} can be read in two ways. Write a date as 2025-01-31, and a number as 1234.5.`,
  ambiguous_input: "The file can be read in more than one way. Answer the open questions first.",
  conflicting_options: ({ parameters }) => `${listed(labels(parameters))} cannot be used together.`,
  empty_group: ({ parameters }) =>
    parameters.includes("target")
      ? "No transaction has that outcome."
      : "No transaction is in the group that you chose.",
  empty_other_side: "No transaction is left on the other side. Choose sides that differ.",
  empty_part: "No transaction is in that period and segment. Choose a wider part.",
  incomparable_column: ({ column, value, expected }) =>
    `The column ${quoted(column)} has ${quoted(value)}, which is not a ${expected}, so the condition cannot be checked.`,
  invalid_parameter: (error) => `These settings cannot be used on this data.${whatToCheck(error)}`,
  invalid_value: invalidValue,
  item_in_both: ({ value, parameters }) => `${quoted(value)} is under both ${listed(labels(parameters))}.`,
  known_needs_swap:
    "Shuffling each column cannot keep what you know already. Leave that out, or randomize by swapping items.",
  known_overlap: (error) =>
    `Under ${first(error)}, those that overlap may cover at most ${plural(error.limit, "item")} together. Leave some out.`,
  lengths_crossed: "“Fewest items” is above “Most items”, so nothing could be found.",
  missing_context: ({ roles }) =>
    `This needs a ${either(roles ?? ["date", "customer"])} column, and the dataset has none. If its file has one, add the file again, and choose the column under “Change these”.`,
  missing_parameter: (error) => `${first(error)} must be filled in.`,
  needs_threshold: "This needs a minimum support or a minimum count.",
  no_transactions: "No transaction here holds an item.",
  not_a_month: ({ value }) => `A month is a number from 1 to 12, not ${quoted(value)}.`,
  not_a_number: ({ value }) => `${quoted(value)} is not a number that can be used here.`,
  not_a_table:
    "This data is not a table of attributes, so its columns cannot be shuffled. Randomize by swapping items.",
  not_for_named: ({ parameters }) =>
    `Named itemsets are tested as they are, so clear ${listed(labels(parameters))}.`,
  one_of: ({ parameters }) => `Fill in exactly one of ${listed(labels(parameters))}.`,
  set_by_source: (error) => `The earlier job decides ${first(error)}, so clear it here.`,
  several_periods: "Chance can be judged within one kind of period only.",
  source_cut:
    "The earlier job left some itemsets out, so the rest cannot be rebuilt from it. Run it again without limits on its items or rows.",
  source_elsewhere:
    "The earlier job ran on another dataset. Do this there, and then recount the result here.",
  target_included: "“Must hold” cannot name the outcome, or another value of its column.",
  too_few_samples: ({ at_least }) => `So low a risk takes at least ${plural(at_least, "sample")}.`,
  too_much_known:
    "What you know already is too much to hold fixed. Give fewer or smaller itemsets and tiles.",
  unfit_source: "That job's result is not of a kind that this can use.",
  unknown_column: ({ column, choices }) =>
    `There is no ${quoted(column)} here.${choices?.length ? ` There ${choices.length > 1 ? "are" : "is"} ${some(choices)}.` : ""}`,
  unknown_item: ({ value, choices }) =>
    value == null
      ? "One of the items that you named is not in the dataset."
      : `${quoted(value)} is not in the dataset.${choices.length ? ` Did you mean ${either(choices.map(quoted))}?` : ""}`,
  unknown_parameter: "This page's address has a setting that Itemsmith does not know.",
  repeated_parameter: "This page's address has two values for one setting.",
  unknown_transaction: ({ value }) =>
    `A tile names the transaction ${quoted(value)}, which is not in the dataset.`,
  unknown_value: ({ column, value, choices }) =>
    `The column ${quoted(column)} has no value ${quoted(value)}.${choices.length ? ` Did you mean ${either(choices.map(quoted))}?` : ""}`,
};

const OF_LIMITS = {
  apriori_memory:
    "Apriori keeps every itemset in memory, and these are too many. Raise the threshold, or choose another algorithm.",
  bounds_too_slow: "These supports take too long to work through. Give fewer, or over fewer items.",
  expansion_too_large: ({ limit }) =>
    `This expands to more than ${plural(limit, "itemset")}. Run the earlier job at a higher threshold.`,
  file_too_large: ({ limit }) => `The file is over this server's limit of ${bytes(limit)}.`,
  memory_limit:
    "This needs more memory than the server allows. Raise the threshold, or limit the number of items.",
  overlap_limit: "Skipping near-copies takes too long this far down. Add a filter, or allow near-copies.",
  result_too_large: "This result has too many rows for that. Run it again with a higher threshold.",
  reader_died: "The server could not finish reading the file. It may be too large.",
  reading_memory: ({ limit }) =>
    `Reading the file takes over ${bytes(limit)} of memory. CSV and Parquet take the least.`,
  reading_time: ({ limit }) =>
    `Reading the file takes over ${duration(limit)}, which is this server's limit.`,
  result_limit:
    "Raise the threshold, or limit the number of items. Closed or maximal itemsets, or a summary, say much the same in fewer rows.",
  samples_too_slow:
    "The samples would not all be done within the time limit. Raise the threshold or the time limit, or take fewer samples.",
  storage_limit: "The workspace is full. Delete some jobs, datasets or kept files.",
  time_limit: "Raise the threshold or the time limit, or limit the number of items.",
  too_large: "This is larger than the server takes.",
  too_large_for_format: "These rows do not fit this kind of file. Choose CSV or Parquet.",
  too_many_candidates:
    "These rules would have to be sought among too many itemsets. Raise the threshold, or limit the number of items.",
  too_many_jobs: "Too many jobs are waiting. Try again when some have ended.",
  too_many_recommendations: ({ limit }) =>
    `That makes more than ${plural(limit, "recommendation")}. Ask for shorter lists, or choose a period or segment.`,
  too_many_requests: "The server is busy. Try again shortly.",
  too_many_rules:
    "Raise the threshold or the confidence, or limit the number of items. Productive rules are far fewer.",
  too_many_splits:
    "Long itemsets split into too many rules. Limit the items on the “then” side, or raise the confidence.",
};

const OF_STATE = {
  already_finished: "The job has already ended.",
  being_read:
    "A job that is still under way reads a result that would go. Wait for it, or cancel it under Jobs.",
  cross_site: "This page did not come from the server that it asks. Open Itemsmith at its own address.",
  forbidden: "This key is read-only.",
  idempotency_conflict: "This was sent before with other settings. Reload the page, and try again.",
  in_use: "A job is using this. Wait for it, or cancel it under Jobs.",
  internal_error: "Itemsmith has a fault. The server's log has the cause.",
  no_result: "The job has no result yet.",
  not_found: "This no longer exists, or belongs to another workspace.",
  other_release: "Another release of Itemsmith began this job. Run it again.",
  unauthorized: "This key is unknown, or has been revoked.",
  unavailable: "The server's database is unavailable, or its disk is full. Try again shortly.",
  worker_lost: "The process that ran this job died each time that it tried. It may have run out of memory.",
};

export const CAUSES = { ...OF_SETTINGS, ...OF_LIMITS, ...OF_STATE };
