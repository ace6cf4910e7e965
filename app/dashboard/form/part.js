// Choosing a part of a dataset: a period, and a value of any segment. The value is a list of conditions.

import { conditionsInWords, monthName, splitCondition } from "../core/conditions.js";
import { fill, h } from "../core/dom.js";
import { calendar } from "../core/format.js";
import { coverage, isPartial, monthsBetween } from "../plots/months.js";
import { field, select, text } from "../widgets/fields.js";

const DAYS = "days";

/** The periods that the dates touch, under headings. Each is [conditions, text, the share of it that they cover]. */
export function periodsOf(context) {
  const months = monthsBetween(context.first_date, context.last_date);
  const each = (keyOf) => [...new Set(months.map(keyOf))];
  const period = (conditions, text, ...span) => [
    conditions,
    isPartial(context, ...span) ? `${text} (in part)` : text,
    coverage(context, ...span),
  ];
  function quarter(key) {
    const [year, number] = key.split(" ");
    const [first, last] = [3 * number - 2, 3 * number].map((at) => `${year}-${String(at).padStart(2, "0")}`);
    return period([`date>=${first}`, `date<=${last}`], `Q${number} ${year}`, first, last);
  }
  return {
    Years: each((month) => month.slice(0, 4)).map((year) =>
      period([`date=${year}`], year, `${year}-01`, `${year}-12`),
    ),
    Quarters: each((month) => `${month.slice(0, 4)} ${Math.ceil(month.slice(5) / 3)}`).map(quarter),
    Months: months.map((month) => period([`date=${month}`], calendar(month), month)),
    "In any year":
      months.length > 12
        ? each((month) => Number(month.slice(5)))
            .sort((a, b) => a - b)
            .map((number) => [[`month=${number}`], `Every ${monthName(number)}`])
        : [],
  };
}

const isAboutTime = (condition) => ["date", "month"].includes(splitCondition(condition).column);
const isDayLimit = (condition) => /^date[<>]=\d{4}-\d\d-\d\d$/.test(condition);

function dayInputs(context, conditions, set) {
  const ends = Object.fromEntries(
    conditions
      .filter(isDayLimit)
      .map(splitCondition)
      .map(({ comparison, value }) => [comparison, value]),
  );
  function input(comparison, label) {
    function change(day) {
      ends[comparison] = day;
      set([">=", "<="].filter((each) => ends[each]).map((each) => `date${each}${ends[each]}`));
    }
    return text({
      type: "date",
      "aria-label": label,
      max: "9999-12-31",
      title: `${calendar(context.first_date)} to ${calendar(context.last_date)}`,
    })({ value: ends[comparison], set: change });
  }
  return [input(">=", "First day"), input("<=", "Last day")];
}

const periodChoice =
  (context, blank) =>
  ({ value = [], set, id }) => {
    const groups = Object.entries(periodsOf(context)).filter(([, periods]) => periods.length);
    const isListed =
      !value.length || groups.some(([, periods]) => periods.some(([each]) => String(each) === String(value)));
    const isByDay = !isListed && value.every(isDayLimit);
    const days = h(".pair.even", { hidden: !isByDay }, dayInputs(context, value, set));
    const option = ([conditions, label]) =>
      h(
        "option",
        { value: JSON.stringify(conditions), selected: String(conditions) === String(value) },
        label,
      );
    function onchange({ target }) {
      days.hidden = target.value !== DAYS;
      fill(days, dayInputs(context, [], set));
      set(days.hidden ? JSON.parse(target.value) : []);
    }
    const choice = h(
      "select",
      { id, onchange },
      option([[], blank]),
      !isListed && !isByDay && option([value, conditionsInWords(value)]),
      h("option", { value: DAYS, selected: isByDay }, "From a day to a day…"),
      groups.map(([label, periods]) => h("optgroup", { label }, periods.map(option))),
    );
    return h(".stack.tight", choice, days);
  };

function segment(name, values, given, blank) {
  const choices = values.map((value) => [[`${name}=${value}`], value]);
  const isListed = !given || choices.some(([each]) => String(each) === String(given));
  return select([[null, blank], ...(isListed ? [] : [[given, conditionsInWords(given)]]), ...choices]);
}

/**
 * The fields that edit `values[name]`. `about` lists what they offer: "date", and the names of segments.
 * Other conditions, which came through the API, show as a pill and stay until that is removed.
 */
export function partFields(values, name, context, { about, label = (text) => text, blank, onChange }) {
  const topicOf = (condition) => (isAboutTime(condition) ? "date" : splitCondition(condition).column);
  const parts = {
    ...Object.groupBy(values[name] ?? [], (each) => (about.includes(topicOf(each)) ? topicOf(each) : "")),
  };
  function changed() {
    const conditions = Object.values(parts).flat();
    if (conditions.length) values[name] = conditions;
    else delete values[name];
    onChange();
  }
  function drop({ target }) {
    target.parentNode.remove();
    delete parts[""];
    changed();
  }
  const draw = (topic) =>
    topic === "date"
      ? field(parts, topic, label("Period"), periodChoice(context, blank ?? "All dates"), {
          onChange: changed,
        })
      : field(
          parts,
          topic,
          label(topic),
          segment(topic, context.segment_values[topic], parts[topic], blank ?? "All"),
          { onChange: changed },
        );
  return [
    about.map(draw),
    parts[""] &&
      h(
        ".field",
        h(
          "button.pill",
          { type: "button", title: "Remove", onclick: drop },
          conditionsInWords(parts[""]),
          " ×",
        ),
      ),
  ];
}

export const topicsOf = ({ first_date, segments }) => [...(first_date ? ["date"] : []), ...segments];
