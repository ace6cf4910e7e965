"""Filters, bins, labels and the report."""

from datetime import datetime

import pytest

from app.sample import ORDERS
from app.sample.generate import orders_csv
from mining import formats
from mining.core.errors import InvalidParameterError
from mining.formats import UnreadableInputError
from tests.files import questions, read, rows, with_file, workbook

MOMENTS = [datetime(2024, 12, 31, 9, 5), datetime(2025, 2, 1, 23, 59), datetime(2025, 2, 2, 0, 0)]


def lines_with(*values):
    return "order;item;x\n" + "".join(f"{n};{'abcdef'[n]};{value}\n" for n, value in enumerate(values))


def kept(content, *where, **options):
    return "".join(item for (item,) in rows(content, where=list(where), quantity_column="", **options))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f+02:00",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日",
    ],
)
def test_dates_compare_in_any_usual_spelling(spelling):
    content = lines_with(*(moment.strftime(spelling) for moment in MOMENTS))
    assert kept(content, "x>=2025-01-01", "x<=1 Feb 2025") == "b"


def test_dates_may_be_spreadsheet_cells_or_counts():
    book = workbook(Data=[["order", "item", "x"], *zip("123", "abc", MOMENTS, strict=True)])
    for content in book, lines_with(45657, 45689.9, 45690), lines_with(1735600000, 1738454399, 1738454400):
        assert kept(content, "x=2025-02-01") == "b"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("x=2025", "bc"),
        ("x<2025-02", "a"),
        ("x>2025-02-01", "c"),
        ("x!=2025-02-01", "ac"),
        ("x<2025-02-01 23:59", "a"),
        ("x>=9:00", "ab"),
    ],
)
def test_a_date_stands_for_all_of_its_span(condition, expected):
    assert kept(lines_with(*MOMENTS), condition) == expected


def test_day_and_month_are_never_guessed():
    content = lines_with("01/02/2025", "02/01/2025")
    assert questions(content, where=["x>=2025-02-01"]) == {"date_order": ["day_first", "month_first"]}
    assert kept(content, "x>=2025-02-01", date_order="day_first") == "a"
    assert kept(content, "x>=2025-02-01", date_order="month_first") == "b"
    assert "date_order" in questions(lines_with(*MOMENTS), where=["x>=01/02/2025"])
    with pytest.raises(UnreadableInputError, match="day first"):
        kept(lines_with("31/01/2025", "01/31/2025"), "x>2025-01-01")


@pytest.mark.parametrize(
    "values",
    [
        ("9.5", "1,200.25", "-3"),
        ("9,5", "1.200,25", "3-"),
        ("$9.50", "$1200", "($3)"),
        ("9,5 €", "1 200 €", "n/a"),
    ],
)
def test_numbers_compare_in_any_usual_spelling(values):
    assert kept(lines_with(*values), "x>2", "x<1000") == "a"


def test_a_thousands_mark_that_could_be_a_decimal_mark_is_asked_about():
    content = lines_with("1.200", "950")
    assert questions(content, where=["x>1000"]) == {"decimal": ["point", "comma"]}
    assert kept(content, "x>1000", decimal="comma") == "a"


def test_text_conditions_ignore_case_and_equals_signs_are_alternatives():
    content = lines_with("France", "Spain", "007", "7", "")
    assert kept(content, "X=france", "x = 'SPAIN'") == "ab"
    assert kept(content, "x!=France", "x!=") == "bcd"
    assert kept(content, "x=007") == "c"


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("x", "needs a column"),
        ("y=1", "no column 'y'"),
        ("x>soon", "compares numbers"),
        ("x>2025-02-30", "not a date"),
    ],
)
def test_a_bad_condition_is_explained(condition, cause):
    with pytest.raises(InvalidParameterError, match=cause):
        kept(lines_with(*MOMENTS), condition)


def test_a_cell_that_cannot_be_compared_is_not_dropped_in_silence():
    with pytest.raises(UnreadableInputError, match="Line 3 has 'Tuesday'"):
        kept(lines_with("2025-01-01", "Tuesday"), "x>=2025-01-01")


def people(ages):
    return "id,age,rooms,smokes\n" + "".join(
        f"p{n},{age},{n % 2 + 1}{'.0' * (n % 3 == 0)},{['NA', 'no', '?'][n % 3]}\n"
        for n, age in enumerate(ages)
    )


def test_a_table_cuts_numbers_into_ranges_that_like_reuses():
    first = read(people([*range(10, 90), "n/a"]))
    assert first.layout == "table"
    assert first.transactions.catalogue.labels.to_list() == [
        *("age=30 to under 50", "age=50 to under 70", "age=70 or more", "age=under 30"),
        *("rooms=1", "rooms=2", "smokes=NA", "smokes=no"),
    ]
    assert first.transactions.item_counts[:4].tolist() == [20] * 4
    assert first.transactions.catalogue.attributes.to_list() == ["age"] * 4 + ["rooms"] * 2 + ["smokes"] * 2
    assert first.transactions.ids[:2].to_list() == ["p0", "p1"]
    assert first.report.missing_values == 1 + 27
    second = rows(people([29, 30, 200]), like=first.report)
    assert [row[0] for row in second] == ["age=under 30", "age=30 to under 50", "age=70 or more"]
    assert read(people(range(10, 90)), bins=2).report.bin_edges["age"] == [50]


