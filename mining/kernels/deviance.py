"""How far a count is from the one expected."""

import math

from mining.kernels.jit import inline


@inline
def deviance(count: int, expected: float, n: int) -> float:
    """The binomial log-likelihood ratio, in nats. `expected` lies between 0 and n."""
    rest = (n - count) * math.log((n - count) / (n - expected)) if count < n else 0.0
    return count * math.log(count / expected) + rest
