"""Files of many batches give what a plain grouping of their lines gives."""

import numpy as np
import polars as pl
import pytest

from mining.formats import read
from mining.formats.values import cells

LINES = 300_000


def order_lines(count):
    rng = np.random.default_rng(0)
    orders = np.sort(rng.integers(count // 6, size=count))
    return pl.DataFrame({"order": orders, "item": rng.zipf(1.3, count) % 900, "amount": orders % 7 + 0.5})


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("is_text", [False, True])
def test_batches_join_up(is_shuffled, is_text, monkeypatch):
    monkeypatch.setattr(cells, "_FEWEST_MERGED", 1000)
    lines = order_lines(LINES).with_columns(pl.col("amount") + pl.col("item"))
    source = lines = lines.sample(fraction=1, shuffle=is_shuffled, seed=0)
    if is_text:  # two exports joined end to end, with a total
        source = f"{lines[:200_000].write_csv()}\n{lines[200_000:].write_csv()}Total,,5".encode()
    data, _, report = read(source)

    expected = lines.cast({"order": pl.String, "item": pl.String})
    expected = expected.group_by("order", "item", maintain_order=True).sum()
    found = pl.DataFrame(
        {
            "order": data.ids.gather(data.rows.owners()),
            "item": data.catalogue.labels.gather(data.rows.items),
            "amount": data.context.amounts,
        }
    )
    assert found.sort("order", "item").equals(expected.sort("order", "item"))
    assert data.ids.equals(expected["order"].unique(maintain_order=True))
    assert (report.lines.kept, report.lines.repeats) == (len(expected), LINES - len(expected))
    first_repeat = lines.select(pl.struct("order", "item").is_first_distinct().arg_min()).item()
    struck = [200_002, 200_003, LINES + 4] * is_text + [first_repeat + 1 + is_text]
    assert [reason.examples[0].line for reason in report.reasons] == struck
