"""What a runner is given for one part."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar, cast

from sqlalchemy.orm import Session

from app.core.settings import Settings
from app.specs.base import SourceJob, Spec
from app.store import claims, workers
from app.store.claims import Batch, Claim
from app.store.copies import DatasetCopies
from app.store.database import Database
from app.store.models import Document, Worker
from app.store.sources import ancestry, load_source
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.kernels.arranged import SortedRows

Ending = Callable[[Session], object]  # the transaction that ends a claim
Kept = TypeVar("Kept")


class Result(NamedTuple):
    """A job's whole result, still to be stored."""

    rows: SortedRows
    catalogue: Catalogue
    summary: Document

    @classmethod
    def of(cls, patterns: Patterns) -> Self:
        return cls(patterns.frame, patterns.catalogue, patterns.summary)


@dataclass(frozen=True)
class Assignment:
    claim: Claim
    spec: Spec
    data: Transactions
    control: Control
    database: Database
    settings: Settings
    datasets: DatasetCopies
    memo: dict[str, Any]  # lasts for as long as this process works on parts of this job
    started: float = field(default_factory=time.monotonic)

    def kept(self, name: str, make: Callable[[], Kept]) -> Kept:
        if name not in self.memo:
            self.memo[name] = make()
        return cast(Kept, self.memo[name])

    def source(self) -> SourceJob | None:
        return load_source(self.database, self.claim.workspace, self.spec, self.datasets.load)

    def state(self, name: str) -> bytes:
        with self.database.read() as session:
            return claims.load_state(session, self.claim.job_id, name)

    @cached_property
    def fleet(self) -> Sequence[Worker]:
        with self.database.read() as session:
            return workers.live_workers(session)

    def publication(self, summary: Document, size_bytes: int, token: str, last_blocks: Batch = ()) -> Ending:
        claim, room = self.claim, self.settings.max_stored_bytes
        summary = summary | ancestry(self.database, claim.workspace, self.spec)
        return lambda session: claims.publish(session, claim, summary, size_bytes, room, token, last_blocks)
