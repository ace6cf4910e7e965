"""A file or frame becomes transactions and a report, or a list of questions."""

from contextlib import ExitStack
from dataclasses import replace
from typing import cast

from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats.build.assembly import Assembly, Draft, assemble_marks
from mining.formats.build.item_table import read_item_table
from mining.formats.choices import STRUCTURE, Trials
from mining.formats.containers import Source, open_container
from mining.formats.containers.frames import Frame
from mining.formats.detect.head import Head, read_head
from mining.formats.doubts import Doubts, listed
from mining.formats.errors import AmbiguousInputError, UnreadableInputError
from mining.formats.limits import Limits
from mining.formats.options import Layout, ReadOptions
from mining.formats.report import COLUMNS_LISTED, Preview, PreviewTransaction, Question, Reading, Report
from mining.formats.request import Request

_PREVIEW_ROWS = 10
_PREVIEW_CELLS = 200


class Reader:
    """Never opens the path in `options.item_table`, which is only a name here: its caller finds the file."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        limits: Limits,
        like: Report | None,
        item_table: Source | None,
    ) -> None:
        given = frozenset(options.model_dump(exclude_defaults=True))
        options = options.following(like.options) if like else options
        self._source, self._request = source, Request(options, limits, like, given)
        self._table = (
            None if item_table is None else read_item_table(item_table, options.item_table_encoding, limits)
        )
        self._questions: list[Question] = []
        self._head: Head | None = None

    def assemble(self) -> Assembly:
        assembly = self._of_marks() or self._likeliest()
        if assembly is None or self._questions:
            raise ambiguous(self._questions)
        return assembly

    def read(self) -> Reading:
        data, describe = self.assemble()
        report = describe()
        return Reading(data, cast(Layout, report.options.layout), report)

    def preview(self) -> Preview:
        data, describe = self._likeliest() or (None, None)
        head, report = self._head, describe() if describe else None
        return Preview(
            layout=cast(Layout, report.options.layout) if report else None,
            columns=[column.name for column in head.columns[:COLUMNS_LISTED]] if head else [],
            rows=[row[:_PREVIEW_CELLS] for row in head.rows[:_PREVIEW_ROWS]] if head else [],
            transactions=_first_transactions(data) if data else [],
            transaction_count=len(data) if data else None,
            item_count=data.item_count if data else None,
            questions=self._questions,
            report=report,
        )

    def _of_marks(self) -> Assembly | None:
        if not isinstance(self._source, Frame) or self._table:
            return None
        request = replace(self._request, doubts=Doubts())
        is_plain = request.options.model_dump(exclude_defaults=True, exclude={"case"}) in (
            {},
            {"layout": "one_hot"},
        )
        marks = self._source.marks() if is_plain else None
        assembly = assemble_marks(marks, request) if marks and len(marks.rows) else None
        return None if request.doubts.questions else assembly

    def _likeliest(self) -> Assembly | None:
        """The reading that the first choices give. Each question assumes those before it."""
        request, trials = self._request, Trials(self._source, self._table)
        while True:
            assembly, doubts = self._attempt(request, trials), request.doubts
            asked = {question.parameter for question in self._questions}
            fresh = [question for question in doubts.questions if question.parameter not in asked]
            fresh.sort(key=lambda each: (*STRUCTURE, each.parameter).index(each.parameter))
            for question in fresh:
                question, further = trials.ranked(question, request)
                self._questions.append(question)
                parameter, best = question.parameter, question.choices[0]
                if parameter in STRUCTURE:
                    request = request.assuming(parameter, best)
                    if best != doubts.taken[parameter] or further - doubts.taken.keys() - asked:
                        break
            else:
                return assembly

    def _attempt(self, request: Request, trials: Trials) -> Assembly | None:
        """None if the likeliest answers lead nowhere: the fault may be theirs, so the questions stand."""
        doubts, assembly, container = request.doubts, None, None
        with ExitStack() as stack:
            try:
                container = stack.enter_context(open_container(self._source, request))
                self._head = read_head(container, request)
                draft = Draft(container, self._head, request, self._table)
                assembly = draft.finished()
                may_ask = (
                    set() if request.like or container.implied else _open_to_faults(self._request.options)
                )
                for fault in draft.attempt.faults() if may_ask else ():
                    if fault.parameter in may_ask - request.options.model_dump(exclude_defaults=True).keys():
                        doubts.ask(fault.parameter, fault.detail, fault.choices, fault.taken)
            except (UnreadableInputError, InvalidParameterError):
                if not (doubts.questions or self._questions):
                    raise
            if container and doubts.questions:
                trials.keep(container, request)
        return assembly


def ambiguous(questions: list[Question]) -> AmbiguousInputError:
    asked = " ".join(
        f"{each.parameter}: {each.detail} The choices are {listed(each.choices)}." for each in questions
    )
    return AmbiguousInputError(
        f"The file can be read in more than one way, so set these options. {asked}",
        parameters=[question.parameter for question in questions],
        questions=[question.model_dump() for question in questions],
    )


def _open_to_faults(options: ReadOptions) -> set[str]:
    """What a fault may raise a question about. Whoever names the layout and its columns is not asked."""
    if options.column or options.layout in ("baskets", "table"):
        return set()
    if options.layout == "one_hot":
        return {"ignore_column"}
    about_items = set() if options.item_column else {"item_column", "trim"}
    about_keys = set() if options.transaction_column else {"transaction_column", "fill_down"}
    is_auto = options.layout == "auto" and not options.item_column
    return about_items | about_keys | ({"layout", "header", "ignore_column", "missing"} if is_auto else set())


def _first_transactions(data: Transactions) -> list[PreviewTransaction]:
    offsets, items = data.rows
    return [
        PreviewTransaction(
            id=str(row + 1) if data.ids is None else data.ids[row],
            items=data.catalogue.labels[items[offsets[row] : offsets[row + 1]][:_PREVIEW_CELLS]].to_list(),
        )
        for row in range(min(len(data), _PREVIEW_ROWS))
    ]
