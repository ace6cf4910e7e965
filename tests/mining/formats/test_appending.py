"""A file in parts gives the dataset that it gives whole, and nothing counts twice."""

from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import formats
from mining.core.errors import InvalidParameterError
from mining.pieces.history import text_hashes
from tests.files import amounts_of, rows_of

HEADER = "order,sku,name,amount,customer,date,store,category\n"
NAMED = formats.ReadOptions(
    item_column="sku",
    label_column="name",
    amount_column="amount",
    customer_column="customer",
    date_column="date",
    segment_column=["store"],
    category_column=["category"],
)


def line(number, order, item):
    """Each line's amount is its own power of two, so a line that counts twice always shows."""
    facts = f"{['ann', 'bob', ''][order % 3]},2025-01-0{order + 1} 10:{59 - number},{'NS'[order % 2]}"
    return (
        f"{order},A{item},{['tea', 'jam', 'tea', 'nuts; salted', ''][item]},{2**number},{facts},k{item % 2}\n"
    )


def grown(*parts, **options):
    reading = formats.read(parts[0].encode(), options.pop("first", None))
    for part in parts[1:]:
        reading = formats.append(reading, part.encode(), formats.ReadOptions(**options))
    return reading


def everything(reading):
    data, _, report = reading
    columns = data.ids, data.context.customers, data.context.dates, *data.context.segments
    columns += data.catalogue.labels, data.catalogue.keys, *data.catalogue.categories
    figures = report.model_dump(include={"context", "lengths", "top_items"})
    return amounts_of(data), [column.to_list() for column in columns], figures


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4)), min_size=2, max_size=14), st.data())
def test_any_split_equals_the_whole(pairs, drawn):
    lines = [line(number, *pair) for number, pair in enumerate(pairs)]
    cuts = sorted(drawn.draw(st.sets(st.integers(1, len(lines) - 1), min_size=1, max_size=3)))
    parts = [HEADER + "".join(lines[start:end]) for start, end in pairwise([0, *cuts, len(lines)])]
    whole = HEADER + "".join(lines)
    expected = everything(grown(whole, first=NAMED))
    assert everything(grown(*parts, first=NAMED)) == expected
    assert everything(grown(*parts, whole, first=NAMED)) == expected


def test_exports_that_overlap_count_their_common_orders_once():
    lines = [line(number, number // 2, number % 3) for number in range(10)]
    reading = grown(HEADER + "".join(lines[:5]), HEADER + "".join(lines[2:]), first=NAMED)
    assert everything(reading) == everything(grown(HEADER + "".join(lines), first=NAMED))
    assert reading.report.appended.model_dump() == {"added": 2, "continued": 1, "repeated": 1}


def test_an_order_that_was_edited_between_overlapping_exports_takes_its_new_amounts():
    lines = [line(number, number // 2, number % 3) for number in range(8)]
    edited = HEADER + "".join(lines[:7]) + line(7, 3, 1).replace(",128,", ",100,") + line(8, 3, 3)
    expected = everything(grown(edited, first=NAMED))
    for again in 1, 2:
        assert everything(grown(HEADER + "".join(lines), *[edited] * again, first=NAMED)) == expected


@pytest.mark.parametrize(
    ("first", "more"),
    [
        ("oat milk,tea\ntea\n", "oat milk\n"),
        ("1 2\n2 3\n", "4\n"),
        ("tea,jam\n1,0\n0,1\n", "1,1\n0,0\n"),
        ("date,sex,class\n2025-01-01,f,First\n2025-01-02,m,Third\n", "2025-01-03,f,Third\n"),
        ("order,item\n1,tea\n1,jam\n", '2,"nuts, salted"\n3,"nuts, raw"\n'),
        ('order,items\n1,"[1, 2]"\n', '2,"[2, 3]"\n'),
        ("order,item\n1,Tea\n2,Tea\n", "3,tea\n"),
    ],
)
def test_a_small_file_is_read_as_the_first_was(first, more):
    header = first.splitlines(keepends=True)[0] * grown(first).report.file.header
    assert rows_of(grown(first, header + more).transactions) == rows_of(grown(first + more).transactions)


def test_the_same_baskets_sent_twice_count_once():
    assert rows_of(grown("a,b\na\n", "a,b\r\na").transactions) == [["a", "b"], ["a"]]


def test_a_file_with_no_ids_is_known_again_after_others():
    reading = grown("a,b\n", "c\n", "b,c\n", "c\n", "a,b\n")
    assert rows_of(reading.transactions) == [["a", "b"], ["c"], ["b", "c"]]


def test_the_commonest_items_of_a_long_catalogue_are_told_apart_from_rare_ones():
    def lines(orders, items):
        return "".join(f"{order},A{item},{name}\n" for order in orders for item, name in items)

    rare = [(item, f"rare {item}") for item in range(100, 5000)]
    common = [(0, "Tea"), (1, "A100"), *((item, f"jam {item}") for item in range(2, 20))]
    first, more = lines([1], rare) + lines([2, 3], common), lines([4], [(5000, "TEA"), *common[1:]])
    header, options = "order,sku,name\n", formats.ReadOptions(item_column="sku", label_column="name")
    top = grown(header + first, header + more, first=options).report.top_items
    assert top == grown(header + first + more, first=options).report.top_items
    assert {"Tea (A0)", "A100 (A1)"} < {each.item for each in top}


def test_hashes_of_texts_stay_as_they_were_stored():
    texts = ["", "a", "a\0", "12345678", "123456789", "123456780", "é" * 40]
    together = text_hashes(pl.Series(texts)).tolist()
    assert together == [text_hashes(pl.Series(texts)[n : n + 1]).item() for n in range(len(texts))]
    assert len(set(together)) == len(texts)
    assert together[4] == 0xE03C8B1DEF1AD15A


def test_the_first_files_filter_and_order_of_dates_hold():
    first = formats.ReadOptions(where=["store=N"])
    header = "order,item,date,store\n"
    data = grown(header + "1,a,01/31/2025,N\n", header + "2,a,02/01/2025,N\n3,b,02/01/2025,S\n", first=first)[
        0
    ]
    assert data.context.dates.dt.month().to_list() == [1, 2]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("order,item,date\n1,c,2025-01-02\n2,c,2025-01-02\n", "start again"),
        ("order,item\n3,c\n", "keeps 'date', which this file does not give"),
        ("order,item,date\n3,c,02/01/2025\n", "Set the date order"),
    ],
)
def test_a_file_that_would_spoil_the_dataset_is_refused(more, cause):
    with pytest.raises(InvalidParameterError, match=cause):
        grown("order,item,date\n1,a,2025-01-01\n1,b,2025-01-01\n2,a,2025-01-01\n", more)


def test_codes_that_differ_in_case_between_files_are_asked_about():
    parts = "order,sku\n1,85A\n", "order,sku\n2,85a\n"
    with pytest.raises(formats.AmbiguousInputError, match="letter case"):
        grown(*parts)
    assert rows_of(grown(*parts, case="keep").transactions) == [["85A"], ["85a"]]
    assert rows_of(grown(*parts, case="merge").transactions) == [["85A"], ["85A"]]
