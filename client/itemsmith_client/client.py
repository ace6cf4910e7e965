"""The way in: sending data, running jobs and finding them again."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self

from itemsmith_client.connection import Connection
from itemsmith_client.errors import ItemsmithError
from itemsmith_client.files import Body, body_of
from itemsmith_client.progress import Bars
from itemsmith_client.resources import Dataset, Job, Row, Upload

_LOCAL_URL = "http://127.0.0.1:8000"
_UPLOAD_ID = re.compile("up_[0-9a-f]{24}")
_NAME_LENGTH = 200


def _is_upload(data: Any) -> bool:
    return isinstance(data, Upload) or (isinstance(data, str) and bool(_UPLOAD_ID.fullmatch(data)))


def _name_of(body: Body) -> str | None:
    return "".join(filter(str.isprintable, body.name or ""))[:_NAME_LENGTH] or None


class Client:
    """`url` and `key` default to `ITEMSMITH_URL` and `ITEMSMITH_API_KEY`.

    A request is repeated for up to `patience` seconds while the server is down or busy. `progress` turns the
    bars on or off. Other keywords, such as `verify` and `proxy`, go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        patience: float = 300,
        progress: bool | None = None,
        **http: Any,
    ) -> None:
        url = url or os.environ.get("ITEMSMITH_URL") or _LOCAL_URL
        key = (key or os.environ.get("ITEMSMITH_API_KEY", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"The url must start with http:// or https://, as in {_LOCAL_URL}.")
        if not re.fullmatch("[ -~]+", key):  # an HTTP library's error would quote a bad key
            raise ValueError("Give the API key that the server printed, as key or in ITEMSMITH_API_KEY.")
        url = url.rstrip("/").removesuffix("/v1")
        self._connection = Connection(url, key, patience, Bars(progress), http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def upload(self, data: Any, *, idempotency_key: str | None = None, **options: Any) -> Dataset:
        """Make a dataset of a pandas, Polars or Arrow frame, a path, bytes, an open file or an `Upload`.

        The keywords are `name`, `append_to`, `like` and the read options. An `item_table` is given like
        `data`. Where the data can be read in several ways, the error has the `questions` to answer.
        """
        with self._reading(data, options, idempotency_key) as (query, body):
            fields = self._connection.call("POST", "datasets", query, body, idempotency_key)
        return Dataset(self._connection, fields)

    def preview(self, data: Any, **options: Any) -> Row:
        """How `upload` would read this. No dataset is made."""
        with self._reading(data, options, None) as (query, body):
            preview: Row = self._connection.call("POST", "datasets/preview", query, body)
        return preview

    def stage(self, data: Any, *, idempotency_key: str | None = None, **options: Any) -> Upload:
        """Send a large file once, to `preview` and `upload` it with different options."""
        with body_of(data, self._connection.bars) as body:
            query = {"name": _name_of(body), **options}
            return Upload(
                self._connection, self._connection.call("POST", "uploads", query, body, idempotency_key)
            )

    def submit(
        self,
        dataset: Dataset | str,
        kind: str,
        *,
        source: Job | str | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Job:
        """Queue a job with these fields, and return at once. `source` is short for `source_job_id`."""
        spec = {"dataset_id": dataset, "kind": kind, "source_job_id": source, **fields}
        return Job(self._connection, self._connection.call("POST", "jobs", None, spec, idempotency_key))

    def run(self, dataset: Dataset | str, kind: str, **fields: Any) -> Job:
        """`submit` a job and wait until it has succeeded, or raise a `JobError`. An interrupt cancels it."""
        job = self.submit(dataset, kind, **fields)
        try:
            return job.wait()
        except KeyboardInterrupt:
            with suppress(ItemsmithError):
                job.cancel()
            raise

    def dataset(self, id: str) -> Dataset:
        return Dataset(self._connection, {"id": id}).refresh()

    def job(self, id: str) -> Job:
        return Job(self._connection, {"id": id}).refresh()

    def datasets(self, **filters: Any) -> Iterator[Dataset]:
        """Newest first, as are `jobs` and `uploads`."""
        return (Dataset(self._connection, row) for row in self._connection.rows("datasets", filters))

    def jobs(self, **filters: Any) -> Iterator[Job]:
        return (Job(self._connection, row) for row in self._connection.rows("jobs", filters))

    def uploads(self, **filters: Any) -> Iterator[Upload]:
        return (Upload(self._connection, row) for row in self._connection.rows("uploads", filters))

    def latest_dataset(self, name: str) -> Dataset | None:
        return next(self.datasets(name=name, limit=1), None)

    def latest_job(self, name: str, **filters: Any) -> Job | None:
        """The newest job of this name that has succeeded."""
        return next(self.jobs(**{"name": name, "status": "succeeded", "limit": 1, **filters}), None)

    def bounds(self, **fields: Any) -> Row:
        """Bounds on the support of `items`, from the `known` supports of other itemsets."""
        bounds: Row = self._connection.call("POST", "bounds", body=fields)
        return bounds

    def workspace(self) -> Row:
        """The key's workspace and role, the bytes that it has stored, and the server's limits."""
        workspace: Row = self._connection.call("GET", "workspace")
        return workspace

    @contextmanager
    def _reading(self, data: Any, options: Row, key: str | None) -> Iterator[tuple[Row, Body | None]]:
        """The query and body that ask for `data` to be read."""
        with ExitStack() as stack:
            if (table := options.get("item_table")) is not None and not _is_upload(table):
                staged = self.stage(table, idempotency_key=key)
                options = options | {"item_table": staged}
                if key is None:  # a repeat with the caller's own key must find it again
                    stack.callback(self._discard, staged)
            if _is_upload(data):
                yield options | {"upload_id": data}, None
            else:
                body = stack.enter_context(body_of(data, self._connection.bars))
                name = None if options.get("append_to") else _name_of(body)  # a history keeps its own
                yield {"name": name, **options}, body

    @staticmethod
    def _discard(upload: Upload) -> None:
        with suppress(ItemsmithError):  # it expires by itself
            upload.delete()
