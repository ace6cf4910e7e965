import csv
import subprocess
import sys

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


def test_the_api_and_the_supervisor_load_no_kernel():
    modules = "app.api.server, app.cli.mine, worker.supervisor"
    check = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    subprocess.run([COMMAND[0], "-c", check], cwd=ROOT, check=True)
