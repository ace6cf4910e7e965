"""Timing kernels as compiled for this processor and, if that has AVX-512, for AVX2 as well."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

from benchmarks.harness import best_of, capped
from mining.kernels.machine import FEATURES

AVX2 = {"NUMBA_CPU_NAME": "znver2", "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt"}

best_on_one_thread = partial(best_of, clock=time.process_time)


def on_each_processor(work: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """What a module-level function returns in a new process, by the name of the instructions."""
    settings = {"AVX-512": {}, "AVX2": AVX2} if "+avx512f" in FEATURES else {"this processor": {}}
    answers = {}
    for name, variables in settings.items():
        with patch.dict(os.environ, variables):
            answers[name], failure = capped(work, *arguments, seconds=3600)
        if failure:
            raise SystemExit(f"With {name}: {failure}")
    return answers
