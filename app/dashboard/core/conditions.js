// Conditions such as `store=Harbour`, which choose lines of a file or transactions of a dataset.

import { calendar } from "./format.js";

export const COMPARISONS = { "=": "is", "!=": "is not", ">=": "≥", ">": ">", "<=": "≤", "<": "<" };

const DATE_WORDS = { "=": "", "!=": "not ", ">=": "from ", ">": "after ", "<=": "up to ", "<": "before " };

export function splitCondition(condition) {
  const [, column, comparison, value] = condition.match(/^(.*?)([!<>]=|[<>=])(.*)$/s) ?? [];
  return { column, comparison, value };
}

export const monthName = (number) => new Date(2000, number - 1).toLocaleString("en-GB", { month: "long" });

function inWords(condition) {
  const { column, comparison, value } = splitCondition(condition);
  if (column === "date" && /^\d{4}(-\d\d){0,2}$/.test(value)) return DATE_WORDS[comparison] + calendar(value);
  if (column === "month" && comparison === "=" && value >= 1 && value <= 12) return monthName(value);
  return `${column}${comparison === "=" ? ":" : ` ${COMPARISONS[comparison]}`} ${value || "blank"}`;
}

/** A first and a last date read as one span. */
export const conditionsInWords = (conditions) =>
  conditions
    .map(inWords)
    .join(", ")
    .replace(/(?<=^|, )from ([\w ]*\d{4}), up to /, "$1 to ");
