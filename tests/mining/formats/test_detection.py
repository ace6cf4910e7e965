"""With no options, a file is read rightly or asked about; and the answers then read it rightly."""

import json
import random

import pytest

from tests.files import by_first_choices, questions, read, rows, rows_of

PRODUCTS = ["apple juice", "beer", "cola", "eggs", "ham", "ice cream", "jam", "milk", "rice", "salt", "tea"]
_random = random.Random(0)
BASKETS = [sorted(_random.sample(PRODUCTS, _random.randint(1, 5))) for _ in range(60)]
ORDERS = list(enumerate(BASKETS, 1))
ALL = ",".join(PRODUCTS)


def by_item(header, line):
    return header + "".join(f"\n{line(n, item)}" for n, basket in ORDERS for item in basket)


def by_basket(header, line):
    return header + "".join(f"\n{line(n, basket)}" for n, basket in ORDERS)


def padded(basket, padding=""):
    return ",".join(basket + [padding] * (5 - len(basket)))


def marked(basket, no, yes):
    return ",".join(yes if product in basket else no for product in PRODUCTS)


CLEAR = {
    "order export": by_item(
        "BillNo;Itemname;Qty;Date;Price", lambda n, item: f"{n};{item};2;01.12.2024;2,55"
    ),
    "German names": by_item("Bestellnummer,Artikel,Menge", lambda n, item: f"{n},{item},1"),
    "a customer's items": by_item("user_id,title", lambda n, item: f"u{n},{item}"),
    "code and name": by_item(
        "order_id,sku,product_name", lambda n, item: f"{n},{PRODUCTS.index(item)},{item}"
    ),
    "quoted lines": by_basket("Products", lambda _, basket: f'"{",".join(basket)}"'),
    "one name over many cells": by_basket("items", lambda _, basket: ",".join(basket)),
    "Python lists": by_basket("Transaction_ID,Product,Total_Items", lambda n, basket: f'{n},"{basket}",3'),
    "R sets": by_basket('"","items"', lambda n, basket: f'"{n}","{{{",".join(basket)}}}"'),
    "a column called basket": by_basket("id,basket", lambda n, basket: f"{n},{'|'.join(basket)}"),
    "ids before baskets": by_basket("", lambda n, basket: f"T{n}00,{','.join(basket)}"),
    "named ids before baskets": by_basket("TID,Items", lambda n, basket: f"{n},{','.join(basket)}"),
    "dates before baskets": by_basket("", lambda n, basket: f"1/{n % 28 + 1}/2024,{','.join(basket)}"),
    "counts before baskets": by_basket("", lambda _, basket: f"{len(basket)},{','.join(basket)}"),
    "pandas' own header": by_basket(",0,1,2,3,4", lambda n, basket: f"{n - 1},{padded(basket)}"),
    "numbered columns": by_basket("Nr,W1,W2,W3,W4,W5", lambda n, basket: f"{n},{padded(basket)}"),
    "true and false": by_basket(f",{ALL}", lambda n, basket: f"{n},{marked(basket, 'False', 'True')}"),
    "crosses": by_basket(f"Name,{ALL}", lambda n, basket: f"n{n}x,{marked(basket, '', 'x')}"),
    "y and n": by_basket(ALL, lambda _, basket: marked(basket, "N", "Y")),
    "quantities": by_basket(f"Invoice,{ALL}", lambda n, basket: f"{n * 7},{marked(basket, '0.0', f'{n}.0')}"),
    "marks beside who and when": by_basket(
        f"Customer ID,Date,{ALL}",
        lambda n, basket: f"{n % 9 + 100},{n % 9 + 13}.03.2025,{marked(basket, '0', '1')}",
    ),
    "row totals": by_basket(f"{ALL},Total", lambda _, basket: f"{marked(basket, '0', '1')},{len(basket)}"),
    "R's row names": by_basket(ALL, lambda n, basket: f"{n},{marked(basket, '0', '1')}"),
    "own names": by_basket(ALL, lambda _, basket: ",".join(p * (p in basket) for p in PRODUCTS)),
    "wrapped JSON": json.dumps({"orders": [{"id": n, "items": basket} for n, basket in ORDERS]}, indent=1),
    "JSON by id": json.dumps({f"t{n}": basket for n, basket in ORDERS}),
    "JSON marks": json.dumps([dict.fromkeys(basket, True) for basket in BASKETS]),
    "JSON order lines": json.dumps(
        [{"order_id": n, "lines": [{"sku": item, "qty": 1} for item in basket]} for n, basket in ORDERS]
    ),
    "JSON columns": json.dumps(
        {"order": [n for n, basket in ORDERS for _ in basket], "item": [i for b in BASKETS for i in b]}
    ),
    "SPMF": "@CONVERTED_FROM_TEXT\n"
    + "".join(f"@ITEM={number}={name}\n" for number, name in enumerate(PRODUCTS))
    + by_basket("% made by hand", lambda _, basket: " ".join(str(PRODUCTS.index(item)) for item in basket)),
    "sparse ARFF": "@relation shop\n"
    + "".join(f"@attribute '{name}' {{0,1}} % sold\n" for name in PRODUCTS)
    + by_basket("@data", lambda _, basket: f"{{{','.join(f'{PRODUCTS.index(item)} 1' for item in basket)}}}"),
}
# The file, the questions' parameters, and answers to them.
DOUBTFUL = {
    "order lines with no header": (by_item("", lambda n, item: f"{n},{item}"), {"layout": "long"}),
    "unknown column names": (by_item("paragon;towar", lambda n, item: f"P{n};{item}"), {"layout": "long"}),
    "members and dates": (
        by_item("Member,Date,Item", lambda n, item: f"{n % 7},2024-01-{n // 7 + 1:02},{item}"),
        {"transaction_column": ["Member", "Date"]},
    ),
    "receipts that restart": (
        by_item("date,receipt,item", lambda n, item: f"2024-01-{n // 10 + 1:02} 10:00,{n % 10},{item}"),
        {"transaction_column": ["receipt", "date"]},
    ),
    "ids on first lines only": (
        by_item("order,item", lambda n, item: f"{n if item == BASKETS[n - 1][0] else ''},{item}"),
        {"fill_down": True},
    ),
    "returns": (
        by_item("order,item,ilosc", lambda n, item: f"{n},{item},1") + "\n99,tea,-1",
        {"quantity_column": "ilosc"},
    ),
    "padding": (by_basket("", lambda _, basket: padded(basket, "NaN")), {"missing": ["NaN"]}),
    "a header of words": (by_basket("one,two,three,four,five", lambda _, b: padded(b)), {"header": True}),
    "marks beside a country": (
        by_basket(f"country,{ALL}", lambda n, basket: f"{['UK', 'FR'][n % 2]},{marked(basket, '0', '1')}"),
        {"layout": "one_hot"},
    ),
    "remarks beside baskets": (
        by_basket("", lambda _, basket: f"{padded(basket)},checked"),
        {"ignore_column": ["column 6"]},
    ),
    "a title or a basket": (by_basket("Corner shop\n", lambda _, b: ",".join(b)), {"skip_lines": 1}),
}


