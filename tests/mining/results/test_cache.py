import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from mining.results.cache import DiskCache

MEGABYTE = 2**20


class Builder:
    def __init__(self, value=7, megabytes=2):
        self.frame = pl.DataFrame({"x": np.full(megabytes * MEGABYTE - 4096, value, np.uint8)})
        self.calls = 0

    def __call__(self):
        self.calls += 1
        return self.frame


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_entry_is_built_once_for_all_threads_and_caches(tmp_path):
    build, together = Builder(), threading.Barrier(8)

    def get(_):
        together.wait()
        return DiskCache(tmp_path, 10 * MEGABYTE).get("job", "key", build)

    with ThreadPoolExecutor(8) as pool:
        assert all(frame.equals(build.frame) for frame in pool.map(get, range(8)))
    assert build.calls == 1
    assert len(list(tmp_path.rglob("*.arrow"))) == 1


def test_the_entry_used_longest_ago_makes_room(tmp_path):
    cache, builds = DiskCache(tmp_path, 5 * MEGABYTE), {key: Builder(ord(key)) for key in "abc"}
    for key in "abacab":
        assert cache.get("job", key, builds[key]).equals(builds[key].frame)
        assert sum(path.stat().st_size for path in files(tmp_path)) <= 5 * MEGABYTE
        for path in files(tmp_path):  # a second passes, for file systems with a coarse clock
            os.utime(path, (0, path.stat().st_mtime - 1))
    assert [build.calls for build in builds.values()] == [1, 2, 1]


def test_an_entry_larger_than_the_cache_is_served_but_not_kept(tmp_path):
    build = Builder()
    assert DiskCache(tmp_path, MEGABYTE).get("job", "key", build).equals(build.frame)
    assert files(tmp_path) == []


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    build = Builder()
    assert DiskCache(tmp_path / "file", 10 * MEGABYTE).get("job", "key", build).equals(build.frame)


def test_the_folder_may_be_removed_while_in_use(tmp_path):
    cache, build = DiskCache(tmp_path / "cache", 10 * MEGABYTE), Builder()
    before = cache.get("job", "key", build)
    shutil.rmtree(tmp_path / "cache")
    assert cache.get("job", "key", build).equals(before)
    assert len(files(tmp_path)) == 1


def test_a_file_cut_short_is_built_again(tmp_path):
    build = Builder()
    DiskCache(tmp_path, 10 * MEGABYTE).get("job", "key", build)
    os.truncate(files(tmp_path)[0], 1000)
    assert DiskCache(tmp_path, 10 * MEGABYTE).get("job", "key", build).equals(build.frame)


def test_entries_are_private_and_go_with_their_group(tmp_path):
    cache = DiskCache(tmp_path, 10 * MEGABYTE)
    for group in "one", "two":
        cache.get(group, "key", Builder())
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    cache.discard("one")
    assert cache.groups() == ["two"]


def test_a_failed_build_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        DiskCache(tmp_path, MEGABYTE).get("job", "key", lambda: 1 / 0)
    assert files(tmp_path) == []
