// Every job of the workspace.

import { link, reload, remember } from "../core/address.js";
import { listOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { PATTERN_KINDS, titleOf } from "../core/jobs.js";
import { select } from "../widgets/fields.js";
import { card, heading } from "../widgets/layout.js";
import { jobList } from "../widgets/lists.js";
import { empty } from "../widgets/states.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const KINDS = [
  "bundles",
  "contrast",
  ...Object.keys(PATTERN_KINDS),
  "rules",
  "significance",
  "summarize",
  "recount",
  "expand",
  "threshold_scan",
];

export async function jobsPage({ status, kind }) {
  const query = { status, kind };
  const names = new Map((await listOf("datasets")).map((dataset) => [dataset.id, dataset.name]));
  function filter(name, values, titled) {
    const choices = [[null, `Any ${name}`], ...values.map((value) => [value, titled(value)])];
    function set(value) {
      remember({ ...query, [name]: value });
      reload();
    }
    return select(choices, { "aria-label": words(name) })({ value: query[name], set });
  }
  const none =
    status || kind
      ? empty("No job matches")
      : empty("No jobs yet", h("a.button", { href: link("") }, "Choose a dataset"));
  return [
    heading("Jobs", { actions: [filter("kind", KINDS, titleOf), filter("status", STATUSES, words)] }),
    card(null, jobList(query, none, names)),
  ];
}
