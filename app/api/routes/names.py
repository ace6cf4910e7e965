"""Renaming jobs and datasets. Nothing else about either can change."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from app.api.dependencies import Db, Writer
from app.api.parameters import RequestBody
from app.api.routes.datasets import DatasetView
from app.api.routes.jobs import JobView
from app.specs.base import Name
from app.store.models import Dataset, Job
from app.store.workspaces import owned

router = APIRouter()

NewName = Annotated[Name, Field(examples=["nightly"])]


class DatasetName(RequestBody):
    name: NewName


class JobName(RequestBody):
    name: NewName | None = Field(description="Null takes the name away.")


@router.patch("/datasets/{dataset_id}", tags=["Datasets"])
def rename_dataset(dataset_id: str, change: DatasetName, workspace: Writer, database: Db) -> DatasetView:
    """Give a dataset another name."""
    with database.write() as session:
        dataset = owned(session, Dataset, workspace, dataset_id, for_update=True)
        dataset.name = change.name
    return DatasetView.model_validate(dataset)


@router.patch("/jobs/{job_id}", tags=["Jobs"])
def rename_job(job_id: str, change: JobName, workspace: Writer, database: Db) -> JobView:
    """Give a job another name. Its `spec` stays as it was sent, so a repeat of the request still finds it."""
    with database.write() as session:
        job = owned(session, Job, workspace, job_id, for_update=True)
        job.name = change.name
    return JobView.model_validate(job)
