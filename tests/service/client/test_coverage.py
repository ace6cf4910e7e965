"""The client beside the OpenAPI document. New kinds, options and filters just pass through it."""

import inspect
import re
from typing import get_type_hints

import pytest
from itemsmith_client import Dataset, Job, Question, Upload

ROWS = b"order_id,product\n1,a\n1,b\n2,a\n2,b\n3,c\n"

NOT_FOR_PROGRAMS = {
    "POST /v1/session",  # the dashboard's
    "DELETE /v1/session",
    "GET /signed-in",
    "GET /v1/jobs/{job_id}/events",  # `wait` does this, and survives a broken connection
    "GET /healthz",  # the operator's
    "GET /readyz",
    "GET /v1/workers",
    "GET /v1/metrics",
}


@pytest.fixture
def document(embedded):
    return embedded.admin.get("/openapi.json").json()


def operations(document):
    return {
        f"{verb.upper()} {path}": it
        for path, verbs in document["paths"].items()
        for verb, it in verbs.items()
    }


def inputs(document, operation):
    """The names of its query parameters and body fields."""
    names = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    for schema in body.get("oneOf", [body] if body else []):
        names |= set(document["components"]["schemas"][schema["$ref"].split("/")[-1]]["properties"])
    return names


def tour(smith, call):
    """Every method, with only what it requires. The server refuses one that lacks a required input."""
    upload = call(smith.stage, ROWS)
    call(smith.preview, upload)
    dataset = call(smith.upload, upload)
    job = call(smith.submit, dataset, "rules", min_count=1).wait()
    for listing in smith.uploads, smith.datasets, smith.jobs, dataset.items, dataset.overview, job.rows:
        assert call(listing)
    for resource in dataset, job:
        call(resource.refresh)
        assert call(resource.rename, "new").name == "new"
        assert call(resource.look_up, ["a", "b"])["items"] == ["a", "b"]
    assert call(job.to_arrow).num_rows == 2
    assert call(job.recommend, ["a"])["data"][0]["item"] == "b"
    assert call(smith.bounds, known=[{"items": ["a"], "support": 0.5}], items=["a", "b"])["upper"] == 0.5
    assert call(smith.workspace)["role"] == "write"
    endless = smith.submit(dataset, "significance", min_count=1, samples=9999)
    assert call(endless.cancel).status == "cancelled"
    for resource in job, upload:
        call(resource.delete)
    call(dataset.delete, cascade=True)


def test_every_route_has_a_method_that_takes_all_its_inputs(smith, line, document):
    known, methods = operations(document), {}

    def call(method, *arguments, **keywords):
        answer = method(*arguments, **keywords)
        answer = list(answer) if inspect.isgenerator(answer) else answer
        sent = f"{line.requests[-1].method} {line.requests[-1].url.path}"
        (name,) = [name for name in known if re.fullmatch(re.sub("{.*?}", "[a-z]+_[0-9a-f]+", name), sent)]
        methods[name] = method
        return answer

    tour(smith, call)
    assert set(known) - NOT_FOR_PROGRAMS == set(methods)
    for name, method in methods.items():
        parameters = inspect.signature(method).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            assert inputs(document, known[name]) <= set(parameters), name
    # This method's keywords go in the body, so it must name each query parameter.
    query = {
        each["name"]
        for each in known["POST /v1/jobs/{job_id}/recommend"]["parameters"]
        if each["in"] == "query"
    }
    assert query <= set(inspect.signature(Job.recommend).parameters)


def test_whatever_makes_something_can_be_repeated_safely(document):
    for name, operation in operations(document).items():
        if {"201", "202"} & set(operation["responses"]):
            assert "idempotency-key" in {each["name"] for each in operation["parameters"]}, name


@pytest.mark.parametrize("kind", [Dataset, Job, Upload, Question])
def test_the_declared_fields_are_the_servers(document, kind):
    declared = {name for name in get_type_hints(kind) if not name.startswith("_")}
    schemas = document["components"]["schemas"].values()
    served = {name for each in schemas if each.get("title") == kind.__name__ for name in each["properties"]}
    assert declared <= served
    assert not served & set(dir(kind)), "a method hides a field"
