"""A real worker that divides and spills small jobs as others do large ones."""

import sys

from mining.itemsets import shifts
from mining.rules import shifts as rule_shifts
from worker import memory
from worker.__main__ import main
from worker.runners import merge, pacing

if __name__ == "__main__":
    pacing.SHORTEST_SECONDS = shifts._ROUND_SECONDS = pacing.GLANCE_SECONDS = 0
    pacing.WORK_FOR_PREPARING, pacing.first_seconds = 0, lambda _: 0
    pacing.LONGEST_SECONDS, memory._LARGEST_BUFFER_BYTES, merge.FEWEST_RANGE_ROWS = 0.05, 2**21, 20_000
    rule_shifts._SMALLEST_WINDOW = 5000
    sys.exit(main(None))
