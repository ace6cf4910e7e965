"""The code of docs/python.md runs, and prints what the page says it does."""

import os
import re
import subprocess
import sys

import polars as pl
import pytest

from app.sample import ORDERS
from tests.service.harness.client import PATIENCE
from tests.service.test_tutorial import ROOT, blocks, page

NOTEBOOK, NIGHTLY = page("python.md").split("\n## A nightly script\n")


@pytest.fixture
def python(embedded, embedded_client):
    ours = {"ITEMSMITH_URL": embedded.url, "ITEMSMITH_API_KEY": embedded_client.key, "no_proxy": "127.0.0.1"}

    def run(folder, code, *arguments):
        command = [sys.executable, "-c", code, *arguments]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | ours, capture_output=True, text=True, timeout=PATIENCE
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def test_the_notebook(python):
    assert python(ROOT, blocks(NOTEBOOK, "python")) == blocks(NOTEBOOK, "text")


def test_the_nightly_script_over_two_nights_and_a_rerun(python, smith, tmp_path):
    script, fetch = re.findall(r"^```python\n(.*?)^```$", NIGHTLY, re.MULTILINE | re.DOTALL)
    lines = pl.read_csv(ORDERS, infer_schema=False)
    *_, first, second = lines["date"].unique().sort()
    lines.filter(pl.col("date") <= first).write_csv(tmp_path / f"orders-{first}.csv")
    lines.filter(date=second).write_csv(tmp_path / f"orders-{second}.csv")
    for day in first, second, second:
        python(tmp_path, script, day)
    assert [dataset.transaction_count for dataset in smith.datasets()] == [lines["order_id"].n_unique()]
    assert smith.latest_job("nightly").summary["left_out_count"] == 0
    assert python(tmp_path, fetch) == blocks(NIGHTLY, "text")
