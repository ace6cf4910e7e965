"""An HTTP client with the few steps that most tests take."""

import time
from pathlib import Path

import httpx

PATIENCE = 240  # seconds; the machine may be loaded, and a kernel may need compiling


def until(condition, seconds=PATIENCE):
    """Wait for `condition()` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return outcome


def problem(response, status, code=None):
    """Check that this is a well-formed error, and return its body."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body


def _body(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


class Client(httpx.Client):
    def __init__(self, url, key, workspace=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # No TLS here, and loading the certificates takes longer than most tests.
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)
        self.key, self.workspace = key, workspace

    def upload(self, data, **options):
        """A path, a file's bytes or text, or rows of items. Returns the dataset's id."""
        if isinstance(data, Path):
            data = data.read_bytes()
        elif not isinstance(data, str | bytes):
            data = "".join(",".join(map(str, row)) + "\n" for row in data)
            options = {"layout": "baskets", "delimiter": ",", "header": False, **options}
        return _body(self.post("/v1/datasets", content=data, params=options), 201)["id"]

    def submit(self, dataset_id, kind, **spec):
        """Queue a job, and return its id."""
        return _body(self.post("/v1/jobs", json={"dataset_id": dataset_id, "kind": kind, **spec}), 202)["id"]

    def job(self, job_id, wait=0):
        return _body(self.get(f"/v1/jobs/{job_id}", params={"wait": wait}))

    def finished(self, job_id):
        """The job, once it has ended in any way."""
        return until(lambda: (job := self.job(job_id, wait=10))["finished_at"] and job)

    def run(self, dataset_id, kind, **spec):
        """Run a job that should succeed, and return it."""
        job = self.finished(self.submit(dataset_id, kind, **spec))
        assert job["status"] == "succeeded", job
        return job

    def all_of(self, path, **parameters):
        """Every row of a list, page by page."""
        rows, parameters = [], {"limit": 10_000, **parameters}
        while True:
            page = _body(self.get(path, params=parameters))
            rows += page["data"]
            if page["next_cursor"] is None:
                return rows
            parameters["cursor"] = page["next_cursor"]

    def rows(self, job, **parameters):
        """Every row of a result. `job` is a job or its id."""
        return self.all_of(f"/v1/jobs/{job if isinstance(job, str) else job['id']}/results", **parameters)
