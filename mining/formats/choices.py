"""A question's choices are tried on the first rows, which ranks them and shows what each would give."""

from typing import Any

from mining.core.errors import MiningError
from mining.formats.build.assembly import Draft
from mining.formats.build.item_table import ItemTable
from mining.formats.containers import Source, open_container
from mining.formats.containers.base import Container, FirstRows
from mining.formats.detect.head import read_head
from mining.formats.errors import cause_of
from mining.formats.report import Question
from mining.formats.request import Request

# Each of these depends on those before it. The choices of other questions are not for trials to judge.
STRUCTURE = (
    *("file", "sheet", "delimiter", "skip_lines", "header", "layout"),
    *("transaction_column", "item_column", "item_separator"),
)

_MOST_TRIED = 24
_UNREADABLE = 100.0  # outweighs any faults
_DIRTY = 1.2  # one bad line is better named than read past in a layout with grave faults


class Trials:
    def __init__(self, source: Source, table: ItemTable | None) -> None:
        self._source, self._table = source, table
        self._samples: dict[object, FirstRows] = {}

    def keep(self, container: Container, request: Request) -> FirstRows:
        """So that the file need not be opened again for these options."""
        if (key := _opening_options(request)) not in self._samples:
            self._samples[key] = FirstRows(container)
        return self._samples[key]

    def ranked(self, question: Question, request: Request) -> tuple[Question, set[str]]:
        """The question with its best choice first, and the further questions that this choice raises."""
        tried = [
            self._try(request.assuming(question.parameter, each)) for each in question.choices[:_MOST_TRIED]
        ]
        order = list(range(len(question.choices)))
        if question.parameter in STRUCTURE:
            order[: len(tried)] = sorted(range(len(tried)), key=lambda place: tried[place][0])
        outcomes = [words for _, words, _ in tried] + question.outcomes[len(tried) :]
        lists: dict[str, list[Any]] = {
            "choices": question.choices,
            "labels": question.labels,
            "outcomes": outcomes,
        }
        ranked = {name: [values[place] for place in order] for name, values in lists.items()}
        return question.model_copy(update=ranked), tried[order[0]][2]

    def _try(self, request: Request) -> tuple[float, str, set[str]]:
        """The weight of its faults, its outcome in words, and its questions."""
        try:
            if (sample := self._samples.get(_opening_options(request))) is None:
                with open_container(self._source, request) as container:
                    sample = self.keep(container, request)
            # With no `where`, which the first rows may all fail.
            attempt = Draft(sample, read_head(sample, request), request.but(where=[]), self._table).attempt
        except MiningError as error:
            return _DIRTY if "line" in error.extra else _UNREADABLE, cause_of(error), set()
        weight = sum(fault.weight for fault in attempt.faults())
        if request.options.file or request.options.sheet:  # a product list may stand beside the orders
            weight += attempt.plan.layout == "table" or len(attempt.data) == len(attempt.data.rows.items)
        words = f"{_counted(len(attempt.data), 'transaction')}, {_counted(attempt.data.item_count, 'item')}"
        if lost := attempt.without_id + attempt.without_item:
            words += f", {_counted(lost, 'line')} lost"
        if not sample.is_whole:
            words += f" in the first {sample.row_count:,} lines"
        return weight, words, {question.parameter for question in request.doubts.questions}


def _opening_options(request: Request) -> object:
    options = request.options
    return options.file, options.sheet, options.delimiter


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
