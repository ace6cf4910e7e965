"""What the benchmarks over HTTP share."""

import http.client
import json
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import polars as pl

from mining import Transactions
from tests.service.harness import Client


def as_file(data: Transactions) -> bytes:
    """Comma-separated baskets."""
    rows = data.catalogue.label(data.rows.to_column(data.item_count))
    lines = rows.list.join(",").filter(rows.list.len() > 0)
    return pl.DataFrame(lines).write_csv(include_header=False, quote_style="never").encode()


def upload(client: Client, file: bytes) -> str:
    return client.upload(file, layout="baskets", delimiter=",", header=False)


class BusyError(Exception):
    def __init__(self, retry_after: float) -> None:
        self.retry_after = retry_after


class Connection:
    """A bare client. httpx would take longer over a page than the server does, and hide the differences."""

    def __init__(self, client: Client) -> None:
        self._socket = http.client.HTTPConnection(client.base_url.host, client.base_url.port, blocksize=2**20)
        self._headers = {"Authorization": f"Bearer {client.key}", "Content-Type": "application/json"}

    def open(self, path: str, body: object = None, **parameters: Any) -> http.client.HTTPResponse:
        """GET, or with a `body` POST."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self._socket.request(method, f"{path}?{urlencode(parameters, True)}", content, self._headers)
        response = self._socket.getresponse()
        if response.status == 429:
            response.read()
            raise BusyError(float(response.headers["Retry-After"]))
        if response.status >= 300:
            raise SystemExit(f"{path} {parameters}: {response.status} {response.read().decode()}")
        return response

    def close(self) -> None:
        self._socket.close()

    def read(self, path: str, body: object = None, **parameters: Any) -> bytes:
        return self.open(path, body, **parameters).read()

    def json(self, path: str, body: object = None, **parameters: Any) -> Any:
        return json.loads(self.read(path, body, **parameters))

    def upload(self, file: Path, **options: Any) -> Any:
        """The dataset that a file becomes."""
        headers = self._headers | {"Content-Type": "text/csv", "Content-Length": str(file.stat().st_size)}
        with file.open("rb") as body:
            self._socket.request("POST", f"/v1/datasets?{urlencode(options, True)}", body, headers)
        answer = json.load(response := self._socket.getresponse())
        if response.status != 201:
            raise SystemExit(f"{file.name} {options}: {answer}")
        return answer

    def run(self, dataset_id: str, kind: str, **spec: Any) -> Any:
        """Submit a job, and return it once it has ended."""
        job = self.json("/v1/jobs", {"dataset_id": dataset_id, "kind": kind, **spec}, wait=60)
        while job["finished_at"] is None:
            job = self.json(f"/v1/jobs/{job['id']}", wait=60)
        return job

    def first_page(self, dataset_id: str, kind: str, **spec: Any) -> tuple[str, Any]:
        """A job's path, and its first page."""
        path = f"/v1/jobs/{self.run(dataset_id, kind, **spec)['id']}"
        return path, self.json(f"{path}/results")
