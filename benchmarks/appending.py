"""Appending a day's file to a history, against uploading that file alone."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.datasets import FILES, is_available
from benchmarks.harness import best_of, duration, ratio, table
from benchmarks.orders import CONTEXT, write_orders
from benchmarks.serving import Connection
from tests.data import PUBLIC
from tests.service.harness import Client, Deployment

_DAY = 4000  # generated lines, about as many as Complete Journey has
_RUNS = 9


def _compared(client: Client, name: str, day: Path, old: Any, **options: Any) -> tuple[list[str], Any]:
    """A row of the table, and the dataset that appending gives. The two take turns."""
    send = partial(Connection(client).upload, day)
    ways = partial(send, **options), partial(send, append_to=old["id"])
    runs = [[best_of(way, 1) for way in ways] for _ in range(_RUNS)]
    alone, appended = (min(run.seconds for run in each) for each in zip(*runs, strict=True))
    new = runs[-1][1].answer
    times = duration(alone), duration(appended), f"**{ratio(appended / alone)}**"
    return [name, f"{old['transaction_count']:,}", *times, f"{new['size_bytes'] / 1e3:,.0f} KB"], new


def _real(client: Client, name: str, lines: pl.DataFrame, folder: Path, **options: str) -> list[str]:
    """The last day of usual size is appended to all the days before it."""
    days = lines[next(name for name in lines.columns if "Date" in name or "timestamp" in name)].dt.date()
    sizes = days.alias("day").value_counts()
    last = sizes.filter(pl.col("count") >= pl.col("count").median())["day"].max()
    year, day, both = (folder / f"{part}.csv" for part in ("year", "day", "both"))
    for path, rows in (year, days < last), (day, days == last), (both, days <= last):
        lines.filter(rows).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    old, whole = (Connection(client).upload(path, **options) for path in (year, both))
    row, new = _compared(client, name, day, old, **options)
    assert all(new[each] == whole[each] for each in ("transaction_count", "item_count", "context"))
    return row


def _generated(
    client: Client, name: str, days: list[int], folder: Path, random_ids: bool = False
) -> list[str]:
    """`days` has the length of each piece."""
    write = partial(write_orders, folder / "orders.csv", lines_a_day=_DAY, random_ids=random_ids)
    start, options = 0, dict(CONTEXT)
    for length in days:
        old = Connection(client).upload(write(range(start, start := start + length * _DAY)), **options)
        options = {"append_to": old["id"]}
    return _compared(client, name, write(range(start, start + _DAY)), old, **CONTEXT)[0]


def _rows(client: Client, folder: Path) -> Iterator[list[str]]:
    if is_available("Online Retail"):
        lines = pl.read_csv(PUBLIC / FILES["Online Retail"][0], infer_schema=False)
        lines = lines.with_columns(pl.col("InvoiceDate").str.to_datetime())
        options = {"item_column": "StockCode", "quantity_column": "", "case": "keep"}
        yield _real(client, "Online Retail", lines, folder, **options)
    if journey := os.environ.get("COMPLETE_JOURNEY"):
        lines = pl.read_parquet(Path(journey, "transactions.parquet"))
        yield _real(client, "Complete Journey", lines, folder)
        products = client.post("/v1/uploads", content=Path(journey, "products.parquet").read_bytes()).json()
        yield _real(
            client, "Complete Journey, with its product list", lines, folder, item_table=products["id"]
        )
    yield _generated(client, "Generated, a year", [365], folder)
    yield _generated(client, "Generated, a year in daily pieces", [1] * 365, folder)
    yield _generated(client, "Generated, five years", [365] * 5, folder)
    yield _generated(client, "Generated, five years with random ids", [365] * 5, folder, random_ids=True)


def main() -> None:
    with Deployment("sqlite") as service:
        service.command("migrate")
        service.start_api()
        header = ["History", "Its transactions", "The day alone", "Appended", "Ratio", "Stored"]
        table("Appending a day", header, _rows(service.admin, service.folder))


if __name__ == "__main__":
    main()
