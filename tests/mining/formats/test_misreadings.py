"""Files whose first rows mislead are read rightly, or asked about with the right choice first."""

import io
import random
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from mining import formats
from mining.formats import UnreadableInputError
from tests.files import (
    amounts_of,
    archive,
    by_first_choices,
    questions,
    read,
    rows,
    rows_of,
    with_file,
    workbook,
)

FILES = Path(__file__).parent / "files"


def counts(data):
    return dict(zip(data.catalogue.labels, data.item_counts.tolist(), strict=True))


def size(content, **options):
    data = by_first_choices(content, **options).transactions
    return len(data), data.item_count


def table(header, count, line):
    rng = random.Random(0)
    return "\n".join([header, *(line(rng, n) for n in range(count))]).lstrip()


@pytest.mark.parametrize(
    ("name", "transactions", "items"),
    [
        ("blank_sku.csv", 4, ["Mug", "Scone", "Tea"]),
        ("ratings_no_header.tsv", 4, ["242", "302", "377", "51"]),
        ("orange_flags.tab", 4, ["jam", "scone", "tea"]),
        ("items_then_flags.csv", 6, ["cream", "jam", "scone", "tea"]),
        ("pairs_no_header.csv", 6, 4),
        ("tuples.csv", 5, ["12", "40", "7"]),
        ("numpy_lists.csv", 3, ["jam", "scone", "tea"]),
        ("python2_lists.csv", 3, ["jam", "scone", "tea"]),
        ("votes_no_header.data", 8, 10),
        ("flags_with_facts.csv", 4, ["bun", "cake", "cream", "jam", "mug", "pie", "scone", "tea"]),
        ("csv_and_readme.zip", 2, 2),
        ("spmf_utility.txt", 3, ["1", "3", "5"]),
    ],
)
def test_the_shapes_of_public_files(name, transactions, items):
    data = by_first_choices((FILES / name).read_bytes()).transactions
    assert len(data) == transactions
    assert (data.item_count if isinstance(items, int) else data.catalogue.labels.to_list()) == items


def test_each_choice_has_a_label_and_its_outcome():
    asked = {
        each.parameter: each
        for each in with_file(formats.preview, (FILES / "blank_sku.csv").read_bytes()).questions
    }
    question = asked["item_column"]
    assert list(zip(question.choices, question.labels, question.outcomes, strict=True)) == [
        ("Lineitem name", "Take items from 'Lineitem name'", "4 transactions, 3 items"),
        ("Lineitem sku", "Take items from 'Lineitem sku'", "1 transaction, 1 item, 6 lines lost"),
    ]


GOODS = ["tea", "jam", "bun", "pie", "ham", "egg", "oil", "rye"]
LOOKS_WRONG = {
    "lost lines": (
        table("order,sku,what", 40, lambda r, n: f"{n // 2},{'A1' * (n % 5 == 0)},{GOODS[n % 8]}"),
        {"item_column": "what"},
    ),
    "lines with no id": (
        table("order,item", 40, lambda r, n: f"{n // 2 if n < 30 else 'NULL'},{GOODS[n % 8]}"),
        {"fill_down": "false"},
    ),
    "an item on every line": (
        table("", 30, lambda r, n: ",".join(["Corner shop", *r.sample(GOODS, 1 + n % 4)])),
        {"missing": "Corner shop"},
    ),
    "positions for items": (
        table("order,item,what", 40, lambda r, n: f"{n // 2},{n % 2 + 1},{GOODS[n % 8]}"),
        {"item_column": "what"},
    ),
    "noes for items": (
        table(
            "store,country,city,tea,jam",
            30,
            lambda r, n: f"s{n % 2},c{n % 3},t{n % 3},{n % 3 // 2},{n % 4 // 3}",
        ),
        {"layout": "one_hot"},
    ),
    "quotes": ("'tea','jam'\n'tea'\n", {"trim": "'"}),
    "lists that are not quoted": ("T1,['tea', 'jam']\nT2,['tea']\nT3,['bun']", {"trim": "[]'"}),
    "columns of several kinds": (
        table("", 30, lambda r, n: f"{r.random():.2f},{r.random():.2f},{r.choice(GOODS)}"),
        {"layout": "table"},
    ),
    "columns with values of their own": (
        table("", 30, lambda r, n: f"{r.choice('MW')},{r.choice(GOODS)},{r.choice(['old', 'young'])}"),
        {"layout": "table"},
    ),
    "pairs of numbers in no order": (
        table("", 60, lambda r, n: f"{n * 7 % 20},{10 + n // 20 * 3 + n % 3}"),
        {"layout": "long"},
    ),
    "a few lines with values of their own": (
        table("", 7, lambda r, n: f"{'MW'[n % 2]},{GOODS[n]},{['old', 'young'][n % 3 % 2]}"),
        {"layout": "table"},
    ),
    "measurements": (table("", 30, lambda r, n: f"{r.random():.3f},{r.random():.3f}"), {"layout": "table"}),
    "a little padding": ("tea,jam,NA\nbun,tea,pie\njam,pie,NA\npie,bun,jam", {"missing": "NA"}),
    "a few numbered baskets": ("1,48,85\n2,11\n3,85,11,122\n4,48", {"transaction_column": "column 1"}),
    "a header over a few baskets": (
        table("uno,dos,tres", 7, lambda r, n: ",".join(r.sample(GOODS[:4], 1 + n % 3))),
        {"header": "true"},
    ),
    "a header like its data": (
        table("id0,sku-77", 30, lambda r, n: f"id{n // 2 + 1},sku-{n % 8}"),
        {"header": "false", "layout": "long"},
    ),
}


