"""What a workspace owns: finding it, listing it, and keeping it within its limit."""

import re
from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Select, bindparam, func, select
from sqlalchemy.orm import Session
from sqlalchemy.orm.interfaces import ORMOption

from app.core.errors import InvalidCursorError, NotFoundError, TooLargeError
from app.store.models import Dataset, Job, Owned, Upload, Workspace

Row = TypeVar("Row", bound=Owned)

_ID = re.compile(r"[a-z]+_[0-9a-f]{24}")
# Built once, since building takes longer than running and every job runs them twice.
_LOCK = select(Workspace.name).where(Workspace.name == bindparam("workspace")).with_for_update(key_share=True)
_SIZES = select(
    *(
        select(func.sum(model.size_bytes)).where(model.workspace == bindparam("workspace")).scalar_subquery()
        for model in (Upload, Dataset, Job)
    )
)


def owned(
    session: Session,
    model: type[Row],
    workspace: str,
    row_id: str,
    *options: ORMOption,
    for_update: bool = False,
) -> Row:
    """The row with this id. Another workspace's is not found, just like one that does not exist."""
    locking = {"key_share": True} if for_update else None
    row = session.get(model, row_id, options=options, with_for_update=locking) if is_id(row_id) else None
    return require_own(row, model, workspace, row_id)


def require_exists(session: Session, model: type[Row], workspace: str, row_id: str) -> None:
    """Like `owned`, without loading the row."""
    row = session.connection().execute(_owner_query(model), {"id": row_id}).first() if is_id(row_id) else None
    require_own(cast(Row | None, row), model, workspace, row_id)


@cache
def _owner_query(model: type[Owned]) -> Select[str]:
    return select(model.workspace).where(model.id == bindparam("id"))


def is_id(text: str) -> bool:
    """Other text is never sent to the database, which may refuse it."""
    return _ID.fullmatch(text) is not None


def require_own(row: Row | None, model: type[Row], workspace: str, row_id: str) -> Row:
    if row is None or row.workspace != workspace:
        raise NotFoundError(f"This workspace has no {model.__name__.lower()} {row_id[:60]!r}.")
    return row


def newest_first(
    session: Session,
    model: type[Row],
    workspace: str,
    limit: int,
    cursor: str | None,
    *conditions: ColumnElement[bool],
) -> dict[str, Any]:
    """One page of the workspace's rows, in the envelope of every list."""
    if cursor is not None and not is_id(cursor):
        raise InvalidCursorError
    matching = (model.workspace == workspace, *conditions)
    query = select(model).where(*matching).order_by(model.id.desc()).limit(limit + 1)
    rows = session.scalars(query if cursor is None else query.where(model.id < cursor)).all()
    return {
        "data": rows[:limit],
        "total": session.scalar(select(func.count()).select_from(model).where(*matching)),
        "next_cursor": rows[limit - 1].id if len(rows) > limit else None,
    }


def lock(session: Session, workspace: str) -> None:
    """Until the transaction ends, keep others from adding to or deleting from this workspace.

    Locks are taken in one order: workspace, job, part.
    """
    session.connection().execute(_LOCK, {"workspace": workspace})


def stored_bytes(session: Session, workspace: str) -> int:
    return int(sum(size or 0 for size in session.execute(_SIZES, {"workspace": workspace}).one()))


def require_room(session: Session, workspace: str, size_bytes: int, limit: int) -> None:
    """Call this in the transaction that stores something, before adding it."""
    lock(session, workspace)
    check_room(session, workspace, size_bytes, limit)


def check_room(session: Session, workspace: str, size_bytes: int, limit: int) -> None:
    """The same, for a transaction that has the workspace's lock."""
    used = stored_bytes(session, workspace)
    if used + size_bytes > limit:
        raise TooLargeError(
            f"This workspace holds {used:,} of its {limit:,} bytes, and has no room for {size_bytes:,} more. "
            "Delete jobs or datasets, or raise ITEMSMITH_MAX_STORED_BYTES.",
            code="storage_limit",
            limit=limit,
            used=used,
            needed=size_bytes,
        )
