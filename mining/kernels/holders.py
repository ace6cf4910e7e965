"""Who holds each itemset, and what they spend on it.

Transactions are put in the order of their customers, so that a customer's are one run. Itemsets are grouped
by their rarest item, the pivot. A group gets a bit matrix, and a matrix of amounts, of just the pivot's rows
and the items that it mentions. Each of those is at least as common as the pivot, so neither matrix has more
cells than the dataset.
"""

from typing import Any, NamedTuple, Self, cast

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, fetch_add, pointer, stopped, trailing_zeros
from mining.kernels.stretches import count_in_stretches
from mining.kernels.transposition import grouped, rows_at, transpose

_SETS_PER_TASK = 1 << 13
_PREPARING_SHARE = 0.4  # of the progress of a first question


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
    order: Int64s  # the rows, customer by customer
    places: Sets  # for each item, the places in `order` of its rows
    customers: Int32s  # by row
    visits: Int64s  # by customer


@borrowing
@inline
def _visit(
    purchases: _Purchases,
    columns: Pointer,
    length: int,
    size: int,
    matrices: tuple[Pointer, Pointer, Pointer],
    out: Holdings,
    number: int,
) -> None:
    """Go through the `size` rows of the pivot that have all these columns."""
    bits, amounts, buyers = matrices
    span, has_amounts = (size + 63) >> 6, len(purchases.amounts) > 0
    count = customers = most = squares = products = run = 0
    last, spent = -1, 0.0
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
    out.counts[number], out.customers[number], out.most[number] = count, customers, most
    out.squares[number], out.products[number], out.amounts[number] = squares, products, spent


@kernel
def _visit_groups(
    purchases: _Purchases,
    sets: Sets,
    groups: Sets,
    pivots: Int32s,
    room: tuple[Int64s, Floats, Int32s],
    turn: Int64s,
    flag: Int64s,
    out: Holdings,
) -> None:
    item_count, has_amounts = len(purchases.places.offsets) - 1, len(purchases.amounts) > 0
    offsets, items = pointer(purchases.rows.offsets, 0), pointer(purchases.rows.items, 0)
    bits, amounts, buyers = pointer(room[0], 0), pointer(room[1], 0), pointer(room[2], 0)
    # An item's column counts from a base that only grows, so nothing need be cleared between groups.
    marks, columns = np.full(item_count, -1, np.int64), np.empty(item_count, np.int64)
    base = top = 0
    while not stopped(flag):
        group = fetch_add(pointer(turn, 0), 1)
        if group >= len(pivots):
            break
        members, base = groups.items[groups.offsets[group] : groups.offsets[group + 1]], top
        for number in members:
            for cell in range(sets.offsets[number], sets.offsets[number + 1]):
                if marks[sets.items[cell]] < base:
                    marks[sets.items[cell]] = top
                    top += 1
        first = purchases.places.offsets[pivots[group]]
        size = purchases.places.offsets[pivots[group] + 1] - first
        span, mark = (size + 63) >> 6, pointer(marks, 0)
        for word in range((top - base) * span):
            bits[word] = 0
        for row in range(size):
            transaction = purchases.order[purchases.places.items[first + row]]
            buyers[row] = purchases.customers[transaction]
            for cell in range(offsets[transaction], offsets[transaction + 1]):
                column = mark[items[cell]] - base
                if column >= 0:
                    bits[column * span + (row >> 6)] |= 1 << (row & 63)
                    if has_amounts:
                        amounts[column * size + row] = pointer(purchases.amounts, 0)[cell]
        for number in members:
            if stopped(flag):
                return
            start, length = sets.offsets[number], sets.offsets[number + 1] - sets.offsets[number]
            for position in range(length):
                columns[position] = marks[sets.items[start + position]] - base
            _visit(purchases, pointer(columns, 0), length, size, (bits, amounts, buyers), out, number)


class Holders:
    """Prepares a dataset once, for any number of questions."""

    def __init__(self, data: Transactions) -> None:
        self.data = data
        self._purchases: _Purchases | None = None

    @property
    def has_context(self) -> bool:
        return self.data.context.customers is not None or self.data.context.amounts is not None

    def prepare(self, control: Control) -> None:
        """The first question does this, if nobody has."""
        if not self.has_context or self._purchases is not None:
            return
        control.stage(0.2)
        data, customers = self.data, self.data.customer_numbers
        control.stage(0.1)
        visits = np.bincount(customers)
        order = grouped(customers, len(visits)).items.astype(np.int64)
        amounts = (
            np.empty(0) if data.context.amounts is None else data.context.amounts.to_numpy(writable=True)
        )
        rows = rows_at(data.rows, order, control.stage(0.4))
        places = transpose(rows, data.item_count, control.stage(0.3))
        self._purchases = _Purchases(data.rows, amounts, order, places, customers, visits)

    def of(self, sets: Sets, control: Control) -> Holdings:
        """No set may be empty. Their items may be in any order."""
        data, size = self.data, len(sets.offsets) - 1
        if not size or not self.has_context:
            return Holdings.of_counts(count_in_stretches(data, sets, control))
        self.prepare(control.stage(_PREPARING_SHARE * (self._purchases is None)))
        purchases, turn = cast(_Purchases, self._purchases), np.zeros(1, np.int64)
        groups, pivots = self._groups(sets)
        # A task's cost follows its pivot's rows, and the first have by far the most.
        done = offsets_of(data.item_counts[pivots] + 1)
        counts, customers, most, squares, products = np.zeros((5, size), np.int64)
        out = Holdings(counts, customers, most, squares, products, np.zeros(size))

        def work(_: int, flag: Int64s) -> None:
            words = len(data.rows.items) // 64 + data.item_count
            room = np.empty(words, np.int64), np.empty(len(purchases.amounts)), np.empty(len(data), np.int32)
            _visit_groups(purchases, sets, groups, pivots, room, turn, flag, out)

        control.stage(1).map(
            work,
            range(control.threads),
            lambda: done[np.clip(turn[0] - control.threads, 0, len(pivots))] / done[-1],
        )
        return out

    def _groups(self, sets: Sets) -> tuple[Sets, Int32s]:
        """The sets of each task, and its pivot. The commonest pivots, which take longest, come first."""
        items = np.argsort(-self.data.item_counts, kind="stable").astype(np.int32)
        ranks = np.empty_like(items)
        ranks[items] = np.arange(len(items))
        rarest = np.maximum.reduceat(ranks[sets.items], sets.offsets[:-1])
        starts, numbers = grouped(rarest, len(items))
        cuts = np.union1d(starts, np.arange(0, len(rarest), _SETS_PER_TASK))
        return Sets(cuts, numbers), items[rarest[numbers[cuts[:-1]]]]
