"""Recommend items for a basket, each by the best rule that applies.

The index files every rule under the rarest item of its antecedent, then under each item of its consequent,
best rule first. A basket opens only the files of its own items, and leaves each at the first rule that
applies or that could not improve on what it has. A 64-bit signature rejects most other rules unread.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets, offsets_of
from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns, Shape
from mining.kernels.jit import kernel


class RuleIndex(NamedTuple):
    """Flat arrays, so that it can be saved and mapped. A rank is a rule's place, counted from the best."""

    first_file: Int64s  # of each item, and the end
    file_items: Int32s  # what each file recommends
    first_entry: Int64s  # of each file, and the end
    signatures: Int64s  # of each entry's antecedent
    ranks: Int32s  # of each entry
    rows: Int32s  # of each rank
    antecedent_offsets: Int64s  # by row
    antecedent_items: Int32s
    bits: Int64s  # each item's share of a signature


def index_rules(rules: Patterns, by: str = "confidence") -> RuleIndex:
    """Rank by one measure, falling; ties go to confidence, lift, and then the order of the result."""
    if rules.shape is not Shape.RULES:
        raise InvalidParameterError("Recommendations come from rules, and this result holds none.")
    measures = derived_columns(rules.frame.columns, rules.transaction_count)
    if by not in measures:
        raise InvalidParameterError(f"by must be one of {', '.join(measures)}, not {by!r}.")
    order = [measures[name] for name in dict.fromkeys((by, "confidence", "lift"))]
    ranking = pl.arg_sort_by(order, descending=True, nulls_last=True, maintain_order=True)
    rows = rules.frame.select(ranking).to_series().to_numpy().astype(np.int32)
    rows = rows[rules.frame["count"].to_numpy()[rows] > 0]  # a recount keeps rules that no longer occur

    item_count = len(rules.catalogue)
    left = Sets.from_column(rules.frame["antecedent"])
    commonest_first = np.argsort(-np.bincount(left.items, minlength=item_count), kind="stable")
    rarity = np.argsort(commonest_first).astype(np.int32)
    bits = np.int64(1) << (rarity % 64)
    rarest = commonest_first[np.maximum.reduceat(rarity[left.items], left.offsets[:-1])]
    signatures = np.bitwise_or.reduceat(bits[left.items], left.offsets[:-1])

    right = Sets.from_column(rules.frame["consequent"].gather(rows))
    ranks = np.repeat(np.arange(len(rows), dtype=np.int32), np.diff(right.offsets))
    files = rarest[rows][ranks] * item_count + right.items
    filed = np.argsort(files.astype(np.min_scalar_type(item_count**2)), kind="stable")
    files, ranks = files[filed], ranks[filed]
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    index = RuleIndex(
        offsets_of(np.bincount(files[starts] // item_count, minlength=item_count)),
        (files[starts] % item_count).astype(np.int32),
        np.append(starts, len(files)),
        signatures[rows][ranks],
        ranks,
        rows,
        *left,
        bits,
    )
    for array in index:
        array.setflags(write=False)  # as when mapped from a file, so that one compiled kernel serves both
    return index


@kernel
def _best_ranks(index: RuleIndex, basket: Int32s, best: Int32s) -> None:
    """Lower each item's `best` to the rank of its best rule. It is negative for the items in the basket."""
    outside = -1
    for item in basket:
        outside &= ~index.bits[item]
    for item in basket:
        for file in range(index.first_file[item], index.first_file[item + 1]):
            recommended = index.file_items[file]
            to_beat = best[recommended]
            for entry in range(np.uint64(index.first_entry[file]), np.uint64(index.first_entry[file + 1])):
                if index.ranks[entry] >= to_beat:
                    break
                if index.signatures[entry] & outside:
                    continue
                row = index.rows[index.ranks[entry]]
                for at in range(index.antecedent_offsets[row], index.antecedent_offsets[row + 1]):
                    if best[index.antecedent_items[at]] >= 0:
                        break
                else:
                    best[recommended] = index.ranks[entry]
                    break


def recommend(
    rules: Patterns,
    items: Sequence[str],
    limit: int = 10,
    by: str = "confidence",
    index: RuleIndex | None = None,
) -> dict[str, Any]:
    """The best items to add to a basket, as `data`, each with its `rule`; and the basket's `unknown_items`.

    To serve many baskets, pass the `index` that `index_rules(rules, by)` gives.
    """
    if isinstance(items, str):
        raise InvalidParameterError("items is a list of items, not one string.")
    if limit < 1:
        raise InvalidParameterError(f"limit must be at least 1, not {limit}.")
    index = index or index_rules(rules, by)
    known = {name: rules.catalogue.find(name) for name in items}
    basket = np.array([item for item in set(known.values()) if item is not None], np.int32)
    best = np.full(len(rules.catalogue), len(rules), np.int32)
    best[basket] = -1
    _best_ranks(index, basket, best)
    found = np.flatnonzero((best >= 0) & (best < len(rules)))
    found = found[np.argsort(best[found], kind="stable")[:limit]]
    chosen = rules.present(rules.frame[index.rows[best[found]]]).to_dicts()
    return {
        "data": [
            {"item": item, "rule": rule}
            for item, rule in zip(rules.catalogue.labels.gather(found), chosen, strict=True)
        ],
        "unknown_items": [name for name, item in known.items() if item is None],
    }
