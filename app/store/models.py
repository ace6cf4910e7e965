"""The tables. A change here needs a migration."""

import secrets
import time
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from app.store.database import Clock

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Role = Literal["read", "write"]
Purpose = Literal["link", "cookie"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


def new_id(prefix: str) -> str:
    """Ids sort by age, so that one serves as a list's cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and PostgreSQL answers in the server's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


Document = dict[str, Any]
Created = Annotated[datetime, mapped_column(default=now)]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
            "uq": "%(table_name)s_%(column_0_N_name)s_uq",
            "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        int: BigInteger,
        float: Double,
        datetime: Moment,
        Document: JSON(none_as_null=True),
        Status: Text,
        Role: Text,
    }


class Workspace(Base):
    __tablename__ = "workspaces"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[Created]
    served_at: Mapped[float] = mapped_column(default=0)  # when a worker last took one of its parts


class Owned(Base):
    """Something that only its workspace may see."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True)
    workspace: Mapped[str] = mapped_column(ForeignKey("workspaces.name"), index=True)
    created_at: Mapped[Created]


class Key(Owned):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True, default=partial(new_id, "key"))
    digest: Mapped[str] = mapped_column(unique=True)  # SHA-256; the key itself is never stored
    role: Mapped[Role]
    name: Mapped[str]  # who or what it is for
    revoked_at: Mapped[datetime | None]


class SignIn(Base):
    """A token that stands for a key: in a link, to be used once, or in a browser's cookie."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("keys.id", ondelete="CASCADE"))
    purpose: Mapped[Purpose]
    expires_at: Mapped[datetime]


class Upload(Owned):
    __tablename__ = "uploads"
    __table_args__ = (Index(None, "workspace", "idempotency_key", unique=True),)

    id: Mapped[str] = mapped_column(primary_key=True, default=partial(new_id, "up"))
    name: Mapped[str | None]
    sha256: Mapped[str]
    size_bytes: Mapped[int]
    refused_at: Mapped[datetime | None]  # if the last attempt to read it failed
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]  # of the file and options that came with that key


class UploadBlock(Base):
    __tablename__ = "upload_blocks"

    upload_id: Mapped[str] = mapped_column(ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Dataset(Owned):
    __tablename__ = "datasets"
    __table_args__ = (Index(None, "workspace", "idempotency_key", unique=True),)

    id: Mapped[str] = mapped_column(primary_key=True, default=partial(new_id, "ds"))
    name: Mapped[str]
    layout: Mapped[str]
    transaction_count: Mapped[int]
    item_count: Mapped[int]
    sha256: Mapped[str]
    report: Mapped[Document]
    size_bytes: Mapped[int]  # of its own blocks, and of any that a deleted dataset left to it
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]  # of the file and options that came with that key


class SharedPiece(Base):
    """A dataset that was made by appending also holds the blocks of those that it grew from."""

    __tablename__ = "shared_pieces"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    origin_id: Mapped[str] = mapped_column(index=True)  # the dataset that brought it, which may be gone


class DatasetBlock(Base):
    __tablename__ = "dataset_blocks"

    dataset_id: Mapped[str] = mapped_column(primary_key=True)  # they outlive it while they are a shared piece
    section: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Job(Owned):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("workspace", "idempotency_key"),
        Index(None, "status", "workspace"),
        Index(None, "workspace", "name"),
        Index(
            None, "workspace", "id", "size_bytes"
        ),  # lists and sums a long history without reading its rows
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=partial(new_id, "job"))
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    source_job_id: Mapped[str | None] = mapped_column(index=True)  # may be deleted once this job has ended
    kind: Mapped[str]
    name: Mapped[str | None]  # the spec keeps the name that the job was sent with
    spec: Mapped[Document]
    idempotency_key: Mapped[str | None]
    status: Mapped[Status] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)  # the most that any part has used
    progress_done: Mapped[float] = mapped_column(default=0)  # by the parts that have ended
    part_count: Mapped[int] = mapped_column(
        default=0
    )  # those planned so far, and the leading ones that ended
    parts_done: Mapped[int] = mapped_column(default=0)
    served_at: Mapped[float] = mapped_column(default=Clock())  # when it last joined the back of the line
    deadline: Mapped[float | None]  # by the database's clock
    crowded_by: Mapped[str | None]  # a job beside which it did not fit in memory
    crowded_on: Mapped[str | None]  # the worker that passes it over while that job runs
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    error: Mapped[Document | None]
    summary: Mapped[Document | None]
    result_token: Mapped[str | None]  # names the blocks of the published result
    size_bytes: Mapped[int] = mapped_column(default=0)  # of those blocks; until then, of its runs


class Part(Base):
    """Work that waits or runs. It is deleted when done, so this table is the queue."""

    __tablename__ = "parts"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    task: Mapped[Document | None]  # what to do, for the job's runner
    share: Mapped[float] = mapped_column(default=1)  # of the job's progress
    attempts: Mapped[int] = mapped_column(default=0)
    token: Mapped[str | None] = mapped_column(unique=True)  # of the current claim; null while it waits
    worker_id: Mapped[str | None] = mapped_column(index=True)
    pid: Mapped[int | None]  # of the pool process that runs it
    lease_ends: Mapped[float | None]  # by the database's clock


class JobState(Base):
    """What the parts of an unfinished job have in common."""

    __tablename__ = "job_states"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ResultBlock(Base):
    """Invisible until `Job.result_token` names its token."""

    __tablename__ = "result_blocks"

    token: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    data: Mapped[bytes]


class Run(Base):
    """Sorted rows that a finished part has left for merging: a block with their histogram, then theirs."""

    __tablename__ = "runs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    token: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # of its first block
    listing: Mapped[int]  # a job for rules lists itemsets first
    start: Mapped[list[int]] = mapped_column(JSON)  # runs are merged in the order of these
    row_count: Mapped[int]
    block_rows: Mapped[int]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    threads: Mapped[int]
    slots: Mapped[int]
    ready: Mapped[bool] = mapped_column(default=False)  # the main search is compiled
    started_at: Mapped[Created]
    lease_ends: Mapped[float]  # by the database's clock


class Counter(Base):
    """A running total behind a metric, which outlives jobs and processes."""

    __tablename__ = "counters"

    name: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
