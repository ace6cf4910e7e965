"""Timing, capped child processes and tables, for all benchmarks."""

import multiprocessing
import os
import platform
import signal
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from mining.core.control import available_cores

OUT_OF_TIME = "out of time"  # by a timer that the child has set itself
_WATCH_SECONDS = 0.05


class Timing(NamedTuple):
    seconds: float
    answer: Any


class Capped(NamedTuple):
    answer: Any  # None if it was stopped or failed
    failure: str | None


def best_of(
    work: Callable[[], Any],
    runs: int = 5,
    enough_seconds: float = 1.5,
    clock: Callable[[], float] = time.perf_counter,
) -> Timing:
    """The quickest of several runs; of fewer, once they have taken `enough_seconds`."""
    times: list[float] = []
    while len(times) < runs and sum(times) < enough_seconds:
        answer = None  # the last answer is freed outside the timed part
        start = clock()
        answer = work()
        times.append(clock() - start)
    return Timing(min(times), answer)


def _answer(pipe: Any, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    pipe.send(work(*arguments))


def capped(
    work: Callable[..., Any], *arguments: Any, seconds: float = 60, gigabytes: float = 8, start: str = "spawn"
) -> Capped:
    """Call a module-level function in a new process, which is killed past either cap."""
    context: Any = multiprocessing.get_context(start)
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_answer, args=(theirs, work, arguments))
    child.start()
    theirs.close()
    deadline, watched = time.monotonic() + seconds, psutil.Process(child.pid)
    try:
        while not ours.poll(_WATCH_SECONDS):
            if time.monotonic() > deadline:
                return Capped(None, f"over {seconds:g} s")
            if watched.memory_info().rss > gigabytes * 1e9:
                return Capped(None, f"over {gigabytes:g} GB")
        return Capped(ours.recv(), None)
    except EOFError:
        child.join()
        return Capped(None, OUT_OF_TIME if child.exitcode == -signal.SIGPROF else "crashed")
    finally:
        child.kill()
        child.join()


def peak_megabytes(pid: int | None = None) -> float:
    """The most resident memory that a process has had. Linux only."""
    status = Path(f"/proc/{pid or os.getpid()}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.1f} ms"


def ratio(value: float) -> str:
    return f"{value:.{1 if value >= 3 else 2}f}x"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def hardware() -> str:
    cores, memory = f"{available_cores()} {platform.machine()} cores", psutil.virtual_memory().total / 2**30
    return f"{cores}, {memory:.0f} GiB, Python {platform.python_version()}"
