// Every job of the workspace.

import { link, remember } from "../core/address.js";
import { listOf } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { words } from "../core/format.js";
import { KINDS, titleOf } from "../core/job-names.js";
import { select } from "../widgets/fields.js";
import { card, heading } from "../widgets/layout.js";
import { jobList } from "../widgets/lists.js";
import { empty } from "../widgets/states.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const TYPING_MILLISECONDS = 250;

export async function jobsPage({ status, kind, dataset_id, search }) {
  const query = { status, kind, dataset_id, search: search?.[0] };
  const names = new Map((await listOf("datasets")).map((dataset) => [dataset.id, dataset.name]));
  const list = h("");
  let typing;
  function show() {
    const none = Object.values(query).some(Boolean)
      ? empty("No job matches")
      : empty("No jobs yet", h("a.button", { href: link("") }, "Choose a dataset"));
    return fill(list, jobList(query, none, { datasetNames: names }));
  }
  function set(name, value) {
    query[name] = value ?? undefined;
    remember(query);
    show();
  }
  const filter = (name, noun, values, titled) =>
    select([[null, `Any ${noun}`], ...values.map((value) => [value, titled(value)])], {
      "aria-label": words(noun),
    })({
      value: query[name],
      set: (value) => set(name, value),
    });
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(
      () => list.isConnected && set("search", target.value.trim() || null),
      TYPING_MILLISECONDS,
    );
  }
  const tools = h(
    ".toolbar",
    h("input", {
      type: "search",
      value: query.search,
      placeholder: "Search names and settings",
      "aria-label": "Search",
      oninput,
    }),
    filter("dataset_id", "dataset", [...names.keys()], (id) => names.get(id)),
    filter("kind", "kind", KINDS, titleOf),
    filter("status", "status", STATUSES, words),
  );
  return [heading("Jobs"), card(null, tools, show())];
}