def test_a_word_among_a_tables_numbers_is_refused_unless_it_means_missing():
    content = people([*range(10, 40), "old"])
    with pytest.raises(UnreadableInputError, match="Line 32 has 'old' in the column 'age'"):
        read(content)
    assert rows(content, missing=["old"])[-1] == ["rooms=1", "smokes=NA"]


def test_label_column_shows_the_commonest_name_and_keeps_codes_apart():
    content = "order,sku,name\n1,A1,Jug\n2,A1,Jug\n2,A1,broken\n1,B2,Lamp\n1,C3,Lamp\n2,D4,\n"
    catalogue = read(content, item_column="sku", label_column="name").transactions.catalogue
    assert catalogue.labels.to_list() == ["D4", "Jug", "Lamp (B2)", "Lamp (C3)"]
    assert catalogue.keys.to_list() == ["D4", "A1", "B2", "C3"]


def test_the_report_accounts_for_every_line():
    content = (
        "Sales report\norder,item,qty,shop\n7,tea,1,N\n3,jam,1,N\n7,Tea,2,N\n\n"
        "7,jam,-1,N\n,ham,1,N\n4,NONE,1,N\n5,tea,1,S\n3,tea,1,N\n3,ham,,N\n"
    )
    data, _, report = read(
        content, quantity_column="qty", missing=["none"], where=["shop=N"], fill_down=False
    )
    assert data.ids.to_list() == ["7", "3"]
    assert report.lines.model_dump() == {"read": 11, "kept": 4, "repeats": 1, "blanks": 1, "left_out": 5}
    assert {reason.examples[0].line: reason.reason for reason in report.reasons} == {
        1: "The line stands above the data.",
        5: "The line's transaction already holds its item.",
        6: "The line is blank.",
        7: "qty is zero or less.",
        8: "The line has no transaction id.",
        9: "The line names no item, or only values that mean none.",
        10: "The line fails 'shop=N'.",
    }
    assert (report.options.transaction_column, report.options.item_column) == (["order"], "item")
    assert report.lengths.model_dump(exclude={"histogram"}) == {
        "min": 1,
        "median": 2,
        "mean": 2,
        "max": 3,
        "empty": 0,
    }
    assert report.top_items[0].model_dump() == {"item": "tea", "count": 2, "support": 1}


def test_a_long_tail_of_lengths_shares_the_last_bar():
    bars = read("a\n" * 30 + "a,b\n" + ",".join(map(str, range(500)))).report.lengths.histogram
    assert [(bar.low, bar.high, bar.transactions) for bar in bars if bar.transactions] == [
        (1, 1, 30),
        (2, 2, 1),
        (40, 500, 1),
    ]


def test_preview_shows_a_reading_beside_the_questions():
    preview = with_file(formats.preview, "order,item,qty\n1,tea,1\n1,jam,1\n2,tea,-1\n")
    assert (preview.layout, preview.columns) == ("long", ["order", "item", "qty"])
    assert preview.rows[0] == ["1", "tea", "1"]
    assert [(each.id, each.items) for each in preview.transactions] == [("1", ["jam", "tea"]), ("2", ["tea"])]
    assert [question.parameter for question in preview.questions] == ["quantity_column"]


def test_the_sample_is_what_its_generator_writes_and_needs_no_options():
    assert ORDERS.read_text(encoding="utf-8") == orders_csv()
    data, layout, _ = formats.read(ORDERS)
    assert (layout, len(data), data.item_count) == ("long", 3000, 72)


def test_amounts_in_different_units_are_not_compared_as_numbers():
    content = lines_with("500 g", "500 ml", "50 g")
    assert kept(content, "x=500 g") == "a"
    with pytest.raises(InvalidParameterError, match="one unit"):
        kept(content, "x>=100")
    with pytest.raises(InvalidParameterError, match="'g' with amounts in 'kg'"):
        kept(lines_with("500 g", "50 g"), "x>=1 kg")
    assert kept(lines_with("500 g", "50 g"), "x>=100") == "a"


def test_a_condition_follows_the_decimal_mark_that_was_given():
    content = lines_with("2,50", "1.200,00", "0,75")
    assert kept(content, "x>1.000", decimal="comma") == "b"
    assert kept(content, "x>1.5", decimal="comma") == "ab"


def test_an_order_with_an_empty_list_of_lines_is_an_empty_transaction():
    orders = '[{"order": 1, "lines": [{"item": "a"}]}, {"order": 2, "lines": []}, '
    orders += '{"order": 3, "lines": [{"item": "a"}, {"item": "b"}]}]'
    assert [list(row) for row in rows(orders)] == [["a"], [], ["a", "b"]]
