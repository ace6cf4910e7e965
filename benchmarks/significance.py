"""Significance testing: against release 0.1.0, against R's vegan and PyFIM, and on two workers against one.

Usage: python -m benchmarks.significance [native | avx2]
With an argument it runs only the comparison with the release, with the kernels compiled for that processor.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import fim
import numpy as np

from benchmarks.datasets import FILES, as_lists, is_available, load
from benchmarks.findings import JOURNEY
from benchmarks.harness import best_of, duration, ratio, table
from benchmarks.processors import AVX2
from benchmarks.release import has_release, unpack_release
from mining import Control, Transactions, assess_significance, count
from mining.formats import read
from mining.significance.options import SignificanceOptions
from mining.significance.samplers.swaps import trade_count
from mining.significance.study import Study
from tests.data import PUBLIC
from tests.service.harness import Deployment
from tests.service.harness.deployment import ROOT
from tests.service.harness.servers import missing_servers

_SAMPLED = ("Groceries", "chess", "mushroom")
_JOBS: list[tuple[str, dict[str, Any]]] = [
    ("Groceries", {"min_count": 10, "samples": 199}),
    ("chess", {"min_support": 0.6, "samples": 99}),
    ("mushroom", {"min_support": 0.1, "patterns": "closed", "samples": 99}),
    ("retail", {"min_count": 200, "samples": 19}),
    ("retail", {"min_count": 10, "samples": 19}),
    ("Online Retail", {"min_count": 100, "samples": 19}),
]
_PEER_SAMPLES = 5
_DEFAULT_SAMPLES = 999
_TIMED_SAMPLES, _TIMED_SAMPLES_OF_RELEASE = 100, 30  # enough to outweigh the noise of the other phases
_JOURNEY_COUNTS = (10, 30)
_PROCESSORS: dict[str, dict[str, str]] = {"native": {}, "avx2": AVX2}
# Runs under either release. It prints the CPU seconds of a job with one sample, and of each sample more.
_TIMED_JOB = """
import json, sys, time
from mining import assess_significance
from mining.formats import read

data, samples, figures = read(sys.argv[1]).transactions, int(sys.argv[2]), []

def seconds(min_count, samples):
    start = time.process_time()
    tested = assess_significance(data, min_count=min_count, samples=samples, alpha=0.5, seed=1, threads=1)
    return time.process_time() - start, len(tested)

for min_count in 500, 50:  # compiles
    seconds(min_count, 1)
for min_count in map(int, sys.argv[3:]):
    (one, tested), (many, _) = seconds(min_count, 1), seconds(min_count, 1 + samples)
    figures.append([one, (many - one) / samples, tested])
