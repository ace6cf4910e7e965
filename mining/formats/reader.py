"""A file or frame becomes transactions and a report, or a list of questions."""

from contextlib import ExitStack

from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats.build.assembly import Assembly, Request, assemble, assemble_marks
from mining.formats.build.dummies import find_families, with_attributes
from mining.formats.build.item_table import read_item_table
from mining.formats.choices import STRUCTURE, Trials
from mining.formats.containers import Source, open_container
from mining.formats.containers.frames import Frame
from mining.formats.detect.head import Head, read_head
from mining.formats.doubts import Doubts, listed
from mining.formats.errors import AmbiguousInputError, UnreadableInputError
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import COLUMNS_LISTED, Preview, PreviewTransaction, Question, Reading, Report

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
        edges = like.bin_edges if like and options.bins == like.options.bins else {}
        table = None if item_table is None else read_item_table(item_table, options, limits)
        self._source, self._request = source, Request(options, given, limits, edges, table)
        self._like = like
        self._may_ask = frozenset() if like else _open_to_faults(options)
        self._questions: list[Question] = []
        self._head: Head | None = None

    def read(self) -> Reading:
        assembly = self._of_marks() or self._likeliest()
        if assembly is None or self._questions:
            raise ambiguous(self._questions)
        data, plan, report, _ = self._with_dummies(assembly)
        return Reading(data, plan.layout, report)

    def preview(self) -> Preview:
        assembly = self._likeliest()
        data, plan, report, _ = self._with_dummies(assembly) if assembly else (None, None, None, None)
        head = self._head
        return Preview(
            layout=plan.layout if plan else None,
            columns=[column.name for column in head.columns[:COLUMNS_LISTED]] if head else [],
            rows=[row[:_PREVIEW_CELLS] for row in head.rows[:_PREVIEW_ROWS]] if head else [],
            transactions=_first_transactions(data) if data else [],
            transaction_count=len(data) if data else None,
            item_count=data.item_count if data else None,
            questions=self._questions,
            report=report,
        )

    def _with_dummies(self, assembly: Assembly) -> Assembly:
        """A dataset that is `like` another is a table if that one is."""
        data, report = assembly.data, assembly.report
        if assembly.plan.layout == "table":
            return assembly
        commonest = [each.item for each in report.top_items]
        if not (families := self._like.dummy_families if self._like else find_families(data, commonest)):
            return assembly
        note = f"Taken as a dummy-coded table, in which a line has at most one each of {listed(families)}."
        report = report.model_copy(update={"dummy_families": families, "notes": [*report.notes, note]})
        return assembly._replace(data=with_attributes(data, families), report=report)

    def _of_marks(self) -> Assembly | None:
        request = self._request
        asked_for = request.options.model_dump(exclude_defaults=True, exclude={"case"})
        if (
            not isinstance(self._source, Frame)
            or request.item_table
            or asked_for not in ({}, {"layout": "one_hot"})
        ):
            return None
        marks = self._source.marks()
        doubts = Doubts()
        assembly = assemble_marks(marks, request, doubts) if marks and len(marks.rows) else None
        return None if doubts.questions else assembly

    def _likeliest(self) -> Assembly | None:
        """The reading that the first choices give. Each question assumes those before it."""
        request, trials = self._request, Trials(self._source)
        while True:
            doubts = Doubts()
            assembly = self._attempt(request, trials, doubts)
            asked = {question.parameter for question in self._questions}
            fresh = [question for question in doubts.questions if question.parameter not in asked]
            for question in sorted(
                fresh, key=lambda each: (*STRUCTURE, each.parameter).index(each.parameter)
            ):
                question, further = trials.ranked(question, request)
                self._questions.append(question)
                parameter, best = question.parameter, question.choices[0]
                if parameter in STRUCTURE:
                    request = request.assuming(parameter, best)
                    if best != doubts.taken[parameter] or further - doubts.taken.keys() - asked:
                        break
            else:
                return assembly

    def _attempt(self, request: Request, trials: Trials, doubts: Doubts) -> Assembly | None:
        """None if the likeliest answers lead nowhere: the fault may be theirs, so the questions stand."""
        options, limits, assembly = request.options, request.limits, None
        with ExitStack() as stack:
            container = None
            try:
                container = stack.enter_context(open_container(self._source, options, limits, doubts))
                self._head = read_head(container, options, limits, doubts)
                assembly = assemble(container, self._head, request, doubts)
            except (UnreadableInputError, InvalidParameterError):
                if not (doubts.questions or self._questions):
                    raise
            is_open = self._may_ask and container and not container.implied
            for fault in assembly.attempt.faults() if assembly and assembly.attempt and is_open else ():
                if fault.parameter in self._may_ask - options.model_dump(exclude_defaults=True).keys():
                    doubts.ask(fault.parameter, fault.detail, fault.choices, fault.taken)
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


def _open_to_faults(options: ReadOptions) -> frozenset[str]:
    """What a fault may raise a question about. Whoever names the layout and its columns is not asked."""
    if options.column or options.layout in ("baskets", "table"):
        return frozenset()
    if options.layout == "one_hot":
        return frozenset({"ignore_column"})
    about_items = set() if options.item_column else {"item_column", "trim"}
    about_keys = set() if options.transaction_column else {"transaction_column", "fill_down"}
    is_auto = options.layout == "auto" and not options.item_column
    return frozenset(
        about_items | about_keys | ({"layout", "header", "ignore_column", "missing"} if is_auto else set())
    )


def _first_transactions(data: Transactions) -> list[PreviewTransaction]:
    offsets, items = data.rows
    return [
        PreviewTransaction(
            id=str(row + 1) if data.ids is None else data.ids[row],
            items=data.catalogue.labels.gather(
                items[offsets[row] : offsets[row + 1]][:_PREVIEW_CELLS]
            ).to_list(),
        )
        for row in range(min(len(data), _PREVIEW_ROWS))
    ]
