from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from mining.kernels.listings import in_default_order
from mining.results import merging


@pytest.mark.parametrize("at_once", [5, 1000])
@pytest.mark.parametrize("step", [1, 16])
def test_ranges_merged_apart_make_up_the_stable_sort_of_all_runs(monkeypatch, at_once, step):
    monkeypatch.setattr(merging, "_HISTOGRAM_ROWS_AT_ONCE", at_once)
    rng = np.random.default_rng(step)
    runs = [
        in_default_order(
            pl.DataFrame(
                {
                    "items": [rng.integers(1000, size=rng.integers(1, 3)).tolist() for _ in range(size)],
                    "count": rng.geometric(0.6, size),
                }
            )
        )
        for size in (200, 1, 37, 500)
    ]
    expected = pl.concat(runs).sort(-pl.col("count"), pl.col("items").list.len(), maintain_order=True)
    layout = merging.Layout(lambda: map(merging.histogram_of, runs))
    edges = layout.edges(row_bytes=8, item_bytes=1, most_bytes=700, fewest=2, step=step)
    ranges = [
        in_default_order(pl.concat(run[start:stop] for run, start, stop in zip(runs, *bounds, strict=True)))
        for bounds in pairwise(layout.cuts(edges).T.tolist())
    ]
    assert pl.concat(ranges).equals(expected)
    assert {len(rows) % step for rows in ranges[:-1]} == {0}
    assert max(map(len, ranges)) <= 700 / 9 + step
    assert [layout.count_at(place) for place in range(len(expected))] == expected["count"].to_list()
