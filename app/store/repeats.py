"""Telling a repeated request for a dataset or an upload from a new one, by its Idempotency-Key."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.database import Database
from app.store.models import Dataset, Upload
from app.store.workspaces import lock

Row = TypeVar("Row", Dataset, Upload)


@dataclass(frozen=True)
class Attempt:
    workspace: str
    key: str | None
    query: Iterable[tuple[str, str]]

    def earlier(self, database: Database, model: type[Row], sha256: Callable[[], str]) -> Row | None:
        """What this request has already made. The file is hashed only if its key has been used."""
        with database.read() as session:
            row = self._with_key(session, model)
        return row and self._checked(row, sha256())

    def claim(self, session: Session, row: Row, sha256: str) -> Row | None:
        """Give the key to a new row, in the transaction that stores it, unless a twin got in first."""
        lock(session, self.workspace)
        if twin := self._with_key(session, type(row)):
            return self._checked(twin, sha256)
        row.idempotency_key, row.request_digest = self.key, self.key and self._digest(sha256)
        return None

    def _with_key(self, session: Session, model: type[Row]) -> Row | None:
        if self.key is None:
            return None
        return session.scalar(select(model).filter_by(workspace=self.workspace, idempotency_key=self.key))

    def _digest(self, sha256: str) -> str:
        query = sorted(self.query, key=lambda pair: pair[0])  # the values of one parameter keep their order
        return hashlib.sha256(json.dumps([sha256, query]).encode()).hexdigest()

    def _checked(self, row: Row, sha256: str) -> Row:
        if row.request_digest != self._digest(sha256):
            raise ConflictError(
                f"This Idempotency-Key was used for {row.id}, with another file or options. Use a new one.",
                code="idempotency_conflict",
            )
        return row
