"""Tables that were dummy-coded, as by pandas' `get_dummies`.

Taken for baskets, their values would seem free to meet, and ordinary combinations would look significant.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Sets
from mining.core.catalogue import Catalogue

_MARK = re.compile("[_=.:]")  # between a column's name and its value; either may hold more of them
_MOST_MARKS = 5
_ITEMS_JUDGED = 20  # enough to dismiss most catalogues
_SAMPLE_ROWS = 2000  # enough to dismiss most baskets
_BEYOND_CHANCE = 7  # meetings that were expected and did not happen, which has a chance of 1 in 1,000
_MOST_SPREAD = 1.2  # of the lengths of rows, against that of independent items


def find_families(rows: Sets, catalogue: Catalogue, counts: Int64s) -> list[str]:
    """The beginnings, such as `colour_`, of the items of which no row has two. None unless it is a table."""
    commonest = catalogue.labels[np.argsort(-counts, kind="stable")[:_ITEMS_JUDGED]]
    if sum(bool(_MARK.search(label)) for label in commonest.to_list()) < 2:
        return []
    keys, row_count = catalogue.keys, len(rows.offsets) - 1
    if row_count > 2 * _SAMPLE_ROWS:
        some = rows.select(np.arange(0, row_count, row_count // _SAMPLE_ROWS))
        if not _families(some, keys, np.unique(some.items).tolist(), 0):
            return []
    return _families(rows, keys, range(len(keys)), _BEYOND_CHANCE)


def with_attributes(catalogue: Catalogue, families: Sequence[str]) -> Catalogue:
    """An item of no family is an attribute of its own, as a column of yes and no is."""
    known = set(families)

    def attribute(key: str) -> str:
        return next((each for each in reversed(_beginnings(key)) if each in known), key)

    return replace(catalogue, attributes=pl.Series("attribute", list(map(attribute, catalogue.keys))))


def _beginnings(name: str) -> list[str]:
    return [name[: mark.end()] for mark in _MARK.finditer(name, 1)]


def _families(rows: Sets, keys: pl.Series, items: Sequence[int], enough: float) -> list[str]:
    """Items that begin alike and do meet are tried again with longer beginnings."""
    names, counts = keys[list(items)].to_list(), np.bincount(rows.items, minlength=len(keys))
    rest, in_family = dict(zip(items, names, strict=True)), np.zeros(len(keys), bool)
    shares, lengths = counts / max(counts.sum(), 1), rows.lengths
    families, evidence, pairs = [], 0.0, int(lengths @ (lengths - 1)) // 2
    for depth in range(_MOST_MARKS):
        groups = defaultdict(list)
        for item, name in rest.items():
            for beginning in _beginnings(name)[depth : depth + 1]:
                groups[beginning].append(item)
        members = [group for group in groups.values() if len(group) > 1]
        for group, meets in zip(members, _meet(rows, members, len(keys)), strict=True):
            if meets:
                evidence -= 2  # among many groups, some small ones never meet by luck
                continue
            evidence += (shares[group].sum() ** 2 - shares[group] @ shares[group]) * pairs
            shared = commonprefix([rest.pop(item) for item in group])  # noqa: RUF071 (these are no paths)
            families.append(_beginnings(shared)[-1])
            in_family[group] = True
    if evidence <= enough:
        return []
    # Baskets with a few such columns beside them still differ in size, which a table's model would ignore.
    others, chances = rows.sums(~in_family[rows.items]), counts[~in_family] / len(lengths)
    is_table = 2 * others.sum() <= len(rows.items) or others.var() <= _MOST_SPREAD * (chances @ (1 - chances))
    return sorted(families) if is_table else []


def _meet(rows: Sets, groups: list[list[int]], item_count: int) -> list[bool]:
    """For each group, whether some row has two of its items."""
    if not groups:
        return []
    numbers = np.full(item_count, len(groups), np.int32)
    for number, group in enumerate(groups):
        numbers[group] = number
    held = numbers[rows.items]
    once = Sets.from_pairs(rows.owners(), held, len(rows.offsets) - 1, len(groups) + 1).items
    mentions, holders = (np.bincount(each, minlength=len(groups))[: len(groups)] for each in (held, once))
    return list(mentions > holders)
