"""Intervals and tests on effective counts.

A customer who repeats an order adds little evidence. With K the `inflation` of a count, count / K is taken
as Poisson with mean expected / K.
"""

import numpy as np

from mining.core.arrays import Floats, Int64s, Mask

MODEL_ERROR = 1.1  # expected counts are good to about a tenth, so no verdict rests on a smaller effect
FEWEST_EFFECTIVE = 5  # rare items reach a huge ratio by meeting in the orders of one or two customers
Z = 1.959964  # standard deviations, for 95% limits


def poisson_interval(counts: Floats | Int64s, inflation: Floats | float) -> tuple[Floats, Floats]:
    """95% limits for the mean behind each count, by Byar's approximation."""
    size = counts / inflation
    with np.errstate(divide="ignore"):
        lower = size * np.maximum(1 - 1 / (9 * size) - Z / (3 * np.sqrt(size)), 0) ** 3
    upper = (size + 1) * (1 - 1 / (9 * (size + 1)) + Z / (3 * np.sqrt(size + 1))) ** 3
    return lower * inflation, upper * inflation


def is_testable(counts: Int64s, inflation: Floats) -> Mask:
    """Not where repeats leave too few customers to tell."""
    return (counts > 0) & (counts / inflation >= np.minimum(counts, FEWEST_EFFECTIVE))


def p_values_above(counts: Int64s, inflation: Floats, means: Floats) -> Floats:
    """The chance of counts as high, or 1 for one that cannot be tested."""
    from scipy.special import gammainc  # the API imports this module, and seldom needs SciPy

    chances = gammainc(np.maximum(counts / inflation, 1), means / inflation)
    return np.where(is_testable(counts, inflation), chances, 1.0)


def holm(p_values: Floats) -> Floats:
    """Adjusted, so that the chance of any false one at or below alpha is at most alpha."""
    order = np.flatnonzero(p_values < 1)
    order, adjusted = order[np.argsort(p_values[order])], np.ones(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (len(p_values) - np.arange(len(order)))).clip(
        max=1
    )
    return adjusted
