"""One reading of a file with one set of options.

The first rows give a plan. One pass gathers the cells that the plan needs, and lines are struck out for one
reason after another. A point left open is asked about, and the work goes on with the likeliest answer, so
that one reading finds every question.
"""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Sets
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.build.context import find_categories, find_customers, find_dates, find_segments
from mining.formats.build.entries import Entries
from mining.formats.build.facts import Facts
from mining.formats.build.faults import Attempt
from mining.formats.build.figures import context_facts, context_options, lengths_of, top_items
from mining.formats.build.grid import Grid, scan
from mining.formats.build.item_table import ItemTable, with_item_table
from mining.formats.build.keys import NO_ID, Keys, dividers
from mining.formats.build.labels import Items, make_items
from mining.formats.build.ledger import Ledger
from mining.formats.build.mentions import Mentions, Sheet, find_mentions
from mining.formats.build.money import find_amounts
from mining.formats.build.orders import settle_item_column, without_returns
from mining.formats.build.where import apply_conditions, parse_conditions
from mining.formats.containers.base import Container
from mining.formats.containers.dialect import SPMF_NAME
from mining.formats.containers.frames import Marks
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan, make_plan
from mining.formats.detect.roles import Roles, find_roles
from mining.formats.doubts import Doubts
from mining.formats.errors import unreadable
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import COLUMNS_LISTED, FileFacts, Lines, Report
from mining.formats.values.cells import Coded, clean_all
from mining.formats.values.codes import counts_of, taken
from mining.formats.values.names import names_a_code


class Request(NamedTuple):
    options: ReadOptions  # with those that `like` brings
    given: frozenset[str]  # the options that the user set
    limits: Limits
    edges: Mapping[str, list[float]] = {}  # bins to use again
    item_table: ItemTable | None = None

    def assuming(self, parameter: str, choice: str) -> "Request":
        value = [choice] if ReadOptions.model_fields[parameter].default == [] else choice
        return self._replace(
            options=ReadOptions.model_validate(self.options.model_dump() | {parameter: value})
        )


class Assembly(NamedTuple):
    data: Transactions
    plan: Plan
    report: Report
    attempt: Attempt | None = None


class _Draft(NamedTuple):
    """A reading before its context."""

    attempt: Attempt
    roles: Roles
    ledger: Ledger
    mentions: Mentions
    items: Items
    transaction_of_row: Int32s
    entries: Entries


def try_reading(container: Container, head: Head, request: Request, doubts: Doubts) -> Attempt:
    """The transactions alone, with no context and no `where`, which the first rows may all fail."""
    options = request.options.model_copy(update={"where": []})
    return _draft(container, head, request._replace(options=options), doubts).attempt


def _is_label_listed(head: Head, request: Request) -> bool:
    name = request.options.label_column
    return bool(request.item_table and name and not head.find(name))


def _draft(container: Container, head: Head, request: Request, doubts: Doubts) -> _Draft:
    unlisted = {"label_column": None} if _is_label_listed(head, request) else {}
    options = request.options.model_copy(update=unlisted | dict(container.implied))
    plan = make_plan(head, options, doubts)
    roles = find_roles(head, plan, options, request.given, doubts)
    plan, ledger, mentions, itemless = _lines(
        container, head, plan, roles, request._replace(options=options), doubts
    )
    are_codes = plan.layout == "long" and names_a_code(plan.items[0].name)
    shown_as = _shown_as(ledger.grid, plan, mentions)
    items = make_items(
        mentions.names, mentions.attributes, shown_as, are_codes, options, request.limits, doubts
    )
    transaction_of_row, count, ids = Keys(head, plan, options, doubts).number(ledger)
    entries = Entries(taken(transaction_of_row, mentions.rows), mentions.names.codes, items.numbers)
    sets = entries.sets(count, len(items.catalogue))
    attempt = Attempt(
        head,
        replace(plan, keys=[]) if ids is None else plan,
        Transactions(sets, items.catalogue, ids),
        container.delimiter,
        is_guessed=options.layout == "auto" and not options.item_column,
        line_count=int(np.count_nonzero(ledger.kept)),
        without_id=sum(reason.count for reason in ledger.reasons if reason.reason == NO_ID),
        without_item=itemless,
    )
    return _Draft(attempt, roles, ledger, mentions, items, transaction_of_row, entries)


def assemble(container: Container, head: Head, request: Request, doubts: Doubts) -> Assembly:
    attempt, roles, ledger, mentions, items, transaction_of_row, entries = _draft(
        container, head, request, doubts
    )
    options, plan, data, grid = request.options, attempt.plan, attempt.data, ledger.grid
    transactions = taken(transaction_of_row, ledger.rows)
    facts = Facts(grid, ledger.rows, transactions, len(data), roles, options, doubts)
    with ThreadPoolExecutor(1) as pool:  # money takes about as long as all the other roles
        of_money = replace(facts, doubts=Doubts())
        money = roles.of("amount", "price") and pool.submit(find_amounts, of_money, mentions.rows, entries)
        categories = find_categories(facts, mentions.rows, entries, data.item_count)
        who_when_where = find_customers(facts), find_dates(facts), find_segments(facts)
    amounts, money_option = money.result() if isinstance(money, Future) else (None, None)
    doubts.take_over(of_money.doubts)
    context = Context(*who_when_where, amounts)
    if repeats := len(entries.items) - len(data.rows.items):
        ledger = ledger.with_repeats(
            mentions.rows, entries, repeats, plan.layout == "long" and not plan.separator
        )
    data = replace(data, catalogue=replace(data.catalogue, categories=categories), context=context)
    listing, is_label_listed = None, _is_label_listed(head, request)
    if table := request.item_table:
        item_column = plan.items[0].name if plan.layout == "long" else ""
        data, listing = with_item_table(
            data, table, item_column, is_label_listed, options, request.limits, doubts
        )

    file = FileFacts(
        container=container.name,
        delimiter=container.delimiter,
        sheet=container.sheet,
        header=bool(head.names),
        columns=head.names[:COLUMNS_LISTED],
    )
    report = _report(data, file, plan.resolve(options, head), ledger.totals(), mentions, items, doubts)
    found = context_options(report.context, money_option) | doubts.found
    found = {name: value for name, value in found.items() if not getattr(options, name)}
    if is_label_listed:
        found["label_column"] = options.label_column
    more = {
        "options": report.options.model_copy(update=found),
        "reasons": list(ledger.reasons),
        "item_table": listing,
    }
    return Assembly(data, plan, report.model_copy(update=more), attempt)


