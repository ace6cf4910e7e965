"""Duties that every worker shares. They run on timers and not as tasks, so they need no broker or slot."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from app.store import claims, workers
from app.store.claims import LostClaimError
from app.store.database import OUTAGES, Database, cause_of

logger = logging.getLogger(__name__)


def requeue_expired(database: Database) -> None:
    with database.read() as session:
        expired = workers.expired_parts(session)
    for part in expired:
        with suppress(LostClaimError), database.write() as session:
            if claims.expire(session, part.job_id, part.token):
                logger.warning("lease ran out", extra={"job_id": part.job_id})


def repeat(duty: Callable[[], None], seconds: float, stop: threading.Event) -> threading.Thread:
    """Each duty has its own thread, so that one which waits for the database holds up no other."""

    def run() -> None:
        was_up = True
        while not stop.is_set():
            try:
                duty()
                was_up = True
            except OUTAGES as error:
                if was_up:
                    logger.warning("The database is unavailable.", extra={"cause": cause_of(error)})
                was_up = False
            except Exception:
                logger.exception("A duty of the sweeper crashed, and will run again.")
            stop.wait(seconds)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
