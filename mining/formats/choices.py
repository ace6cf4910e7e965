"""A question's choices are tried on the first rows, which ranks them and shows what each would give."""

from mining.core.errors import MiningError
from mining.formats.build.assembly import Request, try_reading
from mining.formats.containers import Source, open_container
from mining.formats.containers.base import Container, FirstRows
from mining.formats.detect.head import read_head
from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import cause_of
from mining.formats.report import Question

# Each of these depends on those before it. The choices of other questions are not for trials to judge.
STRUCTURE = (
    *("file", "sheet", "delimiter", "skip_lines", "header", "layout"),
    *("transaction_column", "item_column", "item_separator"),
)

_MOST_TRIED = 24
_UNREADABLE = 100.0  # outweighs any faults
_DIRTY = 1.2  # one bad line is better named than read past in a layout with grave faults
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


class Trials:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._samples: dict[object, FirstRows] = {}

    def keep(self, container: Container, request: Request) -> FirstRows:
        """So that the file need not be opened again for these options."""
        if (key := _opening_options(request)) not in self._samples:
            self._samples[key] = FirstRows(container)
        return self._samples[key]

    def ranked(self, question: Question, request: Request) -> tuple[Question, set[str]]:
        """The question with its best choice first, and the further questions that this choice raises."""
        tried = {
            choice: self._try(request.assuming(question.parameter, choice))
            for choice in question.choices[:_MOST_TRIED]
        }
        order = list(tried)
        if question.parameter in STRUCTURE:
            order.sort(key=lambda choice: tried[choice][0])
        order += question.choices[_MOST_TRIED:]
        labels = [label_of(question.parameter, choice) for choice in order]
        outcomes = [tried[choice][1] if choice in tried else None for choice in order]
        ranked = question.model_copy(update={"choices": order, "labels": labels, "outcomes": outcomes})
        return ranked, tried[order[0]][2]

    def _try(self, request: Request) -> tuple[float, str, set[str]]:
        """The weight of its faults, its outcome in words, and its questions."""
        doubts = Doubts()
        try:
            if (sample := self._samples.get(_opening_options(request))) is None:
                with open_container(self._source, request.options, request.limits, doubts) as container:
                    sample = self.keep(container, request)
            attempt = try_reading(
                sample, read_head(sample, request.options, request.limits, doubts), request, doubts
            )
        except MiningError as error:
            return _DIRTY if "line" in error.extra else _UNREADABLE, cause_of(error), set()
        weight = sum(fault.weight for fault in attempt.faults())
        if (
            request.options.file or request.options.sheet
        ):  # a list of products or stores stands beside the orders
            weight += attempt.plan.layout == "table" or len(attempt.data) == len(attempt.data.rows.items)
        words = f"{_counted(len(attempt.data), 'transaction')}, {_counted(attempt.data.item_count, 'item')}"
        if lost := attempt.without_id + attempt.without_item:
            words += f", {_counted(lost, 'line')} lost"
        if not sample.is_whole:
            words += f" in the first {sample.row_count:,} lines"
        return weight, words, {question.parameter for question in doubts.questions}


def _opening_options(request: Request) -> object:
    options = request.options
    return options.file, options.sheet, options.delimiter


def label_of(parameter: str, choice: str) -> str:
    labels = _LABELS.get(parameter, {})
    return labels.get(choice) or labels.get(None, "{bare}").format(quoted(choice), bare=choice)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
