"""A file becomes transactions and a report.

The first rows give a plan. One pass gathers the cells that the plan needs, and lines are struck out for one
reason after another. A point left open is asked about, and the work goes on with the likeliest answer, so
that one reading finds every question.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.context import Context
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats import Reading
from mining.formats.build.context import find_categories, find_customers, find_dates, find_segments
from mining.formats.build.facts import Facts
from mining.formats.build.figures import context_facts, context_options, lengths_of, top_items
from mining.formats.build.grid import Grid, scan
from mining.formats.build.item_table import lacks_header, read_item_table, with_item_table
from mining.formats.build.keys import Keys, repeated
from mining.formats.build.labels import Items, make_items
from mining.formats.build.ledger import Ledger
from mining.formats.build.mentions import Mentions, Sheet, find_mentions
from mining.formats.build.money import find_amounts
from mining.formats.build.orders import settle_item_column, without_returns
from mining.formats.build.where import apply_conditions, parse_conditions
from mining.formats.containers import Source, open_container
from mining.formats.containers.base import Container
from mining.formats.detect.head import Head, read_head
from mining.formats.detect.plan import Plan, make_plan
from mining.formats.detect.roles import find_roles
from mining.formats.doubts import Doubts
from mining.formats.errors import AmbiguousInputError, UnreadableInputError
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import FileFacts, Preview, PreviewTransaction, Report
from mining.formats.values.cells import Coded, clean_all
from mining.formats.values.names import names_a_code

_PREVIEW_ROWS = 10
_PREVIEW_CELLS = 200
_COLUMNS_LISTED = 1000
_SPMF_NAME = re.compile(r"@ITEM=(\d+)=(.+)")


@dataclass
class Reader:
    """Never opens the path in `options.item_table`, which is only a name here: its caller finds the file."""

    path: Source
    options: ReadOptions
    limits: Limits
    like: Report | None
    item_table: Source | None = None
    _doubts: Doubts = field(default_factory=Doubts, init=False)
    _head: Head | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._given = set(self.options.model_dump(exclude_defaults=True))
        if self.like:
            self.options = self.options.following(self.like.options)

    def read(self) -> Reading:
        reading = self._attempt()
        if reading is None or self._doubts.questions:
            questions = self._doubts.questions
            asked = " ".join(f"{question.parameter}: {question.detail}" for question in questions)
            raise AmbiguousInputError(
                f"The file can be read in more than one way, so set these options. {asked}",
                questions=[question.model_dump() for question in questions],
            )
        return reading

    def preview(self) -> Preview:
        data, layout, report = self._attempt() or (None, None, None)
        head = self._head
        return Preview(
            layout=layout,
            columns=[column.name for column in head.columns[:_COLUMNS_LISTED]] if head else [],
            rows=[row[:_PREVIEW_CELLS] for row in head.rows[:_PREVIEW_ROWS]] if head else [],
            transactions=_first_transactions(data) if data else [],
            transaction_count=len(data) if data else None,
            item_count=data.item_count if data else None,
            questions=self._doubts.questions,
            report=report,
        )

    def _attempt(self) -> Reading | None:
        """None if the likeliest answers lead nowhere: the fault may be theirs, so the questions stand."""
        try:
            with open_container(self.path, self.options, self.limits, self._doubts) as container:
                self._head = read_head(container, self.options, self.limits, self._doubts)
                return self._read(container, self._head)
        except (UnreadableInputError, InvalidParameterError):
            if self._doubts.questions:
                return None
            raise

    def _read(self, container: Container, head: Head) -> Reading:
        options, doubts = self.options, self._doubts
        table = None if self.item_table is None else read_item_table(self.item_table, options, self.limits)
        is_listed = table and options.label_column and not head.find(options.label_column)
        if table and is_listed:
            table.head.column(options.label_column or "", "label_column")
        plan = make_plan(
            head, options.model_copy(update={"label_column": None}) if is_listed else options, doubts
        )
        roles = find_roles(head, plan, options, self._given, doubts)
        conditions = parse_conditions(head, options)
        whole = [*plan.keys, *plan.rivals, plan.quantity, plan.label, *(each.column for each in conditions)]
        numbers = list({column.number for column in whole if column})
        grid = scan(container, head, plan, numbers, roles.columns, clean_all(options.missing), self.limits)
        ledger = Ledger.open(grid, head, is_table=plan.layout != "baskets")
        ledger = Keys(ledger, head, plan, options, doubts).without_gaps()
        ledger = Keys(ledger, head, plan, options, doubts).with_whole_orders(
            {each.column.number for each in roles.of("customer", "date", "segment", "currency")},
            {each.column.number for each in conditions} - {c.number for c in (*plan.items, *plan.rivals)},
        )
        grid = ledger.grid
        ledger = apply_conditions(conditions, grid.columns, ledger, options, doubts)
        ledger = without_returns(grid, plan, ledger, options, doubts)
        plan = settle_item_column(grid, plan, ledger, options, doubts)
        edges = self.like.bin_edges if self.like and options.bins == self.like.options.bins else {}
        mentions = find_mentions(Sheet(grid, head, options, doubts), plan, ledger.kept, edges)
        if plan.layout in ("baskets", "long"):
            itemless = ~grid.rows_among(mentions.rows, mentions.empty_rows)
            if plan.layout == "long":
                itemless &= ~np.isin(grid.lines, container.lines_listing_nothing(plan.items[0].name))
            ledger = ledger.without(
                itemless, "left_out", "The line names no item, or only values listed in `missing`."
            )
        if not len(mentions.rows):
            reasons = " ".join(f"{reason.count:,}: {reason.reason}" for reason in ledger.reasons)
            raise UnreadableInputError(
                f"No item is left of the file's {ledger.totals().read:,} lines. {reasons}".strip()
            )

        items = make_items(
            mentions.names,
            mentions.attributes,
            _shown_as(grid, plan, mentions),
            plan.layout == "long" and names_a_code(plan.items[0].name),
            options,
            self.limits,
            doubts,
        )
        transaction_of_row, count, ids = Keys(ledger, head, plan, options, doubts).number(container)
        if ids is None:
            plan = replace(plan, keys=[])
        rows = np.flatnonzero(ledger.kept)
        facts = Facts(grid, rows, transaction_of_row[rows], count, roles, options, doubts)
        categories = find_categories(facts, mentions.rows, items.numbers, len(items.catalogue))
        items = items._replace(catalogue=replace(items.catalogue, categories=categories))
        listing = None
        if table and self.item_table is not None:
            if lacks_header(table, items.catalogue.keys):
                table = read_item_table(self.item_table, options, self.limits, header=False)
            items, listing = with_item_table(items, table, plan.items[0].name, options, self.limits, doubts)
        transactions = transaction_of_row[mentions.rows]
        sets = Sets.from_pairs(transactions, items.numbers, count, len(items.catalogue))
        if (repeats := repeated(transactions, items.numbers, sets)).any():
            nothing_new = grid.rows_among(mentions.rows[repeats]) & ~grid.rows_among(mentions.rows[~repeats])
            ledger = ledger.without(nothing_new, "repeats", "The line's transaction already holds its item.")
        amounts, money = find_amounts(facts, mentions, items.numbers, transactions, sets)
        context = Context(find_customers(facts), find_dates(facts), find_segments(facts), amounts)
        data = Transactions(sets, items.catalogue, ids, context)
        report = self._report(data, container, head, plan, ledger, mentions, items)
        found = context_options(report.context, money) | doubts.found
        used = report.options.model_copy(
            update={name: value for name, value in found.items() if not getattr(options, name)}
            | ({"label_column": options.label_column} if is_listed else {})
        )
        return Reading(data, plan.layout, report.model_copy(update={"options": used, "item_table": listing}))

    def _report(
        self,
        data: Transactions,
        container: Container,
        head: Head,
        plan: Plan,
        ledger: Ledger,
        mentions: Mentions,
        items: Items,
    ) -> Report:
        return Report(
            file=FileFacts(
                container=container.name,
                delimiter=container.delimiter,
                sheet=container.sheet,
                header=bool(head.names),
                columns=head.names[:_COLUMNS_LISTED],
            ),
            options=plan.resolve(self.options, head),
            lines=ledger.totals(),
            reasons=list(ledger.reasons),
            repeated_items=len(mentions.rows) - len(data.rows.items),
            missing_values=mentions.missing_count,
            merged_label_count=items.merged_count,
            merged_labels=items.merged,
            bin_edges=mentions.bin_edges,
            lengths=lengths_of(data.rows),
            top_items=top_items(data),
            context=context_facts(data),
            notes=list(dict.fromkeys(self._doubts.notes)),
        )


def _shown_as(grid: Grid, plan: Plan, mentions: Mentions) -> Coded | None:
    """A name for each mention, from the label column or from SPMF's `@ITEM=` lines."""
    if plan.label:
        names = grid.columns[plan.label.number]
        return Coded(names.values, names.codes[mentions.rows])
    declared = {found[1]: found[2] for text in grid.comments.values() if (found := _SPMF_NAME.match(text))}
    if not declared:
        return None
    values = mentions.names.values.replace_strict(declared, default="", return_dtype=pl.String)
    return Coded(values.str.strip_chars(), mentions.names.codes)


def _first_transactions(data: Transactions) -> list[PreviewTransaction]:
    offsets, items = data.rows
    return [
        PreviewTransaction(
            id=str(row + 1) if data.ids is None else data.ids[row],
            items=data.catalogue.labels.gather(
                items[offsets[row] : offsets[row + 1]][:_PREVIEW_CELLS]
            ).to_list(),
        )
        for row in range(min(len(data), _PREVIEW_ROWS))
    ]
