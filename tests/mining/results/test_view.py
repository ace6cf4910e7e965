import math
from dataclasses import replace
from urllib.parse import parse_qs

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mining import MiningError, Patterns
from mining.core.catalogue import Catalogue
from mining.results import external_sort, finder, overlap, streamed, view
from mining.results.cache import DiskCache
from mining.results.parameters import selection_from
from mining.results.selection import Bitmap, Selection, mask_rows, sort_rows
from mining.results.view import View

LABELS = pl.Series([f"i{item:03}" for item in range(300)])
CATALOGUE = Catalogue(LABELS, LABELS)


class InMemory:
    name, block_bytes = "job", 0

    def __init__(self, patterns):
        self.frame, self.count = patterns.frame, len(patterns)
        self.empty = replace(patterns, frame=patterns.frame.clear())
        self.row_bytes = [8] * self.frame.width

    def read(self, start, stop, column=None):
        return (self.frame if column is None else self.frame[:, [column]])[start:stop].iter_slices(1000)


def result(**columns):
    frame = pl.DataFrame(columns).cast({pl.List(pl.Int64): pl.List(pl.UInt16)})
    return Patterns(frame, CATALOGUE, 100)


def random_rules(size, item_count=12):
    random = np.random.default_rng(size)
    sets = [random.permutation(item_count)[: random.integers(2, 6)].tolist() for _ in range(size)]
    count = random.integers(1, 6, size)
    return result(
        antecedent=[sorted(items[: len(items) // 2]) for items in sets],
        consequent=[sorted(items[len(items) // 2 :]) for items in sets],
        count=count,
        antecedent_count=count + random.integers(0, 3, size),
        consequent_count=random.choice([10, 50, 100], size),
        verdict=pl.Series(random.choice(["holds", "weaker"], size), dtype=pl.Enum(["holds", "weaker"])),
        significant=random.random(size) < 0.5,
    )


RULES = random_rules(2500)
ROWS = list(RULES)


@pytest.fixture(params=[View, streamed.StreamedView])
def open_view(request, tmp_path, monkeypatch):
    for name, value in {"_SEGMENT_BYTES": 9000, "_NEAR_ROWS": 40, "_FEW_ROWS": 30}.items():
        monkeypatch.setattr(streamed, name, value)
    monkeypatch.setattr(external_sort, "_SAMPLE_STEP", 16)
    return lambda patterns: (request.param if len(patterns) else View)(
        InMemory(patterns), DiskCache(tmp_path, 2**30)
    )


def listed(opened, query, start=0, stop=None):
    rows, total = opened.rows(selection_from(opened.empty, parse_qs(query)), start, stop)
    found = [row for part in rows.stored() for row in opened.empty.present(part).to_dicts()]
    assert rows.count == len(found)
    return found, total


def items_of(row):
    return {*row["antecedent"], *row["consequent"]}


def thinned(sets, most):
    kept = []
    for position, items in enumerate(sets):
        if all(len(items & sets[other]) <= most for other in kept):
            kept.append(position)
    return kept


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ("", lambda row: True),
        ("contains=i001&contains=I002", lambda row: {"i001", "i002"} <= items_of(row)),
        ("excludes=i001", lambda row: "i001" not in items_of(row)),
        (
            "excludes=i001&excludes=i002&excludes=i003&excludes=i299",
            lambda row: not {"i001", "i002", "i003"} & items_of(row),
        ),
        ("antecedent_contains=i003", lambda row: "i003" in row["antecedent"]),
        ("consequent_contains=i003", lambda row: "i003" in row["consequent"]),
        ("min_length=3&max_length=4", lambda row: 3 <= len(items_of(row)) <= 4),
        ("min_count=1.5&max_count=1e30", lambda row: row["count"] >= 2),
        ("min_support=0.03&max_support=0.03", lambda row: row["count"] == 3),
        (
            "min_confidence=0.6&min_confidence=0.8",
            lambda row: 5 * row["count"] >= 4 * row["antecedent_count"],
        ),
        ("min_conviction=inf", lambda row: row["conviction"] == math.inf),
        ("max_conviction=1e300", lambda row: row["conviction"] not in (None, math.inf)),
        ("significant=False&verdict=holds", lambda row: not row["significant"] and row["verdict"] == "holds"),
    ],
)
def test_filters_keep_the_rows_that_pass(open_view, query, passes):
    expected = [row for row in ROWS if passes(row)]
    assert expected
    assert listed(open_view(RULES), query) == (expected, len(expected))
    assert listed(open_view(RULES), query, 7, 1020) == (expected[7:1020], len(expected))


@pytest.mark.parametrize("query", ["", "contains=i299", "sort=lift&max_overlap=1"])
def test_an_empty_result_lists_no_rows(open_view, query):
    assert listed(open_view(replace(RULES, frame=RULES.frame.clear())), query) == ([], 0)


@given(st.sets(st.integers(0, 3071)), st.integers(0, 12), st.none() | st.integers(0, 12))
def test_a_mask_slices_like_a_list_of_its_positions(positions, start, length):
    patterns = result(significant=np.isin(np.arange(3072), list(positions)))
    mask = Bitmap(*mask_rows([patterns], Selection(among=(("significant", (True,)),))))
    wanted = slice(start, None if length is None else start + length)
    assert (len(mask), mask[wanted].tolist()) == (len(positions), sorted(positions)[wanted])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("column", ["conviction", "count", "significant"])
def test_sorts_are_stable_with_infinity_largest_and_undefined_last(open_view, column, sign):
    assert {None, math.inf} < {row["conviction"] for row in ROWS}
    expected = sorted(ROWS, key=lambda row: (row[column] is None, sign * (row[column] or 0)))
    assert listed(open_view(RULES), f"sort={'-' if sign < 0 else ''}{column}")[0] == expected


def test_later_sort_keys_break_ties(open_view):
    expected = sorted(ROWS, key=lambda row: (-len(items_of(row)), row["lift"]))
    assert listed(open_view(RULES), "sort=-length,lift")[0] == expected


@pytest.mark.parametrize("most", [0, 1, 2, 3, 5])
def test_max_overlap_thins_the_filtered_and_sorted_rows(open_view, monkeypatch, most):
    monkeypatch.setattr(streamed, "_SEGMENT_BYTES", 2**20)
    monkeypatch.setattr("mining.results.rows._ITEMS_AT_ONCE", 500)
    rows = sorted((row for row in ROWS if row["count"] > 3), key=lambda row: -row["lift"])
    expected = [rows[position] for position in thinned(list(map(items_of, rows)), most)]
    assert listed(open_view(RULES), f"min_count=4&sort=-lift&max_overlap={most}") == (expected, len(expected))


@given(st.lists(st.frozensets(st.integers(250, 260), min_size=1), min_size=1), st.integers(0, 5))
def test_thinning_follows_its_definition(sets, most):
    patterns = result(items=list(map(sorted, sets)))
    kept, complete = overlap.thin(patterns, np.arange(len(sets), dtype=np.uint32), most, 10**9)
    assert (kept.tolist(), complete) == (thinned(sets, most), True)


def test_costly_thinning_goes_only_as_far_as_asked_and_is_never_cut_in_silence(open_view, monkeypatch):
    monkeypatch.setattr(streamed, "_SEGMENT_BYTES", 40_000)
    monkeypatch.setattr(view, "_OVERLAP_STEPS", (1_000, 20_000))
    expected = [ROWS[position] for position in thinned(list(map(items_of, ROWS)), 3)]
    assert listed(open_view(RULES), "max_overlap=3", 0, 5) == (expected[:5], None)
    assert listed(open_view(RULES), "max_overlap=3", 50, 100) == (expected[50:100], None)
    with pytest.raises(MiningError, match="takes too long"):
        listed(open_view(RULES), "max_overlap=3")


@pytest.mark.parametrize("colliding", [False, True])
def test_find_gives_every_row_of_exactly_those_items(open_view, monkeypatch, colliding):
    if colliding:
        monkeypatch.setattr(finder, "_hashes", lambda items: (items.astype(np.uint64) % 3) << 32)
    monkeypatch.setattr("mining.results.rows._ITEMS_AT_ONCE", 4999)
    opened = open_view(RULES)
    for items in [*map(items_of, ROWS[::100]), {"i000"}, {"i001", "i299"}]:
        found = RULES.present(opened.find(CATALOGUE.resolve(items))).to_dicts()
        assert found == [row for row in ROWS if items_of(row) == items]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("min_lfit=2", "Did you mean min_lift"),
        ("min_verdict=2", "no parameter 'min_verdict'"),
        ("sort=antecedent", "no sort column"),
        ("sort=lift,", "no sort column ''"),
        ("min_lift=nan", "must be a number"),
        ("max_count=1,5", "must be a number"),
        ("max_overlap=-1", "0 or more"),
        ("max_overlap=inf", "0 or more"),
        ("verdict=hold", "Did you mean holds"),
        ("significant=maybe", "true, false"),
        ("contains=j001", "Did you mean 'i001'"),
    ],
)
def test_bad_parameters_are_named(query, message):
    with pytest.raises(MiningError, match=message):
        selection_from(RULES, parse_qs(query))


def test_a_result_without_items_takes_only_number_filters(open_view):
    scan = result(threshold_count=[9, 5, 1], result_count=[1, 20, 2**53])
    assert listed(open_view(scan), "min_result_count=2&sort=threshold_count")[0] == list(scan)[:0:-1]
    with pytest.raises(MiningError, match="no parameter 'contains'"):
        selection_from(scan, {"contains": ["i001"]})


@pytest.mark.parametrize(
    ("query", "counts"),
    [
        ("productive=true", [4]),
        ("productive=false&productive=true", [4, 2, 1]),
        ("sort=-productive", [4, 2, 1, 3]),
        ("known=false", []),
        ("min_ratio=1", [4, 1]),
        ("sort=-ratio", [1, 4, 3, 2]),
        ("max_customer_count=7&min_amount=-1", [2]),
        ("verdict=gone&verdict=chance&sort=verdict", [1, 4]),
    ],
)
def test_any_flag_or_number_column_filters_and_sorts_with_its_gaps_last(open_view, query, counts):
    patterns = result(
        items=[[0], [1], [2], [3]],
        count=[4, 3, 2, 1],
        productive=[True, None, False, False],
        known=pl.Series([None] * 4, dtype=pl.Boolean),
        ratio=[1.5, math.nan, None, math.inf],
        customer_count=pl.Series([9, None, 7, 1], dtype=pl.UInt32),
        amount=[1.0, 2.0, -0.5, None],
        verdict=pl.Series(["chance", "holds", None, "gone"], dtype=pl.Enum(["holds", "gone", "chance"])),
    )
    assert [row["count"] for row in listed(open_view(patterns), query)[0]] == counts


@given(
    st.lists(st.none() | st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52]))
    | st.lists(st.none() | st.integers(-3, 2**53))
    | st.lists(st.text("abé", max_size=2), min_size=1),
    st.booleans(),
)
def test_any_values_sort_as_python_sorts_them(values, falls):
    known = [row for row, value in enumerate(values) if value is not None]
    expected = sorted(known, key=values.__getitem__, reverse=falls)
    expected += [row for row, value in enumerate(values) if value is None]
    assert sort_rows(result(key=values), Selection(order=(("key", falls),))).tolist() == expected
