"""From the spellings in a file to a catalogue of items."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, numbers_of
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import past_limit
from mining.formats.options import Limits, ReadOptions
from mining.formats.report import MergedLabel
from mining.formats.values.cells import Coded
from mining.formats.values.codes import counts_of, taken

_MERGES_LISTED = 100
_CODE = r"^\S*\d\S*$|^.$"  # one word with a digit in it, or one letter


class Items(NamedTuple):
    catalogue: Catalogue
    numbers: Int32s  # for each spelling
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
            f"({clashes['folded'].n_unique():,} in all). Are they one item or two?",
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
    counts = counts_of(names.codes, len(names.values))
    used = np.flatnonzero(counts)
    texts = names.values if len(used) == len(counts) else names.values.gather(used)
    attributes = None if attributes is None else attributes.gather(used)
    keys = texts if attributes is None else attributes + "=" + texts
    merges: list[Any] = []
    item_of_value = np.zeros(len(counts), np.int32)
    item_of_value[used] = np.arange(len(used))
    if _may_merge(keys):
        if options.case is None:
            ask_about_case(texts, are_codes, doubts, attributes)
        groups = keys if options.case == "keep" else pl.select(as_typed_loosely(pl.lit(keys))).to_series()
        item_of_value[used], usual, merges = _merge(keys, groups, counts[used])
        keys, attributes = keys.gather(usual), None if attributes is None else attributes.gather(usual)
    check_item_count(len(keys), limits)

    labels = keys
    if shown_as is not None:
        labels = told_apart(keys, commonest(taken(item_of_value, names.codes), shown_as, len(keys)))
        check_lengths(labels, limits)
    check_lengths(keys, limits)
    order = labels.arg_sort().to_numpy()
    rank = np.empty(len(keys), np.int32)
    rank[order] = np.arange(len(keys))
    named = None if attributes is None else attributes.alias("attribute")
    catalogue = only_items(Catalogue(labels.alias("label"), keys.alias("key"), named), order)
    merged = [
        MergedLabel(label=key, spellings=[key, *others[:_MERGES_LISTED]])
        for key, others in merges[:_MERGES_LISTED]
    ]
    return Items(catalogue, rank[item_of_value], len(merges), merged)


def _may_merge(keys: pl.Series) -> bool:
    """Plain texts can differ only in letter case or in a last full stop, which is quick to rule out."""
    texts = keys.to_arrow()
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        return True
    return len(pc.unique(pc.ascii_rtrim(pc.ascii_lower(texts), "."))) < len(keys)


def _merge(keys: pl.Series, groups: pl.Series, counts: Int64s) -> tuple[Int32s, pl.Series, list[Any]]:
    """Each spelling's item, the place of each item's commonest spelling, and the keys that have others."""
    numbers = numbers_of(groups)
    spellings = pl.DataFrame({"item": numbers, "text": keys, "count": counts}).with_row_index("place")
    spellings = spellings.sort("item", -pl.col("count").sum().over("text"), "text")
    usual = spellings.filter(pl.col("item").is_first_distinct())
    others = spellings.with_columns(key=usual["text"].gather(spellings["item"])).filter(
        pl.col("text") != pl.col("key")
    )
    merges = others.group_by("key").agg(pl.col("text").unique().sort()).sort("key")
    return numbers, usual["place"], merges.rows()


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
        raise past_limit(
            "many_items",
            limits.max_items,
            f"The file has {count:,} different items, past the limit of {limits.max_items:,}. "
            "Are ids or free text being read as items?",
        )


def check_lengths(labels: pl.Series, limits: Limits) -> None:
    if (lengths := labels.str.len_chars().to_numpy()).max(initial=0) > limits.max_label_length:
        long = labels[int(lengths.argmax())]
        raise past_limit(
            "long_label",
            limits.max_label_length,
            f"The label {quoted(long)} has {len(long):,} characters, past the limit of "
            f"{limits.max_label_length:,}.",
            "If it is several items, set `delimiter` or `item_separator`.",
        )
