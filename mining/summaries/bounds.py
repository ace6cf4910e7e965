"""What some known supports say about another: the tightest interval, and the least committed estimate.

The interval is a linear program with one variable for each possible row. Few rows matter, so it starts with
a handful and takes in those that would improve it, which one transform finds (column generation).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from mining.core.arrays import Floats, Int64s
from mining.core.control import Control
from mining.core.errors import InvalidParameterError, MiningError, TimeLimitError
from mining.summaries.max_entropy import fit, mask_of, overlapping_groups, row_totals

MAX_GROUP_ITEMS = 14
_ROUNDING = 1e-7  # supports that disagree by less than this agree
_SCALE = 1e4  # supports are solved at this size, since the solver takes anything under 1e-7 for zero
_TOLERANCE = 1e-9
_DIGITS = 9  # what the solvers get right

Known = Mapping[tuple[str, ...], float] | Iterable[tuple[Sequence[str], float]]


class ContradictionError(InvalidParameterError):
    code = "contradictory_supports"


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    max_entropy: float  # the support under the distribution of highest entropy
    entropy_bits: float  # of that distribution, over all the items mentioned


def _spell(items: Iterable[str]) -> str:
    return "{" + ", ".join(sorted(items)) + "}"


def _itemset(items: Sequence[str]) -> frozenset[str]:
    if isinstance(items, str) or not len(items):
        raise InvalidParameterError(f"An itemset is a list of one or more items, not {items!r}.")
    return frozenset(map(str, items))


def _checked(known: Known) -> dict[frozenset[str], float]:
    supports: dict[frozenset[str], float] = {}
    for items, support in known.items() if isinstance(known, Mapping) else known:
        itemset = _itemset(items)
        if not 0 <= support <= 1:
            raise InvalidParameterError(
                f"The support of {_spell(itemset)} is a fraction from 0 to 1, not {support}.",
                reason="invalid_value",
                parameters=["known"],
                at_least=0,
                at_most=1,
            )
        if supports.setdefault(itemset, float(support)) != float(support):
            raise ContradictionError(
                f"The known supports contradict each other: {_spell(itemset)} is given two. Keep one."
            )
    return supports


def bounds(known: Known, items: Sequence[str], *, time_limit: float | None = None) -> Bounds:
    """Bound and estimate the support of `items`, from pairs of an itemset and its support."""
    supports, asked, control = _checked(known), _itemset(items), Control(time_limit=time_limit)
    groups = overlapping_groups([*supports, *([item] for item in sorted(asked))])
    if len(largest := max(groups, key=len)) > MAX_GROUP_ITEMS:
        raise InvalidParameterError(
            f"Known itemsets that overlap may span at most {MAX_GROUP_ITEMS} items, and these span "
            f"{len(largest)}. Leave out those that bear least on the question.",
            reason="known_overlap",
            parameters=["known"],
            limit=MAX_GROUP_ITEMS,
        )
    try:
        parts = [
            _within_group(
                sorted(group), {x: s for x, s in supports.items() if x <= group}, asked & group, control
            )
            for group in groups
        ]
    except TimeLimitError:
        raise TimeLimitError(
            f"These supports were not solved within {time_limit:g} seconds. Give fewer, or over fewer items.",
            reason="bounds_too_slow",
            limit=time_limit,
        ) from None
    # Nothing ties one group to another, so Fréchet's bounds on their conjunction are tight.
    lower, upper = max(0.0, 1 - sum(1 - part.lower for part in parts)), min(part.upper for part in parts)
    estimate = min(max(math.prod(part.max_entropy for part in parts), lower), upper)
    figures = min(lower, upper), upper, estimate, sum(part.entropy_bits for part in parts)
    return Bounds(*(abs(round(float(figure), _DIGITS)) for figure in figures))


def _within_group(
    group: list[str], supports: dict[frozenset[str], float], asked: frozenset[str], control: Control
) -> Bounds:
    masks = np.array([mask_of(itemset, group) for itemset in supports], np.int64)
    known, target = np.array(list(supports.values())), mask_of(asked, group)
    if not supports:
        return Bounds(0, 1, 0.5, 1)
    program = _Program(len(group), masks, known, control)
    if culprits := [_spell(x) for x, blamed in zip(supports, program.conflict(), strict=True) if blamed]:
        raise ContradictionError(
            f"The known supports contradict each other: no dataset has those of {', '.join(culprits[:10])}"
            f"{' and others' * (len(culprits) > 10)} all at once. Correct one, or round them less."
        )
    holds = (np.arange(1 << len(group)) & target == target).astype(float)
    fitted = fit(len(group), masks, program.known[:-1], control)
    return Bounds(program.least(holds), -program.least(-holds), fitted.supports[target], fitted.entropy_bits)


class _Program:
    """Shares of rows that sum to 1 and give the known supports, over the rows taken in so far."""

    def __init__(self, width: int, masks: Int64s, known: Floats, control: Control) -> None:
        self.width, self.control = width, control
        self.masks, self.known = np.append(masks, 0), np.append(known, 1)
        self.rows = np.unique(self.masks)

    def conflict(self) -> Floats:
        """Non-zero for supports that cannot all hold. If there are none, the rows now allow a solution."""
        shortfall, prices, reached = self._solve(np.zeros(1 << self.width), may_fall_short=True)
        self.known = reached / reached[-1] if shortfall <= _ROUNDING else self.known
        return np.round(prices[:-1], _DIGITS) * (shortfall > _ROUNDING)

    def least(self, costs: Floats) -> float:
        return self._solve(costs, may_fall_short=False)[0]

    def _solve(self, costs: Floats, *, may_fall_short: bool) -> tuple[float, Floats, Floats]:
        """The least cost, the price of each support, and the supports reached."""
        size = len(self.masks)
        slack = np.eye(size, size * may_fall_short)
        while True:
            holds = self.rows & self.masks[:, None] == self.masks[:, None]
            solution = linprog(
                np.append(costs[self.rows], np.ones(slack.shape[1])),
                A_eq=np.hstack([holds, slack]),
                b_eq=self.known * _SCALE,
                options={"presolve": False, "time_limit": max(self.control.seconds_left, 0.001)},
            )
            self.control.check()
            if solution.fun is None or solution.x is None:
                raise MiningError(
                    "The solver could not settle these supports. Give fewer of them.", reason="unsettled"
                )
            prices = solution.eqlin.marginals
            reduced = costs - row_totals(self.width, self.masks, prices)
            reduced[self.rows] = 0
            best = np.argsort(reduced, kind="stable")[: 2 * size]
            if reduced[best[0]] > -_TOLERANCE or (may_fall_short and solution.fun <= _TOLERANCE):
                return solution.fun / _SCALE, prices, holds @ solution.x[: len(self.rows)].clip(0)
            self.rows = np.append(self.rows, best[reduced[best] < 0])
