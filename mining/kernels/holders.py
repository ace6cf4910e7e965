"""Who holds each itemset, and what they spend on it.

Transactions are taken in the order of their customers, so that a customer's are one run, and a stretch at a
time, so that the memory in use does not grow with their items. Itemsets are grouped by their rarest item, the
pivot. In each stretch, a group gets a bit matrix, and a matrix of amounts, of just the pivot's rows and the
items that it mentions.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, fetch_add, pointer, prefetch, stopped, trailing_zeros
from mining.kernels.stacks import with_room
from mining.kernels.stretches import count_in_stretches
from mining.kernels.transposition import grouped, rows_at, transpose

_SETS_PER_TASK = 1 << 13
_CELLS_A_STRETCH = 1 << 22
_ROWS_AHEAD = 4  # about one memory latency of filling the matrices
_ORDERING_SHARE, _LISTING_SHARE = 0.1, 0.2  # of the progress of a first question, and of a stretch


class Holdings(NamedTuple):
    """For each itemset. Below, c is the number of one customer's transactions that hold it."""

    counts: Int64s
    customers: Int64s  # with a c above 0
    most: Int64s  # the largest c
    squares: Int64s  # the sum of c * c
    products: Int64s  # the sum of c times the number of all that customer's transactions
    amounts: Floats  # spent on its items, in the transactions that hold them all

    @classmethod
    def of_counts(cls, counts: Int64s) -> Self:
        """Where each transaction is a customer of its own, and spends nothing."""
        return cls(counts, counts, np.minimum(counts, 1), counts, counts, np.zeros(len(counts)))

    def select(self, numbers: Int32s | Int64s) -> "Holdings":
        columns: list[Any] = [column[numbers] for column in self]
        return Holdings(*columns)

    @property
    def inflation(self) -> Floats:
        """How much repeats inflate the variance of the count (Kish's design effect); 1 if nobody repeats."""
        return np.maximum(self.squares, 1) / np.maximum(self.counts, 1)


class _Purchases(NamedTuple):
    rows: Sets
    amounts: Floats  # as `rows.items`, or empty
    order: Int32s  # the rows, customer by customer
    customers: Int32s  # by row
    visits: Int64s  # by customer


class _Stretch(NamedTuple):
    rows: Int32s  # a part of `order`
    places: Sets  # for each item, the places in `rows` of those that hold it


class _Question(NamedTuple):
    sets: Sets
    groups: Sets  # the sets of each task
    pivots: Int32s  # of each task
    # For each set, the last customer seen with it and their c so far, as a run may span stretches.
    last_customers: Int32s
    runs: Int32s


@borrowing
@inline
def _visit(
    purchases: _Purchases,
    columns: Pointer,
    length: int,
    size: int,
    matrices: tuple[Pointer, Pointer, Pointer],
    question: _Question,
    out: Holdings,
    number: int,
) -> None:
    """Add those of the pivot's `size` rows that have all these columns."""
    bits, amounts, buyers = matrices
    span, has_amounts = (size + 63) >> 6, len(purchases.amounts) > 0
    count = customers = squares = products = 0
    last, run, most, spent = question.last_customers[number], question.runs[number], out.most[number], 0.0
    for word in range(span):
        common = bits[columns[0] * span + word]
        for position in range(1, length):
            common &= bits[columns[position] * span + word]
        while common:
            row = 64 * word + trailing_zeros(common)
            common &= common - 1
            run = run * (buyers[row] == last) + 1
            last = buyers[row]
            count += 1
            customers += run == 1
            most = max(most, run)
            squares += 2 * run - 1
            products += pointer(purchases.visits, 0)[last]
            if has_amounts:
                for position in range(length):
                    spent += amounts[columns[position] * size + row]
    question.last_customers[number], question.runs[number], out.most[number] = last, run, most
    out.counts[number] += count
    out.customers[number] += customers
    out.squares[number] += squares
    out.products[number] += products
    out.amounts[number] += spent


