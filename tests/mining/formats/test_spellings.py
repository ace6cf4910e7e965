"""A file as people save or type it reads like a clean one, or is refused with the cause."""

import csv
import gzip
import io
import unicodedata

import pytest

from mining.formats import InputLimitError, Limits, UnreadableInputError
from mining.formats.containers import delimited
from tests.files import archive, questions, read, rows, workbook

BASKETS = [["crème", "milk", "nuts, salted"], ["milk"], ["007", "crème"], ["007", "milk", "nuts, salted"]] * 3
NAMES = ["007", "crème", "milk", "nuts, salted"]
TABLES = {
    "baskets": BASKETS,
    "padded": [["Item 1", "Item 2", "Item 3"], *(row + [""] * (3 - len(row)) for row in BASKETS)],
    "long": [
        ["Order", "Item", "Quantity"],
        *([str(n), item, "2"] for n, row in enumerate(BASKETS) for item in row),
    ],
    "listed": [["Order", "Items"], *([str(n), "|".join(row)] for n, row in enumerate(BASKETS))],
    "one_hot": [
        ["id", *NAMES],
        *([str(n), *("01"[name in row] for name in NAMES)] for n, row in enumerate(BASKETS)),
    ],
}


def text(table, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(table)
    return file.getvalue()


SPELLINGS = {
    "clean": text,
    "windows line ends": lambda table: text(table, lineterminator="\r\n"),
    "old mac line ends": lambda table: text(table, lineterminator="\r"),
    "no last line end": lambda table: text(table).rstrip(),
    "byte-order mark": lambda table: "\ufeff" + text(table, quoting=csv.QUOTE_ALL),
    "semicolons": lambda table: text(table, delimiter=";"),
    "tabs": lambda table: text(table, delimiter="\t"),
    "sep line": lambda table: "sep=;\n" + text(table, delimiter=";"),
    "space after commas": lambda table: text(table, delimiter="\t", quoting=csv.QUOTE_ALL).replace(
        "\t", ", "
    ),
    "spaces around values": lambda table: text([f"\u00a0{cell} " for cell in row] for row in table),
    "separate accents": lambda table: unicodedata.normalize("NFD", text(table)),
    "blank lines": lambda table: "\n" + text(table).replace("\n", "\n \n", 2) + ",,\n\n",
    "last empty column": lambda table: text([*row, ""] for row in table),
    "title": lambda table: "Weekly report,,\n,,\n" + text(table),
    "comments above": lambda table: "# Exported: 2025-01-31\n# Source: till\n" + text(table),
    "code fence": lambda table: f"```csv\n{text(table)}```\n",
    "note below": lambda table: text(table) + "\nSource: till\n",
    "gzip": lambda table: gzip.compress(text(table).encode()),
    "zip": lambda table: archive({"export.csv": text(table), "__MACOSX/._export.csv": ""}),
    "workbook": lambda table: workbook(Data=table),
    "workbook, off the corner": lambda table: workbook(3, 2, Notes=[["By Finance"]], Data=table),
    "workbook, in one column": lambda table: workbook(Data=[[line] for line in text(table).splitlines()]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", TABLES)
def test_every_spelling_of_every_layout_reads_the_same(layout, spelling):
    assert rows(SPELLINGS[spelling](TABLES[layout])) == BASKETS


@pytest.mark.parametrize("layout", ["long", "one_hot"])
def test_lines_that_only_decorate_a_table_are_left_out(layout):
    header, *body = TABLES[layout]
    table = [["Values"], header, ["-", "", "[pcs]"], *body[:3], header, *body[3:], ["Total", "", "99"]]
    reading = read(text(table))
    assert rows(text(table)) == BASKETS
    assert reading.report.lines.left_out == 4


def test_pieces_may_end_anywhere_even_inside_a_quoted_cell(monkeypatch):
    content = 'order,note,item\n1,"two\nlines",a\n1,x,9" pan\n\n2,"a ""b""",c\n2,,a\n3,"\n\n",\n3,y,"d,e"\n'
    for size in range(1, len(content), 3):
        monkeypatch.setattr(delimited, "_FIRST_PIECE", size)
        monkeypatch.setattr(delimited, "_PIECE", size)
        assert rows(content) == [['9" pan', "a"], ["a", "c"], ["d,e"]]
        assert [reason.examples[0].line for reason in read(content).report.reasons] == [5, 8]


@pytest.mark.parametrize(
    ("variant", "usual"),
    [
        ("Milk", "milk"),
        ("milk.", "milk"),
        ("\uff4dilk", "milk"),
        ("milk\0", "milk"),
        ("oat\n milk", "oat milk"),
        ("hen\u2019s egg", "hen's egg"),
        ('="007"', "007"),
    ],
)
def test_a_label_typed_another_way_joins_its_commonest_spelling(variant, usual):
    assert rows(text([[variant, "tea"], [usual, "tea"], [usual]]))[0] == sorted([usual, "tea"])


def test_merges_are_reported_and_can_be_turned_off():
    content = "Milk,tea\nmilk\nmilk,tea\nMILK"
    (merged,) = read(content).report.merged_labels
    assert (merged.label, merged.spellings) == ("milk", ["milk", "MILK", "Milk"])
    assert rows(content, case="keep") == [["Milk", "tea"], ["milk"], ["milk", "tea"], ["MILK"]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    content = text(BASKETS).encode(encoding)
    with pytest.raises(UnreadableInputError, match="`encoding`"):
        read(content)
    assert rows(content, encoding=encoding) == BASKETS


def test_two_sheets_of_data_are_asked_about():
    book = workbook(January=TABLES["long"], February=TABLES["long"][:8])
    assert questions(book) == {"sheet": ["January", "February"]}
    assert rows(book, sheet="february") == [*BASKETS[:3], ["007"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no data"),
        ("order,item\n", "header .* and no data"),
        ("id,milk,tea\n", "header .* and no data"),
        ("Item 1,Item 2,Item 3\n", "header .* and no data"),
        ("order,item,price\n" + "1,tea,2\n" * 20 + "2,nuts, salted,3\n", "Line 22 has '3' in column 4"),
        ('a,b\n"9 pan,b\nc,d\n', "Line 2 opens a quote"),
        ('a,b\n"9 pan,b\nc,d\n"e",f\n', "Line 2 opens a quote"),
        ("a,b\n" + "1,0\n0,1\n" * 10 + "1,maybe\n", "Line 22 has 'maybe' in the column 'b'"),
        ("order,item,qty\n1,a,1\n1,b,2\n2,a,some\n", "Line 4 has 'some' in the column 'qty'"),
        ("order,item\n1,\n2,\n", "No item is left"),
        ("1 -1 2 3 -1 -2\n2 -1 -2\n", "sequences"),
        ("1 2:9:4 5\n3 4:2:2\n", "Line 2 is not items:total:utilities"),
        ("1 2 #SUP: 3\n", "a result of SPMF"),
        ("id,items\n1,[1 2 ... 8 9]\n2,['a' ... 'z']", "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a table but a picture"),
        (b"%PDF-1.7\n\xe2\xe3", "not a table but a PDF"),
        (archive({"[Content_Types].xml": "", "word/document.xml": ""}), "not a table but a document"),
        ('["a"]\n["b",\n', "Line 2 is not JSON"),
        ("<!DOCTYPE html><p>Sign in</p>", "web page"),
        (gzip.compress(b"a,b\n" * 100)[:-9], "gzip file is cut off"),
        (workbook(Data=BASKETS)[:900], "cut off"),
        (b"PAR1\x15 and nothing more", "Parquet"),
        ("@relation r\n@attribute a {x}\n@data\ny\n", "ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(UnreadableInputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "limit", "cause"),
    [
        (gzip.compress(b"a,b\n" * 100), {"max_unpacked_bytes": 399}, "unpacks to more"),
        (workbook(Data=BASKETS), {"max_document_bytes": 1000}, "read whole"),
        ('[\n["a"]]', {"max_document_bytes": 5}, "read whole"),
        ("a,b\n" + "a," * 50_000, {"max_line_bytes": 1000}, "line is longer"),
        ("a,b\n" * 5, {"max_lines": 4}, "more lines"),
        ("a,b,c", {"max_columns": 2}, "more columns"),
        ("a,b,c", {"max_items": 2}, "3 different items"),
        ("tea,milk", {"max_label_length": 3}, "'milk' has 4 characters"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_file_past_a_limit_is_refused(content, limit, cause):
    assert len(read(content).transactions)
    with pytest.raises(InputLimitError, match=cause):
        read(content, limits=Limits(**limit))
