"""Kernels on another processor, and from the cache."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from mining import Transactions, count
from mining.kernels import cache

ROWS = [np.flatnonzero(row).tolist() for row in np.random.default_rng(5).random((3000, 18)) < 0.7]
KINDS = ("frequent", "closed", "maximal", "generators")
PROGRAM = f"""
import json, sys
from mining import Transactions, count
from mining.itemsets.depth_first import _search
data = Transactions.from_rows(json.load(sys.stdin))
print(*(count(data, kind, min_count=150) for kind in {KINDS}), len(_search.stats.cache_misses))
"""


def in_a_new_process(**environment):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        input=str(ROWS),
        env=os.environ | environment,
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        check=True,
    )
    *counts, compiled = map(int, done.stdout.split())
    return counts, compiled


def counts_here():
    return [count(Transactions.from_rows(ROWS), kind, min_count=150) for kind in KINDS]


def test_a_new_process_runs_the_cached_kernels_without_compiling():
    expected = counts_here()
    assert in_a_new_process() == (expected, 0)


def test_a_processor_without_wide_vectors_gives_the_same_counts():
    assert in_a_new_process(NUMBA_CPU_NAME="generic")[0] == counts_here()


def test_editing_a_callee_changes_its_callers_cache_key(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SOURCES", tmp_path)
    (tmp_path / "mining").mkdir()
    caller, callee = tmp_path / "mining" / "caller.py", tmp_path / "mining" / "callee.py"
    caller.write_text("from mining.callee import step\n")
    keys = set()
    for source in "step = 1", "step = 2":
        callee.write_text(source)
        cache._fingerprint.cache_clear()
        keys.add(cache._fingerprint(caller))
    assert len(keys) == 2
