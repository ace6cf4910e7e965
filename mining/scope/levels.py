"""Categories in place of items."""

import numpy as np
import polars as pl

from mining.core.arrays import Int32s
from mining.core.catalogue import Catalogue
from mining.core.transactions import Transactions


def level_of(catalogue: Catalogue, name: str) -> tuple[Catalogue, Int32s]:
    """The values of a category column as items, and the one that each item becomes, or -1 if it has none.

    In each other category column, a value takes what most of its items have.
    """
    column = catalogue.category(name, "level")
    labels = column.drop_nulls().unique().sort()
    numbers = column.cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(-1)
    categories = []
    for other in catalogue.categories:
        pairs = pl.DataFrame({"item": numbers, "value": other}).filter(numbers >= 0)
        usual = pairs.group_by("item").agg(pl.col("value").drop_nulls().mode().min()).sort("item")
        categories.append(usual["value"].alias(other.name))
    return Catalogue(labels, labels, categories=tuple(categories)), np.array(numbers, np.int32)


def at_level(data: Transactions, name: str) -> Transactions:
    return data.relabelled(*level_of(data.catalogue, name))
