"""A request's file, raw or multipart, streamed to a folder that lasts as long as the request."""

import hashlib
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated, Any

from fastapi import Depends, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from app.api.dependencies import Config, Db, Writer
from app.core.errors import BusyError, InvalidRequestError, TooLargeError
from app.core.settings import Settings
from app.specs.base import NAME_LENGTH
from app.store.uploads import staged_bytes
from app.store.workspaces import stored_bytes

MOST_FILES = 64  # of one workspace at once
FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "description": "The file: the raw body, whatever its Content-Type, or the multipart field `file`.",
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
            },
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            "text/csv": {"schema": {"type": "string"}, "example": "milk,bread\nmilk,tea\nbread"},
        },
    }
}

_WRITE_BYTES = 2**20  # enough to be worth a turn on a thread
_ENVELOPE_BYTES = 2**14  # room for multipart's headers beside a file that is just at the limit
_ABANDONED_SECONDS = 86_400


class Intake:
    """The files of each workspace that are arriving or waiting to be read. They take disk space too."""

    def __init__(self) -> None:
        self._sizes: defaultdict[str, list[int]] = defaultdict(list)

    @contextmanager
    def place(self, workspace: str, size: int, room: int) -> Iterator[None]:
        """One file is always let in, since it may be far smaller once it is stored."""
        sizes = self._sizes[workspace]
        if len(sizes) >= MOST_FILES or (sizes and sum(sizes) + size > room):
            raise BusyError(
                f"This workspace has {len(sizes)} files being read or waiting, and no room for more."
            )
        sizes.append(size)
        try:
            yield
        finally:
            sizes.remove(size)


async def _place(request: Request, workspace: Writer, database: Db, settings: Config) -> AsyncIterator[None]:
    def measure() -> tuple[int, int]:
        ids = [request.query_params.get(name, "") for name in ("upload_id", "item_table")]
        with database.read() as session:
            return staged_bytes(session, workspace, ids), stored_bytes(session, workspace)

    staged, stored = await run_in_threadpool(measure)
    unannounced = settings.max_upload_bytes if "transfer-encoding" in request.headers else 0
    sent = min(int(request.headers.get("content-length", unannounced)), settings.max_upload_bytes)
    with request.app.state.intake.place(workspace, staged + sent, settings.max_stored_bytes - stored):
        yield


def _folder(settings: Config, _: Annotated[None, Depends(_place, scope="function")]) -> Iterator[Path]:
    with TemporaryDirectory(dir=settings.folder("incoming")) as folder:
        yield Path(folder)


Folder = Annotated[Path, Depends(_folder, scope="function")]


def clear_abandoned(settings: Settings) -> None:
    """Remove what an API process that was killed left behind. Recent folders may be another's, in use."""
    for folder in settings.folder("incoming").glob("*/"):
        if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


async def receive_file(request: Request, path: Path, limit: int) -> str | None:
    """Write the file to `path`, and give its name if the client sent one."""
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    boundary = parameters.get(b"boundary") if kind == b"multipart/form-data" else None
    body_limit = limit + _ENVELOPE_BYTES * bool(boundary)
    too_large = TooLargeError(
        f"The file is over the limit of {limit:,} bytes (ITEMSMITH_MAX_UPLOAD_BYTES).",
        reason="file_too_large",
        limit=limit,
    )
    if int(request.headers.get("content-length", 0)) > body_limit:
        raise too_large
    with path.open("wb") as file:
        try:
            form = _Form(boundary, file) if boundary else None
            write = form.parser.write if form else file.write
            received, pending = 0, bytearray()
            async for chunk in request.stream():
                received += len(chunk)
                pending += chunk
                if received > body_limit:
                    raise too_large
                if len(pending) >= _WRITE_BYTES:
                    await run_in_threadpool(write, bytes(pending))
                    pending.clear()
            write(bytes(pending))
        except FormParserError as error:
            raise InvalidRequestError(
                f"The multipart body is malformed: {error}", code="invalid_body"
            ) from error
        if form and received and not form.is_whole:
            raise InvalidRequestError(
                "The multipart body ends before its last boundary.", code="invalid_body"
            )
        if file.tell() > limit:
            raise too_large
    return form.filename if form else None


class _Form:
    """Passes a multipart body's one file on as it arrives. Starlette would first keep a copy of its own."""

    def __init__(self, boundary: bytes, file: IO[bytes]) -> None:
        self.filename: str | None = None
        self.is_whole = False
        self._has_file = False
        self._headers = bytearray()
        self._file = file
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_headers,
                "on_header_value": self._add_to_headers,
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _add_to_headers(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _begin_part(self) -> None:
        headers = bytes(self._headers).split(b"\n")
        disposition = next((h for h in headers if h.lower().startswith(b"content-disposition")), b"")
        _, parameters = parse_options_header(disposition)
        if self._has_file or parameters.get(b"name") != b"file":
            raise InvalidRequestError(
                "A multipart body has one field, named `file`. Options go in the query.", code="invalid_body"
            )
        self._has_file = True
        name = parameters.get(b"filename", b"").decode(errors="replace")
        self.filename = "".join(filter(str.isprintable, name))[:NAME_LENGTH] or None

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(data[start:end])

    def _end(self) -> None:
        self.is_whole = True
