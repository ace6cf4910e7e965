import os
import subprocess
import sys

from app.api.examples import JOB_REQUESTS
from app.sample import ORDERS

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_examples_run_on_the_sample(embedded_client):
    dataset = embedded_client.upload(ORDERS)
    source = embedded_client.run(dataset, "closed", min_support=0.01)["id"]
    for example in JOB_REQUESTS.values():
        spec = example["value"] | {"dataset_id": dataset}
        if "source_job_id" in spec:
            spec["source_job_id"] = source
        assert embedded_client.run(**spec)["summary"]["result_count"] > 0


def test_schemathesis_finds_no_crash_and_nothing_outside_the_schema(service, client, tmp_path):
    """For a deeper run, set FUZZ_EXAMPLES and FUZZ_SEED."""
    dataset = client.upload(["abc", "ab", "ac", "0"])
    job = client.run(dataset, "rules", min_count=1, min_confidence=0.5)["id"]
    # Real ids let it past the 404s. Deleting keeps generated ones, so that these survive.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        exclude-method = "DELETE"
        [operations.parameters]
        "path.dataset_id" = "{dataset}"
        "path.job_id" = "{job}"
        "body.dataset_id" = "{dataset}"
        """
    )
    options = {
        "--header": f"Authorization: Bearer {client.key}",
        "--checks": CHECKS,
        "--phases": "examples,fuzzing",
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "10"),
        "--seed": os.environ.get("FUZZ_SEED", "1"),
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    command += [word for option in options.items() for word in option]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    client.delete(f"/v1/datasets/{dataset}?cascade=true")
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
