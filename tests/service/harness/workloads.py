"""Jobs of known shape on one small dataset of coin flips, which no search can cut short."""

from functools import cache

import numpy as np

from mining import Transactions, mine

NOISE = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((2000, 64)) < 0.5]

QUICK = {"kind": "closed", "min_count": 520}
SLOW = {"kind": "frequent", "min_count": 36, "min_length": 7}  # about a second, and few rows
LARGE = {"kind": "frequent", "min_count": 66}  # millions of rows
ENDLESS = {"kind": "frequent", "min_count": 5, "min_length": 20}  # finds nothing, for days
UNDIVIDED = {**ENDLESS, "algorithm": "eclat"}  # in one part
GREEDY = {"kind": "frequent", "algorithm": "eclat", "min_count": 18, "max_results": 200_000_000}  # gigabytes
MANY_PARTS = {"kind": "significance", "min_count": 290, "max_length": 3, "samples": 499, "seed": 1}


@cache
def _library_result(*spec):
    return mine(Transactions.from_rows(NOISE), **dict(spec))


def assert_right(client, job, spec):
    """The job succeeded, with the library's rows at both ends and the right number between."""
    assert job["status"] == "succeeded", job
    expected = _library_result(*spec.items())
    assert job["summary"]["result_count"] == len(expected) > 0
    for offset in 0, max(len(expected) - 100, 0):
        page = client.get(f"/v1/jobs/{job['id']}/results", params={"offset": offset}).json()
        assert page["total"] == len(expected)
        assert page["data"] == expected.present(expected.frame.slice(offset, 100)).to_dicts()
