import csv
import json
from dataclasses import replace

import numpy as np
import openpyxl
import polars as pl
import pytest

from mining import MiningError, Patterns
from mining.core.catalogue import Catalogue
from mining.formats.writers import export, write
from mining.formats.writers.xlsx import MAX_ROWS
from mining.results.rows import PART_BYTES, PART_ROWS, Rows
from tests.exports import read_export

AWKWARD = sorted(
    [
        "nuts, salted",
        '9" pan',
        "crème",
        "茶",
        "=1+1",
        "<b>&amp;",
        "a\nb",
        "\\",
        "\x01",
        "_x000D_",
        "\uffff",
        "{}",
    ]
)
TABULAR = ["csv", "jsonl", "parquet", "xlsx"]


def result(labels, **columns):
    names = pl.Series(labels, dtype=pl.String)
    frame = pl.DataFrame(columns).cast({pl.List(pl.Int64): pl.List(pl.UInt16)})
    return Patterns(frame, Catalogue(names, names), 20)


RULES = result(
    ["4", "7", "9"],
    antecedent=[[0], [0, 1], [1]],
    consequent=[[2], [2], [0]],
    count=[12, 5, 5],
    antecedent_count=[16, 5, 5],
    consequent_count=[15, 15, 20],
)


def round_trip(patterns, folder, format):
    write(patterns, folder / f"out.{format}")
    return read_export((folder / f"out.{format}").read_bytes(), format)


@pytest.mark.parametrize("format", TABULAR)
def test_awkward_labels_come_back_whole(tmp_path, format):
    sets = [[item] for item in range(len(AWKWARD))] + [list(range(len(AWKWARD)))]
    patterns = result(AWKWARD, items=sets, count=[5] * len(sets))
    expected = [{"items": [AWKWARD[item] for item in items], "count": 5, "support": 0.25} for items in sets]
    assert round_trip(patterns, tmp_path, format) == expected


@pytest.mark.parametrize("format", TABULAR)
def test_an_undefined_measure_is_null_and_only_parquet_can_say_infinite(tmp_path, format):
    assert [row["conviction"] for row in RULES] == [1.0, float("inf"), None]
    rows = round_trip(RULES, tmp_path, format)
    assert [row["conviction"] for row in rows] == [1.0, float("inf") if format == "parquet" else None, None]
    assert rows[0] == next(iter(RULES))


@pytest.mark.parametrize("format", TABULAR)
def test_flags_verdicts_and_missing_counts_keep_their_columns(tmp_path, format):
    verdict = pl.Series(["holds", None], dtype=pl.Enum(["holds", "weaker"]))
    patterns = result(
        ["a"],
        items=[[0], [0]],
        count=[None, 2],
        verdict=verdict,
        significant=[True, False],
        productive=[None, True],
        known=pl.Series([None, None], dtype=pl.Boolean),
        customer_count=pl.Series([3, None], dtype=pl.UInt32),
        amount=[-2.5, None],
        ratio=pl.Series([None, 1.5], dtype=pl.Float32),
        note=[None, 'a, "b" & <c>'],
    )
    assert round_trip(patterns, tmp_path, format) == list(patterns)


@pytest.mark.parametrize("format", TABULAR)
def test_an_empty_result_is_a_file_with_no_rows(tmp_path, format):
    assert round_trip(replace(RULES, frame=RULES.frame.clear()), tmp_path, format) == []


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_rows_keep_their_order_across_parts(tmp_path, format):
    size = PART_ROWS + 3
    patterns = result(["a", "b", "c"], items=[[row % 3] for row in range(size)], count=np.arange(size))
    assert round_trip(patterns, tmp_path, format) == list(patterns)


def test_a_label_like_a_formula_stays_text(tmp_path):
    patterns = result(["=1+1"], items=[[0]], count=[1])
    write(patterns, tmp_path / "out.xlsx")
    write(patterns, tmp_path / "out.csv")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.data_type, cell.value) == ("s", '["=1+1"]')
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1][0] == '["=1+1"]'


