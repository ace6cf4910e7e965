"""Generated transactions read back the same from any layout; any bytes give a dataset or a refusal."""

import csv
import io
import json
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import MiningError, formats
from tests.files import by_first_choices, rows, with_file, workbook

labels = st.one_of(
    st.sampled_from(["007", "7", "7.0", "NA", "null", "true", "nuts, salted", '9" pan', "a;b", "=1+1", "茶"]),
    st.text("abé茶'\",;%-01", min_size=1, max_size=4),
)
transactions = st.lists(st.sets(labels, min_size=1, max_size=5).map(sorted), min_size=1, max_size=8)


def as_long(baskets):
    lines = [[f"t{n}", item] for n, basket in enumerate(baskets) for item in basket]
    return [["order", "item"], *lines], {"layout": "long", "item_separator": ""}, baskets


def as_listed(baskets):
    lines = [[f"t{n}", "|".join(basket)] for n, basket in enumerate(baskets)]
    return [["order", "items"], *lines], {"layout": "long", "item_separator": "|"}, baskets


def as_padded(baskets):
    lines = [basket + [""] * (5 - len(basket)) for basket in baskets]
    return [[f"Item {n}" for n in range(1, 6)], *lines], {"layout": "baskets", "item_separator": ""}, baskets


def as_one_hot(baskets):
    names = sorted({item for basket in baskets for item in basket})
    lines = [[["no", "yes"][name in basket] for name in names] for basket in [*baskets, []]]
    return (
        [["id", *names], *([f"t{n}", *line] for n, line in enumerate(lines))],
        {"layout": "one_hot"},
        [*baskets, []],
    )


def as_table(baskets):
    lines = [[f"<{basket[0]}", f"<{basket[-1]}"] for basket in baskets]
    expected = [[f"first={first}", f"last={last}"] for first, last in lines]
    return [["first", "last"], *lines], {"layout": "table", "column": ["first", "last"]}, expected


def in_text(table):
    file = io.StringIO()
    csv.writer(file).writerows(table)
    return file.getvalue()


def in_parquet(table):
    file = io.BytesIO()
    pl.DataFrame(table[1:], table[0], orient="row").write_parquet(file)
    return file.getvalue()


def in_json_lines(table):
    return "\n".join(json.dumps(dict(zip(table[0], row, strict=True))) for row in table[1:])


def in_workbook(table):
    return workbook(Data=table)


@pytest.mark.parametrize("container", [in_text, in_parquet, in_json_lines, in_workbook])
@pytest.mark.parametrize("layout", [as_long, as_listed, as_padded, as_one_hot, as_table])
@settings(max_examples=15)
@given(transactions)
def test_transactions_read_back_the_same(layout, container, baskets):
    table, options, expected = layout(baskets)
    assert rows(container(table), header=True, **options) == expected


@settings(max_examples=40)
@given(transactions)
def test_lists_read_back_the_same(baskets):
    assert rows(in_text(baskets), layout="baskets", header=False, delimiter=",", item_separator="") == baskets
    assert rows(json.dumps([*baskets, []])) == [*baskets, []]
    file = io.BytesIO()
    pl.DataFrame({"items": [*baskets, []]}).write_parquet(file)
    assert rows(file.getvalue()) == [*baskets, []]


_PIECES = [*',;\t \n\r"[]{}:\\#\0-01a', "order", "item", "qty", "1/2/2025", "1,234", "NA", "²", "@relation "]


@settings(max_examples=300)
@given(
    st.one_of(
        st.lists(st.sampled_from(_PIECES), max_size=30).map("".join),
        st.tuples(st.sampled_from([b"", b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"]), st.binary()).map(b"".join),
    ),
    st.sampled_from(["auto", "baskets", "long", "one_hot", "table"]),
)
def test_any_bytes_give_a_balanced_report_or_a_refusal(content, layout):
    with suppress(MiningError):
        lines = with_file(formats.read, content, layout=layout).report.lines
        assert lines.read == lines.kept + lines.repeats + lines.blanks + lines.left_out


_NAMES = [
    "order",
    "item",
    "sku",
    "qty",
    "price",
    "total",
    "customer",
    "date",
    "time",
    "store",
    "category",
    "x",
    "",
]
_CELLS = [
    "",
    "0",
    "1",
    "2",
    "-1",
    "1.5",
    "1,234",
    "$2",
    "a",
    "A",
    "tea",
    "a|b",
    "[]",
    "['a']",
    "(1, 2)",
    "NULL",
]
_CELLS += [
    "2025-01-02",
    "01/02/2025",
    "13/01/2025",
    "01/13/2025",
    "9:30",
    "2025-01-02T10:00+01:00",
    "9999",
    "y",
]
_CELLS += ["0000-01-01 00:00:00", "9999-12-31 23:59-05:00", "1e999", "٣", "²"]
_ROLES = ["customer_column", "date_column", "amount_column", "item_column", "quantity_column", "label_column"]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(_NAMES), min_size=1, max_size=7))
    stocks = [st.sampled_from(draw(st.lists(st.sampled_from(_CELLS), min_size=1, max_size=3))) for _ in names]
    return [names, *draw(st.lists(st.tuples(*stocks), min_size=1, max_size=9))]


@settings(max_examples=60)
@given(tables(), tables(), st.dictionaries(st.sampled_from(_ROLES), st.sampled_from("123"), max_size=2))
def test_any_table_gives_whole_context_or_a_refusal(table, other, options):
    with suppress(MiningError):
        reading = by_first_choices(in_text(table), **options)
        data, context = reading.transactions, reading.transactions.context
        facts = [each for each in (context.customers, context.dates, *context.segments) if each is not None]
        assert {len(each) for each in facts} <= {len(data)}
        assert context.amounts is None or context.amounts.is_finite().sum() == len(data.rows.items)
        assert len(formats.append(reading, in_text(table).encode()).transactions) == len(data)
        with suppress(MiningError):
            formats.append(reading, in_text([table[0], *other[1:]]).encode())
        formats.read(in_text(table).encode(), like=reading.report, item_table=in_text(other).encode())
