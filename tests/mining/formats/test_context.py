"""Who, when, where and how much are found unaided, or left empty with the reason."""

import io
from datetime import datetime
from itertools import pairwise

import polars as pl
import pytest

from mining import formats
from mining.core.errors import InvalidParameterError
from tests.data import public_file
from tests.files import amounts_of, questions, read, rows_of

ORDERS = """order,item,qty,price,customer,date,store,category
1,tea,2,1.50,ann,2025-01-31 09:00,North,drinks
1,jam,1,3.00,ann,2025-01-31 09:01,North,spreads
1,tea,1,1.50,ann,2025-01-31 09:01,North,drinks
2,tea,1,1.50,Guest,2025-02-01 10:00,south,drinks
3,jam,3,3.00,0,,South,spreads
4,tea,1,1.50,bob,2025-02-02 11:00,South,drinks
4,bun,1,0.80,bob,2025-02-02 11:00,South,
"""
NO_CONTEXT = {"customer_column": "", "date_column": "", "amount_column": ""}
NO_CONTEXT |= {"segment_column": [""], "category_column": [""]}


def lines(header, *cells):
    """Three orders of two lines each, with these further cells."""
    starts = ["1;tea", "1;jam", "2;tea", "2;bun", "3;jam", "3;bun"]
    return "\n".join([f"order;item;{header}", *map("{};{}".format, starts, cells)])


def spent(content, **options):
    return [amount for row in amounts_of(read(content, **options).transactions) for amount in row.values()]


def test_an_order_export_needs_no_options():
    data, _, report = read(ORDERS)
    assert amounts_of(data) == [{"jam": 3, "tea": 4.5}, {"tea": 1.5}, {"jam": 9}, {"bun": 0.8, "tea": 1.5}]
    assert data.context.customers.to_list() == ["ann", None, None, "bob"]
    assert data.context.dates.to_list()[:3] == [datetime(2025, 1, 31, 9), datetime(2025, 2, 1, 10), None]
    assert data.catalogue.category("category", "").to_list() == [None, "spreads", "drinks"]
    assert report.context.model_dump(mode="json") == {
        "customer": "customer",
        "date": "date",
        "amount": "price",
        "segments": ["store"],
        "categories": ["category"],
        "customer_count": 2,
        "first_date": "2025-01-31",
        "last_date": "2025-02-02",
        "segment_values": {"store": ["South", "North"]},
    }
    assert (report.options.price_column, report.notes) == ("price", [])


def test_an_empty_value_means_none_and_the_items_stay():
    data, _, report = read(ORDERS, **NO_CONTEXT)
    assert report.context == formats.report.ContextFacts()
    assert rows_of(data) == rows_of(read(ORDERS).transactions)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("items", ["tea|jam", "tea", "jam|tea"]),
        ("Item 1,Item 2", ["tea,jam", "tea,", "jam,tea"]),
        ("tea,jam", ["1,1", "1,0", "1,1"]),
    ],
)
def test_layouts_with_a_line_a_transaction_have_context_but_no_amounts(header, cells):
    facts = ["1,c7,2025-01-01,North,4.50", "2,c8,2025-01-02,South,1.50", "3,c7,2025-01-02,North,4.50"]
    content = "\n".join([f"order,customer_id,date,store,total,{header}", *map("{},{}".format, facts, cells)])
    data, _, report = read(content, **({"layout": "one_hot"} if header == "tea,jam" else {}))
    assert rows_of(data) == [["jam", "tea"], ["tea"], ["jam", "tea"]]
    assert data.context.customers.to_list() == ["c7", "c8", "c7"]
    assert (report.context.date, report.context.segments, report.context.amount) == ("date", ["store"], None)
    assert "does not say what each item came to" in report.notes[-1]


def test_a_tables_column_is_an_item_unless_it_is_named_as_context():
    content = "date,country,sex\n2025-01-01,UK,f\n2025-01-02,FR,m\n"
    data, _, report = read(content)
    assert (rows_of(data)[0], report.context.date) == (["country=UK", "sex=f"], "date")
    assert report.context.segments == []
    data = read(content, segment_column=["country"]).transactions
    assert (rows_of(data)[0], data.context.segments[0].to_list()) == (["sex=f"], ["UK", "FR"])


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Line total", ["3.00", "2.50", "1.50", "1200.00", "5.00", "2400"]),
        ("Betrag", ["3,00 €", "2,50 €", "1,5 €", "1.200,00 €", "5 €", "2400 €"]),
        ("Sales", ["$3", "$2.50", "$1.50", "$1,200.00", "$5", "$2,400"]),
        ("Amount", ["CHF 3.00", "CHF 2.50", "CHF 1.50", "CHF 1'200.00", "CHF 5.00", "CHF 2400"]),
        ("qty;price", ["2;1.5", "1;2.5", "1;1.5", "1;1200", "2;2.5", "2;1200"]),
        ("qty;price", ["2;3", "1;2.5", "1;1.5", "1;1200", "2;5", "2;2400"]),  # follows the quantity
        ("qty;amount", ["2;1.5", "1;2.5", "1;1.5", "1;1200", "2;2.5", "2;1200"]),  # does not
        (
            "discount;gross sales;net sales",
            ["1;4;3", "0;2.5;2.5", "0;1.5;1.5", "0;1200;1200", "1;6;5", "1;2401;2400"],
        ),
        ("total;price", ["5.5;3", "5.5;2.5", "1201.5;1.5", "1201.5;1200", "2405;5", "2405;2400"]),
    ],
)
def test_money_is_what_each_line_came_to(header, cells):
    assert spent(lines(header, *cells)) == [2.5, 3, 1200, 1.5, 2400, 5]


