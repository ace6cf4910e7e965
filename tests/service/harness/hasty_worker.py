"""A real worker that divides and spills small jobs as others do large ones."""

import sys
import threading

from app.store.runs import rows_so_far
from mining.itemsets import shifts
from mining.itemsets.spans import WHOLE
from mining.rules import shifts as rule_shifts
from worker import memory
from worker.__main__ import main
from worker.runners import merge, pacing, search


class HastyRounds(shifts._Rounds):
    def run(self, *arguments, **keywords):
        """A search pauses right after its start, so it is divided however fast the machine is."""
        self.pause[0] = self.span == WHOLE and self._shift is not None
        return super().run(*arguments, **keywords)


def should_divide(open_parts, *others, usual=pacing.should_divide):
    return open_parts == 0 or usual(open_parts, *others)


def run(work, usual=search.run):
    """A job with this name saves some rows, and then gets no further until a worker has three threads."""
    is_held = work.spec.name == "held" and work.settings.threads < 3 and work.claim.number > 4
    if is_held and rows_so_far(work.database, work.claim.job_id, 0):
        threading.Event().wait()
    return usual(work)


if __name__ == "__main__":
    search.run = run
    shifts._Rounds, pacing.should_divide = HastyRounds, should_divide
    pacing.SHORTEST_SECONDS = shifts._ROUND_SECONDS = pacing.GLANCE_SECONDS = 0
    pacing.WORK_FOR_PREPARING, pacing.first_seconds = 0, lambda *_: 0
    pacing.LONGEST_SECONDS, memory._LARGEST_BUFFER_BYTES, merge.FEWEST_RANGE_ROWS = 0.05, 2**21, 20_000
    rule_shifts._SMALLEST_WINDOW = 5000
    sys.exit(main(None))
