"""Datasets: reading a file into one, previewing that, and listing what there is."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, computed_field
from starlette.concurrency import run_in_threadpool

from app.api.dependencies import Config, Db, OwnDataset, Reader, Writer
from app.api.incoming import FILE_BODY, Folder, clear_abandoned, receive_file, sha256_of
from app.api.parameters import DEFAULT_LIMIT, Cascade, Cursor, FileName, Limit, NameFilter, Page
from app.api.refused_uploads import DROP_REFUSED_UPLOAD
from app.api.repeats import Repeatable
from app.core.errors import InvalidRequestError
from app.ingest.parser import Parsed, ParseRequest
from app.ingest.parser_pool import ParserPool
from app.results.cache import Cached
from app.store import datasets, deletion
from app.store.erasure import erase_deleted
from app.store.models import Dataset, Upload
from app.store.pieces import Block
from app.store.uploads import copy_upload
from app.store.workspaces import newest_first, owned
from mining.formats import Layout, Limits, Preview, ReadOptions, Report
from mining.formats.report import ContextFacts


@asynccontextmanager
async def _keep_parsers(app: FastAPI) -> AsyncIterator[None]:
    clear_abandoned(app.state.settings)
    app.state.parsers = ParserPool(app.state.settings, app.state.database)
    await app.state.parsers.warm()
    yield
    await app.state.parsers.close()


router = APIRouter(prefix="/datasets", tags=["Datasets"], lifespan=_keep_parsers)


class DatasetQuery(ReadOptions):
    name: FileName = None
    upload_id: str | None = Field(None, description="In place of a body: a file sent to `/v1/uploads`.")
    item_table: str | None = Field(
        None, description="An upload's id: a product list, which gives labels and categories by code."
    )
    like: str | None = Field(
        None, description="Another dataset's id: reuse its options (but not `where`) and its bins."
    )
    append_to: str | None = Field(
        None,
        description="Another dataset's id: the new dataset is that one and this file, read with its options. "
        "Orders that both hold count once, and the old dataset does not change.",
    )


class DatasetView(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Dataset")

    id: str
    name: str
    layout: Layout
    transaction_count: int
    item_count: int
    sha256: str = Field(description="Of the file as it was sent.")
    size_bytes: int = Field(description="The space that the dataset takes.")
    created_at: datetime
    report: Report

    @computed_field  # type: ignore[prop-decorator]
    @property
    def context(self) -> ContextFacts:
        return self.report.context


class Incoming(NamedTuple):
    name: str
    assignment: ParseRequest
    append_to: str | None


async def _incoming(
    request: Request,
    workspace: Writer,
    query: Annotated[DatasetQuery, Query()],
    database: Db,
    settings: Config,
    folder: Folder,
) -> Incoming:
    """The file on disk, from the body or from a staged upload, and how to read it."""

    if query.like is not None and query.append_to is not None:
        raise InvalidRequestError(
            "append_to brings that dataset's options, so leave `like` out.",
            reason="conflicting_options",
            parameters=["append_to", "like"],
        )
    like_id = query.like if query.append_to is None else query.append_to

    def find() -> tuple[Upload | None, Upload | None, Dataset | None]:
        with database.read() as session:
            return (
                owned(session, Upload, workspace, query.upload_id) if query.upload_id is not None else None,
                owned(session, Upload, workspace, query.item_table) if query.item_table else None,
                owned(session, Dataset, workspace, like_id) if like_id is not None else None,
            )

    upload, table, like = await run_in_threadpool(find)
    path = folder / "file"
    filename = await receive_file(request, path, settings.max_upload_bytes)
    if upload:
        if path.stat().st_size:
            raise InvalidRequestError(
                "Give either upload_id or a file in the body, not both.",
                reason="conflicting_options",
                parameters=["upload_id"],
            )
        await run_in_threadpool(copy_upload, database, upload, path)
        filename = upload.name
    limits = Limits(
        max_unpacked_bytes=settings.max_unpacked_bytes,
        max_label_length=settings.max_label_length,
        max_items=settings.max_items,
    )
    options = ReadOptions(**query.model_dump(include=set(ReadOptions.model_fields)))
    report = Report.model_validate(like.report) if like else None
    table_path = folder / "item_table"
    if table:
        await run_in_threadpool(copy_upload, database, table, table_path)
    elif like and report and report.options.item_table and query.item_table is None:
        await run_in_threadpool(datasets.copy_item_table, database, like.id, table_path)
    old = await run_in_threadpool(datasets.origins_of, database, query.append_to) if query.append_to else []
    assignment = ParseRequest(
        file=path,
        blocks=None,
        options=options,
        limits=limits,
        like=report,
        item_table=table_path if table_path.exists() else None,
        append_to=old,
    )
    name = query.name or (like.name if like and old else filename) or "Untitled"
    return Incoming(name, assignment, query.append_to)


File = Annotated[Incoming, Depends(_incoming, scope="function")]


@router.post("", status_code=201, openapi_extra=FILE_BODY, dependencies=[DROP_REFUSED_UPLOAD])
async def create_dataset(
    file: File,
    request: Request,
    response: Response,
    workspace: Writer,
    database: Db,
    settings: Config,
    attempt: Repeatable,
) -> DatasetView:
    """Read a file. If it could be read in several ways, a 422 `ambiguous_input` lists the `questions`."""

    def store(parsed: Parsed, digest: str, blocks_path: Path) -> Dataset:
        dataset = Dataset(
            workspace=workspace,
            name=file.name,
            sha256=digest,
            size_bytes=blocks_path.stat().st_size,
            **parsed.model_dump(mode="json", exclude={"blocks"}),
        )
        with blocks_path.open("rb") as written, database.write() as session:
            if twin := attempt.claim(session, dataset, digest):
                return twin
            blocks = (Block(section, at, written.read(size)) for section, at, size in parsed.blocks)
            datasets.add_dataset(session, dataset, blocks, settings.max_stored_bytes, file.append_to)
        return dataset

    hash_file = partial(sha256_of, file.assignment.file)
    if not (dataset := await run_in_threadpool(lambda: attempt.earlier(database, Dataset, hash_file))):
        blocks_path = file.assignment.file.with_name("blocks")
        assignment = file.assignment.model_copy(update={"blocks": blocks_path})
        reply, digest = await asyncio.gather(
            request.app.state.parsers.run(assignment, request), run_in_threadpool(hash_file)
        )
        dataset = await run_in_threadpool(store, reply.parsed, digest, blocks_path)
    response.headers["Location"] = f"{request.url.path}/{dataset.id}"
    return DatasetView.model_validate(dataset)


@router.post("/preview", openapi_extra=FILE_BODY, response_model=Preview, dependencies=[DROP_REFUSED_UPLOAD])
async def preview_dataset(file: File, request: Request) -> Any:
    """Show how a file would be read, and what is still open. Nothing is stored."""
    return (await request.app.state.parsers.run(file.assignment, request)).preview


@router.get("", response_model=Page[DatasetView])
def list_datasets(
    workspace: Reader,
    database: Db,
    name: NameFilter = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Any:
    """The workspace's datasets, newest first."""
    named = [] if name is None else [Dataset.name == name]
    with database.read() as session:
        return newest_first(session, Dataset, workspace, limit, cursor, *named)


@router.get("/{dataset_id}")
def get_dataset(dataset: OwnDataset) -> DatasetView:
    """A dataset, with the report of its reading."""
    return DatasetView.model_validate(dataset)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: str, workspace: Writer, database: Db, cache: Cached, cascade: Cascade = False
) -> None:
    """Delete a dataset. While it has jobs, this takes `cascade`."""
    with database.write() as session:
        deletion.delete_dataset(session, workspace, dataset_id, cascade)
    cache.sweep()
    erase_deleted(database)
