"""A search that is paused, divided and spilled gives the rows of one search in one go, in the same order."""

import random

import numpy as np
import polars as pl
import pytest

from benchmarks.generated import baskets, few_rows
from mining import Control, Transactions
from mining.core.query import Query
from mining.formats import ReadOptions, read
from mining.itemsets.search import find, prepare
from mining.itemsets.shifts import Shift, _Rounds, work_shift
from mining.itemsets.spans import WHOLE, Span, divide, extent
from mining.kernels.arranged import as_frame
from mining.kernels.listings import in_default_order


def dense_rows(seed, rows=600, items=17, always=0):
    bits = np.random.default_rng(seed).random((rows, items)) < 0.7
    return Transactions.from_rows([*np.flatnonzero(row).tolist(), *range(100, 100 + always)] for row in bits)


def in_shifts(data, query, seed, buffer_bytes):
    """Shifts differ in threads and come in no order. Many rounds pause as soon as they can."""
    rng, runs, shifts = random.Random(seed), [], 0
    prepared, waiting = prepare(data, query, Control()), [[WHOLE]]

    def pausing(output):
        output.pause[0] = shifts < 3 or (shifts < 40 and rng.random() < 0.7)
        prepared.run(output)

    def is_over(_):
        return shifts < 3 or rng.random() < 0.7

    search = prepared._replace(run=pausing)
    while waiting:
        spans = waiting.pop(rng.randrange(len(waiting)))
        shift = Shift(is_over, buffer_bytes, lambda *run: runs.append(run))
        handover = work_shift(search, data, query, spans, shift, Control(rng.randint(1, 4)), 10**9)
        assert handover.whole is None
        waiting += divide(handover.rest, rng.randint(1, 5)) if handover.rest else []
        shifts += 1
    assert len({start for start, _ in runs}) == len(runs)
    frames = [as_frame(rows, Control(2)) for _, rows in sorted(runs, key=lambda run: run[0])]
    return in_default_order(pl.concat(frames)), shifts, [rows for _, rows in runs]


@pytest.mark.parametrize("kind", ["frequent", "closed", "maximal", "generators"])
@pytest.mark.parametrize("shape", ["dense", "sparse"])
@pytest.mark.parametrize("limits", [{}, {"min_length": 3, "max_length": 8}, {"include": (0,)}], ids=str)
def test_shifts_give_the_same_rows_in_the_same_order(kind, shape, limits):
    data, min_count = (dense_rows(1), 30) if shape == "dense" else (baskets(10_000, 900, 6, 300), 4)
    if "include" in limits:
        limits = {"include": (int(data.item_counts.argmax()),)}
    query = Query(kind, min_count, **limits)
    expected = find(data, query, Control(1)).frame
    rows, shifts, _ = in_shifts(data, query, seed=len(expected), buffer_bytes=500_000)
    assert rows.equals(expected)
    assert shifts > 1


def test_a_closed_search_pauses_while_it_leaves_rare_items_out():
    data, query = baskets(20_000, 400, 8, 10), Query("closed", 32)
    rows, shifts, _ = in_shifts(data, query, seed=0, buffer_bytes=100_000)
    assert rows.equals(find(data, query, Control(1)).frame)
    assert shifts > 1


@pytest.mark.parametrize("kind", ["frequent", "closed"])
def test_constrained_searches_pause_too(kind):
    plain = baskets(3000, 300, 6, 100)
    lines = pl.DataFrame({"order": plain.rows.owners(), "item": plain.rows.items})
    data = read(
        lines.with_columns(customer=pl.col("order") % 500), ReadOptions(customer_column="customer")
    ).transactions
    query = Query(kind, 3, min_customers=4)
    rows, shifts, _ = in_shifts(data, query, seed=0, buffer_bytes=20_000)
    assert rows.equals(find(data, query, Control(1)).frame)
    assert shifts > 1


@pytest.mark.parametrize(("kind", "min_count"), [("closed", 1), ("closed", 4), ("maximal", 5)])
def test_so_does_the_search_by_rows(kind, min_count):
    data, query = few_rows(14, 600, 0.6), Query(kind, min_count)
    rows, shifts, _ = in_shifts(data, query, seed=min_count, buffer_bytes=200_000)
    assert rows.equals(find(data, query, Control(1)).frame)
    assert shifts > 1


@pytest.mark.parametrize("seed", range(3))
def test_the_subsets_of_items_that_always_come_together_stay_folded(seed):
    data, query = dense_rows(seed, rows=8, items=3, always=17), Query("frequent", 1)
    rows, _, runs = in_shifts(data, query, seed, buffer_bytes=200_000)
    assert rows.equals(find(data, query, Control(1)).frame)
    assert sum(len(run.folded.items) for run in runs) < 3000


def test_a_shift_that_does_it_all_hands_over_the_result():
    data, query = dense_rows(2), Query("closed", 30)
    shift = Shift(lambda _: False, 2**30, lambda *_: pytest.fail("spilled"))
    handover = work_shift(prepare(data, query, Control()), data, query, [WHOLE], shift, Control(3), 10**9)
    assert handover.whole.to_frame(Control()).equals(find(data, query, Control(1)).frame)


def test_division_covers_a_span():
    span = Span((-9, -7, -4), (-9, -2, -1))
    pieces = [piece for share in divide([span], 8) for piece in share]
    assert [pieces[0].start, *(piece.end for piece in pieces)] == [
        *(piece.start for piece in pieces),
        span.end,
    ]
    assert all(start < end for start, end in pieces)
    assert [piece.start for piece in pieces[1:]] == [(-9, -6), (-9, -5), (-9, -4), (-9, -3)]
    assert sum(extent(piece, 10) for piece in pieces) == pytest.approx(extent(span, 10))
    assert extent(WHOLE, 10) == 1


def test_a_pause_is_not_taken_back_within_its_round():
    """A thread that has paused leaves the rest of its branch to others, so the rest must stop as well."""
    answers = iter([True, False])
    shift = Shift(lambda _: next(answers), 2**30, None)
    rounds = _Rounds(dense_rows(0), Query("closed", 30), Control(2), 10**9, shift)
    rounds._shortest_round = -1
    rounds.watch(has_idle_thread=False)
    rounds.watch(has_idle_thread=False)
    assert rounds.pause[0] == 1
