"""One reading of a file with one set of options.

The first rows give a plan. One pass gathers the cells that the plan needs, and lines are struck out for one
reason after another. A point left open is asked about, and the work goes on with the likeliest answer, so
that one reading finds every question.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.build.context import find_categories, find_customers, find_dates, find_segments
from mining.formats.build.entries import Entries
from mining.formats.build.facts import Facts
from mining.formats.build.faults import Attempt
from mining.formats.build.figures import context_facts, lengths_of, top_items
from mining.formats.build.item_table import ItemTable, with_item_table
from mining.formats.build.keys import dividers, fill_orders, number_transactions, strike_gaps
from mining.formats.build.labels import Items, make_items
from mining.formats.build.mentions import Mentions, find_mentions
from mining.formats.build.money import find_amounts
from mining.formats.build.orders import settle_item_column, strike_returns
from mining.formats.build.scanning import scan
from mining.formats.build.where import parse_conditions, strike_failures
from mining.formats.containers.base import Container
from mining.formats.containers.dialect import SPMF_NAME
from mining.formats.containers.frames import Marks
from mining.formats.detect.head import Head
from mining.formats.detect.plan import make_plan
from mining.formats.detect.roles import find_roles
from mining.formats.doubts import Doubts, listed
from mining.formats.errors import unreadable
from mining.formats.report import (
    COLUMNS_LISTED,
    EXAMPLES,
    ContextFacts,
    FileFacts,
    ItemTableFacts,
    Lines,
    Reason,
    Report,
)
from mining.formats.request import Request
from mining.formats.values.cells import Coded, clean_all
from mining.formats.values.codes import rows_at, rows_where, taken
from mining.formats.values.names import names_a_code


class Assembly(NamedTuple):
    data: Transactions
    report: Callable[[], Report]  # whoever mines a frame never asks for it


class Draft:
    """The transactions with no context, which is enough to judge a reading."""

    def __init__(self, container: Container, head: Head, request: Request, table: ItemTable | None) -> None:
        self._container, self._request, self._table = container, request, table
        label = request.options.label_column
        self._listed_label = label if table and label and not head.find(label) else None
        request = request.but(**{"label_column": None} if self._listed_label else {}, **container.implied)
        options, like = request.options, request.like
        plan = make_plan(head, options, request.doubts)
        self._roles = roles = find_roles(head, plan, options, request.given, request.doubts)
        conditions = parse_conditions(head, options)
        filters = {condition.column.number for condition in conditions}
        whole = filters | {c.number for c in (*plan.keys, *plan.rivals, plan.quantity, plan.label) if c}
        beside = {*roles.columns, *(column.number for column in dividers(head, plan))}
        self._sheet = sheet = scan(container, head, plan, sorted(whole), sorted(beside), request)

        without_id = strike_gaps(sheet)
        of_orders = {each.column.number for each in roles.of("customer", "date", "segment", "currency")}
        fill_orders(sheet, of_orders, filters - {column.number for column in (*plan.items, *plan.rivals)})
        strike_failures(sheet, conditions)
        strike_returns(sheet)
        settle_item_column(sheet)
        edges = like.bin_edges if like and options.bins == like.options.bins else {}
        self._mentions = mentions = find_mentions(sheet, edges)
        without_item = self._strike_itemless()

        are_codes = plan.layout == "long" and names_a_code(plan.items[0].name)
        self._items = items = make_items(
            mentions.names, mentions.attributes, self._shown_as(), are_codes, request
        )
        self._transactions, ids = number_transactions(sheet)
        of_row = self._transactions
        if not isinstance(sheet.rows, slice):
            of_row = np.zeros(len(sheet.kept), np.int32)
            of_row[sheet.kept] = self._transactions
        self._entries = Entries(taken(of_row, mentions.rows), mentions.names.codes, items.numbers)
        sets = self._entries.sets(len(self._transactions if ids is None else ids), len(items.catalogue))
        data, is_guessed = (
            Transactions(sets, items.catalogue, ids),
            options.layout == "auto" and not options.item_column,
        )
        lines = len(self._transactions), without_id, without_item
        self.attempt = Attempt(head, sheet.plan, data, container.delimiter, is_guessed, *lines)

    def finished(self) -> Assembly:
        sheet, rows, entries, data = self._sheet, self._mentions.rows, self._entries, self.attempt.data
        money_option, listing = "amount_column", None
        if self._roles.candidates:
            facts = Facts(sheet, sheet.rows, self._transactions, len(data), self._roles, sheet.doubts)
            with ThreadPoolExecutor(1) as pool:  # money takes about as long as all the other roles
                of_money = replace(facts, doubts=Doubts())
                money = pool.submit(find_amounts, of_money, rows, entries)
                categories = find_categories(facts, rows, entries, data.item_count)
                who_when_where = find_customers(facts), find_dates(facts), find_segments(facts)
            amounts, money_option = money.result()
            sheet.doubts.take_over(of_money.doubts)
            catalogue = replace(data.catalogue, categories=categories)
            data = replace(data, catalogue=catalogue, context=Context(*who_when_where, amounts))
        if self._table:
            item_column = sheet.plan.items[0].name if sheet.plan.layout == "long" else ""
            data, listing = with_item_table(data, self._table, item_column, self._listed_label, self._request)
        details = partial(self._details, money_option)
        return _assembly(data, self._mentions, self._items, self._request, details, item_table=listing)

    def _strike_itemless(self) -> int:
        """Gives how many of the lines were blank where the items should be."""
        sheet, mentions, blanks = self._sheet, self._mentions, 0
        if sheet.plan.layout in ("baskets", "long") and not isinstance(mentions.rows, slice):
            itemless = ~sheet.rows_among(mentions.rows, mentions.empty_rows)
            if sheet.plan.items and (
                empty := self._container.lines_listing_nothing(sheet.plan.items[0].name)
            ):
                itemless &= ~np.isin(sheet.lines[np.arange(len(itemless))], empty)
            blanks = int((itemless & sheet.kept & ~sheet.rows_among(sheet.cells.rows)).sum())
            sheet.strike(itemless, "The line names no item, or only values that mean none.")
        if not len(mentions.names.codes):
            read = Lines.of(int(sheet.kept.sum()), sheet.reasons).read
            reasons = " ".join(f"{reason.count:,}: {reason.reason}" for reason in sheet.reasons)
            raise unreadable("no_items", f"No item is left of the file's {read:,} lines. {reasons}".strip())
        return blanks

    def _shown_as(self) -> Coded | None:
        """A name for each mention, from the label column or from SPMF's `@ITEM=` lines."""
        sheet, mentions = self._sheet, self._mentions
        if sheet.plan.label:
            values, codes = sheet.columns[sheet.plan.label.number]
            return Coded(values, taken(codes, mentions.rows))
        if not (
            declared := {found[1]: found[2] for text in sheet.comments if (found := SPMF_NAME.match(text))}
        ):
            return None
        values = mentions.names.values.replace_strict(declared, default="", return_dtype=pl.String)
        return Coded(values.str.strip_chars(), mentions.names.codes)

    def _repeats(self) -> list[Reason]:
        """The last reason. A line counts if all its mentions add nothing to their transaction."""
        sheet, mentions = self._sheet, self._mentions.rows
        if not (count := len(self._entries.items) - len(self.attempt.data.rows.items)):
            return []
        if sheet.plan.layout == "long" and not sheet.plan.separator:
            rows = np.sort(rows_at(mentions, np.flatnonzero(self._entries.repeats(EXAMPLES))))
        else:
            rows = np.flatnonzero(
                sheet.rows_among(mentions) & ~sheet.rows_among(rows_where(~self._entries.repeats(), mentions))
            )
            count = len(rows)
        why = "The line's transaction already holds its item."
        return [Reason(outcome="repeats", reason=why, count=count, examples=sheet.examples(rows))] * bool(
            count
        )

    def _details(self, money_option: str, context: ContextFacts) -> dict[str, Any]:
        sheet, container, options, names = (
            self._sheet,
            self._container,
            self._request.options,
            self._sheet.head.names,
        )
        found = {
            "customer_column": context.customer,
            "date_column": context.date,
            money_option: context.amount,
            "segment_column": context.segments,
            "category_column": context.categories,
        } | sheet.doubts.found
        found = {name: value for name, value in found.items() if value and not getattr(options, name)}
        found |= {"label_column": self._listed_label} if self._listed_label else {}
        where = {"container": container.name, "delimiter": container.delimiter, "sheet": container.sheet}
        return {
            "file": where | {"header": bool(names), "columns": names[:COLUMNS_LISTED]},
            "options": sheet.plan.resolve(options, sheet.head).model_copy(update=found),
            "lines": Lines.of(len(self._transactions), reasons := sheet.reasons + self._repeats()),
            "reasons": reasons,
        }


