"""Uploads, datasets and jobs, as the server last showed them."""

import io
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self
from urllib.parse import quote

from itemsmith_client.connection import Connection
from itemsmith_client.errors import JobError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

Row = dict[str, Any]

_WAIT_SECONDS, _WAIT_SECONDS_WITH_BAR = 30, 0.5  # the server answers as soon as the job ends


def _listed(items: Iterable[object]) -> list[str]:
    if isinstance(items, str):
        raise TypeError("Give a list of items, not one string.")
    return list(map(str, items))


class Resource:
    """Each field of the server's answer is an attribute, whether or not it is declared here."""

    _collection: ClassVar[str]

    id: str
    name: str | None
    created_at: str
    size_bytes: int

    def __init__(self, connection: Connection, fields: Row) -> None:
        self._connection, self.fields = connection, fields

    if not TYPE_CHECKING:  # so that a type checker catches a misspelt field

        def __getattr__(self, name):
            try:
                return vars(self)["fields"][name]
            except KeyError:
                raise AttributeError(f"A {type(self).__name__} has no {name!r}.") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def __repr__(self) -> str:
        names = "id", "name", "kind", "status", "transaction_count", "item_count"
        fields = {name: self.fields.get(name) for name in names}
        fields["result_count"] = (self.fields.get("summary") or {}).get("result_count")
        shown = (f"{name}={value!r}" for name, value in fields.items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def _path(self) -> str:
        return f"{self._collection}/{quote(self.id, safe='')}"

    def delete(self, **options: Any) -> None:
        """A dataset or job that is in use needs `cascade=True`."""
        self._connection.call("DELETE", self._path, options)


class Upload(Resource):
    """A file that the server keeps for a day, to preview and read without sending it again."""

    _collection = "uploads"

    sha256: str
    expires_at: str


class _Lasting(Resource):
    def refresh(self, **options: Any) -> Self:
        self.fields = self._connection.call("GET", self._path, options)
        return self

    def rename(self, name: str) -> Self:
        self.fields = self._connection.call("PATCH", self._path, body={"name": name})
        return self

    def look_up(self, items: Iterable[object], **fields: Any) -> Row:
        """In a dataset, the figures of any itemset. In a result, its row or why it has none."""
        answer: Row = self._connection.call(
            "POST", f"{self._path}/lookup", body={"items": _listed(items), **fields}
        )
        return answer


class Dataset(_Lasting):
    _collection = "datasets"

    layout: str
    transaction_count: int
    item_count: int
    sha256: str
    context: Row
    report: Row

    def items(self, **filters: Any) -> Iterator[Row]:
        """The items with their counts, commonest first."""
        return self._connection.rows(f"{self._path}/items", filters)

    def overview(self) -> Row:
        """Its transactions by month, segment and category."""
        answer: Row = self._connection.call("GET", f"{self._path}/overview")
        return answer


class Job(_Lasting):
    """The methods that read its result take the API's filters: `min_lift=2`, `sort="-lift"`, `limit=10`."""

    _collection = "jobs"

    dataset_id: str
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    spec: Row
    progress: float
    started_at: str | None
    finished_at: str | None
    summary: Row | None
    error: Row | None

    def wait(self, timeout: float | None = None) -> Self:
        """Return once the job has succeeded, or raise a `JobError`. After a `TimeoutError` it runs on."""
        bars, deadline = (
            self._connection.bars,
            time.monotonic() + (float("inf") if timeout is None else timeout),
        )
        with bars.of_fraction(self.kind) as bar:
            while self.status in ("queued", "running"):
                left = max(deadline - time.monotonic(), 0)
                self.refresh(wait=min(left, _WAIT_SECONDS_WITH_BAR if bars.shown else _WAIT_SECONDS))
                bar.set_description_str(f"{self.kind}, {self.status}", refresh=False)
                bar.update(self.progress - bar.n)
                if not left and self.finished_at is None:
                    raise TimeoutError(f"Job {self.id} is still {self.status} after {timeout:g} seconds.")
        if self.status != "succeeded":
            cancelled = {"code": "cancelled", "detail": "The job was cancelled."}
            raise JobError({**(self.error or cancelled), "job_id": self.id})
        return self

    def cancel(self) -> Self:
        self.fields = self._connection.call("POST", f"{self._path}/cancel")
        return self

    def rows(self, **filters: Any) -> Iterator[Row]:
        """The rows as dictionaries, fetched a page at a time."""
        return self._connection.rows(f"{self._path}/results", filters)

    def to_arrow(self, **filters: Any) -> "pa.Table":
        import pyarrow.parquet as pq

        return pq.read_table(self._parquet(filters))

    def to_polars(self, **filters: Any) -> "pl.DataFrame":
        import polars as pl

        return pl.read_parquet(self._parquet(filters))

    def to_pandas(self, **filters: Any) -> "pd.DataFrame":
        """A cell of items is a Python list."""
        table = self.to_arrow(**filters)
        frame = table.to_pandas()
        for column in table.schema:
            if column.type.num_fields:
                frame[column.name] = frame[column.name].map(lambda cell: cell.tolist(), na_action="ignore")
        return frame

    def export(self, path: str | os.PathLike[str], **filters: Any) -> Path:
        """Save the rows, by default in the `format` of the suffix. The file appears whole or not at all."""
        path = Path(path).expanduser()
        draft = path.parent.resolve(strict=True) / f".{uuid.uuid4().hex}.part"
        try:
            with draft.open("xb") as file:
                query = {"format": path.suffix[1:].lower(), **filters}
                self._connection.download(f"{self._path}/export", query, file)
            return draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def recommend(
        self, basket: Iterable[object], *, items: Literal["label", "key"] | None = None, **fields: Any
    ) -> Row:
        """From a result of rules: the items to add to one basket as `data`, and its `unknown_items`."""
        body = {"items": _listed(basket), **fields}
        answer: Row = self._connection.call("POST", f"{self._path}/recommend", {"items": items}, body)
        return answer

    def _parquet(self, filters: Row) -> io.BytesIO:
        file = io.BytesIO()
        self._connection.download(f"{self._path}/export", filters | {"format": "parquet"}, file)
        file.seek(0)
        return file
