"""What a significance test is about, as every worker can work out for itself."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mining.core.arrays import Mask, Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.evidence.strata import Strata, strata_of
from mining.significance.options import NullModel, SignificanceOptions
from mining.significance.samplers.knowledge import Knowledge, resolve_knowledge


@dataclass(frozen=True, eq=False)
class Design:
    """The options, resolved against the data."""

    data: Transactions  # without the excluded items
    query: Query | None  # None for itemsets named in advance
    null_model: NullModel
    knowledge: Knowledge
    strata: Strata
    samples: int
    alpha: float

    @classmethod
    def resolve(cls, data: Transactions, options: SignificanceOptions, control: Control) -> Self:
        if not len(data):
            raise InvalidParameterError("The dataset has no transactions.", reason="no_transactions")
        null_model = options.null_model_for(data.catalogue)
        tiles = [(tile.transactions, tile.items) for tile in options.known_tiles or ()]
        knowledge = resolve_knowledge(data, options.known_itemsets or (), tiles)
        excluded = options.excluded(data.catalogue)
        data = data.without(excluded)
        query = None
        if options.threshold(len(data)):
            query = options.query(data, options.patterns)
            everywhere = set(np.flatnonzero(data.item_counts == len(data)).tolist())
            query = replace(
                query,
                min_length=max(query.min_length, 2),
                include=tuple(item for item in query.include if item not in everywhere),
                exclude=tuple(sorted(everywhere.union(excluded))),
            )
        if options.samples > (most := 2**63 // (int(data.item_counts.max(initial=0)) ** 2 + 1)):
            raise InvalidParameterError(
                f"Exact sums over data this large allow at most {most:,} samples.",
                reason="invalid_value",
                parameters=["samples"],
                at_most=most,
            )
        return cls(
            data,
            query,
            null_model,
            knowledge,
            strata_of(data, options.within, control),
            options.samples,
            options.alpha,
        )

    @property
    def sample_query(self) -> Query | None:
        """A sample has no customers. Leaving their limit out can only raise its best score."""
        return self.query and replace(self.query, min_customers=1)

    def items_that_matter(self, family: Sets) -> Mask:
        if self.query is None:
            return np.bincount(family.items, minlength=self.data.item_count) > 0
        return self.data.item_counts >= self.query.min_count
