// The reader's questions, each answered with a click.

import { h } from "../core/dom.js";
import { labelOf } from "../core/labels.js";
import { badge } from "../widgets/layout.js";

// Where a question is better known by its subject than by the option that answers it.
const TITLES = {
  fill_down: "Lines with no id",
  ignore_column: "Columns to leave out",
  item_column: "Items",
  item_separator: "Several items in a cell",
  label_column: "Names",
  missing: "Fillers",
  quantity_column: "Returns",
  skip_lines: "First line",
  transaction_column: "Transactions",
  trim: "Marks around labels",
};

function ask(question, isOpen, options, onChange) {
  const { parameter, detail, choices, labels, outcomes, multiple, isOptional } = question;
  const title = TITLES[parameter] ?? labelOf(parameter);
  const given = () => [options[parameter] ?? []].flat();
  function answer(choice) {
    const others = multiple && choice ? given().filter((each) => each && each !== choice) : [];
    const answers = given().includes(choice) ? others : [...others, choice];
    if (answers.length) options[parameter] = answers;
    else delete options[parameter];
    onChange(parameter);
  }
  const button = (choice, at) =>
    h(
      "button.answer",
      {
        "aria-pressed": given().includes(choice),
        "data-focus": `${parameter} ${choice}`,
        onclick: () => answer(choice),
      },
      h("span", labels[at]),
      outcomes[at] && h("small", outcomes[at]),
    );
  const state =
    given().length && !isOpen
      ? badge("Answered", "good")
      : badge(isOptional ? "Optional" : "Open", isOptional ? "plain" : "warn");
  return h(
    "section.card.question",
    { role: "group", "aria-label": title },
    h(".spread", h("h3", title), state),
    h("p", detail),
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
    labels: choices.map((column) => `Show the ${column}`),
    outcomes: [],
    isOptional: true,
  };
}

/** Answers that question where it is plain. Among bare codes, variants of one product would pass for a bundle. */
function chooseNames(itemQuestion, options, { columns, rows }) {
  const cells = (column) => rows.map((row) => row[columns.indexOf(column)]).filter(Boolean);
  const hasCodes = (column) => 2 * cells(column).filter((cell) => /^\S*\d\S*$/.test(cell)).length > rows.length;
  const names = itemQuestion.choices.filter((column) => !hasCodes(column));
  if (names.length === 1 && hasCodes(String(options.item_column))) options.label_column = names;
  else delete options.label_column;
}

/** `asked` keeps the questions from one preview to the next, by option. `lines()` gives the last preview. */
export function questionsOf(asked, open, options, lines, onChange) {
  function answered(parameter) {
    if (parameter === "item_column") chooseNames(asked.item_column, options, lines());
    onChange(parameter);
  }
  const isOpen = ({ parameter }) => open.some((question) => question.parameter === parameter);
  return Object.values(asked)
    .filter((question) => isOpen(question) || options[question.parameter] != null)
    .flatMap((question) =>
      question.parameter === "item_column" && options.item_column
        ? [question, namesQuestion(question, options)]
        : question,
    )
    .filter((question) => question.choices.length)
    .map((question) => ask(question, isOpen(question), options, answered));
}