def assemble_marks(marks: Marks, request: Request, doubts: Doubts) -> Assembly:
    """A frame of nothing but yes and no leaves no column to judge and no line to strike out."""
    names = [name or f"column {number}" for number, name in enumerate(clean_all(marks.names), 1)]
    mentions = Mentions(marks.rows, Coded(pl.Series(names), marks.columns))
    items = make_items(mentions.names, None, None, False, request.options, request.limits, doubts)
    sets = Sets.from_pairs(
        marks.rows, taken(items.numbers, marks.columns), marks.row_count, len(items.catalogue)
    )
    data = Transactions(sets, items.catalogue, marks.ids)
    file = FileFacts(container="frame", header=True, columns=names[:COLUMNS_LISTED])
    options = request.options.model_copy(update={"layout": "one_hot"})
    lines = Lines(read=len(data), kept=len(data), repeats=0, blanks=0, left_out=0)
    return Assembly(data, Plan("one_hot", []), _report(data, file, options, lines, mentions, items, doubts))


def _lines(
    container: Container, head: Head, plan: Plan, roles: Roles, request: Request, doubts: Doubts
) -> tuple[Plan, Ledger, Mentions, int]:
    """The pass over the file, the lines that it keeps, the items that they name, and how many name none."""
    options = request.options
    conditions = parse_conditions(head, options)
    whole = [*plan.keys, *plan.rivals, plan.quantity, plan.label, *(each.column for each in conditions)]
    numbers = list({column.number for column in whole if column})
    beside = sorted({*roles.columns, *(column.number for column in dividers(head, plan))})
    grid = scan(container, head, plan, numbers, beside, clean_all(options.missing), request.limits)
    keys = Keys(head, plan, options, doubts)
    ledger = keys.with_whole_orders(
        keys.without_gaps(Ledger.open(grid, is_table=plan.layout != "baskets")),
        {each.column.number for each in roles.of("customer", "date", "segment", "currency")},
        {each.column.number for each in conditions} - {c.number for c in (*plan.items, *plan.rivals)},
    )
    grid = ledger.grid
    ledger = apply_conditions(conditions, ledger, options, doubts)
    ledger = without_returns(plan, ledger, options, doubts)
    plan = settle_item_column(plan, ledger, options, doubts)
    mentions = find_mentions(Sheet(grid, head, options, doubts), plan, ledger.kept, dict(request.edges))
    blanks = 0
    if plan.layout in ("baskets", "long") and not isinstance(mentions.rows, slice):
        itemless = ~grid.rows_among(mentions.rows, mentions.empty_rows)
        if plan.items and (empty := container.lines_listing_nothing(plan.items[0].name)):
            itemless &= ~np.isin(grid.lines[np.arange(len(grid))], empty)
        blanks = int((itemless & ledger.kept & ~grid.rows_among(grid.cells.rows)).sum())
        ledger = ledger.without(
            itemless, "left_out", "The line names no item, or only values that mean none."
        )
    if not len(mentions.names.codes):
        reasons = " ".join(f"{reason.count:,}: {reason.reason}" for reason in ledger.reasons)
        raise unreadable(
            "no_items", f"No item is left of the file's {ledger.read:,} lines. {reasons}".strip()
        )
    return plan, ledger, mentions, blanks


def _report(
    data: Transactions,
    file: FileFacts,
    options: ReadOptions,
    lines: Lines,
    mentions: Mentions,
    items: Items,
    doubts: Doubts,
) -> Report:
    return Report(
        file=file,
        options=options,
        lines=lines,
        reasons=[],
        repeated_items=len(mentions.names.codes) - len(data.rows.items),
        missing_values=mentions.missing_count,
        merged_label_count=items.merged_count,
        merged_labels=items.merged,
        bin_edges=mentions.bin_edges,
        lengths=lengths_of(np.bincount(data.rows.lengths)),
        top_items=top_items(data.catalogue, counts_of(data.rows.items, data.item_count), len(data)),
        context=context_facts(data.context, data.catalogue),
        notes=doubts.notes,
    )


def _shown_as(grid: Grid, plan: Plan, mentions: Mentions) -> Coded | None:
    """A name for each mention, from the label column or from SPMF's `@ITEM=` lines."""
    if plan.label:
        names = grid.columns[plan.label.number]
        return Coded(names.values, taken(names.codes, mentions.rows))
    declared = {found[1]: found[2] for text in grid.margins.comments if (found := SPMF_NAME.match(text))}
    if not declared:
        return None
    values = mentions.names.values.replace_strict(declared, default="", return_dtype=pl.String)
    return Coded(values.str.strip_chars(), mentions.names.codes)
