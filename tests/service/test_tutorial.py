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

from tests.service.harness.client import PATIENCE

ROOT = Path(__file__).parents[2]


def blocks(text, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("part", "language", "command", "tools"),
    [
        (0, "sh", ["bash", "-eu", "-o", "pipefail"], ["bash", "curl", "jq"]),
        (1, "python", [sys.executable], []),
    ],
    ids=["curl", "httpx"],
)
def test_the_tutorial(embedded, embedded_client, tmp_path, part, language, command, tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    text = page("tutorial.md").split("\n## With Python\n")[part]
    shutil.copytree(ROOT / "app" / "sample", tmp_path / "app" / "sample")
    ours = {"ITEMSMITH_URL": embedded.url, "ITEMSMITH_API_KEY": embedded_client.key, "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        [*command, "-c", blocks(text, language)],
        cwd=tmp_path,
        env=os.environ | ours,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == blocks(text, "text")
    sheet = openpyxl.load_workbook(tmp_path / "bundles.xlsx").active
    assert sheet.max_row == 1 + 5


def test_the_readme_example(embedded, embedded_client):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    done = subprocess.run(
        ["bash", "-eu", "-c", blocks(text, "sh").replace("http://127.0.0.1:8000", embedded.url)],
        cwd=ROOT,
        env=os.environ | {"KEY": embedded_client.key, "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.stderr == ""
    assert json.loads(done.stdout)["data"] == json.loads(blocks(text, "text"))["data"]


@pytest.mark.parametrize("name", ["patterns.md", "rules.md"])
def test_the_library_examples(name):
    example = blocks(page(name), "python")
    assert "assert " in example
    exec(example, {})
