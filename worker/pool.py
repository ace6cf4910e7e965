"""The Celery prefork worker. It runs in a child of the supervisor, and never opens the main database."""

import gc
import logging
import signal
import subprocess
import sys
import threading
from ctypes import c_bool
from functools import cache
from importlib import import_module
from typing import Any

from billiard.process import current_process
from celery import signals
from filelock import FileLock
from sqlalchemy.orm import configure_mappers

from app.core.logs import configure_logs
from app.core.settings import Settings
from app.queue.broker import TASK, make_celery
from mining.kernels.cache import cache_folder
from mining.warm import load_compiler, warm_from_cache, warm_main_search
from worker.board import Board
from worker.memory import bloated_bytes
from worker.process import exit_with, prepare
from worker.slot import Slot

logger = logging.getLogger(__name__)

_WARM_UP_SECONDS = 3600  # Celery kills a pool process that takes longer to start, and ours may compile


def run_pool(settings: Settings, worker_id: str, ready: c_bool, board: Board, lifeline: int) -> None:
    """`ready` and `board` are shared with the supervisor. `lifeline` is a pipe that closes when it dies."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)  # the supervisor decides when we stop
    exit_with(lifeline)

    # Done here once, so that each pool process starts, or is replaced, in a moment.
    load_compiler()
    import_module("worker.runners.search")
    configure_mappers()
    gc.freeze()

    celery = make_celery(settings)
    celery.conf.update(
        worker_proc_alive_timeout=_WARM_UP_SECONDS,
        worker_max_memory_per_child=bloated_bytes(settings) // 1024,
    )
    # Made after the fork, in each pool process. One that replaces another gets its index.
    slot = cache(lambda: Slot(settings, worker_id, board.entries[current_process().index]))

    def run_parts() -> None:
        slot().run_parts()

    celery.task(name=TASK)(run_parts)

    def start_process(**_: Any) -> None:
        prepare(lifeline)
        _warm_up()
        slot()
        ready.value = True

    signals.setup_logging.connect(lambda **_: configure_logs(settings), weak=False)
    signals.worker_process_init.connect(start_process, weak=False)
    celery.WorkController(
        hostname=worker_id,
        pool_cls="prefork",
        concurrency=settings.slots,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _warm_up() -> None:
    if warm_from_cache():
        return
    with FileLock(cache_folder() / "lock"):  # one process compiles, and the others then read its cache
        if warm_from_cache():
            return
        logger.info("Compiling the main search. Rarer kernels will follow in the background.")
        warm_main_search()
    command = ["nice", sys.executable, "-P", "-m", "mining.warm"]
    threading.Thread(target=subprocess.run, args=[command], daemon=True).start()
