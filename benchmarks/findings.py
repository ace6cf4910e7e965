"""Context, bundles and contrast on real orders: checked against the raw lines, and timed."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import mining
from benchmarks.datasets import FILES, load
from benchmarks.harness import best_of, duration, ratio, table
from mining import Control, Patterns, Transactions
from mining.core.arrays import Sets
from mining.evidence.baseline import Baseline
from mining.evidence.strata import strata_of
from mining.formats import ReadOptions, read
from tests.data import PUBLIC
from tests.service.harness import Deployment

JOURNEY = Path(os.environ.get("COMPLETE_JOURNEY", "complete-journey"))
_LINES, _PRODUCTS = JOURNEY / "transactions.parquet", JOURNEY / "products.parquet"
_RETAIL = PUBLIC / FILES["Online Retail"][0]
_FIGURES = ["count", "customer_count", "top_customer_share", "amount"]
_JOINED = 2000  # itemsets, from which the join's time is scaled


def _raw_lines(name: str) -> pl.DataFrame:
    """A row for each item of an order, by Polars alone. An order with no customer is its own."""
    if name == "Complete Journey":
        lines = pl.read_parquet(_LINES).filter(pl.col("quantity") > 0)
        lines = lines.select(
            order="basket_id",
            item=pl.col("product_id").cast(pl.String),
            customer="household_id",
            amount="sales_value",
        )
    else:
        lines = pl.read_csv(_RETAIL, infer_schema_length=0).filter(pl.col("Quantity").cast(float) > 0)
        lines = lines.select(
            order="InvoiceNo",
            item=pl.col("StockCode").str.to_uppercase(),
            customer=pl.coalesce("CustomerID", "order " + pl.col("InvoiceNo")),
            amount=pl.col("Quantity").cast(float) * pl.col("UnitPrice").cast(float),
        )
    return lines.group_by("order", "item").agg(pl.col("customer").first(), pl.col("amount").sum())


def _joined(lines: pl.DataFrame, itemsets: pl.DataFrame) -> pl.DataFrame:
    """Starts from the orders of each set's rarest item, and joins one more item at a time.

    That is several times as fast as joining all items at once and keeping the complete orders.
    """
    parts, of_item = [], lines.lazy()
    for (length,), sets in itemsets.group_by(pl.col("items").list.len().alias("length")):
        wide = sets.lazy().select(
            "set", *(pl.col("items").list.get(at).alias(f"i{at}") for at in range(length))
        )
        held = wide.join(of_item, left_on="i0", right_on="item")
        for at in range(1, length):
            held = held.join(
                of_item.select("order", "item", more="amount"),
                left_on=["order", f"i{at}"],
                right_on=["order", "item"],
            )
            held = held.with_columns(pl.col("amount") + pl.col("more")).drop("more")
        parts.append(held.select("set", "customer", "amount"))
    by_customer = pl.concat(parts).group_by("set", "customer").agg(pl.col("amount").sum(), orders=pl.len())
    orders = pl.col("orders")
    figures = by_customer.group_by("set").agg(
        pl.col("amount").sum(),
        count=orders.sum(),
        customer_count=pl.len(),
        top_customer_share=orders.max() / orders.sum(),
    )
    return figures.sort("set").collect()


def _context_row(name: str, data: Transactions) -> list[str]:
    min_count = mining.mine(data, top_k=1_000_000).summary["min_count"]
    search = partial(mining.mine, data, min_count=min_count)
    plain, (seconds, result) = best_of(search).seconds, best_of(partial(search, with_context=True), runs=3)
    some = result.frame.sample(_JOINED, seed=1)
    # The join gets integers, and each set's items from the rarest up, at no cost.
    ranks = np.argsort(np.argsort(data.item_counts, kind="stable")).astype(np.int32)
    numbers = dict(zip(data.catalogue.keys.str.to_uppercase(), ranks.tolist(), strict=True))
    lines = _raw_lines(name).with_columns(
        pl.col("order", "customer").rank("dense"),
        pl.col("item").replace_strict(numbers, return_dtype=pl.Int32),
    )
    sets = Sets.from_column(some["items"])
    ranked = Sets(sets.offsets, ranks[sets.items]).to_column(2**31).cast(pl.List(pl.Int32)).list.sort()
    one = best_of(partial(_joined, lines, ranked.to_frame().with_row_index("set")))
    if not np.allclose(one.answer[_FIGURES].to_numpy(), some[_FIGURES].to_numpy(), rtol=1e-9):
        raise SystemExit(f"{name}: the context figures differ from those of the raw lines")
    # What the join costs whatever the number of itemsets is not scaled up.
    tenfold = best_of(
        partial(_joined, lines, pl.concat([ranked] * 10).to_frame().with_row_index("set")), runs=2
    )
    theirs = one.seconds + (tenfold.seconds - one.seconds) * (len(result) - _JOINED) / (9 * _JOINED)
    return [name, f"{len(result):,}", *map(duration, (plain, seconds, theirs)), ratio(theirs / seconds)]


def _tenfold(folder: Path) -> Path:
    """Ten times the households, each a copy of a real one."""
    lines, path = pl.scan_parquet(_LINES), folder / "tenfold.parquet"
    pl.concat(
        lines.with_columns(pl.col("household_id", "basket_id") * 10 + copy) for copy in range(10)
    ).sink_parquet(path)
    return path


def _job_rows() -> Iterator[list[str]]:
    jobs: list[dict[str, Any]] = [
        {"kind": "bundles"},
        {"kind": "bundles", "level": "product_type"},
        {"kind": "contrast", "group": ["month=12"]},
    ]
    with Deployment("sqlite") as service, tempfile.TemporaryDirectory() as folder:
        client = service.start().client()
        products = client.post("/v1/uploads", content=_PRODUCTS.read_bytes()).json()["id"]
        for name, path in ("Complete Journey", _LINES), ("Ten times its households", _tenfold(Path(folder))):
            upload, dataset = best_of(partial(client.upload, path, item_table=products), runs=3)
            for job in jobs * (path == _LINES):
                client.run(dataset, **job)  # loads the kernels
            times = [best_of(partial(client.run, dataset, **job), runs=2).seconds for job in jobs]
            yield [name, duration(upload), *(f"{duration(each)}, {ratio(each / upload)}" for each in times)]


def _bundle_rows(bundles: Patterns) -> Iterator[list[str]]:
    for row in bundles:
        figures = f"{row['count']:,}", f"{row['top_customer_share']:.0%}", f"{row['ratio']:.1f}"
        yield [" + ".join(row["items"]), *figures, f"{row['excess_amount']:,.0f}"]


def _expected_rows(datasets: dict[str, tuple[Transactions, int]]) -> Iterator[list[str]]:
    for name, (data, min_count) in datasets.items():
        sampled = mining.assess_significance(
            data, min_count=min_count, max_length=3, samples=199, seed=1
        ).frame
        sampled = sampled.filter(pl.col("expected_count") >= 30)
        sets, control = Sets.from_column(sampled["items"]), Control()
        errors = (
            Baseline(data, strata_of(data), control).expected(sets, control).counts
            / sampled["expected_count"].to_numpy()
        )
        ranges = (np.percentile(errors[sets.lengths == length], [1, 99]) for length in (2, 3))
        yield [name, *(f"{low:.2f} to {high:.2f}" for low, high in ranges)]


def _shuffles_with_a_predictor(shuffles: int) -> int:
    table = pl.read_csv(PUBLIC / "files/titanic.csv").drop("alive")  # that is `survived` in other words
    found = 0
    for seed in range(shuffles):
        data = read(table.with_columns(pl.col("survived").shuffle(seed))).transactions
        tested = mining.assess_significance(data, min_count=20, max_length=4, samples=99, seed=seed)
        found += bool(mining.mine_rules(data, source=tested, consequent_items=["survived=0", "survived=1"]))
    return found


def main() -> None:
    if not (_LINES.exists() and _RETAIL.exists()):
        print("Findings: skipped. Set PUBLIC_DATA and COMPLETE_JOURNEY to the folders that hold that data.")
        return
    journey = read(_LINES, ReadOptions(item_table=str(_PRODUCTS))).transactions
    options = ReadOptions(**FILES["Online Retail"][1], label_column="Description")
    real = {"Complete Journey": journey, "Online Retail": read(_RETAIL, options).transactions}
    table(
        "Mining with customers and money in each row",
        ["Data", "Itemsets", "Without", "With", "Polars join", "Times as fast"],
        (_context_row(name, data) for name, data in real.items()),
    )
    table(
        "Jobs over HTTP, and each as a multiple of the upload",
        ["Data", "Upload", "Bundles", "Bundles by product type", "Contrast of December"],
        _job_rows(),
    )
    header = ["Bundle", "Count", "Top customer", "Ratio", "Excess amount"]
    for name, level in (
        ("Complete Journey", None),
        ("Complete Journey", "product_type"),
        ("Online Retail", None),
    ):
        table(
            f"Bundles in {name}, by {level or 'product'}",
            header,
            _bundle_rows(mining.find_bundles(real[name], level=level)),
        )
    categories = mining.mine(journey, level="product_category", top_k=1).found_in
    table(
        "Expected count over the mean in swap samples, 1st to 99th percentile",
        ["Data", "Pairs", "Triples"],
        _expected_rows(
            {
                "Groceries": (load("Groceries"), 10),
                "Bread Basket": (read(PUBLIC / "files/BreadBasket_DMS.csv").transactions, 10),
                "Complete Journey, by category": (categories, 300),
            }
        ),
    )
    misled = _shuffles_with_a_predictor(100)
    print(f"\nTitanic with `survived` shuffled: {misled} of 100 shuffles give a rule towards it.")


if __name__ == "__main__":
    main()
