"""A job's result, as blocks in the database."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import bindparam, delete, select

from app.core.caches import cached_within, kept
from app.core.errors import NotFoundError
from app.core.memory import require_memory
from app.store.blocks import BLOCK_ROWS, decode, encode, encode_blocks
from app.store.claims import Batch, Claim, hold_loosely, insert_blocks
from app.store.database import Database
from app.store.datasets import CATALOGUE_BYTES, load_catalogue
from app.store.models import Job, Owned, ResultBlock
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.patterns import Patterns

if TYPE_CHECKING:
    from mining.kernels.arranged import SortedRows

# A result has labels of its own here unless they are its dataset's. Those of 0.1.0 always have.
_CATALOGUE_POSITION = -1
_FIRST_BATCH_BYTES = 600 * 2**10
_LARGEST_BATCH_BYTES = 4 * 2**20  # holds SQLite's one write lock for some milliseconds
_BLOCKS_A_QUERY, _BYTES_A_QUERY = 16, 2**20  # no connection is held while a slow client reads
_PAGED_BYTES = 32 * 2**20  # of blocks as they are stored, and as much again of decoded ones

_IN_RANGE = (
    ResultBlock.token == bindparam("of_token"),
    ResultBlock.position >= bindparam("first"),
    ResultBlock.position < bindparam("end"),
)
_BLOCKS = select(ResultBlock.data).where(*_IN_RANGE).order_by(ResultBlock.position)
DROP_BLOCKS = delete(ResultBlock).where(*_IN_RANGE)


def write_result(
    database: Database, claim: Claim, rows: "SortedRows", catalogue: Catalogue, control: Control
) -> tuple[int, Batch]:
    """Store the blocks under this claim, unseen until it is published.

    Returns their size in bytes, and the last few, which are left for the transaction that publishes.
    """

    def blocks() -> Iterator[tuple[int, bytes]]:
        yield from catalogue_blocks(database, claim, catalogue)
        for position, block in enumerate(encode_blocks(rows, control.threads)):
            control.report(position * BLOCK_ROWS / max(rows.height, 1))
            yield position, block

    size, last = _write_full_batches(database, claim, claim.token, blocks(), control)
    control.check()
    return size, last


def catalogue_blocks(database: Database, claim: Claim, catalogue: Catalogue) -> list[tuple[int, bytes]]:
    names = _names_of(catalogue)
    is_own = not names.equals(_names_of(load_catalogue(database, claim.dataset_id)))
    return [(_CATALOGUE_POSITION, encode(names))] if is_own else []


def write_blocks(
    database: Database, claim: Claim, token: str, blocks: Iterable[tuple[int, bytes]], control: Control
) -> int:
    """Store blocks at their positions, while the claim stands. Returns their size in bytes."""
    size, last = _write_full_batches(database, claim, token, blocks, control)
    if last:
        _write_batch(database, claim, token, last, control)
    return size


def _write_full_batches(
    database: Database, claim: Claim, token: str, blocks: Iterable[tuple[int, bytes]], control: Control
) -> tuple[int, Batch]:
    """The first are small, so that the database is soon at work beside the compression."""
    batch, size, written = [], 0, 0
    for position, data in blocks:
        batch.append((position, data))
        size += len(data)
        if size - written >= min(max(written, _FIRST_BATCH_BYTES), _LARGEST_BATCH_BYTES):
            _write_batch(database, claim, token, batch, control)
            batch, written = [], size
    return size, batch


def _write_batch(database: Database, claim: Claim, token: str, batch: Batch, control: Control) -> None:
    control.check()
    with database.write() as session:
        database.require_disk(sum(len(data) for _, data in batch))
        hold_loosely(session, claim.job_id, claim.token)
        if token != claim.token:  # an earlier attempt may have left these
            session.connection().execute(DROP_BLOCKS, block_range(token, batch[0][0], batch[-1][0] + 1))
        insert_blocks(session, claim.job_id, token, batch)


def block_range(token: str, first: int, end: int) -> dict[str, object]:
    return {"of_token": token, "first": first, "end": end}


def _names_of(catalogue: Catalogue) -> pl.DataFrame:
    columns = {"labels": catalogue.labels, "keys": catalogue.keys, "attributes": catalogue.attributes}
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None})


def read_result(database: Database, job: Job) -> Patterns:
    """The whole result of a succeeded job."""
    result = StoredResult(database, job)
    frames = [result.empty.frame, *result.read(0, result.count)]
    return replace(result.empty, frame=pl.concat(frames, rechunk=True))


def deleted_among(database: Database, model: type[Owned], ids: Collection[str]) -> set[str]:
    """Those of these jobs or datasets that no longer exist."""
    if not ids:
        return set()
    with database.read() as session:
        return set(ids).difference(session.scalars(select(model.id).where(model.id.in_(ids))))


class StoredResult:
    """The result of a succeeded job, read a few blocks at a time."""

    def __init__(self, database: Database, job: Job, *, by_key: bool = False) -> None:
        """`by_key` shows each item's key in place of its label."""
        assert job.result_token is not None
        assert job.summary is not None
        self._database, self._token = database, job.result_token
        details = dict(job.summary)
        self.name = job.id
        self.count: int = details.pop("result_count")
        frame, catalogue, self.row_bytes = _outline(database, self._token, self.count)
        self.block_bytes = int(sum(self.row_bytes) * min(self.count, BLOCK_ROWS))
        if catalogue is None:
            catalogue = load_catalogue(database, job.dataset_id)
        catalogue = _by_key(catalogue) if by_key else catalogue
        self.empty = Patterns(frame, catalogue, details.pop("transaction_count"), details, job.kind)

    def read(self, start: int, stop: int, column: int | None = None) -> Iterator[pl.DataFrame]:
        """These rows, in a frame for each block. `column` picks one by its position."""
        if start >= stop:
            return
        first, end = start // BLOCK_ROWS, (stop - 1) // BLOCK_ROWS + 1
        if column is None and stop - start <= BLOCK_ROWS:
            frames: Iterable[pl.DataFrame] = map(self._paged, range(first, end))
        else:
            frames = (decode(block, column) for block in read_blocks(self._database, self._token, first, end))
        for position, frame in enumerate(frames, first):
            offset = position * BLOCK_ROWS
            yield frame.slice(max(start - offset, 0), stop - max(start, offset))

    def _paged(self, position: int) -> pl.DataFrame:
        block = self._database, self._token, position
        if not kept(_paged_block, *block):
            require_memory(2 * self.block_bytes, block)
        return _paged_block(*block)


