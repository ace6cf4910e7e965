"""The transactions that rules have already seen, on which an evaluation would flatter them."""

import numpy as np

from mining.core.arrays import Mask
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.significance.holdout import LostDataError, shared_with


def seen_by(rules: Patterns, data: Transactions) -> Mask:
    """If a dataset that the rules came from is gone, they may have seen any transaction."""
    try:
        return shared_with(rules.provenance, data, Control(1))
    except LostDataError:
        return np.ones(len(data), np.bool_)
