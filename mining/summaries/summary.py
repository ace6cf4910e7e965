"""What both ways of summarizing are given, and what they give back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from mining.core.control import Control

_MOST_STEPS = 100  # a summary seldom gets much further, however high its max_patterns
MAX_GROUP_ITEMS = 16  # in a maximum-entropy model: a refit takes some tens of passes over 2^16 cells

Itemset = tuple[int, ...]
Stop = Literal["max_patterns", "no_improvement", "time_limit"]


@dataclass(frozen=True)
class Brief:
    """What is asked for."""

    max_patterns: int
    min_count: int
    max_length: int
    known: list[Itemset]


@dataclass
class Summary:
    bits_before: float
    gains: dict[Itemset, float] = field(default_factory=dict)  # the bits each saves, given those before it
    counts: list[int] = field(default_factory=list)  # of those itemsets
    stopped_because: Stop = "no_improvement"
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)  # what the method adds to each row
    details: dict[str, Any] = field(default_factory=dict)

    def add(self, itemset: Itemset, count: int, gain: float) -> None:
        self.gains[itemset] = gain
        self.counts.append(count)


def next_step(control: Control, steps_left: int) -> Control:
    """A stage for one step, such as the search for one more itemset."""
    return control.stage(1 / (min(steps_left, _MOST_STEPS) + 1), of_rest=True)
