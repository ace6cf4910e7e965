"""What every process that runs parts does first."""

import os
import threading

from app.core.memory import keep_freed_memory

_NICENESS = 5  # mining takes every core, and should give way to requests and to the database


def exit_with(lifeline: int) -> None:
    """`lifeline` is a pipe that closes when the supervisor dies."""

    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def prepare(lifeline: int) -> None:
    os.nice(_NICENESS)
    keep_freed_memory()
    exit_with(lifeline)
