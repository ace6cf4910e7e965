"""What reading a file found, and what it could not decide."""

from collections.abc import Iterable, Sequence
from datetime import date as date_type
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, SupportsInt, get_args

from pydantic import BaseModel, Field

from mining.formats.options import Layout, ReadOptions

if TYPE_CHECKING:
    from mining.core.transactions import Transactions

COLUMNS_LISTED = 1000
EXAMPLES = 3
CELLS_SHOWN = 12
_TEXT_SHOWN = 200

Outcome = Literal["repeats", "blanks", "left_out"]


class Question(BaseModel):
    parameter: str = Field(description="The option that answers it.")
    detail: str
    choices: list[str] = Field(description="Values for the option, the likeliest first.")
    labels: list[str] = Field(default=[], description="What each choice means, in words.")
    outcomes: list[str | None] = Field(
        default=[],
        description="What each choice gives on the first lines, such as `19 transactions, 14 items`.",
    )
    multiple: bool = Field(
        default=False, description="Whether the option may be repeated, to give several choices."
    )


class FileFacts(BaseModel):
    container: str = Field(description="`text`, `workbook`, `parquet`, `json`, `arff` or `frame`.")
    delimiter: str | None = None
    sheet: str | None = None
    header: bool
    columns: list[str]


class Lines(BaseModel):
    """read = kept + repeats + blanks + left_out. The header is not counted."""

    read: int
    kept: int
    repeats: int = Field(description="Lines that only say again what their transaction already holds.")
    blanks: int
    left_out: int

    @classmethod
    def of(cls, row_count: int, reasons: Sequence["Reason"]) -> Self:
        """`row_count` lines gave items, the repeats among them."""
        counts = {
            name: sum(each.count for each in reasons if each.outcome == name) for name in get_args(Outcome)
        }
        kept = row_count - counts["repeats"]
        return cls(read=kept + sum(counts.values()), kept=kept, **counts)


class Example(BaseModel):
    line: int = Field(description="The line, row or record of the file, from 1.")
    text: str = Field(description="Its cells in the columns that were read.")

    @classmethod
    def of(cls, line: SupportsInt, cells: Iterable[str]) -> Self:
        return cls(line=int(line), text=", ".join(islice(filter(None, cells), CELLS_SHOWN))[:_TEXT_SHOWN])


class Reason(BaseModel):
    outcome: Outcome
    reason: str
    count: int
    examples: list[Example]


class MergedLabel(BaseModel):
    label: str
    spellings: list[str]


class Bar(BaseModel):
    """How many transactions have from `low` to `high` items, both included."""

    low: int
    high: int
    transactions: int


class Lengths(BaseModel):
    """Items in a transaction."""

    min: int
    median: float
    mean: float
    max: int
    empty: int = Field(description="Transactions with no item. They count in every support.")
    histogram: list[Bar] = Field(description="At most forty bars; a long tail shares the last.")


class ItemCount(BaseModel):
    item: str
    count: int
    support: float


class ContextFacts(BaseModel):
    """The columns that say who, when, where and how much. The report's `notes` say why one was not taken."""

    customer: str | None = None
    date: str | None = None
    amount: str | None = Field(default=None, description="The column of amounts, or of prices.")
    segments: list[str] = []
    categories: list[str] = []
    customer_count: int | None = Field(default=None, description="Without blanks and stand-ins.")
    first_date: date_type | None = None
    last_date: date_type | None = None
    segment_values: dict[str, list[str]] = Field(
        default={}, description="For each segment, its thousand commonest values, the commonest first."
    )


class ItemTableFacts(BaseModel):
    code_column: str
    label_column: str | None = Field(description="If there is none, labels are made from the categories.")
    missing_count: int = Field(description="Items whose code the list lacks.")
    missing: list[str] = Field(description="The first hundred.")


class Appended(BaseModel):
    """What became of the transactions of a file that was appended."""

    added: int
    continued: int = Field(description="The dataset held them in part, and they are now whole.")
    repeated: int = Field(description="The dataset held them already.")


class Report(BaseModel):
    file: FileFacts
    options: ReadOptions = Field(description="The options used: those given and those worked out.")
    lines: Lines
    reasons: list[Reason] = Field(description="Why each line that was not kept was not.")
    repeated_items: int = Field(description="Mentions of an item that its transaction already held.")
    missing_values: int = Field(description="Cells that held a value which means no item.")
    merged_label_count: int
    merged_labels: list[MergedLabel] = Field(description="The first hundred.")
    bin_edges: dict[str, list[float]] = Field(description="Where each column of numbers was cut, if at all.")
    dummy_families: list[str] = Field(
        default=[], description="In a dummy-coded table, how the items of each column begin: `colour_`."
    )
    lengths: Lengths
    top_items: list[ItemCount]
    context: ContextFacts = ContextFacts()
    item_table: ItemTableFacts | None = None
    appended: Appended | None = None
    notes: list[str]


class Reading(NamedTuple):
    transactions: "Transactions"
    layout: Layout
    report: Report


class PreviewTransaction(BaseModel):
    id: str
    items: list[str]


class Preview(BaseModel):
    """While questions are open, the figures show one possible reading, if there is any."""

    layout: Layout | None
    columns: list[str]
    rows: list[list[str]] = Field(description="The first lines below the header, as cells.")
    transactions: list[PreviewTransaction] = Field(description="The first transactions.")
    transaction_count: int | None
    item_count: int | None
    questions: list[Question]
    report: Report | None
