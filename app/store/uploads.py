"""Staged files. They are kept in the database, so that any API process can read one that another took in."""

from itertools import count
from pathlib import Path

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from app.core.errors import NotFoundError
from app.store.blocks import decode, encode_file
from app.store.database import Database
from app.store.models import Dataset, Upload, UploadBlock, now
from app.store.repeats import Attempt
from app.store.workspaces import require_room

IS_WHOLE = Upload.sha256 != ""


def add_upload(
    database: Database, upload: Upload, path: Path, digest: str, max_stored_bytes: int, attempt: Attempt
) -> Upload:
    """One transaction a block, so that other writers get their turns. The digest goes in last."""
    if earlier := attempt.earlier(database, Upload, lambda: digest):
        return earlier
    with database.write() as session:
        require_room(session, upload.workspace, upload.size_bytes, max_stored_bytes)
        session.add(upload)
    try:
        for position, block in enumerate(encode_file(path)):
            with database.write() as session:
                session.execute(
                    insert(UploadBlock), {"upload_id": upload.id, "position": position, "data": block}
                )
        with database.write() as session:
            if not (earlier := attempt.claim(session, upload, digest)):
                session.add(upload)
                upload.sha256 = digest
    except Exception:
        delete_upload(database, upload.id)
        raise
    if earlier:
        delete_upload(database, upload.id)
    return earlier or upload


def staged_bytes(session: Session, workspace: str, ids: list[str]) -> int:
    """The size of those of these uploads that exist."""
    chosen = Upload.workspace == workspace, Upload.id.in_(filter(str.isidentifier, ids))
    return sum(session.scalars(select(Upload.size_bytes).where(*chosen)))


def copy_upload(database: Database, upload: Upload, path: Path) -> None:
    with path.open("wb") as file:
        for position in count():
            if file.tell() == upload.size_bytes:
                return
            with database.read() as session:
                block = session.scalar(
                    select(UploadBlock.data).filter_by(upload_id=upload.id, position=position)
                )
            if block is None:
                raise NotFoundError(f"The upload {upload.id} has been deleted.")
            file.write(decode(block).item())


def mark_refused(database: Database, workspace: str, upload_id: str, is_refused: bool) -> bool:
    """Returns whether that changed anything. A file that has given a dataset is never taken as refused."""
    change = update(Upload).filter_by(id=upload_id, workspace=workspace)
    if is_refused:
        was_read = exists().where(Dataset.workspace == workspace, Dataset.sha256 == Upload.sha256)
        change = change.where(~was_read).values(refused_at=now())
    else:
        change = change.where(Upload.refused_at.is_not(None)).values(refused_at=None)
    with database.write() as session:
        return session.connection().execute(change).rowcount > 0


def delete_upload(database: Database, upload_id: str) -> None:
    with database.write() as session:
        session.execute(delete(Upload).filter_by(id=upload_id))
