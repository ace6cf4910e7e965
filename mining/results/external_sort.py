"""A stable sort of more rows than fit in memory, through a temporary file.

Each segment is sorted and written as a run of records. Samples of the runs cut the order into ranges of like
size, and each range is read from all runs and sorted again.
"""

import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.results.sorting import Positions, sort_by_digits

Records = NDArray[Any]  # a row a record: the digits of its key, the most significant first, then its position

_SAMPLE_STEP = 1024
_DIGIT = np.dtype(">u4")  # so that records compare as their bytes do


class _Run(NamedTuple):
    offset: int  # in the file
    size: int
    samples: NDArray[np.void]


def sorted_positions(segments: Iterable[Records], range_rows: int, scratch: BinaryIO) -> Iterator[Positions]:
    """In pieces of about `range_rows`. Positions must rise through the segments."""
    runs = []
    for segment in filter(len, segments):
        records = segment[_order(segment)].astype(_DIGIT)
        runs.append(_Run(scratch.tell(), len(records), _as_bytes(records[::_SAMPLE_STEP].copy())))
        scratch.write(records.data)
    scratch.flush()
    if not runs:
        return
    step, width = max(range_rows // _SAMPLE_STEP, 1), runs[0].samples.itemsize
    taken = [0] * len(runs)
    for bound in [*np.sort(np.concatenate([run.samples for run in runs]))[step::step], None]:
        pieces = []
        for number, run in enumerate(runs):
            end = run.size if bound is None else min(run.samples.searchsorted(bound) * _SAMPLE_STEP, run.size)
            data = os.pread(
                scratch.fileno(), (end - taken[number]) * width, run.offset + taken[number] * width
            )
            piece = np.frombuffer(data, _DIGIT).reshape(-1, width // _DIGIT.itemsize)
            pieces.append(piece if bound is None else piece[: _as_bytes(piece).searchsorted(bound)])
            taken[number] += len(pieces[-1])
        records = np.concatenate(pieces, dtype=np.uint32)
        yield records[_order(records), -1]


def _order(records: Records) -> Positions:
    return sort_by_digits(records.T[-2::-1], np.arange(len(records), dtype=np.uint32))


def _as_bytes(records: Records) -> NDArray[np.void]:
    return records.view(f"V{records.shape[1] * _DIGIT.itemsize}").ravel()
