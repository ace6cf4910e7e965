"""Files sent once, to be previewed and read as often as needed."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field, computed_field
from starlette.concurrency import run_in_threadpool

from app.api.dependencies import Config, Db, Reader, Writer
from app.api.incoming import FILE_BODY, Folder, receive_file, sha256_of
from app.api.parameters import DEFAULT_LIMIT, Cursor, FileName, Limit, Page
from app.api.repeats import Repeatable
from app.core.errors import InvalidRequestError
from app.store import uploads
from app.store.erasure import erase_deleted
from app.store.models import Upload
from app.store.retention import REFUSED_UPLOAD_LIFE, UPLOAD_LIFE
from app.store.workspaces import newest_first, owned

router = APIRouter(prefix="/uploads", tags=["Datasets"])


class UploadView(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Upload")

    id: str
    name: str | None
    size_bytes: int
    sha256: str
    created_at: datetime
    refused_at: datetime | None = Field(description="Set if the last attempt to read it failed.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def expires_at(self) -> datetime:
        latest = self.created_at + UPLOAD_LIFE
        return min(latest, self.refused_at + REFUSED_UPLOAD_LIFE) if self.refused_at else latest


@router.post("", status_code=201, openapi_extra=FILE_BODY)
async def create_upload(
    request: Request,
    workspace: Writer,
    database: Db,
    settings: Config,
    folder: Folder,
    attempt: Repeatable,
    name: FileName = None,
) -> UploadView:
    """Keep a file for a day. Give its `id` as `upload_id` to preview it or to make datasets from it."""
    path = folder / "file"
    filename = await receive_file(request, path, settings.max_upload_bytes)
    if not (size := path.stat().st_size):
        raise InvalidRequestError("The file is empty.", code="unreadable_input", reason="empty_file")
    digest = await run_in_threadpool(sha256_of, path)
    upload = Upload(workspace=workspace, name=name or filename, sha256="", size_bytes=size)
    room = settings.max_stored_bytes
    upload = await run_in_threadpool(uploads.add_upload, database, upload, path, digest, room, attempt)
    return UploadView.model_validate(upload)


@router.get("", response_model=Page[UploadView])
def list_uploads(workspace: Reader, database: Db, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Any:
    """The files that are being kept, newest first."""
    with database.read() as session:
        return newest_first(session, Upload, workspace, limit, cursor, uploads.IS_WHOLE)


@router.delete("/{upload_id}", status_code=204)
def delete_upload(upload_id: str, workspace: Writer, database: Db) -> None:
    """Drop a file before its day is over. Datasets made from it stay."""
    with database.read() as session:
        owned(session, Upload, workspace, upload_id)
    uploads.delete_upload(database, upload_id)
    erase_deleted(database)
