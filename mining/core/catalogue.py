"""The names behind item numbers."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, spelled
from mining.core.errors import UnknownItemError

_SPELLINGS_COMPARED = 20_000  # keeps a "did you mean" under a tenth of a second
_PLAIN_MARKS = dict(
    zip("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\uff08\uff09", "''\"\"----()", strict=True)
)
_TO_PLAIN_MARKS = str.maketrans(_PLAIN_MARKS)
_LAST_STOP = r"([^\W\d_]{3})\.$"


def as_typed_loosely(text: pl.Expr) -> pl.Expr:
    """Without what typists and word processors vary: case, curly quotes, dashes, a last full stop."""
    return text.str.to_lowercase().str.replace_many(_PLAIN_MARKS).str.replace(_LAST_STOP, "$1")


def _fold(name: str) -> str:
    """`as_typed_loosely` for one name, which may not have been tidied by a reader."""
    tidy = unicodedata.normalize("NFC", " ".join(name.split()))
    return re.sub(_LAST_STOP, r"\1", tidy.casefold().translate(_TO_PLAIN_MARKS))


def _by_folded_name(names: Iterable[tuple[str, int]]) -> dict[str, int | None]:
    """Items by name as typed loosely; None where that would name two."""
    found: dict[str, int | None] = {}
    for name, item in names:
        folded = _fold(name)
        found[folded] = item if found.get(folded, item) == item else None
    return found


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items are numbered in the order of their labels, so a sorted set of numbers reads sorted."""

    labels: pl.Series  # what people see; unique and sorted
    keys: pl.Series  # the normalised code or name in the file, which matches items across datasets
    attributes: pl.Series | None = None  # for tables, the column that each item comes from

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, name: str) -> int | None:
        """The item with this label or key; failing that, the only one that is typed much like it."""
        item = self._by_name.get(name)
        return self._by_loose_name.get(_fold(name)) if item is None else item

    def resolve(self, names: Iterable[str], parameter: str = "items") -> tuple[int, ...]:
        """The sorted numbers of these items. An unknown name is an error that suggests near spellings."""
        items = set()
        for name in names:
            item = self.find(name)
            if item is None:
                near = get_close_matches(name[:200], list(islice(self._by_name, _SPELLINGS_COMPARED)))
                hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
                raise UnknownItemError(f"{parameter}: the dataset has no item {name[:200]!r}.{hint}")
            items.add(item)
        return tuple(sorted(items))

    def match(self, other: "Catalogue") -> Int32s:
        """For each item of `other`, the item here with the same key, or -1.

        Case and punctuation are ignored only for keys that neither dataset holds in two spellings.
        """
        ours = {key: item for item, key in enumerate(self.keys)}
        loose, theirs = (
            _by_folded_name(ours.items()),
            _by_folded_name(zip(other.keys, range(len(other)), strict=True)),
        )
        matches = np.full(len(other), -1, np.int32)
        for position, key in enumerate(other.keys):
            item = ours.get(key)
            if item is None and theirs[_fold(key)] is not None:
                item = loose.get(_fold(key))
            if item is not None:
                matches[position] = item
        return matches

    def translate(self, other: "Catalogue", names: Iterable[str]) -> list[str | None]:
        """For each name of an item of `other`, its label here; None where either lacks the item."""
        matches = self.match(other)
        return [
            None if item is None or matches[item] < 0 else self.labels[int(matches[item])]
            for item in map(other.find, names)
        ]

    def label(self, column: pl.Series) -> pl.Series:
        """Turn a column of item lists into lists of labels."""
        return pl.Series(column.name, spelled(column, self._arrow_labels))

    @cached_property
    def _arrow_labels(self) -> pa.Array:
        """Arrow picks strings by position ten times as fast as Polars does within lists."""
        return self.labels.to_arrow()

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: item for names in (self.keys, self.labels) for item, name in enumerate(names)}

    @cached_property
    def _by_loose_name(self) -> dict[str, int | None]:
        return _by_folded_name(self._by_name.items())