@pytest.mark.parametrize("name", LOOKS_WRONG)
def test_a_reading_that_looks_wrong_is_asked_about(name):
    content, firsts = LOOKS_WRONG[name]
    assert {parameter: choices[0] for parameter, choices in questions(content).items()} == firsts


@pytest.mark.parametrize(("orders", "products"), [(12, 8), (2500, 400)])
@pytest.mark.parametrize("columns", [(0, 1, 2), (1, 0, 2, 3, 4)])
def test_shuffled_order_lines_with_unknown_names_and_numbers_for_items(orders, products, columns):
    rng = random.Random(0)
    lines = [
        (5000 + 3 * order, 100 + item, rng.choice([1, 1, 2]), 70 + order % 41, "NSE"[order % 3])
        for order in range(orders)
        for item in rng.sample(range(products), rng.randint(2, 5))
    ]
    lines = [("fis", "urun", "adet", "musteri", "sube"), *rng.sample(lines, len(lines))]
    assert size("\n".join(",".join(str(line[n]) for n in columns) for line in lines)) == (orders, products)


def test_a_table_of_whole_numbers_is_not_taken_for_order_lines():
    content = table(
        "age,job,score", 300, lambda r, n: f"{r.randint(18, 80)},{r.choice(GOODS)},{r.randint(1, 20)}"
    )
    assert read(content).layout == "table"


def test_who_names_the_layout_and_columns_is_not_asked():
    named = {"layout": "long", "transaction_column": ["order"]}
    assert len(rows(LOOKS_WRONG["lost lines"][0], item_column="sku", **named)) == 8
    assert len(rows(LOOKS_WRONG["lines with no id"][0], item_column="item", **named)) == 15
    assert rows(LOOKS_WRONG["quotes"][0], layout="baskets")[1] == ["'tea'"]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("0,1,2,3", lambda n, codes: ",".join(codes)),
        ("uno,dos,tres,cuatro", lambda n, codes: ",".join([*codes, "", "", ""][:4])),
        ("Item 1,Item 2,Item 3,Item 4", lambda n, codes: ",".join([*codes, "NA", "NA", "NA"][:4])),
        ("", lambda n, codes: ",".join([f"T{3 * n}", *codes])),
        ("fis,urunler", lambda n, codes: f'T{3 * n},"{", ".join(codes)}"'),
    ],
)
def test_baskets_of_product_numbers(header, line):
    codes = [str(11 + 37 * number) for number in range(9)]
    assert size(table(header, 40, lambda r, n: line(n, r.sample(codes, 1 + n % 4)))) == (40, 9)


