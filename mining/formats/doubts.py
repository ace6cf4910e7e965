"""Questions and notes, gathered over a whole reading so that all can be given at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mining.formats.options import ReadOptions
from mining.formats.report import Question

_MOST_CHOICES = 200
_MOST_NAMED = 8
_QUOTED_LENGTH = 60
_LABELS: dict[str, dict[str | None, str]] = {
    "layout": {
        "baskets": "A line is a transaction, with an item in each cell",
        "long": "A line is an item of a transaction",
        "one_hot": "A column is an item, with a yes or no on each line",
        "table": "A table of attributes, with a record on each line",
    },
    "header": {"true": "The line names the columns", "false": "The line is data"},
    "fill_down": {"true": "They belong to the transaction above", "false": "Leave them out"},
    "case": {"merge": "Merge them", "keep": "Keep them apart"},
    "date_order": {"day_first": "The day is first", "month_first": "The month is first"},
    "decimal": {"point": "1.5 is one and a half", "comma": "1,5 is one and a half"},
    "delimiter": {"none": "A whole line is one item", None: "Split at each {bare}"},
    "skip_lines": {"0": "It is a transaction", None: "It is a title"},
    "transaction_column": {"": "Each line is a transaction", None: "Group by {}"},
    "item_column": {None: "Take items from {}"},
    "item_separator": {"": "Do not split", None: "Split at {}"},
    "quantity_column": {"": "Keep every line", None: "Leave out lines where {} is zero or less"},
    "ignore_column": {"": "Keep as items", None: "Leave out {}"},
    "missing": {"": "It is an item", None: "{} means no item"},
    "trim": {"": "Keep them", None: "Trim {bare}"},
}


@dataclass
class Doubts:
    questions: list[Question] = field(default_factory=list)
    taken: dict[str, str] = field(default_factory=dict)  # for each question, the choice that was read
    notes: list[str] = field(default_factory=list)
    found: dict[str, str] = field(default_factory=dict)  # options that the values settled, for `like`

    def note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)

    def ask(self, parameter: str, detail: str, choices: Iterable[str], taken: str | None = None) -> None:
        """The reading goes on with the first choice, or the one `taken`, to find the other open points."""
        if not self.asks(parameter):
            listed = list(dict.fromkeys(choices))[:_MOST_CHOICES]
            labels = [_label(parameter, choice) for choice in listed]
            multiple = ReadOptions.model_fields[parameter].default == []
            facts = {
                "choices": listed,
                "labels": labels,
                "outcomes": [None] * len(listed),
                "multiple": multiple,
            }
            self.questions.append(Question.model_validate(facts | {"parameter": parameter, "detail": detail}))
            self.taken[parameter] = listed[0] if taken is None else taken

    def take_over(self, other: "Doubts") -> None:
        for question in other.questions:
            self.ask(question.parameter, question.detail, question.choices)
        for remark in other.notes:
            self.note(remark)
        self.found |= other.found

    def asks(self, parameter: str) -> bool:
        return any(question.parameter == parameter for question in self.questions)


def _label(parameter: str, choice: str) -> str:
    labels = _LABELS.get(parameter, {})
    return labels.get(choice) or labels.get(None, "{bare}").format(quoted(choice), bare=choice)


def quoted(text: str) -> str:
    """The user's text, short enough for a message."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…")


def listed(texts: Iterable[str]) -> str:
    names = list(texts)
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(quoted, names[:_MOST_NAMED])) + more
