"""What strata add to the model behind the score.

Two Christmas items meet more often than their counts for the year suggest, in the data and in every sample.
Unless the score expects that, such sets top each sample and hide all real ones. So the expected count is
multiplied by the mean, over strata, of the product of the items' popularities there relative to everywhere.
The score only ranks, so where strata are too many, places and periods are taken apart.
"""

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Mask
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.lanes import LANES
from mining.evidence.margins import counts_by_stratum
from mining.evidence.strata import Strata
from mining.significance.model import Model, padded

_WIDEST = 256  # every itemset of every sample costs a pass over this many numbers an item
_MOST_CELLS = 4_000_000  # of a table: 16 MB


def with_concentration(
    model: Model, data: Transactions, strata: Strata, kept: Mask, control: Control
) -> Model:
    """Only itemsets of the `kept` items may be scored."""
    if not strata.numbers.any():
        return model
    lines = np.cumsum(kept, dtype=np.int64) * kept
    width = min(max(_MOST_CELLS // (int(kept.sum()) + 1), LANES), _WIDEST)
    if strata.numbers.max() < width:
        return model._replace(
            by_place=_table(data, strata.numbers, lines, width, control), stratum_lines=lines
        )
    by_place, by_period = (
        _table(data, each, lines, width, control.stage(0.5)) for each in (strata.places, strata.periods)
    )
    return model._replace(by_place=by_place, by_period=by_period, stratum_lines=lines)


def _table(
    data: Transactions, groups: Int32s, lines: Int64s, width: int, control: Control
) -> NDArray[np.float32]:
    """Line 0 has each group's share of all cells. The smallest groups share the last column."""
    sizes = np.bincount(groups, data.rows.lengths)
    columns = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=width - 1)
    shares = np.bincount(columns, sizes) / max(sizes.sum(), 1)
    items, of_cell, sold = counts_by_stratum(data, groups, control)
    cells = lines[items] * len(shares) + columns[of_cell]
    counts = np.bincount(cells, sold, (lines.max() + 1) * len(shares)).reshape(-1, len(shares))
    even = counts.sum(axis=1, keepdims=True) * shares
    table = np.divide(counts, even, out=np.zeros(counts.shape), where=even > 0)
    table[0] = shares
    return padded(table).astype(np.float32)
