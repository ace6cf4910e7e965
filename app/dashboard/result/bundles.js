// A result of bundles, as cards.

import { listOf, leaving } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { brief, listed, measure, money, plural, whole } from "../core/format.js";
import { chosenSpec, scopeOf, start } from "../core/jobs.js";
import { mayWrite } from "../core/session.js";
import { lookUp } from "../dataset/facts.js";
import { course } from "../plots/months.js";
import { badge, card, chips, figures, fold } from "../widgets/layout.js";
import { action, empty, region } from "../widgets/states.js";
import { explorer } from "./explorer.js";
import { showLookUp } from "./look-up.js";
import { showRow } from "./row.js";
import { strataOf } from "./summary.js";
import { exportMenu } from "./take-away.js";

const SIMILAR = "similar_items";

// For each step: what the sets that fell there have in common, and why nothing is left if the last fell there.
const STEPS = {
  [SIMILAR]: [
    "Hold two similar items",
    "Every set that is bought often enough holds two similar items, such as one mug in two colours.",
  ],
  explained: ["No more than chance or their parts explain"],
  not_shortlisted: ["Too small to be shortlisted"],
  not_confirmed: ["Not confirmed on other customers"],
  few_customers: ["Rest on too few customers"],
  part_of_larger: ["Part of a larger bundle"],
  overlap: ["Share items with a better bundle"],
  max_bundles: ["Outranked"],
};

const fallen = ({ fell_at }) => Object.keys(STEPS).filter((step) => fell_at[step]);

const funnel = (summary) =>
  figures(
    [
      ["Sets looked at", whole(summary.candidate_count)],
      ...fallen(summary).map((step) => [STEPS[step][0], whole(summary.fell_at[step])]),
    ],
    "dl.facts.funnel",
  );

function noBundles(job) {
  const { summary } = job;
  const last = fallen(summary).at(-1);
  const again = (text, change) => action("button", text, () => start({ ...chosenSpec(job), ...change }));
  const why = last
    ? (STEPS[last][1] ?? summary.empty_because)
    : "No set of items is bought often enough, by enough customers, to be tested.";
  return card(
    null,
    empty(
      "No bundle stands out",
      h("p", why),
      h(
        ".row",
        h("button", { onclick: () => showLookUp(job) }, "Ask about a set"),
        mayWrite() && [
          summary.fell_at[SIMILAR] > 0 && again("Allow similar items", { similar_items: "keep" }),
          !summary.level &&
            job.dataset.context.categories
              .slice(0, 2)
              .map((level) =>
                again(`Try by ${level}`, { level, include_items: null, exclude_items: null, distinct: null }),
              ),
        ],
      ),
    ),
    last && funnel(summary),
  );
}

function inWords({ count, customer_count, expected_count, ratio, amount, excess_amount }) {
  const expected =
    expected_count < 1
      ? "fewer than one"
      : `about ${expected_count < 10 ? brief(Number(expected_count.toFixed(1))) : whole(expected_count)}`;
  return h(
    "p",
    "In ",
    h("strong", plural(count, "order")),
    customer_count != null && [" from ", h("strong", plural(customer_count, "customer"))],
    ratio == null
      ? ". Chance would give none."
      : [
          ", which is ",
          h("strong", `${ratio < 10 ? ratio.toFixed(1) : whole(ratio)} times`),
          ` what chance would give (${expected}).`,
        ],
    amount != null && [
      ` It sold for ${money(amount)} in them, of which `,
      h("strong", money(excess_amount)),
      " is above chance.",
    ],
  );
}

/** A look-up goes through the whole dataset, so a card asks for its course only once it is near the screen. */
function courseOf(job, { items }) {
  const place = h(".course-place");
  const sight = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      sight.disconnect();
      fill(
        place,
        region(async () => course((await lookUp(scopeOf(job), { items, limit: 0 })).by_month)),
      );
    },
    { rootMargin: "600px" },
  );
  sight.observe(place);
  leaving().addEventListener("abort", () => sight.disconnect());
  return place;
}

function bundleCard(job, row, at) {
  const hasFaded = row.recent_ratio != null && row.recent_ratio < job.summary.min_ratio;
  const lately = `In the latest quarter of the orders it is at ${measure(row.recent_ratio)} times chance`;
  return h(
    "li.card.bundle",
    h("h2", h("span.rank", at + 1), chips(row.items)),
    inWords(row),
    job.dataset.context.date && courseOf(job, row),
    h(
      ".spread",
      h("button.link", { onclick: () => showRow(job, row) }, "See the orders"),
      hasFaded && h("span", { title: lately }, badge("Faded lately", "warn")),
    ),
  );
}

export async function bundlesOf(job, query) {
  const { summary } = job;
  if (!summary.result_count) return noBundles(job);
  const rows = await listOf(`jobs/${job.id}/results`);
  const byMoney = summary.ranked_by === "excess_amount";
  const allowed = listed(["each item's popularity", "basket size", ...strataOf(summary)]);
  return [
    h(
      ".spread",
      h(
        "p.lead",
        h("strong", plural(rows.length, "bundle")),
        ` in ${plural(summary.transaction_count, "order")}, by ${byMoney ? "money" : "orders"} above chance. Chance allows for ${allowed}.`,
      ),
      h(
        ".row",
        h("button.quiet", { onclick: () => showLookUp(job) }, "Why is a set missing?"),
        exportMenu(job, () => ({ selection: {}, total: rows.length })),
      ),
    ),
    h(
      "ol.bundles",
      rows.map((row, at) => bundleCard(job, row, at)),
    ),
    byMoney &&
      h(
        "small",
        "Money is in the file's currency, and is what customers already spend. Only a trial can tell what an offer would add.",
      ),
    h(
      "",
      fold("What was passed over", false, funnel(summary)),
      fold("All figures, as a table", Object.keys(query).length > 0, await explorer(job, query)),
    ),
  ];
}
