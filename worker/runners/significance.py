"""A significance job as parts: ranges of samples, whose sums merge in any order."""

import math
from itertools import pairwise
from typing import cast

from sqlalchemy.orm import Session

from app.specs.kinds import SignificanceSpec
from app.store import claims
from app.store.claims import NewPart
from mining.core.patterns import Patterns
from mining.significance.archive import read_arrays, write_arrays
from mining.significance.judge import run_samples
from mining.significance.pilot import time_sample
from mining.significance.report import report
from mining.significance.study import Study
from mining.significance.sums import Sums
from worker.runners.assignment import Assignment, Ending

_LONGEST_PART_SECONDS = 2.0  # what a crash may lose
_SHORTEST_PART_SECONDS = 0.2  # claiming and merging a part takes some hundredths
_PART_SECONDS_AN_ITEMSET = 5e-6  # with millions of itemsets, parts grow so that merging stays a small cost
_SHARE_OF_THE_REST = 1 / 3  # parts shrink towards the end, so that all workers finish together
_MOST_PARTS = 50_000
_PLANNING_SHARE = 0.02  # of the progress; how much lies ahead is not known then


def run(work: Assignment) -> Patterns | Ending:
    spec, claim, control = cast(SignificanceSpec, work.spec), work.claim, work.control
    if claim.number == 0:
        return _plan(work, spec)

    def open_study() -> Study:
        stage = control.stage(0.1 if claim.task else 0.4)
        return Study.from_arrays(read_arrays(work.state("plan")), work.data, spec, stage)

    study = work.kept("study", open_study)
    if claim.task is None:
        work.memo.clear()
        return report(study, Sums.from_bytes(work.state("sums")), control.stage(1))
    sampler = work.kept("sampler", lambda: study.sampler(control.stage(0.3)))  # costs as much as a sample
    sums = run_samples(study, sampler, range(*claim.task["samples"]), control.stage(1))

    def ending(session: Session) -> None:
        is_first = claims.finish(session, claim).parts_done == 2  # after part 0
        others = None if is_first else Sums.from_bytes(claims.load_state(session, claim.job_id, "sums"))
        claims.save_state(
            session, claim.job_id, "sums", (sums if others is None else Sums.merge(others, sums)).to_bytes()
        )

    return ending


def _plan(work: Assignment, spec: SignificanceSpec) -> Patterns | Ending:
    control, source = work.control.child(span=(0, _PLANNING_SHARE)), work.source()
    fleet_threads = sum(worker.threads for worker in work.fleet) or 1
    study = Study.begin(work.data, spec, control.stage(0.5), source.patterns if source else None)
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
        sums = run_samples(study, sampler, range(spec.samples), control.stage(0.08))
        return report(study, sums, control.stage(1))
    work.memo.update(study=study, sampler=sampler)
    plan, share = write_arrays(study.to_arrays()), (1 - _PLANNING_SHARE) / len(starts)
    parts = [NewPart({"samples": samples}, share) for samples in pairwise(starts)]

    def ending(session: Session) -> None:
        claims.finish(session, work.claim, _PLANNING_SHARE, lambda _: parts)
        claims.save_state(session, work.claim.job_id, "plan", plan)

    return ending
