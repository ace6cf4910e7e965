// The reader's questions, each answered with a click.

import { h } from "../core/dom.js";
import { isPlain } from "../core/remarks.js";
import { badge } from "../widgets/layout.js";

// For each option that can be asked about: a title, and the question for when the server's is written for programs.
const QUESTIONS = {
  case: ["Letter case", "Some codes differ only in letter case. Are they one item?"],
  date_order: ["Dates", "Does a date start with the day or the month?"],
  decimal: ["Decimal mark", "Is the decimal mark a point or a comma?"],
  delimiter: ["Delimiter", "What separates the cells of a line?"],
  file: ["File", "Which file of the archive has the transactions?"],
  fill_down: ["Lines with no id", "Some lines have an item and no transaction id. Where do they belong?"],
  header: ["Header line", "Does the first line name the columns?"],
  ignore_column: ["Columns to leave out", "Do these columns hold items?"],
  item_column: [
    "Items",
    "Which column holds the items? If one has codes and another names, choose the codes.",
  ],
  item_separator: ["Several items in a cell", "Do some cells list several items?"],
  label_column: ["Names", "If the items are codes, which column has the names to show?"],
  layout: ["Layout", "What does a line of the file stand for?"],
  missing: ["Fillers", "Is this value an item, or does it stand for none?"],
  quantity_column: [
    "Returns",
    "Some quantities are negative, so those lines are probably returns. Leave them out?",
  ],
  sheet: ["Worksheet", "Which worksheet has the transactions?"],
  skip_lines: ["First line", "Is the first line a title or a transaction?"],
  time_zone: ["Time zone", "On which clock should the times be put?"],
  transaction_column: ["Transactions", "Which lines make up one transaction?"],
  trim: ["Marks around labels", "Should these characters be taken off the labels?"],
};
const ANY_OTHER = ["A question", "Which of these is right?"];

function ask(question, isOpen, options, onChange) {
  const { parameter, detail, choices, labels, outcomes, multiple, isOptional } = question;
  const [title, sentence] = QUESTIONS[parameter] ?? ANY_OTHER;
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
      outcomes[at] &&
        h("small", isPlain(outcomes[at]) ? outcomes[at] : "The file cannot be read in this way"),
    );
  const state =
    given().length && !isOpen
      ? badge("Answered", "good")
      : badge(isOptional ? "Optional" : "Open", isOptional ? "plain" : "warn");
  return h(
    "section.card.question",
    { role: "group", "aria-label": title },
    h(".spread", h("h3", title), state),
    h("p", detail && isPlain(detail) ? detail : sentence),
    h(".row", choices.map(button)),
    multiple && choices.filter(Boolean).length > 1 && h("small", "You may choose several."),
  );
}

/** Whoever picks a column of codes will want to see names, which the reader does not ask about. */
function namesQuestion(itemQuestion, options) {
  const choices = itemQuestion.choices.filter((column) => column !== String(options.item_column));
  return {
    parameter: "label_column",
    choices,
    labels: choices.map((column) => `Show the ${column}`),
    outcomes: [],
    isOptional: true,
  };
}

/** `asked` keeps the questions from one preview to the next, by option. */
export function questionsOf(asked, open, options, onChange) {
  const isOpen = ({ parameter }) => open.some((question) => question.parameter === parameter);
  return Object.values(asked)
    .filter((question) => isOpen(question) || options[question.parameter] != null)
    .flatMap((question) =>
      question.parameter === "item_column" && options.item_column
        ? [question, namesQuestion(question, options)]
        : question,
    )
    .filter((question) => question.choices.length)
    .map((question) => ask(question, isOpen(question), options, onChange));
}
