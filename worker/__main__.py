"""`itemsmith worker`: a supervisor, whose child is Celery, whose children run the parts.

Celery forks whenever it replaces a process, and a SQLite connection must not cross a fork. So all that needs
the database between jobs lives here, in a process that forks once, before it connects.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from ctypes import c_bool
from functools import partial

import psutil

from app.core.logs import configure_logs
from app.core.settings import Settings
from app.store.copies import DatasetCopies
from app.store.database import OUTAGES, Database
from app.store.erasure import erase_deleted
from app.store.models import new_id
from app.store.retention import delete_expired
from app.store.runs import delete_abandoned
from worker.board import Board
from worker.supervisor import Supervisor
from worker.sweeper import repeat, requeue_expired

logger = logging.getLogger("worker")

_GLANCE_SECONDS = 0.05  # a kernel can fill 100 MB in this time
_LOOK_SECONDS = 0.2  # how late progress, a cancel, a lost message or a dead process is seen
_SWEEP_SECONDS = 1
_FROZEN_SWEEP_SECONDS = 10
_RETENTION_SECONDS = 60


def _run_pool(
    settings: Settings, worker_id: str, ready: c_bool, board: Board, lifeline: tuple[int, int]
) -> None:
    os.close(lifeline[1])
    from worker.pool import run_pool  # the supervisor has no use for Numba

    run_pool(settings, worker_id, ready, board, lifeline[0])


def _kill_descendants() -> None:
    family = psutil.Process().children(recursive=True)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main(launcher_pid: int | None) -> int:
    """With a `launcher_pid`, also stop if that process dies."""
    stop_signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: stop_signals.append(number))

    def is_stopping() -> bool:
        return bool(stop_signals) or launcher_pid not in (None, os.getppid())

    settings = Settings()
    configure_logs(settings)
    worker_id, lifeline = new_id("worker"), os.pipe()
    forking = multiprocessing.get_context("fork")
    ready, board = forking.RawValue(c_bool), Board(settings.slots)
    pool = forking.Process(target=_run_pool, args=(settings, worker_id, ready, board, lifeline))
    pool.start()

    database = Database(settings, durable=False)
    supervisor = Supervisor(settings, database, worker_id, ready, board, lifeline[0])
    stop = threading.Event()
    own_duties = [
        repeat(supervisor.announce, _LOOK_SECONDS, stop),
        repeat(supervisor.warden.enforce, _GLANCE_SECONDS, stop),
        repeat(supervisor.look_after_parts, _LOOK_SECONDS, stop),
        repeat(supervisor.renew_leases, _LOOK_SECONDS, stop),
        repeat(supervisor.admit_guests, _SWEEP_SECONDS, stop),
    ]
    repeat(partial(requeue_expired, database), _SWEEP_SECONDS, stop)
    repeat(database.end_frozen_writers, _FROZEN_SWEEP_SECONDS, stop)
    repeat(DatasetCopies(settings, database).sweep, _SWEEP_SECONDS, stop)
    repeat(partial(delete_expired, database, settings.retention_days), _RETENTION_SECONDS, stop)
    repeat(partial(delete_abandoned, database), _RETENTION_SECONDS, stop)
    repeat(partial(erase_deleted, database), _RETENTION_SECONDS, stop)
    logger.info("worker started", extra={"worker_id": worker_id})
    while not is_stopping() and pool.is_alive():
        time.sleep(_LOOK_SECONDS)

    stop.set()
    for duty in own_duties:  # these would take the pool's death for a crash, or list the worker again
        duty.join(1)
    _kill_descendants()
    os.close(lifeline[1])
    with suppress(*OUTAGES):  # then the leases run out
        supervisor.hand_back(None if is_stopping() else "its worker's main process died")
    logger.info("worker stopped", extra={"worker_id": worker_id})
    return 0 if is_stopping() else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else None))
