"""What is particular to order lines: returns, and a product's code beside its name."""

from dataclasses import replace

import numpy as np

from mining.core.arrays import Int32s
from mining.formats.build.labels import ask_about_case
from mining.formats.build.sheet import Sheet
from mining.formats.doubts import quoted
from mining.formats.values.codes import number_pairs
from mining.formats.values.names import names_a_code
from mining.formats.values.numbers import is_unknown, signs


def strike_returns(sheet: Sheet) -> None:
    """A line whose quantity is unknown is kept: it does name an item."""
    if (column := sheet.plan.quantity) is None:
        return
    name, quantities = column.name, sheet.columns[column.number]
    sign = signs(quantities.values)
    negative = quantities.each(sign < 0) & sheet.kept
    if sheet.options.quantity_column is None and negative.any():
        sheet.doubts.ask(
            "quantity_column",
            f"The column {quoted(name)} is negative on {negative.sum():,} lines, such as line "
            f"{sheet.lines[negative.argmax()]:,}. These are probably returns. Should they be left out?",
            [name, ""],
        )
        return  # with the lines kept, whatever else they leave open is asked too
    if (
        row := sheet.first_kept(quantities.each(sign.is_null() & ~is_unknown(quantities.values)))
    ) is not None:
        advice = "Correct it, or give `quantity_column` an empty value to keep every line."
        raise sheet.bad_cell(row, name, quantities.at(row), "which is not a number.", advice)
    sheet.strike(quantities.each(sign <= 0), f"{name} is zero or less.")


def _match(ours: Int32s, theirs: Int32s) -> bool:
    """Whether the two columns go one to one."""
    return all(len(np.unique(side)) == len(side) for side in number_pairs(ours, theirs)[:2])


def settle_item_column(sheet: Sheet) -> None:
    """A code and a name that always go together are the same items. Otherwise the user must choose."""
    plan = sheet.plan
    if not plan.rivals:
        return
    columns = {column: sheet.columns[column.number] for column in (*plan.items, *plan.rivals)}
    filled = {
        column: int((texts.each(texts.values != "") & sheet.kept).sum()) for column, texts in columns.items()
    }
    ours, *theirs = (texts.codes[sheet.rows] for texts in columns.values())
    may_be_alike = plan.label is None and not plan.separator and filled[plan.items[0]] == len(ours)
    if may_be_alike and all(_match(ours, codes) for codes in theirs):
        names = [rival for rival in plan.rivals if not rival.numbers]
        sheet.plan = replace(plan, label=min(names, key=lambda rival: rival.coded, default=None))
        return
    sheet.doubts.ask(
        "item_column",
        "Which column holds the items? If one has codes and another names, choose the codes: the names can "
        "still be shown as labels.",
        [column.name for column in sorted(filled, key=lambda column: (column.digits, -filled[column]))],
        taken=plan.items[0].name,
    )
    for column, texts in columns.items() if sheet.options.case is None else ():
        ask_about_case(texts.values, names_a_code(column.name), sheet.doubts)
