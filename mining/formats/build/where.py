"""The `where` option: leaving out the lines that fail its conditions."""

import polars as pl

from mining.formats.build.conditions import Condition, alternatives, answer, split_condition
from mining.formats.build.sheet import Sheet
from mining.formats.detect.head import Head
from mining.formats.doubts import quoted
from mining.formats.options import ReadOptions
from mining.formats.values.numbers import is_unknown


def parse_conditions(head: Head, options: ReadOptions) -> list[Condition]:
    parts = ((text, *split_condition(text, head.find)) for text in options.where)
    return [Condition(text, head.column(name, "where"), sign, value) for text, name, sign, value in parts]


def strike_failures(sheet: Sheet, conditions: list[Condition]) -> None:
    for group in alternatives(conditions):
        name, column = group[0].column.name, sheet.columns[group[0].column.number]
        passing = pl.repeat(False, len(column.values), eager=True)
        for condition in group:
            passes, unread, kind = answer(condition, column.values, sheet.options, sheet.doubts)
            if unread is not None and (row := sheet.first_kept(column.each(unread))) is not None:
                check = f"which is not a {kind}, so {quoted(condition.text)} cannot be checked."
                raise sheet.bad_cell(row, name, column.at(row), check)
            passing |= passes
        if kind != "text":  # no other condition on this column would keep these lines either
            blank = column.each(is_unknown(column.values) & ~passing)
            sheet.strike(blank, f"The line has no {kind} in {quoted(name)}.")
        sheet.strike(~column.each(passing), f"The line fails {' or '.join(quoted(c.text) for c in group)}.")
