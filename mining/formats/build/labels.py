"""From the spellings in a file to a catalogue of items."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int32s
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import InputLimitError
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import MergedLabel
from mining.formats.values.cells import Coded

_MERGES_LISTED = 100
_CODE = r"^\S*\d\S*$|^.$"  # one word with a digit in it, or one letter


class Items(NamedTuple):
    catalogue: Catalogue
    numbers: Int32s  # for each mention
    merged_count: int
    merged: list[MergedLabel]


def ask_about_case(
    spellings: pl.Series, are_codes: bool, doubts: Doubts, groups: pl.Series | None = None
) -> None:
    """Words that differ only in case are the same word. Codes may not be the same code."""
    folded = spellings.str.to_lowercase()
    frame = pl.DataFrame({"text": spellings, "folded": folded if groups is None else groups + "=" + folded})
    clashes = frame.unique().filter(
        pl.col("folded").is_duplicated(), are_codes | pl.col("text").str.contains(_CODE)
    )
    if len(clashes) > 1:
        first, second = clashes.sort("folded", "text")["text"][:2]
        doubts.ask(
            "case",
            f"Codes such as {quoted(first)} and {quoted(second)} differ only in letter case "
            f"({clashes['folded'].n_unique():,} in all). Are they one item (merge) or two (keep)?",
            ["merge", "keep"],
        )


def make_items(
    names: Coded,
    attributes: pl.Series | None,
    shown_as: Coded | None,
    are_codes: bool,
    options: ReadOptions,
    limits: Limits,
    doubts: Doubts,
) -> Items:
    """`names` and `shown_as` have an entry for each mention."""
    counts = np.bincount(names.codes, minlength=len(names.values))
    spellings = pl.DataFrame({"text": names.values, "count": counts}).with_row_index("value")
    spellings = spellings.with_columns(attribute=attributes).filter(pl.col("count") > 0)
    if options.case is None:
        ask_about_case(
            spellings["text"], are_codes, doubts, None if attributes is None else spellings["attribute"]
        )
    text = pl.col("text") if attributes is None else pl.format("{}={}", "attribute", "text")
    spellings = spellings.with_columns(text=text)
    group = pl.col("text") if options.case == "keep" else as_typed_loosely(pl.col("text"))
    spellings = spellings.with_columns(group=group, count=pl.col("count").sum().over("text"))
    items = (
        spellings.sort("count", "text", descending=[True, False])
        .unique("group", keep="first", maintain_order=True)
        .select("group", "attribute", key="text")
        .with_row_index("item")
    )
    check_item_count(len(items), limits)
    spellings = spellings.join(items.select("group", "item", "key"), on="group")
    item_of_value = np.zeros(len(counts), np.int32)
    item_of_value[spellings["value"].to_numpy()] = spellings["item"].to_numpy()

    labels = items["key"]
    if shown_as is not None:
        labels = told_apart(labels, commonest(item_of_value[names.codes], shown_as, len(items)))
    items = items.with_columns(label=labels).sort("label")
    check_lengths(pl.concat([items["label"], items["key"]]), limits)
    rank = np.zeros(len(items) + 1, np.int32)
    rank[items["item"].to_numpy()] = np.arange(len(items))
    catalogue = Catalogue(items["label"], items["key"], None if attributes is None else items["attribute"])

    merges = (
        spellings.filter(pl.col("text") != pl.col("key")).group_by("key").agg(pl.col("text").unique().sort())
    )
    merged = [
        MergedLabel(label=key, spellings=[key, *others[:_MERGES_LISTED]])
        for key, others in merges.sort("key").head(_MERGES_LISTED).iter_rows()
    ]
    return Items(catalogue, rank[item_of_value].take(names.codes), len(merges), merged)


def commonest(items: Int32s, texts: Coded, item_count: int) -> pl.Series:
    """For each item, the text that its mentions have most often, or null if all are blank."""
    pairs, counts = np.unique(items.astype(np.int64) << 32 | texts.codes, return_counts=True)
    usual = (
        pl.DataFrame({"item": pairs >> 32, "text": texts.values.gather(pairs & 0xFFFFFFFF), "count": counts})
        .filter(pl.col("text") != "")
        .group_by("item", "text")
        .sum()
        .sort("count", "text", descending=[True, False])
        .unique("item", keep="first")
    )
    return pl.repeat(None, item_count, dtype=pl.String, eager=True).scatter(usual["item"], usual["text"])


def told_apart(keys: pl.Series, names: pl.Series) -> pl.Series:
    """Each item's name, or else its key. The key is added where the name would not tell it from another."""
    frame = pl.DataFrame({"key": keys, "label": names.fill_null(keys)})
    label, key = pl.col("label"), pl.col("key")
    clashes = (label.str.to_lowercase().is_duplicated() | label.is_in(key.implode())) & (label != key)
    frame = frame.with_columns(label=pl.when(clashes).then(pl.format("{} ({})", label, key)).otherwise(label))
    while frame["label"].is_duplicated().any():  # a name may itself end in a code in brackets
        frame = frame.with_columns(
            label=pl.when(label.is_duplicated()).then(pl.format("{} ({})", label, key)).otherwise(label)
        )
    return frame["label"]


def only_items(catalogue: Catalogue, items: NDArray[Any]) -> Catalogue:
    """These items, in this order."""
    attributes = None if catalogue.attributes is None else catalogue.attributes.gather(items)
    categories = tuple(column.gather(items) for column in catalogue.categories)
    return Catalogue(catalogue.labels.gather(items), catalogue.keys.gather(items), attributes, categories)


def check_item_count(count: int, limits: Limits) -> None:
    if count > limits.max_items:
        raise InputLimitError(
            f"The file has {count:,} different items, past the limit of {limits.max_items:,}. "
            "Are ids or free text being read as items?"
        )


def check_lengths(labels: pl.Series, limits: Limits) -> None:
    if len(long := labels.filter(labels.str.len_chars() > limits.max_label_length)):
        raise InputLimitError(
            f"The label {quoted(long[0])} has {len(long[0]):,} characters, past the limit of "
            f"{limits.max_label_length:,}. If it is several items, set `delimiter` or `item_separator`."
        )
