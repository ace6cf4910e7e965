"""How each kind of job is run: as parts on any number of workers, or else as one call of `Spec.run`."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from app.specs.base import Spec
from mining.core.patterns import Patterns
from worker.runners.assignment import Assignment, Ending, Result

# It gives the job's result, or the transaction that ends this part. Any part may run again after a crash.
Runner = Callable[[Assignment], Patterns | Result | Ending]


def runner_for(spec: Spec) -> Runner:
    if spec.runner is None:
        return lambda work: spec.run(work.data, work.control, work.source())
    return cast(Runner, import_module(f"worker.runners.{spec.runner}").run)
