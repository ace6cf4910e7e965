import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from mining import Control, Transactions
from mining.core.arrays import Sets
from mining.significance.model import independence_model
from mining.significance.samplers.bit_trades import pack, trade_bits
from mining.significance.samplers.curveball import Chain
from mining.significance.scores import score_sets


def trades_and_scores():
    data = Transactions.from_rows(range(row, 200, 2 + row % 5) for row in range(30))
    chain = Chain(Sets(data.rows.offsets[[0, -1]], data.rows.owners()), np.array([500]))
    bits = trade_bits(pack(data.rows, data.item_count), chain, 1, Control(1))
    scores = score_sets(independence_model(data), data.rows, np.arange(len(data)))
    return str([bits.tolist(), scores.tolist()])


def test_a_processor_without_newer_instructions_draws_and_scores_alike():
    """Workers of one job may run on different machines."""
    output = subprocess.check_output(
        [sys.executable, __file__],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": str(Path(__file__).parents[3])},
        text=True,
    )
    assert output.strip() == trades_and_scores()


if __name__ == "__main__":
    print(trades_and_scores())
