"""A slot for one workspace that others' long jobs keep waiting. It ends once a usual slot comes free.

Taking a slot from a long job would throw its work away, and three such jobs on two slots would never end.
"""

import signal
import sys

from app.core.logs import configure_logs
from app.core.settings import Settings
from worker.board import Board
from worker.process import prepare
from worker.slot import Slot


def main(worker_id: str, workspace: str, lifeline: int, descriptor: int, index: int) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)  # the supervisor decides when we stop
    prepare(lifeline)
    settings = Settings()
    configure_logs(settings)
    board = Board(settings.slots, descriptor)
    long_parts = board.pool_tokens()
    slot = Slot(settings, worker_id, board.entries[index], workspace)
    slot.run_parts(lambda: all(long_parts) and board.pool_tokens() == long_parts)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
