"""Itemsets in the default order, in the least room: buckets of one count and length, and folded items."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Sets, list_column, offsets_of
from mining.core.control import Control
from mining.kernels.folding import Folded
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer


@dataclass(frozen=True, eq=False)
class Arranged:
    counts: Int64s  # of each bucket; none is empty
    lengths: Int64s
    sizes: Int64s
    folded: Folded
    fold_cells: Int64s  # where each fold would start, were all items unfolded
    notes: Int64s  # two columns, if asked for

    @cached_property
    def row_starts(self) -> Int64s:
        """Of each bucket, and then the end of the last."""
        return offsets_of(self.sizes)

    @cached_property
    def cell_starts(self) -> Int64s:
        """The same, among the unfolded items."""
        return offsets_of(self.sizes * self.lengths)

    @property
    def height(self) -> int:
        return int(self.row_starts[-1])

    @property
    def frame_bytes(self) -> int:
        return 16 * self.height + int(self.cell_starts[-1]) * self.folded.items.itemsize

    def head(self) -> pl.DataFrame:
        """The first row."""
        items = np.empty(self.lengths[:1].sum(), self.folded.items.dtype)
        self.between(0, len(items)).unfold(items)
        return pl.DataFrame(
            {"items": list_column(offsets_of(self.lengths[:1]), items), "count": self.counts[:1]}
        )

    def buckets_of(self, rows: Int64s) -> Int64s:
        """The end counts as part of the last bucket."""
        return self.row_starts[:-1].searchsorted(rows, "right") - 1

    def cells_of(self, rows: Int64s) -> Int64s:
        """Where these rows start among the unfolded items."""
        buckets = self.buckets_of(rows)
        cells: Int64s = self.cell_starts[buckets] + (rows - self.row_starts[buckets]) * self.lengths[buckets]
        return cells

    def between(self, start: int, stop: int) -> Folded:
        """The rows between two places among the unfolded items. A fold that either cuts is included."""
        items, starts, shapes, _ = self.folded
        (first_item, first, skipped), (last_item, last, is_cut) = self._find(start), self._find(stop)
        if is_cut:
            last_item, last = last_item + shapes[last, 0] + shapes[last, 2], last + 1
        return Folded(
            items[first_item:last_item], starts[first:last] - first_item, shapes[first:last], skipped
        )

    def _find(self, cell: int) -> tuple[int, int, int]:
        """Its place among the folded items, the folds that end before it, and its row in any fold."""
        fold = int(self.fold_cells.searchsorted(cell, "right")) - 1
        if fold < 0:
            return cell, 0, 0
        required, taken, optional = self.folded.shapes[fold].tolist()
        start, past = int(self.folded.starts[fold]), cell - int(self.fold_cells[fold])
        beyond = past - comb(optional, taken) * (required + taken)
        if beyond < 0:
            return start, fold, past // (required + taken)
        return start + required + optional + beyond, fold + 1, 0

    def to_frame(self, control: Control) -> pl.DataFrame:
        sets, counts = self.columns(control)
        return pl.DataFrame({"items": list_column(*sets), "count": counts})

    def columns(self, control: Control) -> tuple[Sets, Int64s]:
        """Each row's items, which keep their type, and its count."""
        offsets, counts = np.empty(self.height + 1, np.int64), np.empty(self.height, np.int64)
        has_folds, items = len(self.fold_cells), self.folded.items
        items = np.empty(self.cell_starts[-1], items.dtype) if has_folds else items
        offsets[0] = 0

        def fill(buckets: tuple[int, int]) -> None:
            columns = self.row_starts, self.cell_starts, self.lengths, self.counts
            _fill_columns(*buckets, *columns, offsets, counts)
            if has_folds:
                start, stop = self.cell_starts[list(buckets)].tolist()
                self.between(start, stop).unfold(items[start:stop])

        control.each(fill, control.shares(self.row_starts))
        return Sets(offsets, items), counts


SortedRows = pl.DataFrame | Arranged  # of any shape, in the default order


def as_frame(rows: SortedRows, control: Control) -> pl.DataFrame:
    return rows if isinstance(rows, pl.DataFrame) else rows.to_frame(control)


@kernel
def _fill_columns(
    first: int,
    end: int,
    row_starts: Int64s,
    cell_starts: Int64s,
    lengths: Int64s,
    bucket_counts: Int64s,
    offsets: Int64s,
    counts: Int64s,
) -> None:
    for bucket in range(first, end):
        start, length, count = cell_starts[bucket], lengths[bucket], bucket_counts[bucket]
        ends, same = pointer(offsets, row_starts[bucket] + 1), pointer(counts, row_starts[bucket])
        for row in range(row_starts[bucket + 1] - row_starts[bucket]):
            ends[row], same[row] = start + (row + 1) * length, count