def assemble_marks(marks: Marks, request: Request) -> Assembly:
    """A frame of nothing but yes and no leaves no column to judge and no line to strike out."""
    names = [name or f"column {number}" for number, name in enumerate(clean_all(marks.names), 1)]
    mentions = Mentions(marks.rows, Coded(pl.Series(names), marks.columns))
    items = make_items(mentions.names, None, None, False, request)
    sets = Sets.from_pairs(
        marks.rows, taken(items.numbers, marks.columns), marks.row_count, len(items.catalogue)
    )

    def details(_: ContextFacts) -> dict[str, Any]:
        file = FileFacts(container="frame", header=True, columns=names[:COLUMNS_LISTED])
        options = request.but(layout="one_hot").options
        return {"file": file, "options": options, "lines": Lines.of(marks.row_count, []), "reasons": []}

    return _assembly(Transactions(sets, items.catalogue, marks.ids), mentions, items, request, details)


def _assembly(
    data: Transactions,
    mentions: Mentions,
    items: Items,
    request: Request,
    details: Callable[[ContextFacts], dict[str, Any]],
    item_table: ItemTableFacts | None = None,
) -> Assembly:
    """A dataset that is `like` another is a dummy-coded table if that one is."""
    like, is_table = request.like, mentions.attributes is not None
    if families := [] if is_table else like.dummy_families if like else data.dummy_families():
        data, names = data.as_table(families), listed(families)
        request.doubts.note(f"Taken as a dummy-coded table, in which a line has at most one each of {names}.")

    def report() -> Report:
        context = context_facts(data.context, data.catalogue)
        return Report(
            repeated_items=len(mentions.names.codes) - len(data.rows.items),
            missing_values=mentions.missing_count,
            merged_label_count=items.merged_count,
            merged_labels=items.merged,
            bin_edges=mentions.bin_edges,
            dummy_families=families,
            lengths=lengths_of(np.bincount(data.rows.lengths)),
            top_items=top_items(data.catalogue, data.item_counts, len(data)),
            context=context,
            item_table=item_table,
            notes=request.doubts.notes,
            **details(context),
        )

    return Assembly(data, report)
