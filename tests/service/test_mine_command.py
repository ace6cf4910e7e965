import csv
import io
import shlex
import subprocess
import sys
from itertools import pairwise

import pytest

from app.cli import main
from app.sample import ORDERS
from tests.service.harness.deployment import COMMAND, ROOT


@pytest.fixture
def mine(monkeypatch, capsys):
    """Gives the rows and the notes; an error is a `SystemExit` with its message."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["itemsmith", "mine", *map(str, arguments)])
        try:
            main()
        except SystemExit as ending:
            if ending.code:
                raise
        return capsys.readouterr()

    return run


@pytest.fixture
def baskets(tmp_path):
    path = tmp_path / "baskets.csv"
    path.write_text("milk,tea,[bold]\nmilk,tea\nmilk\n")
    return path


def test_the_table_shows_labels_as_text(mine, baskets):
    shown = mine(baskets, "--kind", "closed", "--min-count", 1, "--no-header")
    assert [line.split() for line in shown.out.splitlines()] == [
        ["items", "count", "support"],
        ["milk", "3", "1"],
        ["milk,", "tea", "2", "0.6667"],
        ["[bold],", "milk,", "tea", "1", "0.3333"],
    ]
    assert "3 transactions" in shown.err


def test_output_gets_every_row(mine, baskets, tmp_path):
    output = tmp_path / "out.csv"
    mine(baskets, "--min-support", 0.3, "--exclude-items", "tea", "--no-header", "--limit", 1, "-o", output)
    with output.open(encoding="utf-8-sig") as file:
        assert [row["count"] for row in csv.DictReader(file)] == ["3", "1", "1"]


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ("--kind rules --min-support 0.01 --min-confidence 0.5", "confidence"),
        ("--kind significance --min-support 0.02 --samples 19 --seed 1", "adjusted_p_value"),
        ("--kind threshold_scan --min-support 0.01", "threshold_count"),
        ("--kind summarize --max-patterns 3", "gain_bits"),
        ('--kind recount --itemsets [["milk","bread"]]', "support"),
    ],
)
def test_every_kind_runs_on_the_sample(mine, options, column):
    header, *rows = mine(ORDERS, *options.split()).out.splitlines()
    assert column in header.split()
    assert rows


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "exactly one of"),
        ("--min-support 5", "min_support is a fraction"),
        ("--min-count 1 --kind closd", "closed"),
        ("--min-count 1 --samples 9", "samples is not a field of a frequent job"),
        ("--min-count 1 --include-items mlik --no-header", "Did you mean 'milk'"),
        ("--min-count 1 --layout wide", "layout"),
        ("--min-count 1 -o out.doc", ".csv"),
        ("--min-count 1 -o nowhere/out.csv", "no folder"),
        ("--min-count 1 -o baskets.csv", "input file"),
        ("--kind recount --itemsets milk", "JSON"),
    ],
)
def test_a_mistake_is_one_plain_line(mine, baskets, monkeypatch, options, said):
    monkeypatch.chdir(baskets.parent)
    with pytest.raises(SystemExit, match=f"^Error: .*{said}"):
        mine(baskets, *options.split())
    assert baskets.read_text().startswith("milk")


def test_questions_are_flags_that_can_be_pasted(mine, tmp_path, capsys):
    path = tmp_path / "lines.csv"
    path.write_text("id0,sku-77\n" + "".join(f"id{n // 2 + 1},sku-{n % 8}\n" for n in range(30)))
    with pytest.raises(SystemExit, match="more than one way"):
        mine(path, "--min-count", 1)
    lines = capsys.readouterr().err.splitlines()
    firsts = [below for line, below in pairwise(lines) if not line.startswith(" ")]
    assert "# The line is data" in firsts[0]
    pasted = [word for line in firsts for word in shlex.split(line, comments=True)]
    assert "Read 16 transactions and 9 items" in mine(path, "--min-count", 1, *pasted).err


def test_standard_input_and_several_files_are_one_dataset(mine, tmp_path, monkeypatch):
    (tmp_path / "more.csv").write_text("order,item,qty\n2,jam,1\n3,tea,1\n3,jam,0\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"order,item,qty\n1,tea,1\n2,tea,1\n")))
    shown = mine("-", tmp_path / "more.csv", tmp_path / "more.csv", "--min-count", 1)
    rows = [line.split()[:-1] for line in shown.out.splitlines()[1:]]
    assert rows == [["tea", "3"], ["jam", "1"], ["jam,", "tea", "1"]]
    assert "Left out 1 of 3 lines, such as line 4: qty is zero or less." in shown.err


def test_where_filters_lines_unless_only_a_job_knows_the_name(mine, tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(
        "order,item,OrderDate,length\n1,a,2024-12-01,5\n1,b,2024-12-01,9\n2,c,2025-01-01,5\n3,d,2025-12-01,5\n"
    )
    shown = mine(path, "--min-count", 1, "--where", "month=12", "--where", "length<9", "--where", "date<2025")
    assert [line.split()[0] for line in shown.out.splitlines()] == ["items", "a"]


def test_the_api_and_the_supervisor_load_no_kernel():
    modules = "app.api.server, app.cli.mine, worker.supervisor"
    check = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    subprocess.run([COMMAND[0], "-c", check], cwd=ROOT, check=True)


def test_the_summary_has_a_line_for_each_field(mine, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    lines = mine(ORDERS, "--kind", "bundles", "--seed", 12345).err.splitlines()
    fields = dict(line.split(None, 1) for line in lines if line[:3].count(" ") == 2)
    assert "Found 7 rows in 3,000 transactions." in lines
    assert (fields["within"], fields["seed"]) == ("month, store", "12345")
    assert fields["min_count_by_length"].startswith("2: 5, 3: 5")
    assert "empty_because" not in fields
    assert max(len(line) for line in lines if line.startswith(" ")) <= 100