@pytest.mark.parametrize(
    ("header", "cells", "reason"),
    [
        ("amount", ["5.5", "5.5", "9.5", "9.5", "7.5", "7.5"], "an order's total"),
        ("total", ["5.5", "", "9.5", "", "7.5", ""], "an order's total"),
        ("price", ["5.5", "5.5", "9.5", "9.5", "7.5", "7.5"], "an order's total"),
        ("amount", ["1", "2", "1", "3", "2", "1"], "may be quantities"),
        ("amount", ["1 kg", "2 kg", "1 kg", "3 kg", "2 kg", "1 kg"], "no money"),
        ("amount", ["$1", "$2", "€1", "€3", "$2", "$1"], "several currencies"),
        ("sales;currency", ["1.5;USD", "2;USD", "1;EUR", "3;EUR", "2;USD", "1;USD"], "several currencies"),
        ("amount", ["1,200", "900", "1,200", "300", "900", "300"], "Set the decimal mark"),
        ("ilosc;price", ["1;1.5", "2;2.5", "1;1.5", "3;9", "1;2.5", "1;9"], "multiplied by 'ilosc'"),
        ("sales;revenue", ["1.5;1", "2;2.5", "1;1", "3;3", "2;2", "1;1"], "none was taken"),
    ],
)
def test_doubtful_money_is_left_out_with_the_reason(header, cells, reason):
    data, _, report = read(lines(header, *cells))
    assert data.context.amounts is None
    assert reason in " ".join(report.notes)


def test_an_orders_total_is_never_added_up_even_if_named():
    with pytest.raises(InvalidParameterError, match=r"amount_column: 'x' .* an order's total"):
        read(lines("x", 5.5, 5.5, 9.5, 9.5, 7.5, 7.5), amount_column="x")
    assert spent(lines("price", *[1.25] * 6)) == [1.25] * 6


def test_returns_that_are_kept_count_against_the_money():
    content = "order,item,qty,amount\n1,tea,2,3.00\n1,tea,-1,1.50\n1,jam,1,2.50\n2,jam,-1,-2.50\n"
    assert spent(content, quantity_column="") == [2.5, 1.5, -2.5]
    assert spent(content, quantity_column="qty") == [2.5, 3]


def test_dates_that_read_both_ways_raise_a_question_only_if_named():
    content = lines("date", *["01/02/2025"] * 4, *["03/02/2025"] * 2)
    data, _, report = read(content)
    assert data.context.dates is None
    assert "Set the date order" in report.notes[0]
    assert questions(content, date_column="date") == {"date_order": ["day_first", "month_first"]}
    settled = read(content.replace("03/02", "03/22")).report
    assert read(content, like=settled).transactions.context.dates[2] == datetime(2025, 3, 2)


def test_the_date_is_the_orders_own_with_its_time():
    cells = [f"2025-03-0{n + 4};2025-03-0{n};1{n}:30" for n in (1, 1, 2, 2, 3, 3)]
    dates = read(lines("Ship Date;Order Date;Time", *cells)).transactions.context.dates
    assert (dates.name, dates[1]) == ("Order Date", datetime(2025, 3, 2, 12, 30))


def test_a_customer_who_is_the_transaction_has_no_one_date_or_store():
    content = "user,item,date,store\nu1,a,2025-01-01,N\nu1,b,2025-03-01,S\nu2,a,2025-01-01,N\n"
    data, _, report = read(content, transaction_column=["user"])
    assert data.context.customers.to_list() == ["u1", "u2"]
    assert (data.context.dates, data.context.segments, len(report.notes)) == (None, (), 2)
    data = read(content, transaction_column=["user", "date"]).transactions
    assert (data.context.customers.to_list(), data.context.dates.dt.month().to_list()) == (
        ["u1", "u1", "u2"],
        [1, 3, 1],
    )
    with pytest.raises(InvalidParameterError, match="segment_column: 'store' has several values"):
        read(content, transaction_column=["user"], segment_column=["store"])


