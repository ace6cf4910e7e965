"""A real worker, whose itemset jobs first do what large ones do by accident. A job's name says what."""

import ctypes
import sys
import time

from app.store import results
from worker.__main__ import main
from worker.runners import search

_run, _encode_blocks = search.run, results.encode_blocks


def run(work):
    results.encode_blocks = _encode_blocks
    match work.spec.name.split():
        case ["hold-gil", seconds]:
            ctypes.PyDLL(None).sleep(int(seconds))
        case ["hold-memory", megabytes, seconds]:
            _held = b"x" * (int(megabytes) * 2**20)
            time.sleep(float(seconds))
        case ["store-slowly"]:
            results._LARGEST_BATCH_BYTES = 1
            results.encode_blocks = lambda *given: (
                time.sleep(0.2) or each for each in _encode_blocks(*given)
            )
    return _run(work)


if __name__ == "__main__":
    search.run = run
    sys.exit(main(None))
