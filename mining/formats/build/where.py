"""The `where` option: leaving out the lines that fail its conditions."""

import polars as pl

from mining.formats.build.conditions import Condition, alternatives, answer, split_condition
from mining.formats.build.ledger import Ledger
from mining.formats.detect.head import Head
from mining.formats.doubts import Doubts, quoted
from mining.formats.options import ReadOptions
from mining.formats.values.numbers import is_unknown


def parse_conditions(head: Head, options: ReadOptions) -> list[Condition]:
    parts = ((text, *split_condition(text, head.find)) for text in options.where)
    return [Condition(text, head.column(name, "where"), sign, value) for text, name, sign, value in parts]


def apply_conditions(
    conditions: list[Condition], ledger: Ledger, options: ReadOptions, doubts: Doubts
) -> Ledger:
    for group in alternatives(conditions):
        column = ledger.grid.columns[group[0].column.number]
        passing = pl.repeat(False, len(column.values), eager=True)
        for condition in group:
            passes, unread, kind = answer(condition, column.values, options, doubts)
            if unread is not None and (faulty := column.each(unread) & ledger.kept).any():
                check = f"which is not a {kind}, so {quoted(condition.text)} cannot be checked."
                raise ledger.bad_cell(faulty, condition.column.name, column, check)
            passing |= passes
        if kind != "text":  # no other condition on this column would keep these lines either
            blank = column.each(is_unknown(column.values) & ~passing)
            ledger = ledger.without(
                blank, "left_out", f"The line has no {kind} in {quoted(condition.column.name)}."
            )
        ledger = ledger.without(
            ~column.each(passing),
            "left_out",
            f"The line fails {' or '.join(quoted(each.text) for each in group)}.",
        )
    return ledger
