"""A significance job as parts: ranges of samples, whose sums merge in any order."""

import math
from dataclasses import dataclass

import numpy as np

from app.specs.base import SourceJob
from app.specs.kinds import SignificanceSpec
from mining.core.arrays import Int64s
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.significance.archive import read_arrays, write_arrays
from mining.significance.judge import run_samples
from mining.significance.pilot import time_sample
from mining.significance.report import report
from mining.significance.samplers.models import Sampler
from mining.significance.study import Study
from mining.significance.sums import Sums
from worker.runners import Split

_LONGEST_PART_SECONDS = 2.0  # what a crash may lose
_SHORTEST_PART_SECONDS = 0.2  # claiming and merging a part takes some hundredths
_PART_SECONDS_AN_ITEMSET = 5e-6  # with millions of itemsets, parts grow so that merging stays a small cost
_SHARE_OF_THE_REST = 1 / 3  # parts shrink towards the end, so that all workers finish together
_MOST_PARTS = 50_000


def plan(
    spec: SignificanceSpec, data: Transactions, control: Control, source: SourceJob | None, fleet_threads: int
) -> Split | Patterns:
    study = Study.begin(data, spec, control.stage(0.5), source.patterns if source else None)
    sampler = study.sampler(control.stage(0.15))
    seconds = time_sample(study, sampler, fleet_threads, control.stage(0.25))
    shortest = max(_SHORTEST_PART_SECONDS, _PART_SECONDS_AN_ITEMSET * study.family.height)
    starts = [0]
    while left := spec.samples - starts[-1]:
        wanted = max(
            shortest, min(_LONGEST_PART_SECONDS, _SHARE_OF_THE_REST * left * seconds / fleet_threads)
        )
        size = max(control.threads * math.ceil(wanted / seconds), spec.samples // _MOST_PARTS + 1)
        starts.append(starts[-1] + min(size, left))
    if len(starts) == 2:
        return report(
            study, run_samples(study, sampler, range(spec.samples), control.stage(0.08)), control.stage(1)
        )
    state = write_arrays({"starts": starts, **study.to_arrays()})
    _latest[:] = [_OpenJob(state, spec, study, sampler, np.array(starts))]
    return Split(state, len(starts) - 1)


def run_part(spec: SignificanceSpec, data: Transactions, control: Control, plan: bytes, index: int) -> bytes:
    job = _open(spec, data, control, plan)
    numbers = range(job.starts[index], job.starts[index + 1])
    return run_samples(job.study, job.sampler, numbers, control.stage(1)).to_bytes()


def merge(old: bytes, new: bytes) -> bytes:
    return Sums.merge(Sums.from_bytes(old), Sums.from_bytes(new)).to_bytes()


def publish(
    spec: SignificanceSpec, data: Transactions, control: Control, plan: bytes, sums: bytes
) -> Patterns:
    _latest.clear()
    study = Study.from_arrays(read_arrays(plan), data, spec, control.stage(0.4))
    return report(study, Sums.from_bytes(sums), control.stage(1))


@dataclass(frozen=True)
class _OpenJob:
    plan: bytes
    spec: SignificanceSpec
    study: Study
    sampler: Sampler
    starts: Int64s  # the first sample of each part, then the number of samples


_latest: list[_OpenJob] = []  # a process mostly runs many parts of one job, and the hub costs a sample


def _open(spec: SignificanceSpec, data: Transactions, control: Control, plan: bytes) -> _OpenJob:
    if not (_latest and _latest[0].spec == spec and _latest[0].plan == plan):
        _latest.clear()
        stored = read_arrays(plan)
        study = Study.from_arrays(stored, data, spec, control.stage(0.1))
        _latest.append(_OpenJob(plan, spec, study, study.sampler(control.stage(0.3)), stored["starts"]))
    return _latest[0]
