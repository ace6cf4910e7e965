"""The cores and memory that this process may use, where a container, systemd or Slurm sets a limit."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")


def allowed_cores(root: Path = _ROOT) -> float:
    """Infinite if there is no limit. A quota of one and a half cores keeps two threads busy."""
    limits = [*_variable("SLURM_CPUS_PER_TASK"), *_variable("SLURM_CPUS_ON_NODE")]
    for group in _control_groups(root, "cpu"):
        match _numbers(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits, default=math.inf)


def allowed_bytes(root: Path = _ROOT) -> float:
    """Infinite if there is no limit."""
    cores = _variable("SLURM_CPUS_ON_NODE")
    megabytes = [*_variable("SLURM_MEM_PER_NODE")]
    megabytes += [each * count for each in _variable("SLURM_MEM_PER_CPU") for count in cores]
    limits = [each * 2**20 for each in megabytes]
    for group in _control_groups(root, "memory"):
        limits += _numbers(group / "memory.max", group / "memory.high", group / "memory.limit_in_bytes")
    return min(limits, default=math.inf)


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of our group and of those above it, since a limit on any of them holds. Either version."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount, own = root / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
                yield from (mount / group for group in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    words = []
    for file in files:
        with suppress(OSError):
            words += file.read_text().split()
    return _positive(words)


def _variable(name: str) -> list[int]:
    return _positive([os.environ.get(name, "")])


def _positive(words: list[str]) -> list[int]:
    """`max`, -1 and 0 all stand for no limit."""
    return [int(word) for word in words if word.isdecimal() and int(word)]
