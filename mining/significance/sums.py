"""All that is kept of the samples.

Totals are integers, and what is kept for each sample is keyed by its number, so sums can be merged in any
order and grouping with exactly the same outcome.
"""

from typing import NamedTuple, Self

import numpy as np

from mining.core.arrays import Floats, Int64s
from mining.significance.archive import read_arrays, write_arrays


class Sums(NamedTuple):
    # Over the samples, for each observed itemset:
    excess: Int64s  # its count there less its count in the data
    squared_excess: Int64s
    as_frequent: Int64s  # samples in which that was not negative
    # Entry k counts the samples' itemsets that reach just the k lowest of the distinct observed scores.
    reached: Int64s
    # For each sample, by rising number:
    numbers: Int64s
    best_scores: Floats
    pattern_counts: Int64s  # samples by itemset length

    @classmethod
    def merge(cls, *parts: "Sums") -> Self:
        numbers = np.concatenate([part.numbers for part in parts])
        order = np.argsort(numbers)
        return cls(
            np.sum([part.excess for part in parts], axis=0),
            np.sum([part.squared_excess for part in parts], axis=0),
            np.sum([part.as_frequent for part in parts], axis=0),
            np.sum([part.reached for part in parts], axis=0),
            numbers[order],
            np.concatenate([part.best_scores for part in parts])[order],
            stack_by_length([part.pattern_counts for part in parts])[order],
        )

    def to_bytes(self) -> bytes:
        return write_arrays(self._asdict())

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        return cls(**read_arrays(blob))


def stack_by_length(tables: list[Int64s]) -> Int64s:
    """One table from several whose longest itemsets differ."""
    stacked = np.zeros((sum(map(len, tables)), max((t.shape[1] for t in tables), default=0)), np.int64)
    row = 0
    for table in tables:
        stacked[row : row + len(table), : table.shape[1]] = table
        row += len(table)
    return stacked