@cached_within(_PAGED_BYTES, pl.DataFrame.estimated_size)
def _paged_block(database: Database, token: str, position: int) -> pl.DataFrame:
    """A block serves 160 pages in a row, so it stays decoded."""
    return decode(_stored_block(database, token, position))


@cached_within(_PAGED_BYTES, len)
def _stored_block(database: Database, token: str, position: int) -> bytes:
    """Millions of rows fit here, for pages that are read at random. Fetching takes longer than decoding."""
    return next(read_blocks(database, token, position, position + 1))


class _Outline(NamedTuple):
    columns: pl.DataFrame
    catalogue: Catalogue | None  # if it is not the dataset's
    row_bytes: list[float]  # of each column, in the first or the last block, whichever is more


@cached_within(CATALOGUE_BYTES, lambda outline: outline.catalogue.size_bytes if outline.catalogue else 0)
def _outline(database: Database, token: str, count: int) -> _Outline:
    """What every request for a result needs."""
    own = _query(database, token, _CATALOGUE_POSITION, 0)
    ends = [_paged_block(database, token, 0)]
    if last := max(count - 1, 0) // BLOCK_ROWS:  # seldom paged, so it is not kept
        ends += map(decode, read_blocks(database, token, last, last + 1))
    sizes = [[column.estimated_size() / max(rows.height, 1) for column in rows] for rows in ends]
    catalogue = None
    for names in map(decode, own):
        catalogue = Catalogue(names["labels"], names["keys"], names.get_column("attributes", default=None))
    return _Outline(pl.DataFrame(schema=ends[0].schema), catalogue, np.max(sizes, axis=0).tolist())


@cached_within(CATALOGUE_BYTES, lambda catalogue: catalogue.size_bytes)
def _by_key(catalogue: Catalogue) -> Catalogue:
    """Labels and keys change places, so either still names an item."""
    return replace(catalogue, labels=catalogue.keys, keys=catalogue.labels)


def read_blocks(database: Database, token: str, first: int, end: int, first_step: int = 1) -> Iterator[bytes]:
    step = first_step
    while first < end:
        stop = min(first + step, end)
        found = _query(database, token, first, stop)
        if len(found) < stop - first:
            raise NotFoundError("The job was deleted while its result was being read.")
        first, step = stop, min(_BYTES_A_QUERY // len(found[-1]) + 1, _BLOCKS_A_QUERY)
        yield from found


def _query(database: Database, token: str, first: int, end: int) -> Sequence[bytes]:
    with database.read() as session:
        return session.connection().scalars(_BLOCKS, block_range(token, first, end)).all()
