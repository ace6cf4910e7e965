"""A job's result, as blocks in the database."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import polars as pl
from sqlalchemy import bindparam, insert, select

from app.core.caches import cached_within
from app.core.errors import NotFoundError
from app.store.blocks import BLOCK_ROWS, decode, encode, encode_blocks
from app.store.claims import Claim, hold
from app.store.database import Database
from app.store.datasets import CATALOGUE_BYTES
from app.store.models import Job, Owned, ResultBlock
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.patterns import Patterns

# A result has its own labels, since some kinds (recount) do not speak of their dataset's items.
_CATALOGUE_POSITION = -1
_TRANSACTION_BYTES = 4 * 2**20  # holds SQLite's one write lock for some milliseconds
_BLOCKS_A_QUERY = 16  # no connection is held while a slow client reads
_PAGED_BYTES = 64 * 2**20

_BLOCKS = (
    select(ResultBlock.data)
    .where(ResultBlock.token == bindparam("token"))
    .where(ResultBlock.position >= bindparam("first"), ResultBlock.position < bindparam("end"))
    .order_by(ResultBlock.position)
)


def write_result(database: Database, claim: Claim, patterns: Patterns, control: Control) -> int:
    """Store the blocks under this claim, unseen until it is published. Returns their size in bytes."""
    catalogue = patterns.catalogue
    columns = {"labels": catalogue.labels, "keys": catalogue.keys, "attributes": catalogue.attributes}
    names = pl.DataFrame({name: column for name, column in columns.items() if column is not None})
    blocks = chain([encode(names)], encode_blocks(patterns.frame, control.threads))
    size = 0
    for batch in _batches(enumerate(blocks, _CATALOGUE_POSITION)):
        control.check()
        owner = {"token": claim.token, "job_id": claim.job_id}
        with database.write() as session:
            hold(session, claim.job_id, claim.token)
            rows = [{**owner, "position": position, "data": data} for position, data in batch]
            session.connection().execute(insert(ResultBlock), rows)
        size += sum(len(data) for _, data in batch)
        control.report((batch[-1][0] + 1) * BLOCK_ROWS / max(len(patterns), 1))
    return size


def _batches(blocks: Iterable[tuple[int, bytes]]) -> Iterator[list[tuple[int, bytes]]]:
    batch, size = [], 0
    for position, data in blocks:
        batch.append((position, data))
        size += len(data)
        if size >= _TRANSACTION_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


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
        frame, catalogue = _outline(database, self._token)
        catalogue = _by_key(catalogue) if by_key else catalogue
        self.empty = Patterns(frame, catalogue, details.pop("transaction_count"), details, job.kind)

    def read(self, start: int, stop: int, column: int | None = None) -> Iterator[pl.DataFrame]:
        """These rows, in a frame for each block. `column` picks one by its position."""
        if start >= stop:
            return
        first, end = start // BLOCK_ROWS, (stop - 1) // BLOCK_ROWS + 1
        if column is None and stop - start <= BLOCK_ROWS:
            frames = (_paged_block(self._database, self._token, position) for position in range(first, end))
        else:
            frames = (decode(block, column) for block in _blocks(self._database, self._token, first, end))
        for position, frame in enumerate(frames, first):
            offset = position * BLOCK_ROWS
            yield frame.slice(max(start - offset, 0), stop - max(start, offset))


@cached_within(_PAGED_BYTES, pl.DataFrame.estimated_size)
def _paged_block(database: Database, token: str, position: int) -> pl.DataFrame:
    """A block serves 160 pages in a row, so it stays decoded."""
    return decode(next(_blocks(database, token, position, position + 1)))


@cached_within(CATALOGUE_BYTES, lambda outline: outline[1].size_bytes)
def _outline(database: Database, token: str) -> tuple[pl.DataFrame, Catalogue]:
    """A result's columns and labels, which every request for it needs."""
    names, rows = map(decode, _blocks(database, token, _CATALOGUE_POSITION, 1))
    return rows.clear(), Catalogue(
        names["labels"], names["keys"], names.get_column("attributes", default=None)
    )


@cached_within(CATALOGUE_BYTES, lambda catalogue: catalogue.size_bytes)
def _by_key(catalogue: Catalogue) -> Catalogue:
    """Labels and keys change places, so either still names an item."""
    return replace(catalogue, labels=catalogue.keys, keys=catalogue.labels)


def _blocks(database: Database, token: str, first: int, end: int) -> Iterator[bytes]:
    for start in range(first, end, _BLOCKS_A_QUERY):
        stop = min(start + _BLOCKS_A_QUERY, end)
        with database.read() as session:
            found = session.connection().scalars(_BLOCKS, {"token": token, "first": start, "end": stop}).all()
        if len(found) < stop - start:
            raise NotFoundError("The job was deleted while its result was being read.")
        yield from found
