"""The pages' own code runs, and prints what the pages say it does."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import mining
from mining.formats import ReadOptions, read
from tests.service.harness.client import PATIENCE

ROOT = Path(__file__).parents[2]
BASH = ["bash", "-eu", "-o", "pipefail"]
RELEASED_EXAMPLES = (ROOT / "tests/service/released/0.1.0.examples.md").read_text(encoding="utf-8")
PAGES_WITH_EXAMPLES = [
    *("bounds", "bundles", "context", "contrast", "evidence", "library", "lookup", "patterns"),
    *("recommendations", "recount", "rules", "significance", "summaries"),
]


def blocks(text, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def run(code, command, service, client, folder):
    """What the code prints, in a folder that has the sample."""
    if missing := [tool for tool in ("bash", "curl", "jq") if not shutil.which(tool)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    shutil.copytree(ROOT / "app" / "sample", folder / "app" / "sample")
    ours = {"ITEMSMITH_URL": service.url, "ITEMSMITH_API_KEY": client.key, "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        [*command, "-c", code],
        cwd=folder,
        env=os.environ | ours,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_tutorial(embedded, embedded_client, tmp_path):
    text = page("tutorial.md")
    assert run(blocks(text, "sh"), BASH, embedded, embedded_client, tmp_path) == blocks(text, "text")
    assert openpyxl.load_workbook(tmp_path / "bundles.xlsx").active.max_row == 1 + 6


@pytest.mark.parametrize(
    ("language", "command"), [("sh", BASH), ("python", [sys.executable])], ids=["curl", "httpx"]
)
def test_the_tutorial_of_0_1_0_still_runs(embedded, embedded_client, tmp_path, language, command):
    code = blocks((ROOT / "tests/service/released/0.1.0.tutorial.md").read_text(encoding="utf-8"), language)
    assert "nappies => baby wipes" in run(code, command, embedded, embedded_client, tmp_path)
    assert openpyxl.load_workbook(tmp_path / "bundles.xlsx").active.max_row > 5


def readme_example(text, service, client):
    """What it prints."""
    done = subprocess.run(
        ["bash", "-eu", "-c", blocks(text, "sh").replace("http://127.0.0.1:8000", service.url)],
        cwd=ROOT,
        env=os.environ | {"KEY": client.key, "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.stderr == ""
    return done.stdout


def test_the_readme_example(embedded, embedded_client):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert readme_example(text, embedded, embedded_client) == blocks(text, "text")


def test_the_readme_example_of_0_1_0_still_runs(embedded, embedded_client):
    (row,) = json.loads(readme_example(RELEASED_EXAMPLES, embedded, embedded_client))["data"]
    assert row == {"items": ["parmesan", "spaghetti", "tomato sauce"], "count": 148, "support": 148 / 3000}


@pytest.mark.parametrize("name", ["input-files", "patterns", "rules", "significance", "summaries"])
def test_the_library_examples_of_0_1_0_still_run(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    example = blocks(RELEASED_EXAMPLES.split(f"## docs/{name}.md")[1].split("\n## ")[0], "python")
    # These pages leave it to the reader to bring the data.
    earlier, later = (
        read("app/sample/orders.csv", ReadOptions(where=[half])).transactions
        for half in ("date<2026-01-01", "date>=2026-01-01")
    )
    names = {"data": later, "earlier": earlier, "later": later, "mine": mining.mine}
    exec(example, names)
    assert {"report", "patterns", "rules", "result", "bounds"} & set(names)


@pytest.mark.parametrize("name", PAGES_WITH_EXAMPLES)
def test_the_library_examples(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    example = blocks(page(f"{name}.md"), "python")
    assert "assert " in example
    exec(example, {})
