// The two sides of a comparison: periods, values of a segment, or an outcome and the rest.

import { splitCondition } from "../core/conditions.js";
import { fill, h } from "../core/dom.js";
import { pick } from "../core/jobs.js";
import { cards, field, oneItem } from "../widgets/fields.js";
import { partFields, periodsOf, topicsOf } from "./part.js";

export const SIDES = ["group", "against", "target"];
const OUTCOME = "";

const ENOUGH = 0.4; // of a period: a year's first day is no year to compare

/** The last two periods of the longest kind that has two, or a segment's two commonest values. */
function firstSides(context, topic) {
  if (topic === OUTCOME) return {};
  const [group, against] =
    topic === "date"
      ? latestPeriods(context)
      : context.segment_values[topic].map((value) => [`${topic}=${value}`]);
  return { group, against };
}

function latestPeriods(context) {
  const { Years, Quarters, Months } = periodsOf(context);
  const covered = [Years, Quarters, Months].map((periods) =>
    periods.filter(([, , share]) => share >= ENOUGH),
  );
  const periods = [...covered, Months].find(({ length }) => length > 1) ?? [];
  return periods.map(([conditions]) => conditions).reverse();
}

/** Keeps SIDES in `values`. The element's `redraw()` follows a change in `scope()`, where outcomes are found. */
export function comparison(values, context, scope, onChange) {
  const topics = topicsOf(context);
  const named = values.group?.length && splitCondition(values.group[0]).column;
  let topic = values.target ? OUTCOME : topics.includes(named) ? named : (topics[0] ?? OUTCOME);
  const left = new Map(); // the sides under each topic, for when the user comes back to it
  const sides = h(".fields");
  function redraw() {
    const side = (name, label, blank) =>
      partFields(values, name, context, {
        about: topic === OUTCOME ? [] : [topic],
        label: () => label,
        blank,
        onChange,
      });
    fill(
      sides,
      topic === OUTCOME &&
        field(values, "target", "Outcome", oneItem(scope()), {
          onChange,
          wide: true,
          hint: "An item, such as a product, or a value of a column.",
        }),
      side("group", "This group", "Choose…"),
      side("against", "Against", "All the rest"),
    );
  }
  function choose(chosen) {
    left.set(topic, pick(values, SIDES));
    for (const name of SIDES) delete values[name];
    Object.assign(values, left.get((topic = chosen)) ?? firstSides(context, topic));
    redraw();
    onChange();
  }
  const title = (each) =>
    each === "date"
      ? ["Periods", "Such as this year against last."]
      : [`By ${each}`, "One value against another, or the rest."];
  const choices = Object.fromEntries([
    ...topics.map((each) => [each, title(each)]),
    [OUTCOME, ["An outcome", "Transactions with an item, against the rest."]],
  ]);
  if (!values.group && !values.target) Object.assign(values, firstSides(context, topic));
  redraw();
  return Object.assign(
    h(
      "section.card",
      h("h2", "What to compare"),
      topics.length > 0 && cards("What to compare", choices, topic, choose, ".cards.goals"),
      sides,
    ),
    { redraw },
  );
}
