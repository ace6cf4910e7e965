"""Choosing items for many baskets, on all threads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.rules.recommend import RuleIndex
from mining.rules.recommend.choice import Choices, choose

Outcome = TypeVar("Outcome")

_BASKETS_A_TASK = 8192
_CHOICES_A_TASK = 1 << 20  # bounds a task's buffers when lists are long


@dataclass(frozen=True)
class Scorer:
    index: RuleIndex
    limit: int
    fillers: Int32s

    def map(self, baskets: Sets, use: Callable[[slice, Choices], Outcome], control: Control) -> list[Outcome]:
        """`use(rows, choices)` for each stretch of the baskets, in order."""
        count = len(baskets.offsets) - 1
        step = min(_BASKETS_A_TASK, _CHOICES_A_TASK // self.limit, count // (4 * control.threads) + 1)

        def work(start: int, flag: Int64s) -> Outcome:
            stretch = Sets(baskets.offsets[start : start + step + 1], baskets.items)
            choices = choose(self.index, stretch, self.limit, self.fillers, flag)
            return use(slice(start, start + step), choices)

        return control.spread(work, range(0, max(count, 1), step))
