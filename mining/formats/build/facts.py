"""What all context columns share: how a candidate is tried, and what a doubt about it leads to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import SupportsInt, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, Mask
from mining.formats.build.mentions import is_missing
from mining.formats.build.sheet import Sheet
from mining.formats.detect.profile import Profile
from mining.formats.detect.roles import Candidate, Roles
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import UnreadableInputError, bad_option
from mining.formats.values.cells import Coded
from mining.formats.values.codes import Rows, rows_at, taken
from mining.formats.values.numbers import is_unknown

T = TypeVar("T")

FEW = 0.02  # of lines or transactions: real exports have a few faults, and a wrong column has many
_SETTINGS = {"date": "date order", "number": "decimal mark"}


class UnfitColumnError(Exception):
    """Says why a column cannot have its role, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True)
class Facts:
    """The context columns of the lines that were kept."""

    sheet: Sheet
    rows: Rows  # of the sheet, rising
    transactions: Int32s  # for each of those
    transaction_count: int
    roles: Roles
    doubts: Doubts

    def line(self, place: SupportsInt) -> int:
        return int(self.sheet.lines[rows_at(self.rows, int(place))])

    def column(self, column: Profile) -> Coded:
        values, codes = self.sheet.facts[column.number]
        return Coded(values, taken(codes, self.rows))

    def is_blank(self, values: pl.Series) -> pl.Series:
        if values.dtype != pl.String:
            return values.is_null()
        return is_unknown(values) | is_missing(values, self.sheet.options)

    def note(self, candidate: Candidate, remark: str) -> None:
        self.doubts.note(f"The column {quoted(candidate.column.name)} {remark}.")

    def parse(
        self, candidate: Candidate, column: Coded, parser: Callable[[Doubts], pl.Series], kind: str
    ) -> pl.Series:
        """Each value as a `kind`, or null. Only a column that the user named may raise a question."""
        try:
            read = parser(own := Doubts())
        except UnreadableInputError as error:
            raise UnfitColumnError(f"cannot be read. {error.detail.removesuffix('.')}") from None
        if own.questions and candidate.warrant != "named":
            raise UnfitColumnError(f"can be read in two ways. Set the {_SETTINGS[kind]} to use it")
        self.doubts.take_over(own)
        if read.has_nulls() and (unread := column.each(read.is_null() & ~self.is_blank(column.values))).any():
            fault = f"has {quoted(column.at(int(unread.argmax())))} on line {self.line(unread.argmax()):,}"
            if unread.mean() > FEW:
                raise UnfitColumnError(f"{fault}, which is not a {kind}")
            self.note(
                candidate, f"{fault}. Lines with what is not a {kind} ({unread.sum():,}) count as blank"
            )
        return read

    def each_fit(
        self, candidates: Sequence[Candidate], read: Callable[[Candidate], T | None]
    ) -> Iterator[tuple[Candidate, T]]:
        """A column that is unfit is an error if the user named it, and otherwise a note."""
        for candidate in candidates:
            try:
                if (found := read(candidate)) is not None:
                    yield candidate, found
            except UnfitColumnError as reason:
                said = f"{quoted(candidate.column.name)} {reason}."
                if candidate.warrant == "named":
                    raise bad_option(
                        f"{candidate.role}_column", "unfit_column", said, column=candidate.column.name
                    ) from None
                self.doubts.note(f"Not taken as the {candidate.role}: {said}")

    def likeliest(
        self,
        candidates: Sequence[Candidate],
        read: Callable[[Candidate], T | None],
        agree: Callable[[T, T], bool],
    ) -> T | None:
        """What the best column that is fit gives, unless another as good says otherwise."""
        for _, equals in groupby(candidates, lambda candidate: candidate.rank):
            if fit := list(self.each_fit(list(equals), read)):
                (candidate, first), *others = fit
                if all(agree(first, other) for _, other in others):
                    return first
                self.doubts.note(
                    f"Each of {listed(each.column.name for each, _ in fit)} could be the {candidate.role}, "
                    f"so none was taken. Name one as the {candidate.role} column."
                )
                break
        return None


def one_each(owners: Int32s, column: Coded, count: int) -> tuple[pl.Series, Mask]:
    """For each owner, a value among its lines' that is not null, if it has one; and which have several."""
    coded = column.values.rechunk().to_arrow().dictionary_encode()
    numbers = taken(coded.indices.fill_null(-1).to_numpy(), column.codes)
    if numbers.min(initial=0) < 0:
        filled = numbers >= 0
        owners, numbers = owners[filled], numbers[filled]
    found, torn = np.full(count, -1, np.int32), np.zeros(count, bool)
    found[owners] = numbers
    torn[owners[taken(found, owners) != numbers]] = True
    return pl.Series(pa.concat_arrays([coded.dictionary, pa.nulls(1, coded.dictionary.type)]))[found], torn
