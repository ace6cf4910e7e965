"""Stretches of a search, between two positions. `mining.kernels.branches` says what a position is."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

Position = tuple[int, ...]


class Span(NamedTuple):
    start: Position
    end: Position  # the first that is not in it


# Raise it whenever a search would take its branches in another order, so that two releases never share one.
ORDER_VERSION = 2
WHOLE = Span((), (0,))


def after(branch: Position) -> Position:
    """The first position past a node and all below it."""
    return (*branch[:-1], branch[-1] + 1)


def extent(span: Span, width: int) -> float:
    """A guess at its share of the work, if the root has `width` children and siblings weigh the same."""

    def to_the_end(position: Position) -> float:
        rest = 1.0
        for step, siblings in reversed(list(zip(position, (-width, *position), strict=False))):
            rest = (rest - step - 1) / max(-siblings, 1)
        return rest

    return max(to_the_end(span.start) - to_the_end(span.end), 0)


def divide(spans: Sequence[Span], most: int) -> list[list[Span]]:
    """Up to `most` shares of these spans, in order. None may start at the root."""
    pieces = [piece for span in spans for piece in _cut(span, -(-most // len(spans)))]
    count = min(most, len(pieces))
    return [pieces[len(pieces) * n // count : len(pieces) * (n + 1) // count] for n in range(count)]


def _cut(span: Span, most: int) -> list[Span]:
    """Between siblings, as near the root as there are any: deeper ones are mostly too small to hand over.

    So are the last siblings, which have few candidates. The pieces therefore grow towards the end.
    """
    for depth, step in enumerate(span.start):
        parent = span.start[:depth]
        siblings = (span.end[depth] if span.end[:depth] == parent else 0) - step
        if (count := min(most, siblings)) > 1:
            cuts = [(*parent, step + max(n, siblings * n**2 // count**2)) for n in range(1, count)]
            return [Span(*bounds) for bounds in pairwise([span.start, *cuts, span.end])]
    return [span]
