"""What is particular to order lines: returns, and a product's code beside its name."""

from dataclasses import replace

import numpy as np

from mining.core.arrays import Int32s
from mining.formats.build.labels import ask_about_case
from mining.formats.build.ledger import Ledger
from mining.formats.detect.plan import Plan
from mining.formats.doubts import Doubts, quoted
from mining.formats.options import ReadOptions
from mining.formats.values.codes import number_distinct, taken
from mining.formats.values.names import names_a_code
from mining.formats.values.numbers import is_unknown, signs


def without_returns(plan: Plan, ledger: Ledger, options: ReadOptions, doubts: Doubts) -> Ledger:
    """A line whose quantity is unknown is kept: it does name an item."""
    if plan.quantity is None:
        return ledger
    name, quantities = plan.quantity.name, ledger.grid.columns[plan.quantity.number]
    sign = signs(quantities.values)
    negative = quantities.each(sign < 0) & ledger.kept
    if options.quantity_column is None and negative.any():
        doubts.ask(
            "quantity_column",
            f"The column {quoted(name)} is negative on {negative.sum():,} lines, such as line "
            f"{ledger.first_line(negative):,}. These are probably returns. Should they be left out?",
            [name, ""],
        )
        return ledger  # with the lines kept, whatever else they leave open is asked too
    unread = quantities.each(sign.is_null() & ~is_unknown(quantities.values)) & ledger.kept
    if unread.any():
        advice = "Correct it, or give `quantity_column` an empty value to keep every line."
        raise ledger.bad_cell(unread, name, quantities, "which is not a number.", advice)
    return ledger.without(quantities.each(sign <= 0), "left_out", f"{name} is zero or less.")


def _match(ours: Int32s, theirs: Int32s) -> bool:
    """Whether the two columns go one to one."""
    pairs, _ = number_distinct(ours.astype(np.int64) << 32 | theirs)
    return len(pairs) == len(np.unique(pairs >> 32)) == len(np.unique(pairs & 0xFFFFFFFF))


def settle_item_column(plan: Plan, ledger: Ledger, options: ReadOptions, doubts: Doubts) -> Plan:
    """A code and a name that always go together are the same items. Otherwise the user must choose."""
    if not plan.rivals:
        return plan
    cells = ledger.grid.cells.only(taken(ledger.kept, ledger.grid.cells.rows))
    rivals = {rival: ledger.grid.columns[rival.number] for rival in plan.rivals}
    filled = {plan.items[0]: len(cells.texts.codes)}
    filled |= {
        rival: int((texts.each(texts.values != "") & ledger.kept).sum()) for rival, texts in rivals.items()
    }
    may_be_alike = plan.label is None and not plan.separator and len(cells.texts.codes) == ledger.kept.sum()
    if may_be_alike and all(_match(cells.texts.codes, texts.codes[cells.rows]) for texts in rivals.values()):
        names = [rival for rival in rivals if not rival.numbers]
        return replace(plan, label=min(names, key=lambda rival: rival.coded, default=None))
    doubts.ask(
        "item_column",
        "Which column holds the items? If one has codes and another names, choose the codes: the names can "
        "still be shown as labels.",
        [column.name for column in sorted(filled, key=lambda column: (column.digits, -filled[column]))],
        taken=plan.items[0].name,
    )
    if options.case is None:
        ask_about_case(cells.texts.values, names_a_code(plan.items[0].name), doubts)
        for rival in plan.rivals:
            ask_about_case(ledger.grid.columns[rival.number].values, names_a_code(rival.name), doubts)
    return plan