def census(rng, _):
    words = (f"{kind}-{rng.choice('abcdefg')}" for kind in ("work", "school", "job", "race", "land"))
    return ", ".join(
        [str(rng.randint(17, 89)), str(rng.randint(10**4, 10**6)), *words, rng.choice(["<=50K", ">50K"])]
    )


def votes(rng, _):
    return ",".join([*rng.choices(["'y'", "'n'", "?"], [10, 9, 1], k=8), rng.choice(["left", "right"])])


def test_first_choices_on_tables_and_ratings():
    for header in "", "age,weight,work,school,job,race,land,income":
        assert by_first_choices(table(header, 900, census)).layout == "table"
    attributes = "".join(f"@attribute bill{n} {{'n','y'}}\n" for n in "abcdefgh")
    arff = table(f"@relation vote\n{attributes}@attribute Class {{left,right}}\n@data", 200, votes)
    assert size(arff) == (200, 18)

    def rating(rng, n):
        return f"{n // 150 + 1},{n % 150 * 7 + 1},{rng.randint(1, 10) / 2},{964982703 + n // 2 * 9}"

    for header in "userId,movieId,rating,timestamp", "":
        assert size(table(header, 900, rating)) == (6, 150)


def test_one_bad_cell_is_named_and_does_not_turn_flags_into_a_table():
    flags = table("store,tea,jam,bun", 30, lambda r, n: f"s{n % 2},{n % 3 // 2},{n % 4 // 3},{n % 5 // 4}")
    with pytest.raises(UnreadableInputError, match="Line 32 has 'maybe'"):
        by_first_choices(flags + "\ns1,maybe,0,0")


def test_a_tables_dates_are_no_items_even_as_a_spreadsheets_numbers():
    data = read("date,sex,class\n45658,f,First\n45659,m,First\n", layout="table").transactions
    assert (rows_of(data)[0], str(data.context.dates[0])) == (["class=First", "sex=f"], "2025-01-01 00:00:00")


def test_receipts_that_start_again_in_each_store():
    lines = (f"{n},{store},{item}" for n in range(30) for store in "NS" for item in ("tea", store))
    assert size("\n".join(["receipt,store,item", *lines])) == (60, 3)


def test_null_is_no_id_and_no_item():
    data, _, report = read("order,item\n1,a\n1,b\nNULL,c\nNULL,d\n2,a\n2,b", fill_down=False)
    assert (rows_of(data), report.reasons[0].count) == ([["a", "b"]] * 2, 2)
    assert rows('id,items\n1,"{tea,NULL}"\n2,"{""NULL""}"') == [["tea"], ["NULL"]]


@pytest.mark.parametrize(
    "line",
    [
        "('tea', 'oat milk')",
        "frozenset({'tea', 'oat milk'})",
        'c("tea", "oat milk")',
        "[b'tea', b'oat milk', None]",
        "[np.str_('tea'), np.str_('oat milk')]",
        "array(['tea', 'oat milk'], dtype=object)",
        "['tea' 'oat milk']",
        "{tea,oat milk}",
    ],
)
def test_lists_as_programs_print_them(line):
    quoted = line.replace('"', '""')
    for content in f"{line}\n{line}", f'id,items\n1,"{quoted}"\n2,"{quoted}"':
        assert rows(content) == [["oat milk", "tea"]] * 2


def test_where_takes_whole_orders_whose_date_is_on_their_first_line_and_counts_the_undated():
    content = "order,date,item\n1,2025-01-05,a\n1,,b\n2,2024-12-01,a\n2,,c\n3,,d\n3,,e\n"
    data, _, report = read(content, where=["date>=2025-01-01"])
    assert rows_of(data) == [["a", "b"]]
    assert {reason.reason: reason.count for reason in report.reasons} == {
        "The line has no date in 'date'.": 2,
        "The line fails 'date>=2025-01-01'.": 2,
    }


def test_times_with_several_offsets_are_put_on_one_stated_clock():
    content = "order,item,date\n1,a,2025-01-01T23:30:00-05:00\n2,b,2025-01-02T01:00:00+09:00\n"
    data, _, report = read(content, where=["date>=2025-01-02"])
    assert (rows_of(data), report.options.time_zone) == ([["a"]], "UTC")
    assert str(data.context.dates[0]) == "2025-01-02 04:30:00"
    assert rows(content, where=["date<02:00"], time_zone="Asia/Tokyo") == [["b"]]
    data, _, report = read(content.replace("01-02T01:00:00+09", "07-02T01:00:00-04"))
    assert data.context.dates.dt.hour().to_list() == [23, 1]
    assert "local time" in report.notes[0]