def test_kinds_of_customer_are_no_customers():
    report = read(lines("Customer", *["Member"] * 2, *["Normal"] * 4)).report
    assert report.context.customer is None
    assert "kinds of customer" in report.notes[0]


def test_facts_on_an_orders_first_line_hold_when_that_line_is_left_out():
    content = lines("qty;email", "0;Ann@x.org", "1;", "1;ann@x.org", "1;", "1;", "1;")
    assert read(content).transactions.context.customers.to_list() == ["ann@x.org", "ann@x.org", None]


def test_like_takes_the_same_columns_where_the_file_has_them():
    first = read(ORDERS.replace("store", "depot"), segment_column=["depot"]).report
    assert read(ORDERS.replace("store", "depot"), like=first).report.context == first.context
    report = read("order,item,qty\n1,tea,1\n", like=first).report
    assert (report.context.segments, len(report.notes)) == ([], 5)


def test_typed_columns_are_taken_as_they_are():
    file = io.BytesIO()
    moments = pl.Series([datetime(2025, 1, 2, 23, 30)] * 2).dt.replace_time_zone("Asia/Tokyo")
    columns = {
        "order": [1, 1],
        "item": ["a", "b"],
        "sales": [1.234, 950],
        "user": [7.0, None],
        "date": moments,
    }
    pl.DataFrame(columns).write_parquet(file)
    context = read(file.getvalue()).transactions.context
    assert (context.amounts.to_list(), context.customers[0]) == ([1.234, 950], "7")
    assert context.dates[0] == datetime(2025, 1, 2, 23, 30)


SALES = "order,sku\n1,007\n1,b2\n2,007\n2,C3\n2,D4\n"


def listed(tmp_path, table, **options):
    (tmp_path / "list").write_text(table)
    data, _, report = read(SALES, item_table=tmp_path / "list", **options)
    return data, dict(zip(data.catalogue.keys, data.catalogue.labels, strict=True)), report


def test_a_product_list_gives_names_and_categories_and_reports_what_it_lacks(tmp_path):
    table = (
        "Nr;Code;Name;Department;Price\n1;7;Tea;Drinks;2\n2;B2;Jam;Food;3\n3;C3;Jam;food;3\n4;E5;Ham;Food;4\n"
    )
    data, labels, report = listed(tmp_path, table)
    assert labels == {"007": "Tea", "b2": "Jam (b2)", "C3": "Jam (C3)", "D4": "D4"}
    assert rows_of(data) == [["Jam (b2)", "Tea"], ["D4", "Jam (C3)", "Tea"]]
    assert data.catalogue.category("Department", "").to_list() == [None, "Food", "Food", "Drinks"]
    assert (report.item_table.code_column, report.item_table.missing) == ("Code", ["D4"])
    assert rows_of(read(SALES, like=report).transactions) == rows_of(data)


def test_a_list_with_no_names_describes_its_items(tmp_path):
    table = "sku,department,product_type,package_size\n"
    table += "007,DAIRY,MILK,1 GA\nb2,DAIRY,,\nC3,DAIRY,EGGS,\n9,DAIRY,OIL,\n"
    _, labels, report = listed(tmp_path, table)
    assert labels == {"007": "MILK 1 GA (007)", "b2": "DAIRY (b2)", "C3": "EGGS (C3)", "D4": "D4"}
    assert report.context.categories == ["department", "product_type"]


def test_a_lists_columns_can_be_named_and_it_needs_no_header(tmp_path):
    table = "sku,name,short,shelf\n007,Green tea,Tea,top\n"
    _, labels, report = listed(tmp_path, table, label_column="short", category_column=["shelf"])
    assert (labels["007"], report.context.categories) == ("Tea", ["shelf"])
    assert listed(tmp_path, "007,Tea\nb2,Jam\n")[1]["007"] == "Tea"
    with pytest.raises(InvalidParameterError, match="item_table: none of the product list"):
        listed(tmp_path, "sku,name\nZ9,Tea\n")


def test_online_retails_context_equals_its_raw_lines():
    path = public_file("files/online_retail_full.csv.gz")
    options = formats.ReadOptions(item_column="StockCode", quantity_column="Quantity", case="keep")
    data = formats.read(path, options).transactions
    raw = pl.read_csv(path, infer_schema=False).filter(pl.col("Quantity").cast(int) > 0)
    orders = raw.group_by("InvoiceNo", maintain_order=True).agg(
        pl.col("CustomerID", "Country").first(),
        pl.col("InvoiceDate").min().str.to_datetime(time_unit="ms"),
        money=(pl.col("Quantity").cast(int) * pl.col("UnitPrice").cast(float)).sum(),
    )
    context, amounts = data.context, data.context.amounts.to_numpy()
    for ours in context.customers, context.dates, *context.segments:
        assert ours.equals(orders[ours.name])
    totals = [amounts[start:end].sum() for start, end in pairwise(data.rows.offsets)]
    assert totals == pytest.approx(orders["money"].to_list())