@kernel
def _visit_groups(
    purchases: _Purchases, stretch: _Stretch, question: _Question, turn: Int64s, flag: Int64s, out: Holdings
) -> None:
    sets, groups, pivots = question.sets, question.groups, question.pivots
    item_count, has_amounts = len(stretch.places.offsets) - 1, len(purchases.amounts) > 0
    offsets, items = pointer(purchases.rows.offsets, 0), pointer(purchases.rows.items, 0)
    transactions, spent = pointer(stretch.rows, 0), pointer(purchases.amounts, 0)
    bit_room, amount_room, buyer_room = np.empty(0, np.int64), np.empty(0), np.empty(0, np.int32)
    # An item's column counts from a base that only grows, so nothing need be cleared between groups.
    marks, columns = np.full(item_count, -1, np.int64), np.empty(item_count, np.int64)
    base = top = 0
    while not stopped(flag):
        group = fetch_add(pointer(turn, 0), 1)
        if group >= len(pivots):
            break
        first = stretch.places.offsets[pivots[group]]
        size, places = stretch.places.offsets[pivots[group] + 1] - first, pointer(stretch.places.items, first)
        if size == 0:
            continue
        members, base = groups.items[groups.offsets[group] : groups.offsets[group + 1]], top
        for number in members:
            for cell in range(sets.offsets[number], sets.offsets[number + 1]):
                if marks[sets.items[cell]] < base:
                    marks[sets.items[cell]] = top
                    top += 1
        span, mark = (size + 63) >> 6, pointer(marks, 0)
        bit_room, buyer_room = with_room(bit_room, (top - base) * span), with_room(buyer_room, size)
        amount_room = with_room(amount_room, (top - base) * size * has_amounts)
        bits, amounts, buyers = pointer(bit_room, 0), pointer(amount_room, 0), pointer(buyer_room, 0)
        for word in range((top - base) * span):
            bits[word] = 0
        for row in range(size):
            later = transactions[places[min(row + 2 * _ROWS_AHEAD, size - 1)]]
            prefetch(pointer(offsets, later))
            prefetch(pointer(purchases.customers, later))
            start = offsets[transactions[places[min(row + _ROWS_AHEAD, size - 1)]]]
            prefetch(pointer(items, start))
            prefetch(pointer(spent, start * has_amounts))
            transaction = transactions[places[row]]
            buyers[row] = purchases.customers[transaction]
            for cell in range(offsets[transaction], offsets[transaction + 1]):
                column = mark[items[cell]] - base
                if column >= 0:
                    bits[column * span + (row >> 6)] |= 1 << (row & 63)
                    if has_amounts:
                        amounts[column * size + row] = spent[cell]
        for number in members:
            if stopped(flag):
                return
            start, length = sets.offsets[number], sets.offsets[number + 1] - sets.offsets[number]
            for position in range(length):
                columns[position] = marks[sets.items[start + position]] - base
            _visit(
                purchases, pointer(columns, 0), length, size, (bits, amounts, buyers), question, out, number
            )


class Holders:
    """Answers any number of questions about a dataset.

    One question holds a stretch at a time. After `prepare` or a second question, all stretches are kept,
    which takes 4 bytes for each item of each transaction.
    """

    def __init__(self, data: Transactions) -> None:
        self.data = data
        self._stretch_count = len(data.rows.items) // _CELLS_A_STRETCH + 1
        self._keeps = self._stretch_count == 1
        self._kept: dict[int, _Stretch] = {}  # by number, as several threads may ask at once

    @property
    def has_context(self) -> bool:
        return self.data.context.customers is not None or self.data.context.amounts is not None

    def prepare(self, control: Control) -> None:
        """Do now the work that does not depend on the question."""
        self._keeps = True
        if self.has_context:
            for _ in self._stretches(control):
                pass

    def of(self, sets: Sets, control: Control) -> Holdings:
        """No set may be empty. Their items may be in any order."""
        data, size = self.data, len(sets.offsets) - 1
        if not size or not self.has_context:
            return Holdings.of_counts(count_in_stretches(data, sets, control))
        question = _Question(sets, *self._groups(sets), np.full(size, -1, np.int32), np.zeros(size, np.int32))
        counts, customers, most, squares, products = np.zeros((5, size), np.int64)
        out = Holdings(counts, customers, most, squares, products, np.zeros(size))
        for stretch, stage in self._stretches(control):
            self._add(stretch, question, out, stage)
        self._keeps = True
        return out

    def _add(self, stretch: _Stretch, question: _Question, out: Holdings, control: Control) -> None:
        # A task's cost follows its pivot's rows, and the first have by far the most.
        done, turn = offsets_of(stretch.places.lengths[question.pivots] + 1), np.zeros(1, np.int64)
        control.map(
            lambda _, flag: _visit_groups(self._purchases, stretch, question, turn, flag, out),
            range(control.threads),
            lambda: done[np.clip(turn[0] - control.threads, 0, len(question.pivots))] / done[-1],
        )

    @cached_property
    def _purchases(self) -> _Purchases:
        data, customers = self.data, self.data.customer_numbers
        by_customer = grouped(customers, int(customers.max(initial=-1)) + 1)
        amounts = np.empty(0) if data.context.amounts is None else data.context.amounts.to_numpy().view()
        amounts.setflags(write=False)  # as when they are mapped from a file, so that one kernel serves both
        return _Purchases(data.rows, amounts, by_customer.items, customers, by_customer.lengths)

    def _stretches(self, control: Control) -> Iterator[tuple[_Stretch, Control]]:
        """Each with a stage for the work on it."""
        control.stage(_ORDERING_SHARE * (not self._kept))
        order, control = self._purchases.order, control.stage(1)
        for number, rows in enumerate(np.array_split(order, self._stretch_count)):
            stage = control.stage(1 / self._stretch_count)
            if number in self._kept:
                yield self._kept[number], stage
                continue
            copies = rows_at(self.data.rows, rows.astype(np.int64), stage.stage(_LISTING_SHARE / 2))
            stretch = _Stretch(rows, transpose(copies, self.data.item_count, stage.stage(_LISTING_SHARE / 2)))
            del copies
            if self._keeps:
                self._kept[number] = stretch
            yield stretch, stage.stage(1)

    def _groups(self, sets: Sets) -> tuple[Sets, Int32s]:
        """The sets of each task, and its pivot. The commonest pivots, which take longest, come first."""
        items = np.argsort(-self.data.item_counts, kind="stable").astype(np.int32)
        ranks = np.empty_like(items)
        ranks[items] = np.arange(len(items))
        rarest = np.maximum.reduceat(ranks[sets.items], sets.offsets[:-1])
        starts, numbers = grouped(rarest, len(items))
        cuts = np.union1d(starts, np.arange(0, len(rarest), _SETS_PER_TASK))
        return Sets(cuts, numbers), items[rarest[numbers[cuts[:-1]]]]
