"""The sorted runs that the parts of a search leave, and the result that is merged from them."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from sqlalchemy import delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from app.store.blocks import BLOCK_ROWS, decode, encode, encode_blocks
from app.store.claims import Claim
from app.store.database import Database
from app.store.models import Job, ResultBlock, Run
from app.store.results import DROP_BLOCKS, block_range, read_blocks, write_blocks
from app.store.workspaces import require_room
from mining.core.control import Control
from mining.results.merging import histogram_of

if TYPE_CHECKING:
    from mining.kernels.arranged import SortedRows

# Each worker merges a little of every run, which it reads in whole blocks. So a short run has small ones.
_BLOCKS_A_WORKER, _MOST_SMALL_BLOCKS, _FEWEST_BLOCK_ROWS = 4, 64, 1024
_BLOCKS_DELETED_AT_ONCE, _PAUSE_SECONDS = 256, 0.005  # SQLite's other writers get their turns


class RunWriter:
    """Blocks go in under the claim's token. They count only once `record` has run, as the part ends."""

    def __init__(self, database: Database, claim: Claim, control: Control) -> None:
        self._database, self._claim, self._control = database, claim, control
        self._runs: list[Run] = []
        self._position = self._size = 0

    def write(self, listing: int, start: Sequence[int], rows: "SortedRows", workers: int = 1) -> None:
        if not rows.height:
            return
        wanted = min(_BLOCKS_A_WORKER * max(workers, 1), _MOST_SMALL_BLOCKS)
        claim, size = self._claim, min(max(rows.height // wanted, _FEWEST_BLOCK_ROWS), BLOCK_ROWS)
        blocks = chain([encode(histogram_of(rows))], encode_blocks(rows, self._control.threads, size))
        numbered = enumerate(blocks, self._position)
        self._size += write_blocks(self._database, claim, claim.token, numbered, self._control)
        place = {"job_id": claim.job_id, "token": claim.token, "position": self._position}
        self._runs.append(Run(**place, listing=listing, start=start, row_count=rows.height, block_rows=size))
        self._position += 1 + -(-rows.height // size)

    def require_room(self, max_stored: int) -> None:
        """In a transaction of its own, so that the job's other parts need not wait for it."""
        if self._runs:
            with self._database.write() as session:
                require_room(session, self._claim.workspace, self._size, max_stored)

    def record(self, session: Session, job: Job) -> None:
        job.size_bytes += self._size
        session.add_all(self._runs)


def runs_of(database: Database, job_id: str, listing: int) -> list[Run]:
    """In the order of merging."""
    with database.read() as session:
        runs = session.scalars(select(Run).filter_by(job_id=job_id, listing=listing))
        return sorted(runs, key=lambda run: run.start)


def rows_so_far(database: Database, job_id: str, listing: int) -> int:
    with database.read() as session:
        return int(
            session.scalar(select(func.sum(Run.row_count)).filter_by(job_id=job_id, listing=listing)) or 0
        )


def histograms(database: Database, runs: Sequence[Run], control: Control) -> Iterator[pl.DataFrame]:
    for run in runs:
        control.check()
        yield from map(decode, read_blocks(database, run.token, run.position, run.position + 1))


def read_run(database: Database, run: Run, start: int, stop: int, control: Control) -> Iterator[pl.DataFrame]:
    if start < stop:
        first, end = start // run.block_rows, -(-stop // run.block_rows)
        blocks = read_blocks(
            database, run.token, run.position + 1 + first, run.position + 1 + end, first_step=16
        )
        for offset, block in zip(range(first * run.block_rows, stop, run.block_rows), blocks, strict=True):
            control.check()
            rows, wanted = decode(block), range(max(start - offset, 0), min(stop - offset, run.block_rows))
            # A slice would keep the whole block in memory, and a range may read from every run.
            yield rows if len(wanted) >= rows.height else rows[np.arange(wanted.start, wanted.stop)]


def drop_merged(session: Session, runs: Sequence[Run], starts: Sequence[int], stops: Sequence[int]) -> None:
    """Delete the blocks that hold only these rows of each run, so that a result is not stored twice over."""
    ranges = []
    for run, start, stop in zip(runs, starts, stops, strict=True):
        first, end = -(-start // run.block_rows), stop // run.block_rows
        if first < end:
            ranges.append(block_range(run.token, run.position + 1 + first, run.position + 1 + end))
    if ranges:
        session.connection().execute(DROP_BLOCKS, ranges)


def stored_size(database: Database, token: str) -> int:
    with database.read() as session:
        return int(
            session.scalar(select(func.sum(func.length(ResultBlock.data))).filter_by(token=token)) or 0
        )


def delete_abandoned(database: Database) -> None:
    """The blocks that a job still had when it failed or was cancelled, a few at a time."""
    with database.read() as session:
        job_ids = session.scalars(
            select(Job.id).where(Job.status.in_(("failed", "cancelled")), Job.size_bytes > 0)
        ).all()
    for job_id in job_ids:
        key = ResultBlock.token, ResultBlock.position
        some = tuple_(*key).in_(select(*key).filter_by(job_id=job_id).limit(_BLOCKS_DELETED_AT_ONCE))
        while True:
            with database.write() as session:
                if not session.connection().execute(delete(ResultBlock).where(some)).rowcount:
                    session.execute(update(Job).filter_by(id=job_id).values(size_bytes=0))
                    break
            time.sleep(_PAUSE_SECONDS)