def test_columns_fold_case_as_items_do():
    data = read("Maße,Masse\na,b\na,c\n", layout="table").transactions
    assert data.catalogue.labels.to_list() == ["Masse=b", "Masse=c", "Maße=a"]
    assert rows("Maße,Masse\na,b\n", layout="table", column=["MASSE"]) == [["Masse=b"]]


def test_the_advice_on_encodings_covers_several_regions_and_skips_the_one_that_failed():
    content = (FILES / "gbk.csv").read_bytes()
    for encoding, absent in (None, "utf-8"), ("utf-16", "utf-16"):
        with pytest.raises(UnreadableInputError, match=r"cp1251.*gbk.*cp932") as raised:
            read(content, encoding=encoding)
        assert absent not in raised.value.detail
    assert counts(by_first_choices(content, encoding="gbk").transactions) == {"牛奶": 3, "面包": 2}


def test_utilities_are_amounts():
    assert amounts_of(read("@ITEM=3=tea\n3 5:9:4 5\n3:2:2\n").transactions) == [
        {"5": 5, "tea": 4},
        {"tea": 2},
    ]


def test_oranges_roles_say_which_columns_hold_no_items():
    content = "age\tlens\tnote\nd\tsoft hard\tstring\n\tclass\tmeta\nyoung\tsoft\tx y\nold\thard\tx y\n"
    assert rows(content) == [["age=young", "lens=soft"], ["age=old", "lens=hard"]]


def test_a_file_of_an_archive_is_chosen_by_trying_each():
    products = "sku,name,aisle\n" + "".join(f"{n},product number {n},aisle {n % 3}\n" for n in range(30))
    content = archive({"data/products.csv": products, "data/orders.csv": "order,sku\n1,1\n1,2\n2,1\n"})
    assert questions(content) == {"file": ["data/orders.csv", "data/products.csv"]}
    assert rows(content, file="orders.csv") == [["1", "2"], ["1"]]


def test_all_of_arff_is_read_as_it_is_written():
    content = """@RELATION r
@attribute\torder\tinteger
@attribute item{a,'b c'}
@attribute qty integer [1,10]
@attribute date date "yyyy-MM-dd HH:mm"
@data
9007199254740992\ta\t1\t'2025-01-02 10:00'
9007199254740993, 'b c', 1.2, ?, {5} % weighted
{0 9007199254740993, 2 3}
"""
    data, _, report = read(content)
    assert (rows_of(data), data.ids[1]) == ([["a"], ["a", "b c"]], "9007199254740993")
    assert (report.context.date, report.notes) == (
        "date",
        ["Lines have weights, which are passed over: each line counts once."],
    )
    assert rows(content, layout="table", column=["qty"]) == [["qty=1"], ["qty=1.2"], ["qty=3"]]


def test_excels_newer_errors_are_blanks_on_any_sheet():
    book = workbook(Data=[["order", "item", "x"], [1, "a", 111], [1, "b", 2], [2, "a", 3]], Notes=[[111]])
    with zipfile.ZipFile(io.BytesIO(book)) as packed:
        spilled = {
            name: packed.read(name).replace(b"><v>111<", b' t="e"><v>#SPILL!<') for name in packed.namelist()
        }
    assert b"#SPILL!" in spilled["xl/worksheets/sheet2.xml"]
    assert rows(archive(spilled)) == [["a", "b"], ["a"]]


def test_numbers_that_are_shown_with_leading_zeros_get_a_note():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [7, 8], book.add_format({"num_format": "000"}))
        sheet.write(1, 0, 7)
    assert "007 is the same as 7" in read(file.getvalue()).report.notes[0]


def test_a_cell_may_be_as_long_as_a_line():
    listed = ",".join(f"item {n}" for n in range(20_000))
    assert size(f'order,items\n1,"{listed}"\n2,"item 1,item 2"\n') == (2, 20_000)
