"""A file becomes transactions and a report."""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mining.formats import Reading
from mining.formats.errors import UnreadableInputError
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import FileFacts, Lengths, Lines, Preview, Report
from mining.transactions import Transactions


@dataclass
class Reader:
    path: Path
    options: ReadOptions
    limits: Limits
    like: Report | None

    def read(self) -> Reading:
        raw = self.path.read_bytes()
        lines = (gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw).decode("utf-8-sig").splitlines()
        cells = csv.reader(lines, delimiter="," if any("," in line for line in lines) else " ")
        rows = [items for row in cells if (items := [cell.strip() for cell in row if cell.strip()])]
        if not rows:
            raise UnreadableInputError("The file holds no data.")
        data = Transactions.from_rows(rows)
        sizes = np.diff(data.rows.offsets)
        report = Report(
            file=FileFacts(container="text", header=False, columns=[]),
            options=self.options,
            lines=Lines(
                read=len(lines), kept=len(rows), repeats=0, blanks=len(lines) - len(rows), left_out=0
            ),
            reasons=[],
            repeated_items=sum(map(len, rows)) - len(data.rows.items),
            missing_values=0,
            merged_label_count=0,
            merged_labels=[],
            bin_edges={},
            lengths=Lengths(
                min=sizes.min(), median=np.median(sizes), mean=sizes.mean(), max=sizes.max(), empty=0
            ),
            top_items=[],
            notes=[],
        )
        return Reading(data, "baskets", report)

    def preview(self) -> Preview:
        data, layout, report = self.read()
        return Preview(
            layout=layout,
            columns=[],
            rows=[],
            transactions=[],
            transaction_count=len(data),
            item_count=data.item_count,
            questions=[],
            report=report,
        )