def test_a_second_reader_opens_the_workbook(tmp_path):
    write(RULES, tmp_path / "out.xlsx")
    sheet = pl.read_excel(tmp_path / "out.xlsx")
    assert sheet["antecedent"].to_list() == ['["4"]', '["4", "7"]', '["7"]']
    assert sheet["confidence"].to_list() == [0.75, 1, 1]


def test_too_many_rows_for_a_sheet_are_refused_before_the_file_is_touched(tmp_path):
    (tmp_path / "out.xlsx").write_text("precious")
    with pytest.raises(MiningError, match="1,048,576"):
        write(result(["a"], count=np.arange(MAX_ROWS + 1)), tmp_path / "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text() == "precious"


def test_an_item_list_too_long_for_a_cell_is_refused_not_cut(tmp_path):
    labels = ["a" * 32_763, "b" * 32_764]
    fitting = round_trip(result(labels, items=[[0]]), tmp_path, "xlsx")
    assert len(json.dumps(fitting[0]["items"])) == 32_767
    with pytest.raises(MiningError, match="32,767 characters"):
        write(result(labels, items=[[0], [1]]), tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("patterns", "text"),
    [
        (result(["4", "9"], items=[[0, 1], [1]], count=[12, None]), "4 9 #SUP: 12\n9\n"),
        (replace(RULES, frame=RULES.frame.head(1)), "4 ==> 9 #SUP: 12 #CONF: 0.75\n"),
        (
            result(["007", "nuts, salted"], items=[[0, 1]], count=[2]),
            "@CONVERTED_FROM_TEXT\n@ITEM=1=007\n@ITEM=2=nuts, salted\n1 2 #SUP: 2\n",
        ),
    ],
)
def test_spmf_lines(tmp_path, patterns, text):
    write(patterns, tmp_path / "out.spmf")
    assert (tmp_path / "out.spmf").read_text() == text


def test_spmf_refuses_rows_without_items(tmp_path):
    with pytest.raises(MiningError, match="Use csv"):
        write(result(["a"], threshold_count=[3]), tmp_path / "out.spmf")


def test_an_unknown_suffix_names_the_known_ones(tmp_path):
    with pytest.raises(MiningError, match=r"\.parquet"):
        write(RULES, tmp_path / "out.doc")


@pytest.mark.parametrize("format", TABULAR)
def test_a_recommendation_names_one_item_and_its_texts_start_no_formula(tmp_path, format):
    patterns = result(["=tea", "jam"], transaction=["@A1", "o2"], item=[[0], [1]], antecedent=[[1], []])
    first, second = round_trip(patterns, tmp_path, format)
    mark = "'" if format == "csv" else ""
    assert first == {"transaction": f"{mark}@A1", "item": f"{mark}=tea", "antecedent": ["jam"]}
    assert second == {"transaction": "o2", "item": "jam", "antecedent": []}


def test_a_control_character_in_a_text_leaves_the_workbook_whole(tmp_path):
    write(result(["a"], items=[[0]], note=["a\x01]]>_x0041_"]), tmp_path / "out.xlsx")
    assert pl.read_excel(tmp_path / "out.xlsx")["note"].to_list() == ["a\x01]]>_x0041_"]


@pytest.mark.parametrize("format", TABULAR)
def test_few_rows_of_many_labels_are_spelt_alike(tmp_path, format):
    patterns = result([*AWKWARD, *(f"z{item}" for item in range(50))], items=[[0, 3, 5], [9]], count=[2, 1])
    assert round_trip(patterns, tmp_path, format) == list(patterns)


@pytest.mark.parametrize("short_labels", [0, 5000])
def test_long_rows_are_written_in_pieces_of_bounded_size(short_labels):
    labels = [f"{item:0200}" for item in range(500)] + [f"z{item}" for item in range(short_labels)]
    patterns = result(labels, items=[[0]] * 100 + [list(range(500))] * 200, count=np.arange(300))
    rows = Rows(replace(patterns, frame=patterns.frame.clear()), 300, lambda: [patterns.frame])
    pieces = list(export(rows, "jsonl"))
    assert max(map(len, pieces)) < 1.1 * PART_BYTES < sum(map(len, pieces)) / 4
    assert read_export(b"".join(pieces), "jsonl") == list(patterns)
