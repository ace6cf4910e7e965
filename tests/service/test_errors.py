"""Errors say their cause in fields, so that no program or page has to read a sentence."""

import re

import pytest

from tests.service.harness.client import problem
from tests.service.harness.deployment import ROOT


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ({"min_count": 0}, {"reason": "invalid_value", "parameters": ["min_count"], "at_least": 1}),
        ({"min_count": 1, "colour": 1}, {"reason": "unknown_parameter", "parameters": ["colour"]}),
        (
            {"min_count": 1, "min_length": 3, "max_length": 2},
            {
                "code": "invalid_parameter",
                "reason": "lengths_crossed",
                "parameters": ["min_length", "max_length"],
            },
        ),
        (
            {"min_count": 1, "include_items": ["mlik"]},
            {"reason": "unknown_item", "parameters": ["include_items"], "value": "mlik", "choices": ["milk"]},
        ),
        ({"min_count": 1, "where": ["date=2025"]}, {"code": "missing_context", "roles": ["date"]}),
    ],
)
def test_a_refusal_has_its_reason_parameters_and_figures(embedded_client, spec, fields):
    spec = {"dataset_id": embedded_client.upload([["milk", "tea"]]), "kind": "closed", **spec}
    refusal = problem(embedded_client.post("/v1/jobs", json=spec), 422)
    assert {name: refusal.get(name) for name in fields} == fields


def test_a_failed_job_has_them_too(embedded_client):
    client = embedded_client
    job_id = client.submit(client.upload(["ab", "a"]), "closed", min_count=1, where=["length>5"])
    error = client.finished(job_id)["error"]
    assert (error["code"], error["reason"], error["parameters"]) == (
        "invalid_parameter",
        "empty_part",
        ["where"],
    )


def test_the_dashboard_words_only_causes_that_exist():
    worded = set(re.findall(r"(?m)^  (\w+):", (ROOT / "app/dashboard/core/causes.js").read_text()))
    sources = (path for package in ("app", "mining", "worker") for path in (ROOT / package).rglob("*.py"))
    assert len(worded) > 50
    assert not worded - {name for path in sources for name in re.findall(r'"(\w+)"', path.read_text())}
