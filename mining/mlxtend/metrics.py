"""mlxtend's metrics. They start from supports, not counts, and give 0 or infinity where ours are null."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Floats
from mining.core.query import exact

Numbers = NDArray[Any]  # floats, or fractions

_NEAR = 1e-9  # far more than rounding can move a metric


class Shares(NamedTuple):
    """What the metrics of some rules follow from. The last three differ only where values are missing."""

    both: Numbers
    left: Numbers
    right: Numbers
    known: Numbers  # the share of rows that miss no value of the rule
    left_known: Numbers  # the share of those rows that hold the antecedent
    right_known: Numbers


def _over(top: Numbers, bottom: Numbers, otherwise: float) -> Numbers:
    return np.where(bottom == 0, otherwise, top / np.where(bottom == 0, 1, bottom))


def _confidence(s: Shares) -> Numbers:
    return _over(s.both, s.left_known, np.nan)


def _leverage(s: Shares) -> Any:
    return s.both - s.left * s.right


METRICS: dict[str, Callable[[Shares], Numbers]] = {
    "antecedent support": lambda s: s.left,
    "consequent support": lambda s: s.right,
    "support": lambda s: s.both,
    "confidence": _confidence,
    "lift": lambda s: _over(_confidence(s), s.right, np.nan),
    "representativity": lambda s: s.known,
    "leverage": _leverage,
    "conviction": lambda s: _over(1 - s.right, np.maximum(1 - _confidence(s), 0), np.inf),
    "zhangs_metric": lambda s: _over(
        _leverage(s), np.maximum(s.both * (1 - s.left), s.left * (s.right - s.both)), 0
    ),
    "jaccard": lambda s: _over(s.both, s.left + s.right - s.both, np.nan),
    "certainty": lambda s: _over(_confidence(s) - s.right, 1 - s.right, 0),
    "kulczynski": lambda s: (_confidence(s) + _over(s.both, s.right_known, np.nan)) / 2,
}


def scores(shares: Shares, metric: str, threshold: float) -> Floats:
    """A metric, worked out in fractions wherever rounding could put it on the wrong side of the threshold."""
    values = np.array(METRICS[metric](shares), np.float64)
    near = np.flatnonzero(np.isclose(values, threshold, rtol=_NEAR, atol=_NEAR**1.5) & np.isfinite(values))
    if len(near) and "support" not in metric:
        cases, places = np.unique([column[near] for column in shares], axis=1, return_inverse=True)
        fractions = Shares(*np.frompyfunc(exact, 1, 1)(cases))
        values[near] = METRICS[metric](fractions).astype(np.float64)[places]
    return values
