import math
import os

import pytest

from mining.core.allowance import allowed_bytes, allowed_cores


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


@pytest.mark.parametrize(
    ("groups", "files", "cores", "size"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, math.inf, math.inf),
        ("0::/", {"memory.max": "5000", "cpu.max": "150000 100000"}, 2, 5000),
        (
            "0::/system.slice/mine.service",
            {
                "system.slice/memory.max": "3000",
                "system.slice/mine.service/memory.max": "9000",
                "system.slice/mine.service/cpu.max": "20000 100000",
            },
            1,
            3000,
        ),
        (
            "4:memory:/slurm/job_7/step_0\n2:cpu,cpuacct:/docker/unseen\n1:name=systemd:/\n0::/",
            {
                "memory/slurm/job_7/memory.limit_in_bytes": "7000",
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": "9223372036854771712",
                "cpu/cpu.cfs_quota_us": "300000",
                "cpu/cpu.cfs_period_us": "100000",
            },
            3,
            7000,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf, math.inf),
    ],
)
def test_the_tightest_control_group_sets_the_limit(tmp_path, groups, files, cores, size):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (allowed_cores(tmp_path), allowed_bytes(tmp_path)) == (cores, size)


def test_slurm_sets_limits_without_control_groups(tmp_path):
    os.environ.update(SLURM_CPUS_ON_NODE="4", SLURM_MEM_PER_CPU="100", SLURM_MEM_PER_NODE="0")
    assert (allowed_cores(tmp_path), allowed_bytes(tmp_path)) == (4, 400 * 2**20)
