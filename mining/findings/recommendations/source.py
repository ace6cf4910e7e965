"""The transactions behind the rules that a recommendation comes from."""

from dataclasses import replace

import numpy as np

from mining.core.arrays import Mask
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.significance.holdout import LostDataError, shared_with


def as_counted(rules: Patterns) -> Patterns:
    """A stored test or recount is traced to all its transactions, though it left out those of its source."""
    if (provenance := rules.provenance) is None:
        return rules

    def counted() -> Transactions:
        data = provenance.transactions
        if len(data) == rules.transaction_count:
            return data
        return data.select(np.flatnonzero(~shared_with(provenance.source, data)))

    return replace(rules, provenance=Provenance(counted, provenance.source))


def seen_by(rules: Patterns, data: Transactions) -> Mask:
    """If a dataset that the rules came from is gone, they may have seen any transaction."""
    try:
        return shared_with(rules.provenance, data)
    except LostDataError:
        return np.ones(len(data), np.bool_)