print(json.dumps(figures))
"""
_VEGAN = """
arguments <- commandArgs(TRUE)
cells <- as.matrix(read.table(arguments[1]))
data <- matrix(0L, max(cells[, 1]), max(cells[, 2]))
data[cells] <- 1L
model <- vegan::nullmodel(data, "curveball")
samples <- as.integer(arguments[3])
seconds <- system.time(drawn <- simulate(model, nsim = samples, thin = as.integer(arguments[2])))[["elapsed"]]
stopifnot(rowSums(drawn[, , samples]) == rowSums(data), colSums(drawn[, , samples]) == colSums(data))
cat(seconds / samples)
"""


@cache
def _vegan_seconds(name: str) -> float:
    """For one sample, with as many trades as we make."""
    data = load(name)
    with tempfile.TemporaryDirectory() as folder:
        cells, script = Path(folder) / "cells.txt", Path(folder) / "curveball.R"
        rows = np.repeat(np.arange(len(data)), np.diff(data.rows.offsets))
        np.savetxt(cells, np.stack([rows, data.rows.items], axis=1) + 1, "%d")
        script.write_text(_VEGAN)
        command = ["Rscript", script, cells, trade_count(data), _PEER_SAMPLES]
        return float(subprocess.check_output(list(map(str, command))))


def _sample(data: Transactions) -> tuple[float, Transactions]:
    """The seconds that one whole sample takes, and the sample."""
    control = Control(1)
    sampler = Study.begin(data, SignificanceOptions(min_count=1, max_length=2, seed=1), control).sampler(
        control
    )
    seconds, rows = best_of(lambda: [sampler.draw(number, control) for number in range(_PEER_SAMPLES)][-1])
    sample = sampler.as_transactions(rows, control)
    assert np.array_equal(sample.item_counts, data.item_counts)
    assert np.array_equal(rows.offsets, data.rows.offsets)
    return seconds / _PEER_SAMPLES, sample


def _sampling_rows() -> Iterator[list[object]]:
    ratios = []
    for name in _SAMPLED:
        ours, theirs = _sample(load(name))[0], _vegan_seconds(name)
        ratios.append(theirs / ours)
        yield [name, f"{trade_count(load(name)):,}", duration(ours), duration(theirs), ratio(ratios[-1])]
    yield ["Geometric mean", "", "", "", ratio(geometric_mean(ratios))]


def _job(name: str, options: dict[str, Any]) -> tuple[float, int]:
    """Seconds a sample, with all that is done once shared out, and the number of itemsets tested."""
    seconds, result = best_of(lambda: assess_significance(load(name), threads=1, seed=1, **options), runs=2)
    return seconds / options["samples"], len(result)


def _peer_row() -> list[object]:
    name, options = _JOBS[0]
    sample = _sample(load(name))[1]
    rows = as_lists(sample)
    mining_seconds, found = best_of(lambda: fim.fpgrowth(rows, supp=-options["min_count"], zmin=2))
    assert len(found) == count(sample, min_count=options["min_count"], min_length=2)
    ours, theirs = _job(name, options)[0], _vegan_seconds(name) + mining_seconds
    peers = f"{duration(_vegan_seconds(name))} + {duration(mining_seconds)}"
    return [f"{name}, min_count {options['min_count']}", duration(ours), peers, ratio(theirs / ours)]


def _job_rows() -> Iterator[list[object]]:
    for name, options in _JOBS:
        seconds, tested = _job(name, options)
        settings = ", ".join(f"{key} {value}" for key, value in options.items() if key != "samples")
        yield [name, settings, f"{tested:,}", duration(seconds)]


def _worker_row(samples: int = 2999) -> list[object]:
    name, options = _JOBS[0]
    with Deployment("postgres", threads=1) as service:
        service.command("migrate")
        service.start_api()
        client, times, results = service.admin, [], []
        dataset = client.upload(PUBLIC / FILES[name][0])
        for _ in range(2):
            service.start_worker()
            client.run(dataset, "significance", **options | {"samples": 499})  # loads the kernels
            start = time.perf_counter()
            job = client.run(dataset, "significance", **options | {"samples": samples, "seed": 1})
            times.append(time.perf_counter() - start)
            results.append(client.rows(job))
    assert results[0] == results[1]
    return [f"{name}, {samples:,} samples", *map(duration, times), ratio(times[0] / times[1])]


def _timed_job(code: Path, data: Path, samples: int, processor: dict[str, str]) -> Any:
    command = [sys.executable, "-P", "-c", _TIMED_JOB, data, samples, *_JOURNEY_COUNTS]
    environment = os.environ | processor | {"PYTHONPATH": str(code)}
    return json.loads(subprocess.check_output(list(map(str, command)), env=environment))


def _release_rows(lines: Path, processors: Iterable[str]) -> Iterator[list[object]]:
    """Today's job gets the households, dates and stores. The release knows nothing of those."""
    with tempfile.TemporaryDirectory() as folder:
        release, baskets = Path(folder) / "code", Path(folder) / "baskets.dat"
        unpack_release(release)
        baskets.write_text(
            "".join(f"{' '.join(map(str, row))}\n" for row in as_lists(read(lines).transactions))
        )
        for name in processors:
            processor = _PROCESSORS[name]
            today = _timed_job(ROOT, lines, _TIMED_SAMPLES, processor)
            before = _timed_job(release, baskets, _TIMED_SAMPLES_OF_RELEASE, processor)
            for min_count, *both in zip(_JOURNEY_COUNTS, today, before, strict=True):
                assert both[0][2] == both[1][2]
                ours, theirs = (one + (_DEFAULT_SAMPLES - 1) * more for one, more, _ in both)
                samples = (duration(more) for _, more, _ in both)
                jobs = (f"{seconds:.0f} s" for seconds in (ours, theirs))
                yield [name, min_count, f"{both[0][2]:,}", *samples, *jobs, ratio(theirs / ours)]


def main(*processors: str) -> None:
    if (lines := JOURNEY / "transactions.parquet").exists() and has_release():
        header = [
            "Kernels for",
            "`min_count`",
            "Itemsets",
            "A sample",
            "In 0.1.0",
            "The job",
            "In 0.1.0",
            "Ratio",
        ]
        table(
            "A default job on Complete Journey, on one core",
            header,
            _release_rows(lines, processors or _PROCESSORS),
        )
    else:
        print("The comparison with 0.1.0 is skipped: it needs COMPLETE_JOURNEY and the repository's history.")
    if processors:
        return
    if not all(is_available(name) for name, _ in _JOBS):
        print("Significance: skipped. Set PUBLIC_DATA to a folder that holds the public data sets.")
        return
    assess_significance(load("Groceries"), min_count=10, samples=19)  # compiles
    if shutil.which("Rscript"):
        header = ["Data", "Trades", "Itemsmith", "vegan curveball", "Ratio"]
        table("One sample, on one core", header, _sampling_rows())
        header = ["Job", "Itemsmith", "vegan + PyFIM", "Ratio"]
        table("The whole job for each sample, on one core", header, [_peer_row()])
    else:
        print("\nThe comparison with vegan is skipped: it needs R and its vegan package.")
    table("Other jobs, on one core", ["Data", "Settings", "Itemsets tested", "A sample"], _job_rows())
    if missing := missing_servers():
        print(f"\nThe comparison of workers is skipped: it needs {', '.join(missing)}.")
    else:
        header = ["Job", "One worker", "Two workers", "Ratio"]
        table("Workers of one thread, on PostgreSQL and Redis", header, [_worker_row()])


if __name__ == "__main__":
    main(*sys.argv[1:])
