"""From the spellings in a file to a catalogue of items."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc
from numpy.typing import NDArray

from mining.core.arrays import Int32s, numbers_of
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.formats.doubts import Doubts, quoted
from mining.formats.limits import Limits
from mining.formats.report import MergedLabel
from mining.formats.request import Request
from mining.formats.values.cells import Coded
from mining.formats.values.codes import counts_of, number_pairs, taken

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
    names: Coded, attributes: pl.Series | None, shown_as: Coded | None, are_codes: bool, request: Request
) -> Items:
    """`names` and `shown_as` have an entry for each mention."""
    options, limits = request.options, request.limits
    counts = counts_of(names.codes, len(names.values))
    used = np.flatnonzero(counts)
    texts = names.values if len(used) == len(counts) else names.values[used]
    attributes = None if attributes is None else attributes[used]
    keys = texts if attributes is None else attributes + "=" + texts
    merges: dict[str, set[str]] = {}
    item_of_value = np.zeros(len(counts), np.int32)
    item_of_value[used] = np.arange(len(used))
    if _may_merge(keys):
        if options.case is None:
            ask_about_case(texts, are_codes, request.doubts, attributes)
        groups = keys if options.case == "keep" else pl.select(as_typed_loosely(pl.lit(keys))).to_series()
        item_of_value[used] = numbers = numbers_of(groups)
        usual = usual_places(numbers, keys, counts[used])
        others = np.flatnonzero((keys[usual[numbers]] != keys).to_numpy())
        for key, other in zip(keys[usual[numbers[others]]], keys[others], strict=True):
            merges.setdefault(key, set()).add(other)
        keys, attributes = keys[usual], None if attributes is None else attributes[usual]
    limits.check("many_items", len(keys), " Are ids or free text being read as items?")

    labels = keys
    if shown_as is not None:
        labels = told_apart(keys, commonest(taken(item_of_value, names.codes), shown_as))
        check_lengths(labels, limits)
    check_lengths(keys, limits)
    order = pc.sort_indices(labels.to_arrow()).to_numpy()
    rank = np.empty(len(keys), np.int32)
    rank[order] = np.arange(len(keys))
    named = None if attributes is None else attributes.alias("attribute")
    catalogue = only_items(Catalogue(labels.alias("label"), keys.alias("key"), named), order)
    listed = sorted(merges)[:_MERGES_LISTED]
    merged = [
        MergedLabel(label=key, spellings=[key, *sorted(merges[key])[:_MERGES_LISTED]]) for key in listed
    ]
    return Items(catalogue, rank[item_of_value], len(merges), merged)


def _may_merge(keys: pl.Series) -> bool:
    """Plain texts can differ only in letter case or in a last full stop, which is quick to rule out."""
    texts = keys.to_arrow()
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        return True
    return len(pc.unique(pc.ascii_rtrim(pc.ascii_lower(texts), "."))) < len(keys)


def usual_places(groups: NDArray[Any], texts: pl.Series, weights: NDArray[Any]) -> NDArray[Any]:
    """For each group in rising order, a place of its text with most weight; of equals, the first to sort."""
    votes = pl.DataFrame({"group": groups, "text": texts, "weight": weights}).with_row_index()
    votes = votes.sort("group", -pl.col("weight").sum().over("group", "text"), "text", maintain_order=True)
    return votes["index"].filter(votes["group"].is_first_distinct()).to_numpy()


def commonest(items: Int32s, texts: Coded) -> pl.Series:
    """For each item, the text that its mentions have most often, or null if all are blank."""
    owners, places, numbers = number_pairs(items, texts.codes)
    values = texts.values.replace("", None)[places]
    return values[
        usual_places(owners, values, counts_of(numbers, len(owners)) * values.is_not_null().to_numpy())
    ]


def told_apart(keys: pl.Series, names: pl.Series) -> pl.Series:
    """Each item's name, or else its key. The key is added where the name would not tell it from another."""
    frame = pl.DataFrame({"key": keys, "label": names.fill_null(keys)})
    label, key = pl.col("label"), pl.col("key")
    clashes = (label.str.to_lowercase().is_duplicated() | label.is_in(key.implode())) & (label != key)
    while True:  # a name may itself end in a code in brackets
        frame = frame.with_columns(
            label=pl.when(clashes).then(pl.format("{} ({})", label, key)).otherwise(label)
        )
        if not frame["label"].is_duplicated().any():
            return frame["label"]
        clashes = label.is_duplicated()


def only_items(catalogue: Catalogue, items: NDArray[Any]) -> Catalogue:
    """These items, in this order."""
    attributes = None if catalogue.attributes is None else catalogue.attributes[items]
    categories = tuple(column[items] for column in catalogue.categories)
    return Catalogue(catalogue.labels[items], catalogue.keys[items], attributes, categories)


def check_lengths(labels: pl.Series, limits: Limits) -> None:
    if (lengths := pc.utf8_length(labels.to_arrow()).to_numpy()).max(initial=0) > limits.max_label_length:
        limits.check("long_label", lengths.max(), quoted(labels[int(lengths.argmax())]))
