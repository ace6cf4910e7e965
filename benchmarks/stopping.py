"""How soon a cancel and a time limit act, and how long progress stands still, on 10 million baskets.

Each kind runs once undisturbed. It is then cancelled part of the way, and timed out early. A cancel has acted
when the job's process is idle or gone.

Usage: python -m benchmarks.stopping [NAME ...]
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

import psutil
from sqlalchemy import select

from app.store.models import Part
from benchmarks.big import big_service, kept_job
from benchmarks.harness import duration, table
from benchmarks.serving import Connection
from tests.service.harness import Deployment, until

_CANCELLED_AT, _TIMED_OUT_AT = (0.4,), (0.05, 0.2)  # shares of the undisturbed time
_LONGEST_SECONDS = 300  # of an undisturbed run; it is then cancelled
_SOURCES: dict[str, dict[str, Any]] = {
    "closed": {"kind": "closed", "min_count": 10},
    "rules": {"kind": "rules", "min_count": 100, "min_confidence": 0.1},
}
_SPECS: dict[str, dict[str, Any]] = {
    **{
        kind: {"kind": kind, "min_count": 10}
        for kind in ("frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free")
    },
    "top_k": {"kind": "closed", "top_k": 2_000_000},
    "rules": {"kind": "rules", "min_count": 24, "min_confidence": 0.1},
    "threshold_scan": {"kind": "threshold_scan", "min_count": 10, "time_limit": 600},
    "expand": {"kind": "expand", "source_job_id": "closed"},
    "recount": {"kind": "recount", "source_job_id": "rules"},
    "recommend": {"kind": "recommend", "source_job_id": "rules", "limit": 1},
    "significance": {"kind": "significance", "min_count": 2000, "samples": 19, "seed": 1},
    "summarize": {"kind": "summarize"},
    "compression": {"kind": "summarize", "method": "compression"},
    "bundles": {"kind": "bundles"},
    "contrast": {"kind": "contrast", "group": ["length>=8"]},
}


def _seconds_run(job: dict[str, Any]) -> float:
    return (
        datetime.fromisoformat(job["finished_at"]) - datetime.fromisoformat(job["started_at"])
    ).total_seconds()


def _start(connection: Connection, spec: dict[str, Any]) -> str:
    path = f"/v1/jobs/{connection.json('/v1/jobs', spec)['id']}"
    until(lambda: connection.json(path)["started_at"])
    return path


def _undisturbed(connection: Connection, path: str) -> tuple[float, float, float, str]:
    """Its time, its longest standstill and the progress at which that came, and its status."""
    changes = [(time.monotonic(), 0.0)]
    while (
        not (job := connection.json(path))["finished_at"]
        and time.monotonic() < changes[0][0] + _LONGEST_SECONDS
    ):
        if job["progress"] != changes[-1][1]:
            changes.append((time.monotonic(), job["progress"]))
        time.sleep(0.05)
    changes.append((time.monotonic(), 1))
    still, at = max((end - start, progress) for (start, progress), (end, _) in pairwise(changes))
    return changes[-1][0] - changes[0][0], still, at, job["error"]["code"] if job["error"] else job["status"]


def _cancel(service: Deployment, path: str) -> float:
    with service.database.read() as session:
        pids = session.scalars(select(Part.pid).where(Part.pid.is_not(None))).all()
    start = time.monotonic()
    service.admin.post(f"{path}/cancel")
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).cpu_percent(0.1):
                pass
    return time.monotonic() - start


def _measure(service: Deployment, spec: dict[str, Any]) -> Iterator[str]:
    connection = Connection(service.admin)
    paths = [_start(connection, spec)]
    seconds, still, at, status = _undisturbed(connection, paths[0])
    cancels, overruns = [_cancel(service, paths[0])] if status == "running" else [], []
    for moment in _CANCELLED_AT:
        paths.append(_start(connection, spec))
        time.sleep(moment * seconds)
        cancels.append(_cancel(service, paths[-1]))
    endings = set()
    for moment in _TIMED_OUT_AT:
        paths.append(_start(connection, spec | {"time_limit": moment * seconds}))
        job = service.admin.finished(paths[-1].rpartition("/")[2])
        overruns.append(_seconds_run(job) - moment * seconds)
        endings.add(job["status"])
    for path in paths:
        service.admin.delete(path)
    yield duration(seconds) + ("" if status == "succeeded" else f" ({status})")
    yield duration(max(cancels))
    yield f"{duration(max(0, *overruns))}, {' or '.join(sorted(endings))}"
    yield f"{duration(still)}, {still / seconds:.0%}, at {at:.2f}"


def main(*names: str) -> None:
    with big_service(lease_seconds=10) as (service, dataset_id):

        def filled_in(spec: dict[str, Any]) -> dict[str, Any]:
            if name := spec.get("source_job_id"):
                spec = spec | {
                    "source_job_id": kept_job(service.admin, dataset_id, name, **_SOURCES[name])["id"]
                }
            return {"dataset_id": dataset_id, **spec}

        table(
            "Stopping a job, and the longest standstill of its progress",
            ["Job", "Undisturbed", "Cancel", "Past `time_limit`", "Standstill"],
            ([name, *_measure(service, filled_in(_SPECS[name]))] for name in names or _SPECS),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
