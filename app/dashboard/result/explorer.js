// A result's plots, filters and table. The server does all paging, sorting and filtering.

import { remember } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { formLink, pick, SCOPE, SEARCH_LIMITS } from "../core/jobs.js";
import { checkboxes } from "../widgets/fields.js";
import { card } from "../widgets/layout.js";
import { menu } from "../widgets/overlays.js";
import { empty, failure, notice, region } from "../widgets/states.js";
import { columnNamed, firstShown, itemsOf, measuresOf, patternColumn, reasonColumn } from "./columns.js";
import { filterBar } from "./filters.js";
import { showLookUp } from "./look-up.js";
import { hasPlots, MOST_POINTS, plotsOf } from "./plots.js";
import { showRecommendations } from "./recommend.js";
import { namesOf, showRow } from "./row.js";
import { FIRST_SIZE, pager, resultTable } from "./table.js";
import { exportMenu } from "./take-away.js";
import { PRODUCTIVE } from "./verdicts.js";

/** What a result opens on, if the address asks for nothing. */
function firstView({ kind, summary }) {
  if (kind === "rules") return { sort: "-lift" };
  return summary.productive_count ? PRODUCTIVE.filters : {};
}

function nothingFound({ summary }) {
  const commonest =
    summary.highest_item_count < summary.min_count &&
    ` The commonest item is in ${plural(summary.highest_item_count, "transaction")}.`;
  return card(
    null,
    empty("Nothing was found", h("p", "Try a lower threshold, or fewer conditions.", commonest)),
  );
}

export async function explorer(job, query) {
  if (!job.summary.result_count) return nothingFound(job);
  const path = `jobs/${job.id}/results`;
  const [sample] = (await get(path, { limit: 1 })).data;
  let { offset, limit, sort, show: shown, ...filters } = Object.keys(query).length ? query : firstView(job);
  let position = { offset: Number(offset) || 0, limit: Number(limit) || FIRST_SIZE };
  let total = null;
  const selection = () => ({ ...filters, sort });
  const measures = () => (shown ?? firstShown(job.kind, sample)).filter((name) => name in sample);

  function move(to) {
    position = to;
    remember({
      ...selection(),
      show: shown,
      offset: to.offset || null,
      limit: to.limit,
    });
    return rows.refresh();
  }

  async function turn(to) {
    await move(to);
    if (results.getBoundingClientRect().top < 0) results.scrollIntoView();
  }

  /** The table goes first, so that on a large result the plots find its selection worked out. */
  function reselect(newFilters, newSort) {
    [filters, sort] = [newFilters, newSort];
    plots.ariaBusy = "true";
    move({ ...position, offset: 0 }).then(plots.refresh);
  }

  function filterBy(newFilters) {
    bar.show(newFilters);
    reselect(newFilters, sort);
  }

  function onRow(row) {
    if (itemsOf(row)) showRow(job, row, (contains) => filterBy({ ...filters, contains }));
    else
      location.hash = formLink({
        dataset_id: job.dataset_id,
        kind: job.spec.patterns,
        min_support: row.threshold_support,
        ...pick(job.spec, [...SEARCH_LIMITS, ...SCOPE]),
      });
  }

  const clear = () => h("button", { onclick: () => filterBy({}) }, "Clear the filters");
  const rows = region(
    async (isLatest) => {
      const page = await get(path, { ...selection(), ...position });
      if (isLatest()) total = page.total;
      if (!page.data.length && position.offset && isLatest()) {
        const last = Math.max(Math.ceil(page.total / position.limit) - 1, 0) * position.limit;
        return void move({ ...position, offset: last });
      }
      if (!page.data.length) return empty("No row passes the filters", clear());
      const columns = [patternColumn(sample), ...measures().map(columnNamed), reasonColumn(sample)].filter(
        Boolean,
      );
      return [
        resultTable(
          columns,
          page.data,
          sort,
          (order) => reselect(filters, order),
          job.kind !== "recommend" && onRow,
        ),
        pager(page, position, turn),
      ];
    },
    { onFailure: (error, retry) => failure(error, error.status === 422 ? clear() : retry) },
  );
  const picks = { onRow, onItem: (item) => filterBy({ ...filters, contains: [item] }) };
  // The table reports a failure of the same request.
  const plots = region(
    async () => hasPlots(job) && plotsOf(job, await get(path, { ...selection(), limit: MOST_POINTS }), picks),
    { onFailure: () => null },
  );
  plots.classList.add("plots");
  const bar = filterBar(sample, { scope: namesOf(job), shown: measures }, (changed) =>
    reselect(changed, sort),
  );
  bar.show(filters);

  function showColumns(names) {
    shown = names;
    move(position);
  }
  const columnChoices = () =>
    checkboxes(measuresOf(sample).map((name) => [name, columnNamed(name).label]))({
      value: measures(),
      set: showColumns,
    });
  const tools = [
    sample.consequent && h("button.quiet", { onclick: () => showRecommendations(job) }, "Recommend"),
    itemsOf(sample) && h("button.quiet", { onclick: () => showLookUp(job) }, "Look up"),
    menu("Columns", columnChoices, "button.quiet"),
    exportMenu(job, () => ({ selection: selection(), position, total })),
  ];
  const lacksCounts =
    sample.count === null &&
    notice("info", "Maximal itemsets do not keep their subsets' counts. Click a row for its count.");
  const results = h("section.card.results", h(".spread", h("h2", "Results"), h(".row", tools)), bar, rows);
  return [plots, lacksCounts, results];
}
