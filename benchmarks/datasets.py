"""The data that benchmarks run on: public files where they are at hand, and seeded generated shapes."""

from functools import cache
from itertools import pairwise
from pathlib import Path

from benchmarks.generated import baskets, dense_rows, quest, records
from mining import Transactions
from mining.formats import ReadOptions, read
from tests.data import PUBLIC

FIMI = ("chess", "mushroom", "connect", "retail", "T10I4D100K", "BMS-WebView-1")
FILES = {
    **{name: (f"fimi/{name}.dat.gz", {}) for name in FIMI},
    "Groceries": ("files/groceries.csv", {}),
    "Online Retail": (
        "files/online_retail_full.csv.gz",
        {"item_column": "StockCode", "quantity_column": "Quantity", "case": "merge"},
    ),
}


GENERATED = {
    "long dense rows": lambda: dense_rows(5000, 300),
    "heavy tail": lambda: baskets(200_000, 50_000, 12, 5000),
    "million rows": lambda: baskets(1_000_000, 2000, 6, 500),
    "long sparse rows": lambda: quest(100_000, 40, 10),
    "accident reports": lambda: records(340_000, 36),
}


def is_available(name: str) -> bool:
    return name not in FILES or (PUBLIC / FILES[name][0]).exists()


@cache
def load(name: str) -> Transactions:
    """A generated or public dataset by name, or a FIMI file by its path."""
    if name in GENERATED:
        return GENERATED[name]()
    path, options = FILES.get(name, (Path(name).resolve(), {}))
    return read(PUBLIC / path, ReadOptions(**options)).transactions


def as_lists(data: Transactions) -> list[list[int]]:
    """Rows as the peers take them."""
    items = data.rows.items.tolist()
    return [items[start:end] for start, end in pairwise(data.rows.offsets.tolist())]
