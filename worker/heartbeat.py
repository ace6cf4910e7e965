"""The thread beside a running part: it renews the lease, reports progress and passes on a cancel."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.core.errors import ServiceError
from app.store import claims
from app.store.claims import RENEWALS_A_LEASE, Claim, LostClaimError
from app.store.database import OUTAGES, Database
from mining.core.control import Control
from mining.core.errors import MiningError

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.2  # how late a cancel or progress may be seen
_CANCEL_GRACE_SECONDS = 1.2  # kernels stop at once; code that cannot is ended with its process
_DEADLINE_GRACE_SECONDS = 10  # the same, but some kinds still wrap up a result when their time is over


def error_of(error: MiningError | ServiceError) -> dict[str, object]:
    return {**error.extra, "code": error.code, "detail": error.detail}


class Heartbeat:
    def __init__(self, database: Database, claim: Claim, lease_seconds: float, control: Control) -> None:
        self._database = database
        self._claim = claim
        self._lease_seconds = lease_seconds
        self._control = control
        self._done = threading.Event()
        self._renewed_at = time.monotonic()
        self._reported = 0.0
        self.timed: Control | None = None  # the stage that the time limit applies to, while it runs

    @contextmanager
    def running(self) -> Iterator[None]:
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            yield
        finally:
            self._done.set()

    def _beat(self) -> None:
        try:
            while not self._done.wait(_LOOK_SECONDS):
                # In an outage the work goes on: the claim may well outlast it.
                with suppress(*OUTAGES):
                    self._keep_claim()
                    self._enforce_deadline()
        except LostClaimError as error:
            self._control.cancel(error)
            if not self._done.wait(_CANCEL_GRACE_SECONDS):
                logger.warning("Ending a process that did not stop.", extra={"job_id": self._claim.job_id})
                os._exit(1)

    def _keep_claim(self) -> None:
        progress = round(self._control.progress, 3)
        due = time.monotonic() - self._renewed_at > self._lease_seconds / RENEWALS_A_LEASE
        if due or progress != self._reported:
            with self._database.write() as session:
                claims.renew(session, self._claim, self._lease_seconds, progress)
            self._renewed_at, self._reported = time.monotonic(), progress
        else:
            with self._database.read() as session:
                claims.held_part(session, self._claim.token)

    def _enforce_deadline(self) -> None:
        if (timed := self.timed) is not None and timed.seconds_left < -_DEADLINE_GRACE_SECONDS:
            try:
                timed.check()
            except MiningError as error:
                with self._database.write() as session:
                    claims.fail(session, self._claim.job_id, self._claim.token, error_of(error))
