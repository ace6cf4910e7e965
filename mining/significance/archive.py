"""Named arrays as versioned bytes, for the plan and the sums that workers pass to each other."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from mining.core.errors import OtherReleaseError

# Raise it whenever a seed would give other samples or scores, so that two releases never share one job.
_VERSION = 4


def write_arrays(arrays: Mapping[str, Any]) -> bytes:
    blob = io.BytesIO()
    np.savez(blob, allow_pickle=False, version=_VERSION, **arrays)
    return blob.getvalue()


def read_arrays(blob: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(blob), allow_pickle=False) as archive:
        arrays = {name: array if array.ndim else array.item() for name, array in archive.items()}
    if arrays.pop("version") != _VERSION:
        raise OtherReleaseError
    return arrays
