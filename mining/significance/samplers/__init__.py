"""The null models: sources of randomized copies of a dataset.

The whole matrix is randomized, and only then cut down to the items that are `kept` because they can matter.
Sample `number` depends on nothing but the data and the seed.
"""

from typing import Protocol

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.transactions import Transactions


class Sampler(Protocol):
    def draw(self, number: int, control: Control) -> Sets:
        """The rows of one sample. Their items may be in any order, and may include some that are not kept."""

    def as_transactions(self, rows: Sets, control: Control) -> Transactions:
        """What `draw` gave, in rising order and with only the kept items."""