@pytest.mark.parametrize("name", CLEAR)
def test_a_file_that_leaves_no_doubt_needs_no_options(name):
    assert rows(CLEAR[name]) == BASKETS


@pytest.mark.parametrize("name", CLEAR)
def test_the_reported_options_read_the_file_the_same_way(name):
    assert rows(CLEAR[name], like=read(CLEAR[name]).report) == BASKETS


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_is_asked_about_once(name):
    content, answers = DOUBTFUL[name]
    asked = questions(content)
    assert asked.keys() == answers.keys()
    for parameter, answer in answers.items():
        for choice in answer if isinstance(answer, list) else [answer]:
            assert str(choice).lower() in map(str.lower, asked[parameter])
    assert rows(content, **answers) == BASKETS


@pytest.mark.parametrize("name", DOUBTFUL)
def test_the_first_choice_is_right(name):
    assert rows_of(by_first_choices(DOUBTFUL[name][0]).transactions) == BASKETS


def test_all_questions_come_at_once():
    content = (
        "InvoiceNo,StockCode,Description,Quantity\n1,85123A,Lamp,2\n1,22,Jug,1\n2,85123a,Lamp,-1\n2,22,Jug,1"
    )
    assert questions(content) == {
        "item_column": ["StockCode", "Description"],
        "quantity_column": ["Quantity", ""],
        "case": ["merge", "keep"],
    }


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\nx,y\n", [["a", "b"], ["x", "y"]]),
        ("a b\nb c\nc\n", [["a", "b"], ["b", "c"], ["c"]]),
        ("1 2\n1 2\n1 3\n", [["1", "2"], ["1", "2"], ["1", "3"]]),
        ("item1,item2\nitem3,item4\n", [["item1", "item2"], ["item3", "item4"]]),
        ("#new,#sale\n#new\n", [["#new", "#sale"], ["#new"]]),
        ("milk,bread\n007,NA\n7,NA\n", [["bread", "milk"], ["007", "NA"], ["7", "NA"]]),
        ("[[1, 7.0], [], [7]]", [["1", "7.0"], [], ["7"]]),
        ("a,b\n1,0\n0,0\n", [["a"], []]),
    ],
)
def test_a_few_lines_typed_by_hand_are_taken_as_they_stand(content, expected):
    assert rows(content) == expected


def test_a_number_above_a_blank_line_is_no_title():
    assert rows("2019\n\n1 2\n1 3\n2\n")[0] == ["2019"]


def test_shuffled_order_lines_with_unknown_names_are_not_taken_for_a_table():
    lines = [f"{n * 13},{item},1" for n, basket in ORDERS for item in basket]
    random.Random(0).shuffle(lines)
    assert "layout" in questions("\n".join(["fis,urun,adet", *lines]))


def test_one_comma_among_words_does_not_decide_the_delimiter():
    content = by_basket("tea,", lambda _, basket: " ".join(basket))
    assert questions(content)["delimiter"] == ["space", "comma"]


def test_whole_lines_or_words_is_asked_when_nothing_tells():
    assert questions("whole milk\nrye bread\n") == {"delimiter": ["space", "none"]}
    assert rows("whole milk\nrye bread\n", delimiter="none") == [["whole milk"], ["rye bread"]]
