"""A file or frame becomes transactions and a report, or a list of questions."""

from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats import Reading
from mining.formats.build.assembly import Assembly, Request, assemble, assemble_marks
from mining.formats.build.item_table import read_item_table
from mining.formats.containers import Source, open_container
from mining.formats.containers.frames import Frame
from mining.formats.detect.head import Head, read_head
from mining.formats.doubts import Doubts
from mining.formats.errors import AmbiguousInputError, UnreadableInputError
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import Preview, PreviewTransaction, Report

_PREVIEW_ROWS = 10
_PREVIEW_CELLS = 200
_COLUMNS_LISTED = 1000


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
        self._doubts = Doubts()
        self._head: Head | None = None

    def read(self) -> Reading:
        assembly = self._of_marks() or self._attempt()
        if assembly is None or self._doubts.questions:
            questions = self._doubts.questions
            asked = " ".join(f"{question.parameter}: {question.detail}" for question in questions)
            raise AmbiguousInputError(
                f"The file can be read in more than one way, so set these options. {asked}",
                questions=[question.model_dump() for question in questions],
            )
        return Reading(assembly.data, assembly.plan.layout, assembly.report)

    def preview(self) -> Preview:
        data, plan, report = self._attempt() or (None, None, None)
        head = self._head
        return Preview(
            layout=plan.layout if plan else None,
            columns=[column.name for column in head.columns[:_COLUMNS_LISTED]] if head else [],
            rows=[row[:_PREVIEW_CELLS] for row in head.rows[:_PREVIEW_ROWS]] if head else [],
            transactions=_first_transactions(data) if data else [],
            transaction_count=len(data) if data else None,
            item_count=data.item_count if data else None,
            questions=self._doubts.questions,
            report=report,
        )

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
        return assemble_marks(marks, request, self._doubts) if marks and len(marks.rows) else None

    def _attempt(self) -> Assembly | None:
        """None if the likeliest answers lead nowhere: the fault may be theirs, so the questions stand."""
        options, _, limits, *_ = request = self._request
        try:
            with open_container(self._source, options, limits, self._doubts) as container:
                self._head = read_head(container, options, limits, self._doubts)
                return assemble(container, self._head, request, self._doubts)
        except (UnreadableInputError, InvalidParameterError):
            if self._doubts.questions:
                return None
            raise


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
