"""Clearing away a staged file that could not be read."""

from collections.abc import AsyncIterator

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from app.api.dependencies import Db, Reader
from app.core.errors import ServiceError
from app.store import uploads
from app.store.erasure import erase_deleted

_REFUSALS = ("unreadable_input", "input_limit")


async def _drop_refused_upload(request: Request, database: Db, workspace: Reader) -> AsyncIterator[None]:
    """A staged file stays a little longer if other options might read it, and goes at once if none can."""
    upload_id = request.query_params.get("upload_id")

    def note(refusal: ServiceError | None) -> None:
        if upload_id is None or not uploads.mark_refused(database, workspace, upload_id, refusal is not None):
            return
        had_options = bool(request.query_params.keys() - {"upload_id", "name"})
        if refusal and not had_options and not refusal.parameters:
            uploads.delete_upload(database, upload_id)
            erase_deleted(database)

    try:
        yield
    except ServiceError as error:
        if upload_id and error.code in (*_REFUSALS, "ambiguous_input"):
            await run_in_threadpool(note, error if error.code in _REFUSALS else None)
        raise
    if upload_id:
        await run_in_threadpool(note, None)


DROP_REFUSED_UPLOAD = Depends(_drop_refused_upload, scope="function")
