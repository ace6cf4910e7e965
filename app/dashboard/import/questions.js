// The reader's questions, each answered with a click.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { badge } from "../widgets/layout.js";
import { LAYOUTS } from "./options.js";

// Where a bare value would not say what it does. `other` words any other choice.
const WORDING = {
  layout: LAYOUTS,
  case: { merge: "Merge them", keep: "Keep them apart" },
  header: { true: "Yes, it names the columns", false: "No, it is data" },
  fill_down: { true: "They belong to the one above", false: "Leave them out" },
  date_order: { day_first: "Day first", month_first: "Month first" },
  quantity_column: { "": "Keep every line", other: (column) => `Leave out ${column} ≤ 0` },
  item_separator: { "": "Do not split", other: (mark) => `Split at “${mark}”` },
  missing: { "": "It is an item", other: (value) => `“${value}” means no item` },
  ignore_column: { "": "Keep it", other: (column) => `Leave out ${column}` },
  transaction_column: { "": "No column" },
  label_column: { other: (column) => `Show the ${column}` },
  skip_lines: { 0: "A transaction", other: () => "A title" },
};

// A question also tells callers of the API what to send, which here the buttons do.
const HOW_TO_ANSWER =
  / \((an empty value|name it|name the column|true|false|merge|keep)\)| Name the column .*|, and give the names as label_column/g;

function wording(parameter, choice) {
  const { other = String, ...fixed } = WORDING[parameter] ?? {};
  return Object.hasOwn(fixed, choice) ? fixed[choice] : other(choice) || "None";
}

function ask(question, isOpen, options, onChange) {
  const { parameter, detail, choices, multiple, isOptional } = question;
  const given = [options[parameter] ?? []].flat();
  function answer(choice) {
    const others = multiple && choice ? given.filter((each) => each && each !== choice) : [];
    options[parameter] = given.includes(choice) ? others : [...others, choice];
    onChange();
  }
  const button = (choice) =>
    h(
      "button.answer",
      {
        "aria-pressed": given.includes(choice),
        "data-focus": `${parameter} ${choice}`,
        onclick: () => answer(choice),
      },
      wording(parameter, choice),
    );
  const state =
    given.length && !isOpen
      ? badge("Answered", "good")
      : badge(isOptional ? "Optional" : "Open", isOptional ? "plain" : "warn");
  return h(
    "section.card.question",
    { role: "group", "aria-label": words(parameter) },
    h(".spread", h("h3", words(parameter)), state),
    h("p", detail.replace(HOW_TO_ANSWER, "")),
    h(".row", choices.map(button)),
    multiple && choices.filter(Boolean).length > 1 && h("small", "You may choose several."),
  );
}

/** Whoever picks a column of codes will want to see names, which the reader does not ask about. */
function namesQuestion(itemQuestion, options) {
  const choices = itemQuestion.choices.filter((column) => column !== String(options.item_column));
  return {
    parameter: "label_column",
    detail: "If the items are codes, which column has the names to show?",
    choices,
    isOptional: true,
  };
}

/** `asked` keeps the questions from one preview to the next. */
export function questionsOf(asked, open, options, onChange) {
  for (const question of open) asked.set(question.parameter, question);
  const isOpen = ({ parameter }) => open.some((question) => question.parameter === parameter);
  return [...asked.values()]
    .filter((question) => isOpen(question) || options[question.parameter]?.length)
    .flatMap((question) =>
      question.parameter === "item_column" && options.item_column?.length
        ? [question, namesQuestion(question, options)]
        : question,
    )
    .filter((question) => question.choices.length)
    .map((question) => ask(question, isOpen(question), options, onChange));
}
