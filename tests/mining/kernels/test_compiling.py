"""Kernels on another processor, and from the cache."""

import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from benchmarks.generated import baskets, dense_rows, quest
from mining import mine
from mining.core.arrays import Sets, item_hashes
from mining.itemsets.spans import ORDER_VERSION
from mining.kernels import cache
from mining.kernels.jit import kernel

PROGRAM = """
from mining.itemsets.depth_first import _search
from tests.mining.kernels.test_compiling import digests
print(*digests(), len(_search.stats.cache_misses))
"""


def digests():
    """Of the rows in their order, which workers with different processors must agree on."""
    cases = (dense_rows(3000, 24), 100), (quest(6000, 10, 4), 6), (baskets(20_000, 400, 6, 30), 32)
    return [
        zlib.crc32(Sets.from_column(mine(data, kind, min_count=min_count).frame["items"]).items)
        for data, min_count in cases
        for kind in ("frequent", "closed", "maximal", "generators")
    ]


def in_a_new_process(**environment):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | environment,
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        check=True,
    )
    *found, compiled = map(int, done.stdout.split())
    return found, compiled


def test_a_new_process_runs_the_cached_kernels_without_compiling():
    expected = digests()
    assert in_a_new_process() == (expected, 0)


def test_a_processor_without_wide_vectors_gives_the_same_rows_in_the_same_order():
    assert in_a_new_process(NUMBA_CPU_NAME="generic")[0] == digests()


def test_the_order_of_rows_changes_only_with_its_version():
    """If this fails, raise ORDER_VERSION: a job that an earlier release began could not be finished."""
    assert (ORDER_VERSION, sum(digests())) == (2, 25_233_428_498)


IMPORTS = {
    "from mining.trial.by_name import STEP": "STEP",
    "from mining.trial import as_module": "as_module.STEP",
    "import mining.trial.dotted as dotted": "dotted.STEP",
    "from .relative import STEP as RELATIVE": "RELATIVE",
    "from . import sibling": "sibling.STEP",
    "from mining.trial import PASSED_ON": "PASSED_ON",
    "if True:\n    from mining.trial.nested import (\n        STEP as NESTED,\n    )": "NESTED",
}
CALLEES = ("by_name", "as_module", "dotted", "relative", "sibling", "passed_on", "nested")


def test_editing_a_module_recompiles_the_kernels_that_use_it_however_they_import_it(tmp_path):
    shutil.copytree(Path(__file__).parents[3] / "mining", tmp_path / "mining")
    trial = tmp_path / "mining" / "trial"
    trial.mkdir()
    (trial / "__init__.py").write_text("from mining.trial.passed_on import STEP as PASSED_ON")
    for number, (statement, value) in enumerate(IMPORTS.items()):
        (trial / f"caller{number}.py").write_text(
            f"{statement}\nfrom mining.kernels.jit import kernel\n@kernel\ndef step():\n    return {value}\n"
        )
    callers = ", ".join(f"caller{number}" for number in range(len(IMPORTS)))
    program = f"from mining.trial import {callers}; print(*(each.step() for each in ({callers})))"
    for value in "1", "22":
        for callee in CALLEES:
            (trial / f"{callee}.py").write_text(f"STEP = {value}")
        output = subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=tmp_path,
            env=os.environ | {"ITEMSMITH_KERNEL_CACHE": str(tmp_path / "cache"), "PYTHONPATH": ""},
            text=True,
        )
        assert output.split() == [value] * len(IMPORTS)


@pytest.mark.parametrize(("suffix", "share_left"), [("nbi", 0), ("nbc", 0), ("nbc", 0.5)])
def test_a_damaged_cache_file_is_compiled_again_and_replaced(tmp_path, monkeypatch, suffix, share_left):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)

    def compilations():
        hashed = kernel(item_hashes)
        assert hashed(7) == item_hashes(np.array([7]))[0]
        return len(hashed.stats.cache_misses)

    assert compilations() == 1
    [file] = tmp_path.glob(f"*/*.{suffix}")
    os.truncate(file, int(file.stat().st_size * share_left))
    assert (compilations(), compilations()) == (1, 0)
