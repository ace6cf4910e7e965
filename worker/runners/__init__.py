"""Kinds of job that run as many parts, on any number of workers. All others are one call of `Spec.run`."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from app.specs.base import SourceJob
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions

_MODULES = {"significance": "worker.runners.significance"}  # by kind; each module is a `Runner`


@dataclass(frozen=True)
class Split:
    state: bytes  # stored once, and given to every later step; carries its own format version
    part_count: int  # at least 1


class Runner(Protocol):
    """Any step may be run again after a crash, but each part's sums are merged exactly once, in no order."""

    def plan(
        self, spec: Any, data: Transactions, control: Control, source: SourceJob | None, fleet_threads: int
    ) -> Split | Patterns:
        """The first step. It returns the result itself if that needs no parts.

        `fleet_threads` is the sum of `THREADS` over the live workers.
        """

    def run_part(self, spec: Any, data: Transactions, control: Control, plan: bytes, index: int) -> bytes:
        """The sums of one part, numbered from 0."""

    def merge(self, old: bytes, new: bytes) -> bytes:
        """Join two sums. This runs inside a transaction, so it is quick."""

    def publish(self, spec: Any, data: Transactions, control: Control, plan: bytes, sums: bytes) -> Patterns:
        """The last step, given the sums of all parts."""


def runner_for(kind: str) -> Runner | None:
    return cast(Runner, import_module(_MODULES[kind])) if kind in _MODULES else None
