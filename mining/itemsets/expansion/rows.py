"""From what an expansion emits to a result's rows."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.output import Output
from mining.itemsets.search import frame_of
from mining.kernels.machine import Record


def emitted_rows(
    source: Patterns, search: Callable[[Record], object], control: Control, optional: Sequence[int] = ()
) -> pl.DataFrame:
    """Call `search(sink)` on each thread."""
    # Of the data, an output asks only for the numbers of transactions and items.
    nothing = Sets(np.zeros(source.transaction_count + 1, np.int64), np.empty(0, np.int32))
    data, query = Transactions(nothing, source.catalogue), Query("frequent", 1)
    output = Output(data, query, control.stage(0.7), limit=control.max_results, keep=True)
    output.run(search, optional=optional)
    del search  # the rows can then take its memory, which is far quicker than touching fresh pages
    control.check_size(output.rows)
    return frame_of(output.journals, data, query, control.stage(0.3))
