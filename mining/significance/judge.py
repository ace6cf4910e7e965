"""Drawing samples, and keeping what each says of the family."""

import threading

import numpy as np

from mining.core.arrays import Int64s, Sets
from mining.core.control import Control
from mining.itemsets.output import Consumer
from mining.itemsets.search import stream
from mining.kernels.jit import kernel
from mining.significance.samplers import Sampler
from mining.significance.scores import Memo, score_sets
from mining.significance.study import Study
from mining.significance.sums import Sums, stack_by_length

DRAWING_SHARE = 0.4  # of a sample's progress


def run_samples(study: Study, sampler: Sampler, numbers: range, control: Control) -> Sums:
    """Draw and judge these samples, a whole one to each thread at a time."""
    waiting, lock = iter(numbers), threading.Lock()
    judges = [Judge(study, sampler) for _ in range(min(control.threads, len(numbers)))]

    def take() -> int | None:
        with lock:
            return next(waiting, None)

    def work(own: Control) -> Sums:
        judge = judges.pop()
        for number in iter(take, None):
            stage = own.stage(1 / len(numbers))
            judge.add(number, sampler.draw(number, stage.stage(DRAWING_SHARE)), stage.stage(1))
        return judge.sums()

    return Sums.merge(*control.fork(work, len(judges)))


class Judge:
    """One thread's running sums. Its memory follows the family, not what the samples hold."""

    def __init__(self, study: Study, sampler: Sampler) -> None:
        self._study, self._sampler, self._levels = study, sampler, study.levels
        (self._recounter, self._joint_search), self._observed = study.counters, study.counts
        self._memo = Memo.for_family(len(self._observed))
        self._counts = np.zeros(len(self._observed), np.int64)  # in the sample at hand
        self._totals = np.zeros((len(self._observed), 3), np.int64)
        self._reached = np.zeros(len(self._levels) + 1, np.int64)
        self._numbers: list[int] = []
        self._best_scores: list[float] = []
        self._pattern_counts: list[Int64s] = []

    def add(self, number: int, rows: Sets, control: Control) -> None:
        best, by_length = [0.0], np.zeros(self._study.design.data.item_count + 1, np.int64)

        def consume(itemsets: Sets, counts: Int64s) -> None:
            scores = score_sets(self._study.model, itemsets, counts, memo=self._memo)
            scores.sort()  # so that the levels are read in order
            np.add.at(self._reached, np.searchsorted(self._levels, scores, "right"), 1)
            np.add.at(by_length, itemsets.lengths, 1)
            best[0] = scores.max(initial=best[0])

        self._count_and_mine(rows, consume, control)
        _move_counts(self._counts, self._observed, self._totals)
        self._numbers.append(number)
        self._best_scores.append(best[0])
        self._pattern_counts.append(by_length[None, : np.flatnonzero(by_length).max(initial=0) + 1].copy())

    def _count_and_mine(self, rows: Sets, consume: Consumer, control: Control) -> None:
        """Count the family in a sample, and hand the sample's own itemsets to `consume`."""
        joint = self._joint_search
        if joint and not joint.has_given_up and (found := joint.run(rows, self._counts, control.stage(0.8))):
            consume(*found)
            return
        self._recounter.count(rows, self._counts, control.stage(0.4, of_rest=True))
        if (query := self._study.design.sample_query) is None:
            consume(self._study.itemsets, self._counts)
        else:
            sample = self._sampler.as_transactions(rows, control.stage(0.1, of_rest=True))
            stream(sample, query, control.stage(1), consume)

    def sums(self) -> Sums:
        (total, squares, as_frequent), observed, samples = self._totals.T, self._observed, len(self._numbers)
        excess = total - samples * observed
        return Sums(
            excess,
            squares - observed * (total + excess),
            np.where(observed > 0, as_frequent, samples),
            self._reached,
            np.array(self._numbers, np.int64),
            np.array(self._best_scores, np.float64),
            stack_by_length(self._pattern_counts),
        )


@kernel
def _move_counts(counts: Int64s, observed: Int64s, totals: Int64s) -> None:
    """Add the counts to their totals, and clear them. In sparse data most are 0."""
    for place, count in enumerate(counts):
        if count:
            totals[place, 0] += count
            totals[place, 1] += count * count
            totals[place, 2] += count >= observed[place]
            counts[place] = 0
